"""The rulings of a calibration that has not finished, kept so that the next need not buy them."""

import contextlib
from dataclasses import asdict
from pathlib import Path
from typing import Any

from fairsweep_definitions.checks.core.judging import Ruling
from fairsweep_definitions.data.encoding import digest, dumps, loads

FOLDER = Path(".fairsweep", "unfinished-calibrations")


class SavedRulings(dict[str, dict[str, Any]]):
    """One judge's rulings by their keys, in a file each. A failing disk only means no saving."""

    def __init__(self, judge: str | None) -> None:
        # Two names for one model are two judges, and neither may take the other's rulings.
        self._prefix = f"{digest(judge)}-"
        self._used: set[str] = set()
        for file in FOLDER.glob(f"{self._prefix}*"):
            with contextlib.suppress(OSError, ValueError, TypeError):
                ruling = Ruling(**loads(file.read_bytes()))
                self[file.name.removeprefix(self._prefix)] = asdict(ruling)

    def __getitem__(self, key: str) -> dict[str, Any]:
        self._used.add(key)
        return super().__getitem__(key)

    def keep(self, key: str, ruling: dict[str, Any]) -> None:
        if ruling["fault"] == "judge_provider":
            return
        self._used.add(key)
        with contextlib.suppress(OSError):
            FOLDER.mkdir(parents=True, exist_ok=True)
            self._file(key).write_bytes(dumps(ruling))

    def discard_used(self) -> None:
        """After a whole calibration, the next is a new measurement."""
        with contextlib.suppress(OSError):
            for key in self._used:
                self._file(key).unlink(missing_ok=True)
            FOLDER.rmdir()

    def _file(self, key: str) -> Path:
        return FOLDER / f"{self._prefix}{key}"
