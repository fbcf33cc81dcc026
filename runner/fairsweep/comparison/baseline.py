"""A baseline: all that a comparison needs of a run, as one small file. It holds no case's text."""

import json
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import BaseModel, Field, NonNegativeInt, ValidationError, model_validator

from fairsweep.ledger import older
from fairsweep.ledger.identity import arm_identity, case_identity
from fairsweep.ledger.reader import Ledger
from fairsweep.output_file import writing
from fairsweep.reducer.assembly import assemble
from fairsweep.reducer.counting.column import Column
from fairsweep.reducer.counting.tally import Tally
from fairsweep.reducer.document import Verdict
from fairsweep.reducer.measures.provenance import judges_of, self_judged_arms
from fairsweep_definitions.checks.core.versions import outdated_checks
from fairsweep_definitions.data.cases import seeded_rank
from fairsweep_definitions.data.encoding import digest, loads
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.schema.plan import PlannedCheck

FORMAT_KEY = "fairsweep_baseline"
_SAVE_AGAIN = "Make one with `fairsweep baseline save RUN --output FILE`."

CaseScore = Annotated[int | float, Field(ge=0, le=1)]

_AS_PLANNED = {
    "type",
    "version",
    "corrections",
    "threshold",
    "collapse",
    "identity",
    "rubric_hash",
    "code",
}
_NOT_SCORING = {"floor", "floors", "gate", "judge"}
# Far finer than a tie, and shorter to write than a float's full length.
_SCORE_DIGITS = 12
_SEEN_DIGITS = 8


class JudgeFingerprint(BaseModel):
    model: str
    options: str = Field(description="A digest of what goes into its requests.")


class OpponentFingerprint(BaseModel):
    """An arm that a preference is against. Recorded answers have a digest for each case."""

    identity: str
    answers: dict[str, str]


class CheckFingerprint(BaseModel):
    """How a check scored. `settings` and `code` hold digests, to name what changed."""

    type: str
    version: str
    corrections: int = 0
    threshold: float
    collapse: str
    identity: str
    rubric_hash: str | None
    settings: dict[str, str]
    code: dict[str, str]
    floor: str | None
    judges: list[JudgeFingerprint]
    reads: list[str] = Field(default_factory=list, description="The checks of `needs` and `of`.")
    answered_by: list[str | None] = Field(description="None stands for a reply with no name.")
    opponents: dict[str, OpponentFingerprint] = Field(default_factory=dict)


class ArmFingerprint(BaseModel):
    """A live arm. `scores` has a score for each case, in order, or None where not measured."""

    kind: str
    model: str | None
    reps: int
    settings: dict[str, str]
    code: dict[str, str]
    self_judged: bool
    scores: dict[str, list[CaseScore | None]]
    stopped_after: int | None = Field(default=None, description="Its cases, if it stopped early.")
    unmeasured: dict[str, dict[str, tuple[CaseScore, CaseScore]]] = Field(
        default_factory=dict,
        description="By check and case, its least and most score.",
    )
    not_applicable: dict[str, list[str]] = Field(
        default_factory=dict,
        description="By check, where None can also be a case not run.",
    )


class Baseline(BaseModel):
    fairsweep_baseline: Literal[1] = 1
    fairsweep_version: str
    run: str
    name: str
    finished: bool
    verdict: Verdict
    reasons: list[str]
    policies: dict[str, str] = Field(description="How failures of the agent were scored.")
    checks: dict[str, CheckFingerprint]
    cases: dict[str, str] = Field(description="A digest of each case's content, by id.")
    arms: dict[str, ArmFingerprint]
    outdated: list[str] = Field(default_factory=list, exclude=True, description="Of a run only.")
    groups: list[NonNegativeInt] | None = Field(
        default=None, description="Each case's, under `cluster`."
    )
    seen: list[str] | None = Field(default=None, description="A digest of what arms see of each.")
    sample_seed: int | None = Field(default=None, description="Its seed, if `--limit` cut it.")
    held_out: bool = Field(default=False, description="Its cases are those of `holdout`.")

    @model_validator(mode="after")
    def _check_scores(self) -> Self:
        if self.groups is not None and len(self.groups) != len(self.cases):
            raise ValueError("the groups do not match the cases")
        if self.seen is not None and len(self.seen) != len(self.cases):
            raise ValueError("the digests under `seen` do not match the cases")
        for name, arm in self.arms.items():
            if any(len(scores) != len(self.cases) for scores in arm.scores.values()):
                raise ValueError(f"the scores of {name} do not match the cases")
        return self

    @model_validator(mode="after")
    def _count_corrections(self) -> Self:
        for check in self.checks.values():
            check.corrections = older.corrections(self.fairsweep_version, check.corrections)
        return self

    def is_sample_of(self, whole: "Baseline") -> bool:
        """Whether `--limit` alone left out what it lacks, so that nobody chose its cases."""
        if self.sample_seed is None:
            return False
        shared = self.cases.keys() & whole.cases.keys()
        order = sorted(whole.cases, key=lambda case: seeded_rank(case, self.sample_seed or 0))
        return 0 < len(shared) < len(order) and shared == set(order[: len(shared)])

    def is_cut_short(self, arm: str) -> bool:
        """Whether its number of cases was not fixed in advance."""
        return not self.finished or bool(self.arms[arm].stopped_after)

    def reached(self, arm: str, check: str) -> Collection[str]:
        """The cases that an arm was put to: not those after a stop, or outside a sample."""
        own, root = self.arms[arm], self.checks.get(check.partition("/")[0])
        if not self.is_cut_short(arm) and not (root and "sample" in root.settings):
            return self.cases
        scores = zip(self.cases, own.scores.get(check, ()), strict=False)
        scored = (case for case, score in scores if score is not None)
        return {*scored, *own.unmeasured.get(check, ()), *own.not_applicable.get(check, ())}


def save_baseline(baseline: Baseline, file: Path) -> None:
    if baseline.verdict == "VOID":
        problem = f"a VOID run cannot be a baseline. {' '.join(baseline.reasons)}"
        raise InputError(problem, file=baseline.run, fix="Mend that fault and run it again.")
    if not baseline.finished:
        problem = "an unfinished run cannot be a baseline"
        raise InputError(problem, file=baseline.run, fix="Finish it with `fairsweep resume`.")
    # A line for each key keeps the file small and its changes readable.
    lines = [
        f"{json.dumps(key)}: {json.dumps(value, separators=(',', ':'))}"
        for key, value in baseline.model_dump().items()
    ]
    with writing(file) as stream:
        stream.write("{\n" + ",\n".join(lines) + "\n}\n")


def read_baseline(file: Path) -> Baseline:
    try:
        data = loads(file.read_bytes())
    except OSError as error:
        raise InputError(f"it cannot be read: {error.strerror}", file=file) from None
    except (ValueError, RecursionError):
        data = None
    if not isinstance(data, dict) or FORMAT_KEY not in data:
        fix = f"Name a run's folder, or a baseline. {_SAVE_AGAIN}"
        raise InputError("this is not a baseline", file=file, fix=fix)
    if data[FORMAT_KEY] != 1:
        problem = f"a newer fairsweep wrote this baseline (format {data[FORMAT_KEY]!r})"
        raise InputError(problem, file=file, fix="Upgrade fairsweep.")
    try:
        return Baseline.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        problem = f"the baseline is damaged: {first['msg']}"
        raise InputError(problem, file=file, place=place, fix=_SAVE_AGAIN) from None


def baseline_from(run_or_file: str) -> Baseline:
    path = Path(run_or_file)
    return read_baseline(path) if path.is_file() else capture(run_or_file)


def capture(run: str | Path) -> Baseline:
    with Ledger.open(run) as ledger, ledger.snapshot():
        tally = Tally(ledger)
        document = assemble(ledger, tally)
        checks = {name: _check_fingerprint(tally, each) for name, each in tally.plan.checks.items()}
        cases = (record.case for record in ledger.records(arms=()))
        seen = [case_identity(tally.plan, case)[:_SEEN_DIGITS] for case in cases]
        for check in tally.plan.preferences:
            arms = tally.plan.live_arms if check.ranks else [check.against or ""]
            checks[check.name].opponents = {
                arm: _opponent_fingerprint(ledger, arm) for arm in arms if arm in tally.plan.arms
            }
    definition, finished = tally.plan.definition, document.status == "finished"
    groups = tally.groups(np.arange(len(tally.ids)))
    return Baseline(
        fairsweep_version=tally.plan.fairsweep_version,
        run=document.run,
        name=document.name,
        finished=finished,
        verdict=document.verdict,
        reasons=document.reasons if document.verdict == "VOID" else [],
        policies=definition.model_dump(include={"on_agent_error", "on_filtered"}),
        checks=checks,
        outdated=outdated_checks(tally.plan),
        cases=dict(zip(tally.ids, tally.contents, strict=True)),
        arms={name: _arm_fingerprint(tally, name, finished) for name in tally.live_arms()},
        groups=None if groups is None else groups.tolist(),
        seen=seen,
        sample_seed=definition.seed if tally.plan.limited else None,
        held_out=tally.plan.held_out,
    )


def _check_fingerprint(tally: Tally, check: PlannedCheck) -> CheckFingerprint:
    written = tally.plan.definition.checks.get(check.name)
    settings = written.model_dump(exclude=_NOT_SCORING, exclude_defaults=True) if written else {}
    needs = tally.plan.definition.checks[check.root].needs
    return CheckFingerprint(
        **check.model_dump(include=_AS_PLANNED),
        settings=_digests(settings),
        floor=check.floor.describe() if check.floor else None,
        judges=[
            JudgeFingerprint(model=model.model, options=digest(model.options))
            for model in judges_of(tally.plan, check).values()
        ],
        reads=[*needs, check.of] if check.of else needs,
        answered_by=sorted(tally.judged_by(check.name), key=str),
    )


def _opponent_fingerprint(ledger: Ledger, name: str) -> OpponentFingerprint:
    records = () if ledger.plan.arms[name].paid else ledger.records(arms=[name])
    answers = {
        record.case.id: digest(first.output_digest)
        for record in records
        if (first := record.finished_tasks[name].get(1))
    }
    return OpponentFingerprint(identity=arm_identity(ledger.plan, name), answers=answers)


def _arm_fingerprint(tally: Tally, name: str, finished: bool) -> ArmFingerprint:
    arm = tally.plan.arms[name]
    model = tally.plan.models.get(arm.settings.model or "")
    settings = arm.settings.model_dump(exclude={"model"}, exclude_defaults=True)
    if model and model.options:
        settings["model options"] = model.options
    columns = {check: column for (of, check), column in tally.columns.items() if of == name}
    stop = tally.decisions.stops.get(name)
    is_cut_short = stop is not None or not finished
    return ArmFingerprint(
        kind=arm.kind.key,
        model=model.model if model else None,
        reps=arm.reps,
        settings=_digests(settings),
        code=arm.code,
        self_judged=name in self_judged_arms(tally.plan),
        scores={check: _case_scores(tally, column) for check, column in columns.items()},
        stopped_after=stop.cases if stop else None,
        unmeasured={check: _unmeasured(tally, column) for check, column in columns.items()},
        not_applicable={
            check: _not_applicable(tally, column, sample)
            for check, column in columns.items()
            if (sample := tally.plan.checks[tally.plan.checks[check].root].sample) or is_cut_short
        },
    )


def _digests(settings: Mapping[str, object]) -> dict[str, str]:
    return {key: digest(value) for key, value in settings.items()}


def _unmeasured(tally: Tally, column: Column) -> dict[str, tuple[float, float]]:
    kept = column.applicable & ~column.measured & tally.unbroken_start(column)
    least, most = (column.case_scores(unmeasured_pass=won)[kept].tolist() for won in (False, True))
    ids = (tally.ids[position] for position in column.positions[kept])
    return dict(zip(ids, zip(least, most, strict=True), strict=True))


def _not_applicable(tally: Tally, column: Column, sample: frozenset[str] | None) -> list[str]:
    kept = ~column.applicable & tally.unbroken_start(column)
    ids = (tally.ids[position] for position in column.positions[kept])
    return [case for case in ids if sample is None or case in sample]


def _case_scores(tally: Tally, column: Column) -> list[int | float | None]:
    """Of an unfinished run, only the start of the seeded order: the quick cases are no sample."""
    scores: list[int | float | None] = [None] * len(tally.ids)
    kept = column.measured & tally.unbroken_start(column)
    measured = column.case_scores()[kept].tolist()
    for position, score in zip(column.positions[kept], measured, strict=True):
        scores[position] = int(score) if score.is_integer() else round(score, _SCORE_DIGITS)
    return scores
