"""What a labeller is shown of an answer: all that a judge would see, and no arm or verdict."""

from typing import Any, NoReturn

from fairsweep.ledger.drawn import Drawn
from fairsweep_definitions.checks.builtin.hybrids import ProhibitedActions
from fairsweep_definitions.checks.builtin.judged import Judged, Rubric
from fairsweep_definitions.checks.catalogue.graph import CheckGraph
from fairsweep_definitions.checks.core.check import Check
from fairsweep_definitions.checks.core.subject import Subject
from fairsweep_definitions.checks.judge.prompt import sections
from fairsweep_definitions.checks.matchers.patterns import last_capture, search_here
from fairsweep_definitions.checks.scoring.suite import check_for
from fairsweep_definitions.data.answers import Answer
from fairsweep_definitions.schema.plan import Plan

# Reading order: what the arm was given, what it did, and what to hold that against.
_ORDER = (
    "system_prompt", "history", "context", "tool_definitions", "input", "plan", "reasoning",
    "trace", "tool_calls", "output", "expected", "expected_tools", "policy", "criteria",
)  # fmt: skip
_WORKINGS = ("history", "context", "tool_calls")


def system_of(plan: Plan, drawn: Drawn) -> str | None:
    system = plan.arms[drawn.item.arm].settings.system
    return system if isinstance(system, str) else None


class Material:
    """The reader of one check's answers. For a composite, it shows all that any part reads."""

    def __init__(self, plan: Plan, check: str) -> None:
        self._plan = plan
        root = CheckGraph(plan.definition, plan.cards).roots[plan.checks[check].root]
        node = next(node for node in root.walk() if node.name == check)
        self._leaves = [leaf for leaf in node.leaves() if not leaf.skip]

    @property
    def rubrics(self) -> dict[str, str]:
        """The judge's instructions, by the name of the check or part."""
        return {leaf.name: leaf.card.rubric for leaf in self._leaves if leaf.card.rubric}

    def texts(self, drawn: Drawn) -> dict[str, str]:
        subject = self._subject(drawn)
        names, given, criteria = {"input", "output"}, {}, []
        # Whatever the check reads, a last message cannot be judged without what led to it.
        names.update(name for name in _WORKINGS if getattr(subject, name))
        for leaf in self._leaves:
            check = check_for(leaf, subject.case)
            if not isinstance(check, Check):
                continue
            names.update(leaf.card.inputs, leaf.card.optional_inputs)
            stated = None
            if isinstance(check, ProhibitedActions):
                given["policy"] = check.policy()
            if isinstance(check, Rubric) and check.extract and len(self._leaves) == 1:
                part = search_here(last_capture, check.extract, subject.output)
                given["output"] = part or subject.output
            if isinstance(check, Judged):
                stated = check.criteria_for(subject.case)
            elif not leaf.card.rubric:
                names.update(("expected", "expected_tools"))
            own = subject.criteria if "criteria" in leaf.card.inputs else None
            criteria.append(stated or own or leaf.card.summary)
        given["criteria"] = "\n".join(dict.fromkeys(criteria))
        return dict(sections(in_reading_order(names | {"criteria"}), subject, given))

    def _subject(self, drawn: Drawn) -> Subject:
        return Subject(
            case=drawn.record.case,
            answer=drawn.outcome.answer or Answer(),
            outcome=drawn.outcome,
            system=system_of(self._plan, drawn),
            judge=_never,
            has_default_judge=False,
            call=_never,
            rescore=_never,
        )


def in_reading_order(names: set[str]) -> list[str]:
    return [name for name in _ORDER if name in names]


async def _never(*_: Any) -> NoReturn:
    raise AssertionError("Showing an answer runs no check.")
