"""Telling a person or a log, line by line on stderr, how a run is going."""

import contextlib
import sys
import time
from typing import Any

import structlog

from fairsweep.formats import counts, duration, money
from fairsweep.terminal import printable
from fairsweep.watching.advice import advise, is_stopping
from fairsweep.watching.status import STARTING

log = structlog.get_logger()

_LINE_EVERY_S = 10
# Workers take a moment to start, which is not worth a line.
_QUIET_START_S = 4
# The waits during which a projected finish still holds.
_FORESEEABLE = (None, "throttled", "provider", "agent")


class Narrator:
    def __init__(self, *, as_json: bool = False) -> None:
        self._as_json = as_json
        self._began_at = self._line_at = time.monotonic()
        self._explained: set[str] = set()

    def tell(self, message: str) -> None:
        if self._as_json:
            log.info("notice", message=message.strip())
        else:
            # A script's terminal may have gone, which must not end its run.
            with contextlib.suppress(OSError):
                print(printable(message), file=sys.stderr, flush=True)

    def show(self, status: dict[str, Any]) -> None:
        if status["status"] == "running":
            self._explain_wait(status)
            self._show_progress(status)

    def _show_progress(self, status: dict[str, Any]) -> None:
        if time.monotonic() - self._line_at < _LINE_EVERY_S:
            return
        self._line_at = time.monotonic()
        if self._as_json:
            figures = status["tasks"] | status["cost"]
            log.info("progress", run=status["run"], waiting_on=status["waiting_on"], **figures)
        else:
            self.tell(progress_line(status))

    def _explain_wait(self, status: dict[str, Any]) -> None:
        cause, detail = status["waiting_on"], status["waiting_detail"]
        just_begun = cause == "no worker" and time.monotonic() - self._began_at < _QUIET_START_S
        if cause in (None, STARTING) or cause in self._explained or just_begun:
            return
        # A run of slow agents goes back and forth between two causes.
        self._explained = {cause} | (self._explained & {"provider", "agent"})
        if cause == "interrupted":
            self.tell("Stopping when the calls in flight are stored. Ctrl-C again leaves at once.")
            return
        self.tell(f"{'Stopping' if is_stopping(status) else 'Waiting'}: {cause}. {detail}".strip())
        # Every other wait ends by itself.
        if cause == "no worker":
            for advice in advise(status):
                self.tell(f"{advice.text}\n  {advice.command}")


def progress_line(status: dict[str, Any]) -> str:
    tasks, spent, budget = status["tasks"], status["cost"]["total_usd"], status["budget_usd"]
    parts = [f"{tasks['planned'] - tasks['pending']:,}/{tasks['planned']:,} tasks"]
    parts += counts({state: tasks[state] for state in ("errored", "spared")})
    if spent or budget:
        parts.append(money(spent) + (f" of {money(budget)}" if budget else ""))
    if status["waiting_on"]:
        parts.append(status["waiting_on"])
    if status["projected_finish"] and status["waiting_on"] in _FORESEEABLE:
        parts.append(f"{duration(max(1, round(status['projected_finish'] - time.time())))} left")
    return ", ".join(parts)
