"""Each run's results as HTML, kept current in the background so that no page waits for them."""

import asyncio
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from fairsweep.dashboard.runs import Run
from fairsweep.ledger import labels

# After a reduction, rest for this many times its length: the scheduler needs the machine more.
_REST_RATIO = 3

_REDUCTIONS_AT_ONCE = 2
_GATHER_LABELS_S = 1.5

# What comes before it opens a finished run's page. Users' text is escaped, so cannot hold it.
END_OF_LEAD = "<!-- results -->"


@dataclass(frozen=True)
class Results:
    """What a reduction made of the run as it stood `at` that time: `html`, or else a `problem`."""

    html: str
    problem: str
    at: float
    stamp: tuple[object, ...]
    rest_until: float
    lead: str = ""


class ResultCache:
    def __init__(self) -> None:
        self._latest: dict[Path, Results] = {}
        self._reducing: dict[Path, asyncio.Task[None]] = {}
        self._labelled: dict[Path, Run] = {}
        self._storing: asyncio.Task[None] | None = None
        self._slots = asyncio.Semaphore(_REDUCTIONS_AT_ONCE)

    def latest(self, run: Run) -> Results | None:
        """The newest results at hand, if any. Asking for old ones has them renewed."""
        folder = run.folder
        if folder is None:
            return None
        if folder not in self._reducing and _is_due(self._latest.get(folder), run):
            reduction = asyncio.create_task(self._reduce(run, folder))
            reduction.add_done_callback(lambda _: self._reducing.pop(folder))
            self._reducing[folder] = reduction
        return self._latest.get(folder)

    def store_labels(self, run: Run) -> None:
        """Have new labels reach `result.json`, whether or not anybody opens the overview."""
        if run.folder and run.status["status"] != "running":
            self._labelled[run.folder] = run
            if self._storing is None or self._storing.done():
                self._storing = asyncio.create_task(self._store_labels())

    async def _store_labels(self) -> None:
        while self._labelled:
            await asyncio.sleep(_GATHER_LABELS_S)
            folder, run = self._labelled.popitem()
            await self._reduce(run, folder)

    async def close(self) -> None:
        if self._storing:
            await self._storing
        reductions = list(self._reducing.values())
        for reduction in reductions:
            reduction.cancel()
        await asyncio.gather(*reductions, return_exceptions=True)

    async def _reduce(self, run: Run, folder: Path) -> None:
        async with self._slots:
            at, began, seen = time.time(), time.monotonic(), stamp(run)
            html, problem = await in_child_process("results", str(folder), run.id)
        rest = (time.monotonic() - began) * _REST_RATIO
        lead, _, html = html.rpartition(END_OF_LEAD)
        self._latest[folder] = Results(html, problem, at, seen, time.monotonic() + rest, lead)


def stamp(run: Run) -> tuple[object, ...]:
    """A value that changes whenever the run's results may have."""
    status = run.status
    parts = ("", *status["benchmarks"])
    labelled = run.folder and [labels.changed_at(run.folder / part) for part in parts]
    if status["status"] == "running":
        return ("running", *status["tasks"].values(), labelled)
    return (status["status"], status["updated_at"], labelled)


def _is_due(results: Results | None, run: Run) -> bool:
    if results is None:
        return True
    rested = time.monotonic() >= results.rest_until
    if results.stamp == stamp(run):
        return rested and bool(results.problem)
    return rested or run.status["status"] != "running"


async def in_child_process(*arguments: str) -> tuple[str, str]:
    """In a thread, a long reduction would hold the GIL against every request."""
    # -P keeps modules in the working folder from shadowing the ones that fairsweep imports.
    command = [sys.executable, "-P", "-m", "fairsweep.dashboard.reduction", *arguments]
    pipe = asyncio.subprocess.PIPE
    child = await asyncio.create_subprocess_exec(*command, stdout=pipe, stderr=pipe)
    try:
        html, errors = await child.communicate()
    except asyncio.CancelledError:
        child.kill()
        await child.wait()
        raise
    if child.returncode == 0:
        return html.decode(), ""
    last_line = errors.decode(errors="replace").strip().rpartition("\n")[2]
    return "", last_line or f"The reducer ended with status {child.returncode}."
