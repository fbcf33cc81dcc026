"""The runs on view: those in folders here, and those that a broker knows."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fairsweep.ledger.database import LEDGER_FILE, RUNS_FOLDER, find_run
from fairsweep.watching.status import list_runs, read_status
from fairsweep_definitions.errors import InputError

Status = dict[str, Any]


@dataclass(frozen=True)
class Run:
    """A run as it stands now. One that is known only through the broker has no `folder`."""

    id: str
    status: Status
    folder: Path | None

    @property
    def names(self) -> set[str]:
        return {self.id, self.status["run"], self.folder.resolve().name if self.folder else self.id}


class Runs:
    """Every run under `.fairsweep/runs` and on the broker, or `only` one."""

    def __init__(self, broker: str | None, only: str | None = None) -> None:
        self.broker = broker
        self.only: str | None = None
        self._only_folder: Path | None = None
        if only is not None:
            self.only = read_status(only, broker)["run"]
            try:
                self._only_folder = find_run(only)
            except InputError:
                self._only_folder = None

    def all(self) -> list[Run]:
        """Newest first. A folder whose run never started, or cannot be read, is left out."""
        runs = []
        for run_id, folder in self._folders().items():
            try:
                runs.append(Run(run_id, read_status(folder), folder))
            except InputError:
                continue
        here = {run.status["run"] for run in runs}
        runs += [run for run in self._on_broker() if run.id not in here]
        return sorted(runs, key=lambda run: -run.status["created_at"])

    def find(self, run_id: str) -> Run | None:
        """`run_id` comes from a URL, so it is looked up among the runs and never made a path."""
        if folder := self._folders().get(run_id):
            return Run(run_id, read_status(folder), folder)
        # A link names a run by its folder or by its id, as the dashboard that made it did.
        return next((run for run in self.all() if run_id in run.names), None)

    def _folders(self) -> dict[str, Path]:
        if self.only is None:
            return {file.parent.name: file.parent for file in RUNS_FOLDER.glob(f"*/{LEDGER_FILE}")}
        return {self.only: self._only_folder} if self._only_folder else {}

    def _on_broker(self) -> list[Run]:
        if self.broker is None or self._only_folder:
            return []
        runs = [Run(status["run"], status, None) for status in list_runs(self.broker)]
        return [run for run in runs if self.only in (None, run.id)]
