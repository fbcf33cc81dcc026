"""The drawn answers as a queue, for labelling them one at a time."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass

from fairsweep.ledger.drawn import Drawn, still_drawn
from fairsweep.ledger.labels import FAIL, PASS, SKIP, Item, Label, add_labels, read_items
from fairsweep.ledger.reader import Ledger
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.errors.mistakes import quoted


@dataclass(frozen=True)
class Place:
    """Where a labeller stands: the answer to label, if one is left, and the item before it."""

    drawn: Drawn | None
    previous: Item | None


class Queue:
    """One check's items as one labeller meets them. Lapsed ones are passed over."""

    def __init__(self, ledger: Ledger, check: str, by: str) -> None:
        self._ledger, self._by = ledger, by
        self._items = [item for item in read_items(ledger.folder) if item.check == check]
        self._indexes = {item.id: index for index, item in enumerate(self._items)}

    def counts(self) -> dict[str, int]:
        labelled = sum(item.label is not None for item in self._items)
        skipped = sum(item.skipped for item in self._items)
        return {"drawn": len(self._items), "labelled": labelled, "skipped": skipped}

    def lapsed(self) -> int:
        """It reads every item's answer."""
        with self._ledger.snapshot():
            return len(self._items) - sum(1 for _ in still_drawn(self._ledger, self._items))

    def next(self, after: str | None, *, skipped: bool = False) -> Place:
        """The next item that is waiting or, with `skipped`, the next that was skipped."""
        if skipped:
            start = self._index(after) + 1 if after else 0
            return self._place((item for item in self._items[start:] if item.skipped), after)
        # People who label at the same time start at different places.
        start = self._index(after) + 1 if after else zlib.crc32(self._by.encode())
        return self._place((item for item in self._from(start) if not item.history), after)

    def at(self, item_id: str) -> Place:
        index = self._index(item_id)
        own = (item for item in reversed(self._from(index)[1:]) if item.latest_by(self._by))
        previous = next(own, None)
        return self._place([self._items[index]], previous.id if previous else None)

    def give(self, item_id: str, value: str) -> None:
        """A label on an answer that has just changed is kept, and has lapsed like any other."""
        if value not in (PASS, FAIL, SKIP):
            raise InputError(f"{quoted(value)} is not a label", fix="Choose pass, fail or skip.")
        if self._items[self._index(item_id)].latest_by(self._by) != value:
            add_labels(self._ledger.folder, [Label(item_id, value, self._by)])

    def _place(self, items: Iterable[Item], previous: str | None) -> Place:
        with self._ledger.snapshot():
            drawn = next(still_drawn(self._ledger, items), None)
        return Place(drawn, self._items[self._index(previous)] if previous else None)

    def _from(self, start: int) -> list[Item]:
        start %= max(len(self._items), 1)
        return self._items[start:] + self._items[:start]

    def _index(self, item_id: str) -> int:
        if item_id not in self._indexes:
            raise InputError(f"{quoted(item_id)} is not an item that was drawn for this check")
        return self._indexes[item_id]
