"""The runs of a working folder: those under `.fairsweep/runs`, and those started from it."""

import os
from contextlib import suppress
from pathlib import Path

from fairsweep_definitions.data.encoding import digest

LEDGER_FILE = "ledger.sqlite"
RUNS_FOLDER = Path(".fairsweep/runs")
# A file for each run that is kept elsewhere, holding its path. Links would let a careless
# `rm -r` here reach the runs themselves.
_POINTERS = Path(".fairsweep/elsewhere")


def run_folders() -> list[Path]:
    """Each folder once, those under `.fairsweep/runs` first."""
    inside = sorted(file.parent for file in RUNS_FOLDER.glob(f"*/{LEDGER_FILE}"))
    by_place: dict[str, Path] = {}
    for folder in (*inside, *filter(holds_a_run, _pointers().values())):
        by_place.setdefault(os.path.realpath(folder), folder)
    return list(by_place.values())


def remember(folder: Path) -> None:
    """List this run here from now on, and forget deleted ones. No run depends on the list."""
    with suppress(OSError):
        place, here = folder.resolve(), Path.cwd()
        if place.parent == RUNS_FOLDER.resolve():
            return
        # A relative path still holds when the project is moved.
        path = place.relative_to(here) if place.is_relative_to(here) else place
        for pointer, target in _pointers().items():
            if not holds_a_run(target):
                pointer.unlink(missing_ok=True)
        _POINTERS.mkdir(parents=True, exist_ok=True)
        draft = _POINTERS / f"{os.getpid()}.draft"
        draft.write_bytes(os.fsencode(path))
        draft.replace(_POINTERS / f"{digest(os.fsencode(path).hex())}.path")


def _pointers() -> dict[Path, Path]:
    targets = {}
    for pointer in sorted(_POINTERS.glob("*.path")):
        with suppress(OSError):
            targets[pointer] = Path(os.fsdecode(pointer.read_bytes().removesuffix(b"\n")))
    return targets


def holds_a_run(folder: Path) -> bool:
    try:
        return (folder / LEDGER_FILE).is_file()
    except OSError:  # another user's
        return False
