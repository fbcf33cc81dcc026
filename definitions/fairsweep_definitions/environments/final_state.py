"""The state that one answer left, and the one that it should have left, as checks read them."""

from collections.abc import Iterable
from typing import Any

from fairsweep_definitions.data.answers import Answer, ToolCall
from fairsweep_definitions.data.cases import Case
from fairsweep_definitions.data.outcomes import Outcome
from fairsweep_definitions.data.states import digest_of
from fairsweep_definitions.environments.base import EnvironmentFault, ToolError
from fairsweep_definitions.environments.opening import Environments
from fairsweep_definitions.runtime.threads import in_thread


class AnswerWithState(Answer):
    """What a check in Python is given when there is an environment."""

    state: Any = None


class FinalState:
    """States are JSON, and None if they are unknown. Raises EnvironmentFault."""

    def __init__(self, environments: Environments, case: Case, outcome: Outcome) -> None:
        self._environments, self._case, self._outcome = environments, case, outcome
        self._start: bytes | None = None
        self._left: bytes | None = None

    async def left(self) -> bytes | None:
        self._left = self._left or await self._find_left()
        return self._left

    async def after(self, calls: Iterable[ToolCall], *, strictly: bool = False) -> bytes | None:
        """What these calls leave in a fresh environment. `strictly`, none of them may fail."""
        async with self._environments.fresh(self._case) as opened:
            self._start = opened.start
            if opened.start is None:
                return None
            for call in calls:
                try:
                    await opened.call(call.name, call.arguments)
                except ToolError as error:
                    if strictly:
                        problem = f"the expected call of {call.name} failed: {error}"
                        raise EnvironmentFault(problem) from None
            return await opened.state()

    async def _find_left(self) -> bytes | None:
        stored, answer = self._outcome.state, self._outcome.answer
        if stored is None:
            # An arm that is not paid never ran in the environment, so its calls are played there.
            if answer is None or answer.tool_calls is None:
                return None
            return await self.after(c for c in answer.tool_calls if c.executed is not False)
        if stored.whole is not None:
            return stored.whole.encode()
        start = self._start or await self.after([])
        if start is None or digest_of(start) != stored.start:
            raise EnvironmentFault(
                "the environment does not start the same each time, so the state cannot be"
                " rebuilt. Keep clocks and random values out of `state`"
            )
        return await in_thread(stored.rebuilt, start)
