"""The runs on view: those in folders here, and those that a broker knows."""

import sqlite3
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from fairsweep.ledger.database import RUNS_FOLDER, DamagedLedger, find_run, run_folders, run_id_in
from fairsweep.watching.status import read_status, statuses_on
from fairsweep_definitions.data.encoding import digest
from fairsweep_definitions.errors import InputError, SetupError
from fairsweep_workers.coordinator.broker import Broker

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

    @property
    def place(self) -> tuple[str, str]:
        """Its host and its folder there."""
        return self.status["launch"]["host"] or "another machine", self.status["launch"]["folder"]

    @property
    def elsewhere(self) -> str:
        """Where it is, unless that is under `.fairsweep/runs`."""
        if self.folder is None:
            return "on {}, in {}".format(*self.place)
        return "" if self.folder.parent == RUNS_FOLDER else str(self.folder)


class Damaged(NamedTuple):
    """A run whose ledger cannot be read."""

    folder: str
    problem: str


class Listing(NamedTuple):
    """The runs, newest first. With a `broker_problem`, those of other machines are missing."""

    runs: list[Run]
    broker_problem: SetupError | None
    damaged: list[Damaged]


class Runs:
    """Every run that was started from this folder or is on the broker, or `only` one."""

    def __init__(self, broker: str | None, only: str | None = None) -> None:
        self.broker = broker
        self.only: str | None = None
        self._only_folder: Path | None = None
        self._told_of: list[Path] = []  # folders below this one that the broker has named
        self._asking = ThreadPoolExecutor(1)
        self._answer: Future[list[Status]] | None = None
        if only is not None:
            self.only = read_status(only, broker)["run"]
            try:
                self._only_folder = find_run(only)
            except InputError:
                self._only_folder = None

    def all(self) -> list[Run]:
        """Newest first. It is an error if the broker cannot be read."""
        runs, broker_problem, _ = self.listing()
        if broker_problem:
            raise broker_problem
        return runs

    def listing(self, patience_s: float | None = None) -> Listing:
        """A folder whose run never started is left out."""
        published, problem = [], None
        try:
            published = self._published(patience_s)
        except SetupError as error:
            problem = error
        runs, damaged = [], []
        names = {folder: name for name, folder in self._folders().items()}
        # A folder elsewhere is named by its run's id, which a damaged ledger does not give.
        for folder in dict.fromkeys([*names, *(run_folders() if self.only is None else ())]):
            try:
                status = read_status(folder)
            except (sqlite3.DatabaseError, DamagedLedger) as error:
                cause = (
                    error.problem
                    if isinstance(error, InputError)
                    else f"the ledger cannot be read: {error}"
                )
                damaged.append(Damaged(str(folder), f"{cause}. Restore the folder from a copy."))
            except InputError:
                continue
            else:
                runs.append(Run(names.get(folder, status["run"]), status, folder))
        here = {run.status["run"] for run in runs}
        runs += [Run(each["run"], each, None) for each in published if each["run"] not in here]
        return Listing(sorted(runs, key=lambda run: -run.status["created_at"]), problem, damaged)

    def find(self, name: str) -> Run | None:
        """`name` comes from a URL, so it is looked up among the runs and never made a path."""
        if run := self._find_here(name):
            return run
        published = next((each for each in self._published(None) if each["run"] == name), None)
        return self._find_here(name) or (Run(name, published, None) if published else None)

    def _find_here(self, name: str) -> Run | None:
        of_suite, _, benchmark = name.partition("/")
        run = self._find_folder(of_suite)
        if not benchmark:
            return run
        if run is None or run.folder is None or benchmark not in run.status["benchmarks"]:
            return None
        folder = run.folder / benchmark
        return Run(f"{run.id}/{benchmark}", read_status(folder), folder)

    def _find_folder(self, name: str) -> Run | None:
        folders = self._folders()
        if name not in folders:
            # A link names a run by its folder or by its id, as the dashboard that made it did.
            alike = (
                key
                for key, folder in folders.items()
                if name in (folder.resolve().name, run_id_in(folder))
            )
            name = max(alike, default=name)
        folder = folders.get(name)
        if folder is None or (self.only and run_id_in(folder) is None):
            return None
        return Run(name, read_status(folder), folder)

    def _folders(self) -> dict[str, Path]:
        """By the name in their address: the folder's under `.fairsweep/runs`, else the id."""
        if self._only_folder:
            return {str(self.only): self._only_folder}
        folders: dict[str, Path] = {}
        places = set()
        for folder in (*(run_folders() if self.only is None else ()), *self._told_of):
            name = folder.name if folder.parent == RUNS_FOLDER else run_id_in(folder)
            if name and (place := folder.resolve()) not in places:
                places.add(place)
                # A copy of a run has the same id.
                suffix = f"-{digest(ascii(place))[:6]}" if name in folders else ""
                folders[name + suffix] = folder
        return folders

    def _published(self, patience_s: float | None) -> list[Status]:
        """Callers share one question, so those to a hung broker do not pile up."""
        if self.broker is None or self._only_folder:
            return []
        answer = self._answer
        if answer is None or answer.done():
            answer = self._answer = self._asking.submit(self._ask, self.broker)
        try:
            return answer.result(patience_s)
        except TimeoutError:
            problem = f"the broker at {Broker(self.broker)} has not answered for {patience_s:g} s"
            raise SetupError(problem, fix="Check Redis there.") from None

    def _ask(self, broker: str) -> list[Status]:
        published = statuses_on(Broker(broker))
        statuses = [each for each in published if self.only in (None, each["run"])]
        for status in statuses:
            folder = Path(status["launch"]["folder"])
            # Whoever writes to the broker must not choose which folders are served.
            if folder.is_relative_to(Path.cwd()):
                folder = folder.relative_to(Path.cwd())
            is_new = not (folder.is_absolute() or ".." in folder.parts or folder in self._told_of)
            if is_new and run_id_in(folder) == status["run"]:
                self._told_of.append(folder)
        return statuses
