"""The `state` check: what the agent left in its environment."""

from itertools import islice
from typing import Any

from pydantic import Field

from fairsweep_definitions.checks.core.card import Card
from fairsweep_definitions.checks.core.check import Check, Reading, Setup, basic_check
from fairsweep_definitions.checks.core.subject import MISSING, Subject
from fairsweep_definitions.checks.core.wording import QUOTE_LENGTH, clipped
from fairsweep_definitions.data.answers import ToolCall
from fairsweep_definitions.data.cases import Case
from fairsweep_definitions.data.encoding import dumps, loads
from fairsweep_definitions.data.results import Result, not_measured
from fairsweep_definitions.data.states import Edit, edits_between, frozen, value_at
from fairsweep_definitions.environments.base import EnvironmentFault
from fairsweep_definitions.environments.final_state import FinalState
from fairsweep_definitions.runtime.threads import in_thread

_MOST_SHOWN = 5
_UNKNOWN = "The environment's final state is unknown."
_UNSTEADY = (
    "the expected calls leave another state each time. Keep clocks and random values out of it"
)


@basic_check(
    "state",
    inputs=[],
    recommendation="Read each difference beside the calls that were made.",
)
class State(Check):
    """The environment ends in the state `value`, or else the one that the expected tools leave."""

    reads_gold = ("expected_tools",)

    value: Any = Field(default=None, description="The right state, as JSON data.")

    def foreseen_gap(self, case: Case, card: Card) -> str | None:
        has_gold = self.value is not None or case.expected_tools is not None
        return None if has_gold else MISSING["expected_tools"]

    async def measure(self, subject: Subject, setup: Setup) -> Reading | Result:
        if subject.state is None:
            return not_measured("There is no `environment`.")
        if gap := self.foreseen_gap(subject.case, setup.card):
            return not_measured(gap)
        wanted = await self._wanted(subject.state, subject.case)
        if wanted is None or (left := await subject.state.left()) is None:
            return not_measured(_UNKNOWN)
        reason = await in_thread(_difference, wanted, left)
        # No agent can match a state that the gold itself does not leave twice.
        if reason and wanted != await self._wanted(subject.state, subject.case):
            raise EnvironmentFault(_UNSTEADY)
        return Reading(not reason, reason)

    async def _wanted(self, state: FinalState, case: Case) -> bytes | None:
        if self.value is not None:
            return frozen(self.value)
        gold = case.expected_tools or ()
        calls = [ToolCall(name=tool.name, arguments=tool.example_arguments) for tool in gold]
        return await state.after(calls, strictly=True)


def _difference(wanted: bytes, left: bytes) -> str:
    if wanted == left:
        return ""
    right = loads(wanted)
    edits = edits_between(right, loads(left))
    sentences = [_in_words(edit, right) for edit in islice(edits, _MOST_SHOWN)]
    if more := sum(1 for _ in edits):
        sentences.append(f"And {more:,} more.")
    return " ".join(sentences)


def _in_words(edit: Edit, right: Any) -> str:
    if edit.how == "splice":
        *above, index = edit.path
        missing = value_at(right, above)[index : int(index) + edit.length]
        found = [f"lacks {_shown(missing)}"] if missing else []
        found += [f"should not have {_shown(edit.value)}"] if edit.value else []
        return f"{_place(above)} {' and '.join(found)}."
    try:
        expected = _shown(value_at(right, edit.path))
    except KeyError:
        expected = "absent"
    actual = "absent" if edit.how == "remove" else _shown(edit.value)
    return f"{_place(edit.path)} is {actual}, and should be {expected}."


def _place(path: list[str | int]) -> str:
    return ".".join(map(str, path)) or "The state"


def _shown(value: Any) -> str:
    return clipped(dumps(value).decode(), QUOTE_LENGTH)
