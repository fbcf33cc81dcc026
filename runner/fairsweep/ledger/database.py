"""Finding a run's folder, listing those started from this one, and opening a run's SQLite file."""

import os
import sqlite3
from contextlib import closing, suppress
from functools import cache
from pathlib import Path

from fairsweep_definitions.data.encoding import digest, dumps, loads
from fairsweep_definitions.errors import InputError

LEDGER_FILE = "ledger.sqlite"
RUNS_FOLDER = Path(".fairsweep/runs")
# A file for each run that is kept elsewhere, holding its path. Links would let a careless
# `rm -r` here reach the runs themselves.
_POINTERS = Path(".fairsweep/elsewhere")
# The host and folder of each run that a broker was last seen to list.
_SIGHTINGS = _POINTERS / "on-brokers.json"
BENCHMARKS_KEY = "benchmarks"
RESULT_FILE = "result.json"
MIGRATIONS = tuple(sorted((Path(__file__).parent / "migrations").glob("*.sql")))


class DamagedLedger(InputError):
    """A run's ledger is not a database that SQLite can read."""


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


def remember_sightings(places: dict[str, tuple[str, str]]) -> None:
    """Note the host and folder of these runs, so that a command with no broker can name them."""
    with suppress(OSError):
        _POINTERS.mkdir(parents=True, exist_ok=True)
        _SIGHTINGS.write_bytes(dumps(_sightings() | places))


def _sightings() -> dict[str, tuple[str, str]]:
    try:
        return {run: (host, path) for run, (host, path) in loads(_SIGHTINGS.read_bytes()).items()}
    except (OSError, ValueError):
        return {}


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
    if place := _sightings().get(str(run)):
        problem = f"this run is not here, but on {place[0]}, in {place[1]}"
        raise InputError(problem, file=run, fix="Name that folder, on that host.")
    fix = "Name a run's folder, or an id from `fairsweep runs`. With --broker, that finds others'."
    raise InputError("there is no run here", file=run, fix=fix)


def find_benchmark(run: str | Path) -> tuple[Path, str]:
    """A run's folder, and the benchmark if one is named, as in `RUN/gsm8k`."""
    try:
        return find_run(run), ""
    except InputError as error:
        with suppress(InputError):
            folder = find_run(Path(run).parent)
            with closing(open_for_reading(folder / LEDGER_FILE)) as connection:
                query = "SELECT 1 FROM meta WHERE key = ?"
                if Path(run).name and connection.execute(query, (BENCHMARKS_KEY,)).fetchone():
                    return folder, Path(run).name
        raise error from None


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


def narrow_to(connection: sqlite3.Connection, benchmark: str) -> None:
    """Have a suite's ledger read as that of a run of this benchmark alone."""
    (name,) = connection.execute("SELECT quote(?)", (benchmark,)).fetchone()
    is_own = f"substr(name, 1, {len(benchmark) + 1}) = {name} || '/'"
    numbers = connection.execute(f"SELECT number FROM main.arms WHERE {is_own}")
    of_arms = f"+arm_number IN ({', '.join(str(number) for (number,) in numbers)})"
    conditions = {"arms": is_own, "cases": f"benchmark = {name}", "epochs": "0"}
    connection.execute("PRAGMA temp_store = MEMORY")
    for table, columns in _latest_columns().items():
        if condition := conditions.get(table, of_arms if '"arm_number"' in columns else None):
            own = {'"name"': f"substr(name, {len(benchmark) + 2})"} if table == "arms" else {}
            values = ", ".join(f"{own.get(column, column)} AS {column}" for column in columns)
            view = f"SELECT {values} FROM main.{table} WHERE {condition}"
            connection.execute(f"CREATE TEMP VIEW {table} AS {view}")


@cache
def _latest_columns() -> dict[str, dict[str, str]]:
    return _columns(_script(0))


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
        raise DamagedLedger(f"the ledger cannot be read: {error}", file=file, fix=fix) from None
    if version > latest_format():
        problem = f"a newer fairsweep wrote this run (format {version})"
        raise InputError(problem, file=file, fix="Upgrade fairsweep.")
    return version
