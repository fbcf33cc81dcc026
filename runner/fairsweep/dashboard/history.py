"""Each benchmark's trend as HTML, worked out in the background so that no page waits for it."""

import asyncio
from collections.abc import Sequence

from fairsweep.comparison.trend import MOST_RUNS
from fairsweep.dashboard.results import in_child_process, stamp
from fairsweep.dashboard.runs import Run


class TrendCache:
    """The latest trend of each benchmark, by its name."""

    def __init__(self) -> None:
        self._trends: dict[str, tuple[object, asyncio.Task[tuple[str, str]]]] = {}

    def latest(self, run: Run, runs: Sequence[Run]) -> tuple[str, str] | None:
        """The HTML or else a problem, once they are at hand. `runs` are the newest first."""
        name = run.status["name"]
        chosen = [
            other
            for other in runs
            if other.folder and other.status["name"] == name
            if other.status["status"] != "running"
        ][:MOST_RUNS]
        key = [(other.folder, stamp(other)) for other in chosen]
        known, task = self._trends.get(name, (None, None))
        if task is None or (known != key and task.done()):
            folders = [str(other.folder) for other in reversed(chosen)]
            task = asyncio.create_task(in_child_process("trend", *folders))
            self._trends[name] = key, task
        return task.result() if task.done() else None

    async def close(self) -> None:
        tasks = [task for _, task in self._trends.values()]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
