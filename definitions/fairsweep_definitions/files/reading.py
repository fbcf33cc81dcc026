"""How a file of rows is to be read."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple

from fairsweep_definitions.files.decoding import Warn, ignore

Row = tuple[str, dict[str, Any]]


class RowKind(NamedTuple):
    """What a definition's file holds: cases, or answers."""

    marks: Collection[str]  # Every such row has one of these columns, in their loose spelling.
    id_column: str  # Where the key goes, in a mapping from ids.
    value_column: str | None  # Where its value goes, if that may be other than a record.
    # The definition's line with these settings changed, given a row that they would find.
    advise: Callable[[Mapping[str, Any], Mapping[str, Any]], str]


class Reading(NamedTuple):
    """`known` has the names that a header is likely to hold. From `sheet` on, see `RowFile`."""

    known: Collection[str]
    warn: Warn = ignore
    kind: RowKind | None = None
    sheet: str | None = None
    columns: Sequence[str] = ()
    rows: str | None = None
    quoted: bool | None = None

    def offer(self, when: str, **settings: Any) -> str:
        """A sentence of advice, or none for a file that has no settings, such as one of labels."""
        return f" {when}, write {self.kind.advise(settings, {})}." if self.kind else ""
