"""Scoring answers with real checks and a scripted judge, without a run."""

import asyncio
from pathlib import Path

from fairsweep_definitions.checks.catalogue.lookup import Catalogue
from fairsweep_definitions.checks.core.judging import Ruling
from fairsweep_definitions.checks.scoring.suite import Suite
from fairsweep_definitions.data.answers import to_answer
from fairsweep_definitions.data.cases import Case
from fairsweep_definitions.data.outcomes import Outcome
from fairsweep_definitions.planning.checks import plan_checks
from fairsweep_definitions.schema.definition import Arm, Control, Definition
from fairsweep_definitions.schema.plan import Plan, PlannedArm

FLOOR = {"floor": {"not_derivable": "Free text."}}


class ScriptedJudge:
    """Gives each rubric, known by its text, the score set for its key, and keeps the questions.

    A score can be a list (one for each vote), or a fault's name.
    """

    def __init__(self, default=1.0, **scores):
        self.default = default
        self.scores = {Catalogue().card(key).rubric: score for key, score in scores.items()}
        self.questions = []

    async def __call__(self, question):
        self.questions.append(question)
        known = (score for text, score in self.scores.items() if question.system.startswith(text))
        score = next(known, self.default)
        if isinstance(score, list):
            score = score[question.vote]
        if isinstance(score, str):
            return Ruling(None, "The judge could not be read.", "grader", score, "gibberish")
        return Ruling(score, "As scripted.", "grader")


def case_of(**fields):
    return Case.model_validate({"id": "one", "input": "What is asked?", **fields})


def plan_of(checks, cases, folder=Path(), system=None, **settings):
    """A plan with a live arm and a control, as a worker would receive it."""
    definition = Definition.model_validate(
        {"name": "test", "cases": [], "arms": {}, "checks": checks, **settings}
    )
    planned, warnings = plan_checks(definition, cases, folder)
    arms = {"live": Arm(system=system), "control": Arm(control=Control(must="fail"))}
    plan = Plan(
        fairsweep_version="0",
        definition=definition,
        arms={
            name: PlannedArm(settings=arm, reps=definition.reps, checks=list(checks))
            for name, arm in arms.items()
        },
        checks=planned,
        reference="live",
        warnings=warnings,
    )
    return Plan.model_validate(plan.model_dump(mode="json", exclude_defaults=True))


def results_of(plan, case, answer, judge=None, arm="live", folder=Path()):
    outcome = answer if isinstance(answer, Outcome) else Outcome(answer=to_answer(answer))
    return asyncio.run(Suite(plan, folder).score(arm, case, outcome, judge or ScriptedJudge()))


def scored(check, answer, judge=None, *, case=None, arm="live", folder=Path(), **settings):
    """The results of one check, named `it`, on one answer."""
    case = case_of(**(case or {}))
    return results_of(
        plan_of({"it": check}, [case], folder, **settings), case, answer, judge, arm, folder
    )


def result(check, answer, judge=None, **rest):
    return scored(check, answer, judge, **rest)["it"]
