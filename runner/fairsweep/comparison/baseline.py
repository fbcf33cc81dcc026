"""A baseline: all that a comparison needs of a run, as one small file. It holds no case's text."""

import json
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, ValidationError, model_validator

from fairsweep.output_file import writing
from fairsweep.reducer.document import Verdict
from fairsweep_definitions.encoding import loads
from fairsweep_definitions.errors import InputError

FORMAT_KEY = "fairsweep_baseline"
_SAVE_AGAIN = "Make one with `fairsweep baseline save RUN --output FILE`."

CaseScore = Annotated[int | float, Field(ge=0, le=1)]


class JudgePrint(BaseModel):
    model: str
    options: str = Field(description="A digest of what goes into its requests.")


class CheckPrint(BaseModel):
    """How a check scored. `settings` and `code` hold digests, to name what changed."""

    type: str
    version: str
    threshold: float
    collapse: str
    identity: str
    rubric_hash: str | None
    settings: dict[str, str]
    code: dict[str, str]
    floor: str | None
    judges: list[JudgePrint]
    reads: list[str] = Field(default_factory=list, description="The checks of `needs` and `of`.")
    answered_by: list[str | None] = Field(description="None stands for a reply with no name.")


class ArmPrint(BaseModel):
    """A live arm. `scores` has a score for each case, in order, or None where not measured."""

    kind: str
    model: str | None
    reps: int
    settings: dict[str, str]
    code: dict[str, str]
    self_judged: bool
    graded: list[str] = Field(description="The checks on which a rep scored between 0 and 1.")
    scores: dict[str, list[CaseScore | None]]


class Baseline(BaseModel):
    fairsweep_baseline: Literal[1] = 1
    fairsweep_version: str
    run: str
    name: str
    finished: bool
    verdict: Verdict
    reasons: list[str]
    policies: dict[str, str] = Field(description="How failures of the agent were scored.")
    checks: dict[str, CheckPrint]
    cases: dict[str, str] = Field(description="A digest of each case's content, by id.")
    arms: dict[str, ArmPrint]

    @model_validator(mode="after")
    def _check_scores(self) -> Self:
        for name, arm in self.arms.items():
            if any(len(scores) != len(self.cases) for scores in arm.scores.values()):
                raise ValueError(f"the scores of {name} do not match the cases")
        return self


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
