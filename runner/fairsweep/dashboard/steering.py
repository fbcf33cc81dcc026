"""Pausing and resuming a run from the page."""

import math
import subprocess
from pathlib import Path

from fairsweep.dashboard.runs import Run
from fairsweep.watching.control import LOG_FILE, request_stop, resume_detached
from fairsweep_definitions.errors import InputError, SetupError

_REFUSALS = (InputError.exit_code, SetupError.exit_code)


class Steering:
    """Remembers the schedulers that it started, to tell a slow start from a refused one."""

    def __init__(self, broker: str | None) -> None:
        self._broker = broker
        self._schedulers: dict[Path, subprocess.Popen[bytes]] = {}

    def pause(self, run: Run) -> None:
        request_stop(run.folder or run.status["run"], "paused", self._broker)

    def resume(self, run: Run, budget: str) -> None:
        """Start a scheduler, unless there is one. A blank `budget` keeps the run's own."""
        if run.folder is None:
            raise InputError(
                "this run's folder is on another machine", fix="Run `fairsweep resume` there."
            )
        options = ["--budget", str(_dollars(budget))] if budget.strip() else []
        if _is_stopped(run) and not self.is_starting(run):
            self._schedulers[run.folder] = resume_detached(run.folder, options)

    def is_starting(self, run: Run) -> bool:
        scheduler = self._schedulers.get(run.folder) if run.folder else None
        return scheduler is not None and scheduler.poll() is None and _is_stopped(run)

    def refusal(self, run: Run) -> str:
        """What the last scheduler started here said, if it refused to go on with the run."""
        if run.folder is None or run.folder not in self._schedulers or not _is_stopped(run):
            return ""
        if self._schedulers[run.folder].poll() not in _REFUSALS:
            return ""
        log = (run.folder / LOG_FILE).read_text(encoding="utf-8", errors="replace")
        return log.rpartition("error: ")[2].strip()


def _is_stopped(run: Run) -> bool:
    return bool(run.status["status"] == "stopped")


def _dollars(text: str) -> float:
    try:
        dollars = float(text)
    except ValueError:
        dollars = math.nan
    if not 0 <= dollars < math.inf:
        raise InputError(f"{text!r} is not a budget", fix="Give the run's total in US dollars.")
    return dollars
