"""The terminal while a run goes: notices and a progress bar on stderr, and nothing on stdout."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TextIO

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from fairsweep.cli.output import wrapped
from fairsweep.narration import Narrator, progress_line
from fairsweep.scheduler.launching.session import Observer
from fairsweep_workers.processes.logs import configure_logs
from fairsweep_workers.processes.terminal_loss import forgive_lost_output, open_for_reader

# A line that fills the terminal wraps when Ctrl-C is echoed, and is then left behind.
_BAR_WIDTH = 16


class _ProgressBar(Narrator):
    def __init__(self, console: Console) -> None:
        super().__init__()
        text = TextColumn("{task.description}", markup=False)
        self.progress = Progress(BarColumn(_BAR_WIDTH), text, console=console, transient=True)
        self._row = self.progress.add_task("", total=None, visible=False)

    def tell(self, message: str) -> None:
        super().tell(wrapped(message, self.progress.console.width))

    def _show_progress(self, status: dict[str, Any]) -> None:
        planned, pending = status["tasks"]["planned"], status["tasks"]["pending"]
        self.progress.update(
            self._row,
            completed=planned - pending,
            total=planned,
            description=progress_line(status),
            visible=True,
        )


def reserve_stdout() -> TextIO:
    """The real stdout. From now on, all else that this process or its children print is on stderr.

    It is never undone, since an agent that has timed out can go on printing until the exit.
    """
    sys.stdout.flush()
    reserved = open_for_reader(os.dup(1), sys.stdout.encoding)
    os.dup2(2, 1)
    forgive_lost_output()
    sys.stdout = sys.stderr
    return reserved


@contextmanager
def watched(*, log_json: bool) -> Iterator[Observer]:
    """An audience on stderr, with a bar if that is a terminal."""
    configure_logs(as_json=log_json)
    console = Console(stderr=True)
    if log_json or not console.is_terminal:
        narrator = Narrator(as_json=log_json)
        yield Observer(narrator.tell, narrator.show, log_json=log_json)
        return
    bar = _ProgressBar(console)
    with bar.progress:
        yield Observer(bar.tell, bar.show)
