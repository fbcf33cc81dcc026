"""A run as Python programs read it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fairsweep.export import of_whole_run, result_rows
from fairsweep.ledger.reader import Ledger
from fairsweep.reducer.decisions.verdict import exit_code
from fairsweep.reducer.document import ResultDocument, to_json
from fairsweep.reducer.reduce import result_of


class Run:
    """A run's folder, with its result as it stood when it was opened. Get one from `open_run`."""

    def __init__(self, folder: Path, document: ResultDocument) -> None:
        self.folder = folder
        self._document = document

    @property
    def verdict(self) -> str:
        return self._document.verdict

    @property
    def exit_code(self) -> int:
        """What `fairsweep run` exits with: 0 for PASS and MEASURED."""
        return exit_code(self._document)

    @property
    def result(self) -> dict[str, Any]:
        """The result document, as in `result.json`."""
        return to_json(self._document)

    def rows(self) -> Iterator[dict[str, Any]]:
        """A row for each (arm, rep, case, check), as `fairsweep export` writes them."""
        with Ledger.open(self.folder) as ledger:
            yield from of_whole_run(result_rows, ledger)

    def __repr__(self) -> str:
        return f"<Run {self._document.run}: {self.verdict}, in {self.folder}>"


def open_run(run: str | Path) -> Run:
    """Open a run by its folder or its id. It costs nothing, and the run may still be going."""
    with Ledger.open(run) as ledger:
        return Run(ledger.folder.resolve(), result_of(ledger))
