"""An environment that is an object of the user's class."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

from fairsweep_definitions.data.cases import Case
from fairsweep_definitions.data.states import frozen
from fairsweep_definitions.environments.base import Backend
from fairsweep_definitions.runtime.threads import OwnThread, in_thread


class ClassBackend(Backend):
    """A blocking one stays on one thread, as an SQLite connection must. An async one has none."""

    def __init__(self, make: Callable[[Case], Any], case: Case) -> None:
        self._make, self._case = make, case
        is_async = inspect.iscoroutinefunction(getattr(make, "call", None))
        self._thread = None if is_async else OwnThread()

    async def start(self) -> list[dict[str, Any]]:
        self.instance = await self._run(self._make, self._case)
        tools = await self._run(getattr, self.instance, "tools")
        return list(await self._run(tools) if callable(tools) else tools)

    async def call(self, name: str, arguments: dict[str, Any]) -> Any:
        return await self._run(self.instance.call, name, arguments)

    async def state(self) -> bytes | None:
        if not hasattr(self.instance, "state"):
            return None
        state = await self._run(self.instance.state)
        return None if state is None else await in_thread(frozen, state)

    async def close(self) -> None:
        try:
            if hasattr(self.instance, "close"):
                await self._run(self.instance.close)
        finally:
            self.instance = None
            if self._thread:
                self._thread.close()

    async def _run(self, function: Callable[..., Any], *arguments: Any) -> Any:
        job = partial(function, *arguments)
        returned = await self._thread.run(job) if self._thread else job()
        return await returned if inspect.isawaitable(returned) else returned
