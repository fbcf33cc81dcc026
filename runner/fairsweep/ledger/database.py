"""Finding a run's folder and opening its SQLite file."""

import sqlite3
from pathlib import Path

from fairsweep_definitions.errors import InputError

LEDGER_FILE = "ledger.sqlite"
RUNS_FOLDER = Path(".fairsweep/runs")
_MIGRATIONS = sorted((Path(__file__).parent / "migrations").glob("*.sql"))


def find_run(run: str | Path) -> Path:
    """The folder of a run that is named by its path, or by its id under `.fairsweep/runs`."""
    for folder in (Path(run), RUNS_FOLDER / run):
        if (folder / LEDGER_FILE).is_file():
            return folder
    raise InputError(
        "there is no run here", file=run, fix="Name a run's folder, or an id from `fairsweep runs`."
    )


def open_for_writing(file: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(file, check_same_thread=False, timeout=30)
    version = _format_version(connection, file)
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA synchronous = FULL")
    # Each receipt's triggers need a statement journal, which would otherwise be a file.
    connection.execute("PRAGMA temp_store = MEMORY")
    connection.execute("PRAGMA wal_autocheckpoint = 8000")
    for number, migration in enumerate(_MIGRATIONS[version:], start=version + 1):
        script = migration.read_text(encoding="utf-8")
        connection.executescript(f"BEGIN; {script} PRAGMA user_version = {number}; COMMIT;")
    return connection


def open_for_reading(file: Path) -> sqlite3.Connection:
    uri = f"{file.resolve().as_uri()}?mode=ro"
    connection = sqlite3.connect(uri, uri=True, check_same_thread=False, timeout=30)
    if _format_version(connection, file) == 0:
        raise InputError("this run never started", file=file.parent, fix="Run it again.")
    return connection


def _format_version(connection: sqlite3.Connection, file: Path) -> int:
    try:
        version: int = connection.execute("PRAGMA user_version").fetchone()[0]
    except sqlite3.DatabaseError as error:
        fix = "Restore the run's folder from a copy."
        raise InputError(f"the ledger cannot be read: {error}", file=file, fix=fix) from None
    if version > len(_MIGRATIONS):
        problem = f"a newer fairsweep wrote this run (format {version})"
        raise InputError(problem, file=file, fix="Upgrade fairsweep.")
    return version
