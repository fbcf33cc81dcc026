"""Pausing and resuming a run from the page."""

import math
import subprocess
from pathlib import Path
from typing import NamedTuple

from fairsweep.dashboard.runs import Run
from fairsweep.watching.control import LOG_FILE, request_stop, resume_detached
from fairsweep_definitions.errors import InputError, SetupError
from fairsweep_definitions.stop_causes import StopCause

_REFUSALS = (InputError.exit_code, SetupError.exit_code)


class _Scheduler(NamedTuple):
    process: "subprocess.Popen[bytes]"
    log_start: int


class RunControls:
    """The page's pause and resume. It keeps its schedulers, to tell a slow start from a refusal."""

    def __init__(self, broker: str | None) -> None:
        self._broker = broker
        self._schedulers: dict[Path, _Scheduler] = {}

    def pause(self, run: Run) -> None:
        request_stop(run.folder or run.status["run"], StopCause.PAUSED, self._broker)

    def resume(self, run: Run, budget: str) -> None:
        """Start a scheduler, unless there is one. A blank `budget` keeps the run's own."""
        if run.folder is None:
            raise InputError(
                "this run's folder is on another machine", fix="Run `fairsweep resume` there."
            )
        options = ["--budget", str(_dollars(budget))] if budget.strip() else []
        if _is_stopped(run) and not self.is_starting(run):
            log = run.folder / LOG_FILE
            log_start = log.stat().st_size if log.exists() else 0
            process = resume_detached(run.folder, options)
            self._schedulers[run.folder] = _Scheduler(process, log_start)

    def is_starting(self, run: Run) -> bool:
        scheduler = self._schedulers.get(run.folder) if run.folder else None
        return scheduler is not None and scheduler.process.poll() is None and _is_stopped(run)

    def refusal(self, run: Run) -> str:
        """The error of the last scheduler started here, if it refused to go on with the run."""
        if run.folder is None or run.folder not in self._schedulers or not _is_stopped(run):
            return ""
        scheduler = self._schedulers[run.folder]
        if scheduler.process.poll() not in _REFUSALS:
            return ""
        with (run.folder / LOG_FILE).open("rb") as log:
            log.seek(scheduler.log_start)
            said = log.read().decode(errors="replace")
        return f"\n{said}".partition("\nerror: ")[2].strip()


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
