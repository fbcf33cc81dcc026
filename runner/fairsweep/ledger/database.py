"""Finding a run's folder and opening its SQLite file."""

import os
import sqlite3
from contextlib import closing
from functools import cache
from pathlib import Path

from fairsweep.ledger.directory import LEDGER_FILE as LEDGER_FILE
from fairsweep.ledger.directory import RUNS_FOLDER as RUNS_FOLDER
from fairsweep.ledger.directory import holds_a_run, run_folders
from fairsweep_definitions.data.encoding import loads
from fairsweep_definitions.errors import InputError

RESULT_FILE = "result.json"
MIGRATIONS = tuple(sorted((Path(__file__).parent / "migrations").glob("*.sql")))


def latest_format() -> int:
    """A migration's name begins with its format. Several files can make one format."""
    return int(MIGRATIONS[-1].name[:3])


def find_run(run: str | Path) -> Path:
    """The folder of a run that is named by its path, or by an id that `runs` lists."""
    for folder in (Path(run), RUNS_FOLDER / run):
        if (folder / LEDGER_FILE).is_file():
            return folder
    found = [folder for folder in run_folders() if run_id_in(folder) == str(run)]
    if len(found) > 1:
        problem = f"several folders hold this run: {', '.join(map(str, found))}"
        raise InputError(problem, file=run, fix="Name one of them.")
    if found:
        return found[0]
    raise InputError(
        "there is no run here", file=run, fix="Name a run's folder, or an id from `fairsweep runs`."
    )


def run_id_in(folder: Path) -> str | None:
    """None unless the folder holds a run that can be read."""
    if not holds_a_run(folder):
        return None
    try:
        with closing(open_for_reading(folder / LEDGER_FILE)) as connection:
            row = connection.execute("SELECT body FROM meta WHERE key = 'state'").fetchone()
    except (InputError, sqlite3.DatabaseError):
        return None
    return loads(row[0])["id"] if row else None


def open_for_writing(file: Path) -> sqlite3.Connection:
    """The caller holds the lock. A migration joins its first commit, so a refusal undoes it."""
    connection = sqlite3.connect(file, check_same_thread=False, timeout=30)
    version = _format_version(connection, file)
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA synchronous = FULL")
    # Each receipt's triggers need a statement journal, which would otherwise be a file.
    connection.execute("PRAGMA temp_store = MEMORY")
    connection.execute("PRAGMA wal_autocheckpoint = 8000")
    # In KiB. A large plan's indexes are written in no order, and would spill from the usual 2 MB.
    connection.execute("PRAGMA cache_size = -32768")
    if version < latest_format():
        stamp = f"PRAGMA user_version = {latest_format()};"
        connection.executescript(f"BEGIN; {_script(version)} {stamp}")
    return connection


def open_for_reading(file: Path) -> sqlite3.Connection:
    """A ledger of any format, which reads as the latest and is left as it is."""
    options = ""
    # SQLite cannot make its side files in a read-only folder. With one missing, nobody is writing.
    if not os.access(file.parent, os.W_OK):
        if not Path(f"{file}-wal").exists():
            options = "&immutable=1"
        elif not Path(f"{file}-shm").exists():
            options = "&vfs=unix-none"
    uri = f"{file.resolve().as_uri()}?mode=ro{options}"
    connection = sqlite3.connect(uri, uri=True, check_same_thread=False, timeout=30)
    if options:
        connection.execute("PRAGMA locking_mode = EXCLUSIVE")  # keeps the log's index in memory
    version = _format_version(connection, file)
    if version == 0:
        raise InputError("this run never started", file=file.parent, fix="Run it again.")
    if version < latest_format():
        views = _views(_script(0, version), _script(0))
        connection.executescript(f"PRAGMA temp_store = MEMORY; {views}")
    return connection


@cache
def _views(older: str, latest: str) -> str:
    """SQL for temporary views that give an older format the later tables and columns."""
    before, views = _columns(older), []
    for table, columns in _columns(latest).items():
        stored = before.get(table, {})
        if columns.keys() != stored.keys():
            values = (f"{name if name in stored else columns[name]} AS {name}" for name in columns)
            source = f"FROM main.{table}" if stored else "WHERE 0"
            views.append(f"CREATE TEMP VIEW {table} AS SELECT {', '.join(values)} {source};")
    return "".join(views)


def _columns(script: str) -> dict[str, dict[str, str]]:
    """The tables that a script makes, with the SQL for each column's default."""
    tables: dict[str, dict[str, str]] = {}
    with closing(sqlite3.connect(":memory:")) as model:
        for table, sql, column, default in model.executescript(script).execute(
            "SELECT item.name, sql, info.name, dflt_value"
            " FROM sqlite_master AS item, pragma_table_info(item.name) AS info"
        ):
            columns = tables.setdefault(table, {} if "WITHOUT ROWID" in sql else {"rowid": "NULL"})
            columns[f'"{column}"'] = default or "NULL"
    return tables


def _script(after: int, last: int | None = None) -> str:
    formats = range(after + 1, (last or latest_format()) + 1)
    files = (file for file in MIGRATIONS if int(file.name[:3]) in formats)
    return "".join(f"{file.read_text(encoding='utf-8')}\n" for file in files)


def _format_version(connection: sqlite3.Connection, file: Path) -> int:
    try:
        version: int = connection.execute("PRAGMA user_version").fetchone()[0]
    except sqlite3.DatabaseError as error:
        fix = "Restore the run's folder from a copy."
        raise InputError(f"the ledger cannot be read: {error}", file=file, fix=fix) from None
    if version > latest_format():
        problem = f"a newer fairsweep wrote this run (format {version})"
        raise InputError(problem, file=file, fix="Upgrade fairsweep.")
    return version
