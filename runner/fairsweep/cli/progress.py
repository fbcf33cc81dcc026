"""What a person sees on stderr while a run goes: notices, and a progress bar or progress lines."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any

import structlog
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from fairsweep.cli.output import notice
from fairsweep.reports.formats import duration, money
from fairsweep.scheduler.session import Audience
from fairsweep.terminal import printable
from fairsweep_workers.logs import configure_logs

log = structlog.get_logger()

_LINE_EVERY_S = 10
# Workers take a moment to start, which is not worth a line.
_QUIET_START_S = 4


class _Display:
    def __init__(self, *, as_json: bool) -> None:
        self._as_json = as_json
        console = Console(stderr=True)
        columns = BarColumn(24), TextColumn("{task.description}", markup=False)
        self.bar = Progress(
            *columns, console=console, transient=True, disable=as_json or not console.is_terminal
        )
        self._row = self.bar.add_task("", total=None, visible=False)
        self._began_at = self._line_at = time.monotonic()
        self._waiting_on: str | None = None

    def tell(self, message: str) -> None:
        if self._as_json:
            log.info("notice", message=message)
        else:
            notice(message)

    def show(self, status: dict[str, Any]) -> None:
        tasks, now = status["tasks"], time.monotonic()
        if not self.bar.disable:
            finished, line = tasks["planned"] - tasks["pending"], _line(status)
            self.bar.update(
                self._row,
                completed=finished,
                total=tasks["planned"],
                description=line,
                visible=True,
            )
        if status["status"] != "running":
            return
        waiting_on = status["waiting_on"]
        just_begun = waiting_on == "no worker" and now - self._began_at < _QUIET_START_S
        if waiting_on not in (None, self._waiting_on) and not just_begun:
            self._waiting_on = waiting_on
            self.tell(_explain(waiting_on, status["waiting_detail"]))
        if self.bar.disable and now - self._line_at > _LINE_EVERY_S:
            self._line_at = now
            if self._as_json:
                log.info(
                    "progress", run=status["run"], waiting_on=waiting_on, **tasks, **status["cost"]
                )
            else:
                notice(_line(status))


def _explain(waiting_on: str, detail: str) -> str:
    if waiting_on == "interrupted":
        return "Stopping when the calls in flight are stored. Ctrl-C again leaves at once."
    verb = "Waiting" if waiting_on in ("no worker", "throttled", "broker") else "Stopping"
    return f"{verb}: {waiting_on}. {detail}".strip()


def _line(status: dict[str, Any]) -> str:
    tasks, budget = status["tasks"], status["budget_usd"]
    parts = [f"{tasks['planned'] - tasks['pending']:,} of {tasks['planned']:,} tasks"]
    if tasks["errored"]:
        parts.append(f"{tasks['errored']:,} errored")
    if status["cost"]["total_usd"] or budget:
        parts.append(
            money(status["cost"]["total_usd"]) + (f" of {money(budget)}" if budget else "")
        )
    if status["projected_finish"]:
        parts.append(f"{duration(max(1, status['projected_finish'] - time.time()))} left")
    if status["waiting_on"]:
        parts.append(status["waiting_on"])
    return printable(", ".join(parts))


@contextmanager
def watched(*, log_json: bool) -> Iterator[Audience]:
    """An audience on stderr. What agents print goes there too, so stdout holds only the result."""
    configure_logs(as_json=log_json)
    display = _Display(as_json=log_json)
    sys.stdout.flush()
    real_stdout = os.dup(1)
    os.dup2(2, 1)
    try:
        with display.bar, redirect_stdout(sys.stderr):
            yield Audience(display.tell, display.show, log_json=log_json)
    finally:
        sys.stdout.flush()
        os.dup2(real_stdout, 1)
        os.close(real_stdout)
