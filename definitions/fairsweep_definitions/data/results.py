"""A result: what one check found on one answer. Only a measured result has a score."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

State = Literal["measured", "not_applicable", "not_measured"]
Status = Literal["PASS", "WARN", "FAIL", "SKIPPED", "ERROR"]
# What a result rests on: one answer, a case's reps, all of an arm's cases, or two arms' answers.
Scope = Literal["answer", "reps", "run", "arms"]


@dataclass(slots=True)
class Result:
    """A check's finding. `details` is JSON data, such as `cause`, `severity` and `rubric`."""

    state: State
    status: Status
    score: float | None = None
    reason: str = ""
    details: dict[str, Any] = field(default_factory=dict)

    @property
    def passed(self) -> bool | None:
        return self.status == "PASS" if self.state == "measured" else None

    def stored(self) -> dict[str, Any]:
        """The form that the ledger keeps; `Result(**stored)` reads it back."""
        stored: dict[str, Any] = {"state": self.state, "status": self.status}
        if self.score is not None:
            stored["score"] = self.score
        if self.reason:
            stored["reason"] = self.reason
        if self.details:
            stored["details"] = self.details
        return stored


def not_applicable(reason: str) -> Result:
    """The case cannot test this."""
    return Result("not_applicable", "SKIPPED", reason=reason)


def not_measured(reason: str) -> Result:
    """The instrument lacked an input, or never ran."""
    return Result("not_measured", "SKIPPED", reason=reason)


def errored(reason: str, cause: str, **details: Any) -> Result:
    """The instrument broke. `--retry-errors` tries these again."""
    return Result("not_measured", "ERROR", reason=reason, details={"cause": cause, **details})


@dataclass(frozen=True, slots=True)
class Score:
    """What a check written in Python can return in place of a bool or a float.

    The `value`, from 0 to 1, alone decides. The `reason` and the named `assertions`, passed ones
    too, are kept for the reader.
    """

    value: float | bool
    reason: str = ""
    assertions: Mapping[str, bool] = field(default_factory=dict)
