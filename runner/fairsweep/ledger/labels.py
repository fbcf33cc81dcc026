"""The answers drawn for labelling, and their labels.

They are in a file of their own beside the ledger, which only a scheduler may write or migrate. Rows
are only ever added.
"""

import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from fairsweep_definitions.errors import SetupError

LABELS_FILE = "labels.sqlite"
PASS, FAIL, SKIP = "pass", "fail", "skip"
# The causes of results that a rule gives, with no check run. There is nothing in them to label.
SETTLED_BY_RULE = ("empty", "needs", "agent_error", "timeout", "limit", "filtered")

_FORMAT = 1
_SCHEMA = (
    "CREATE TABLE items (id TEXT NOT NULL UNIQUE, check_name TEXT NOT NULL, arm TEXT NOT NULL,"
    " case_id TEXT NOT NULL, rep INTEGER NOT NULL, answer TEXT NOT NULL)",
    "CREATE TABLE labels (item TEXT NOT NULL, label TEXT NOT NULL, given_by TEXT NOT NULL,"
    " given_at REAL NOT NULL)",
    f"PRAGMA user_version = {_FORMAT}",
)


class Label(NamedTuple):
    """`value` is PASS, FAIL or SKIP, and `item` an item's id."""

    item: str
    value: str
    by: str


@dataclass
class Item:
    """An answer that was drawn for a check. `answer` is a digest of it as it was then."""

    id: str
    check: str
    arm: str
    case: str
    rep: int
    answer: str
    history: list[Label] = field(default_factory=list)

    @property
    def labels(self) -> list[Label]:
        """Each labeller's pass or fail, the latest first. A skip withdraws only one's own."""
        last_words: dict[str, Label] = {}
        for label in reversed(self.history):
            last_words.setdefault(label.by, label)
        return [label for label in last_words.values() if label.value != SKIP]

    @property
    def label(self) -> Label | None:
        """The one that counts."""
        return next(iter(self.labels), None)

    @property
    def skipped(self) -> bool:
        return bool(self.history) and self.label is None

    def latest_by(self, name: str) -> str | None:
        return next((label.value for label in reversed(self.history) if label.by == name), None)


def read_items(folder: Path) -> list[Item]:
    """In the order that they were drawn."""
    with _reading(folder) as store:
        if store is None:
            return []
        items = {row[0]: Item(*row) for row in store.execute("SELECT * FROM items ORDER BY rowid")}
        for row in store.execute("SELECT item, label, given_by FROM labels ORDER BY rowid"):
            items[row[0]].history.append(Label(*row))
    return list(items.values())


def revision(folder: Path) -> int:
    """A number that rises with each item and label. It is 0 until something is drawn."""
    with _reading(folder) as store:
        query = "SELECT (SELECT count(*) FROM items) + (SELECT count(*) FROM labels)"
        return int(store.execute(query).fetchone()[0]) if store else 0


def changed_at(folder: Path) -> int | None:
    """The file's time in nanoseconds. Unlike `revision`, it never waits for a writer."""
    try:
        return (folder / LABELS_FILE).stat().st_mtime_ns
    except OSError:
        return None


def add_items(folder: Path, items: Iterable[Item]) -> None:
    rows = [(item.id, item.check, item.arm, item.case, item.rep, item.answer) for item in items]
    with _writing(folder) as store:
        store.executemany("INSERT OR IGNORE INTO items VALUES (?, ?, ?, ?, ?, ?)", rows)


def add_labels(folder: Path, labels: Iterable[Label]) -> None:
    """All of them, or none."""
    rows = [(*label, time.time()) for label in labels]
    with _writing(folder) as store:
        store.executemany("INSERT INTO labels VALUES (?, ?, ?, ?)", rows)


@contextmanager
def _reading(folder: Path) -> Iterator[sqlite3.Connection | None]:
    if not (folder / LABELS_FILE).exists():
        yield None
        return
    with _transaction(folder, "BEGIN") as (store, version):
        yield store if version else None


@contextmanager
def _writing(folder: Path) -> Iterator[sqlite3.Connection]:
    with _transaction(folder, "BEGIN IMMEDIATE") as (store, version):
        for statement in () if version else _SCHEMA:
            store.execute(statement)
        yield store


@contextmanager
def _transaction(folder: Path, begin: str) -> Iterator[tuple[sqlite3.Connection, int]]:
    """The store, and its format: 0 while it is empty."""
    file = folder / LABELS_FILE
    try:
        with closing(sqlite3.connect(file, timeout=30, isolation_level=None)) as store, store:
            store.execute(begin)
            (version,) = store.execute("PRAGMA user_version").fetchone()
            if version > _FORMAT:
                raise SetupError(f"{file}: a newer fairsweep wrote it", fix="Upgrade fairsweep.")
            yield store, version
    except sqlite3.Error as error:
        raise SetupError(
            f"{file}: the labels cannot be used: {error}",
            fix="See that you can write to the folder. If the file is damaged, restore it from a"
            " copy, or move it away.",
        ) from None
