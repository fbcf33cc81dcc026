"""The blind sheet: writing it, and reading its labels back as a spreadsheet saved them."""

import csv
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from fairsweep import formats
from fairsweep.export import spreadsheet_cell
from fairsweep.labelling.material import Material, in_reading_order
from fairsweep.labelling.words import MEANINGS, labeller, plain_word
from fairsweep.ledger.drawn import Drawn, still_drawn
from fairsweep.ledger.labels import SKIP, Item, Label, add_items, add_labels, read_items
from fairsweep.ledger.reader import Ledger
from fairsweep.output_file import writing
from fairsweep.terminal import printable
from fairsweep_definitions.data.values import as_text
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.errors.mistakes import quoted
from fairsweep_definitions.files.rows import read_written_rows
from fairsweep_definitions.files.tables import loose

_DELIMITERS = {".csv": ",", ".tsv": "\t"}
# Excel breaks a cell of more than 32,767 UTF-16 units into further rows.
_LONGEST_CELL = 32_000
_WORDS = MEANINGS | dict.fromkeys(("", "skip", "skipped", "?", "n/a"), SKIP)
_COLUMNS = {"item": "item", "label": "label", "labelledby": "by", "labeledby": "by"}
_MOST_LISTED = 12


def write_sheet(ledger: Ledger, drawn: Sequence[Drawn], file: Path | None) -> None:
    """Write it to the file, or to stdout for None, and record its items as drawn."""
    delimiter = _DELIMITERS.get(file.suffix.lower() if file else ".csv")
    if delimiter is None:
        raise InputError("a sheet is CSV or TSV", file=file, fix="Name it .csv or .tsv.")
    if file is not None and file.is_file() and file.stat().st_size:
        _refuse_to_lose(file, read_items(ledger.folder))
    material = Material(ledger.plan, drawn[0].item.check)
    rows = [_row(each, material) for each in drawn]
    present = {name for row in rows for name in row}
    columns = ["item", *in_reading_order(present), *(present & {"images"}), "label"]
    with writing(file) as stream:
        add_items(ledger.folder, (each.item for each in drawn))
        # Without the mark, Excel reads the file in the machine's own code page.
        if file is not None and not all(cell.isascii() for row in rows for cell in row.values()):
            stream.write("\ufeff")
        writer = csv.DictWriter(stream, columns, delimiter=delimiter)
        writer.writeheader()
        writer.writerows(rows)


def _row(drawn: Drawn, material: Material) -> dict[str, str]:
    texts = material.texts(drawn)
    if images := len(drawn.record.case.images):
        texts["images"] = f"{formats.count(images, 'image')}, which the dashboard shows"
    return {"item": drawn.item.id} | {name: _cell(text) for name, text in texts.items()}


def _cell(text: str) -> str:
    text = printable(text.replace("\r\n", "\n"))
    fits = text.encode("utf-16-le")[: 2 * _LONGEST_CELL].decode("utf-16-le", errors="ignore")
    return str(spreadsheet_cell(formats.shortened(text, len(fits)), on_terminal=False))


def _refuse_to_lose(file: Path, items: Sequence[Item]) -> None:
    """Somebody may have spent hours on the file that is there."""
    kept = {(label.item, label.value) for item in items for label in item.history}
    fix = "Give `--output` another name."
    try:
        rows = list(_rows(file))
    except InputError:
        raise InputError("it is there already, and is no fresh sheet", file=file, fix=fix) from None
    if any(row.value != SKIP and (row.item, row.value) not in kept for row in rows):
        problem = "it holds labels that have not been imported"
        raise InputError(problem, file=file, fix=f"{fix[:-1]}, or read it with `--import` first.")


@dataclass(frozen=True)
class Imported:
    """The count of a sheet's rows by what became of them."""

    labels: int
    changed: int
    known: int
    skipped: int
    lapsed: int


@dataclass(frozen=True)
class _Row:
    place: str
    item: str
    value: str
    by: str


def import_sheet(ledger: Ledger, file: Path, by: str | None, check: str | None) -> Imported:
    """Store every label of the sheet or, if a row is wrong, none."""
    items = {item.id: item for item in read_items(ledger.folder)}
    labels = _labels(file, items, by, check)
    with ledger.snapshot():
        standing = {
            drawn.item.id for drawn in still_drawn(ledger, (items[label.item] for label in labels))
        }
    fates: Counter[str] = Counter()
    news = []
    for label in labels:
        item = items[label.item]
        is_new = item.latest_by(label.by) != label.value
        if label.value == SKIP:
            is_new = not item.history
            fates["skipped"] += item.label is None and item.id in standing
        elif item.id not in standing:
            fates["lapsed"] += 1
        else:
            fates["labels" if is_new else "known"] += 1
            fates["changed"] += (
                is_new and item.label is not None and item.label.value != label.value
            )
        if is_new:
            news.append(label)
    add_labels(ledger.folder, news)
    counts = (fates[fate] for fate in ("labels", "changed", "known", "skipped", "lapsed"))
    return Imported(*counts)


def _labels(file: Path, items: dict[str, Item], by: str | None, check: str | None) -> list[Label]:
    rows: dict[tuple[str, str], _Row] = {}
    for row in _rows(file):
        if row.item not in items:
            raise InputError(
                f"{quoted(row.item)} is not an item that was drawn from this run",
                file=file,
                place=row.place,
                fix="Only drawn answers count. Remove the row, or name the run that it came from.",
            )
        if check is not None and items[row.item].check != check:
            problem = f"the item was drawn for {quoted(items[row.item].check)}, not {quoted(check)}"
            raise InputError(problem, file=file, place=row.place, fix="Leave out --check.")
        key = (row.item, labeller(row.by or by))
        earlier = rows.get(key)
        if earlier is None or earlier.value == SKIP:
            rows[key] = row
        elif row.value not in (SKIP, earlier.value):
            problem = (
                f"{row.item} is labelled {row.value} here and {earlier.value} at {earlier.place}"
            )
            raise InputError(problem, file=file, place=row.place, fix="Remove one of the rows.")
    if all(row.value == SKIP for row in rows.values()):
        fix = "Write `pass` or `fail` under `label`, and save the file."
        raise InputError("the sheet has no labels", file=file, fix=fix)
    return [Label(item, row.value, name) for (item, name), row in rows.items()]


def _rows(file: Path) -> Iterator[_Row]:
    for place, written in read_written_rows(file, {*_COLUMNS, "input", "output", "criteria"}):
        cells: dict[str, str] = {}
        for name, value in written.items():
            if (column := _COLUMNS.get(loose(str(name)))) in cells:
                problem = f"the column {quoted(name)} is there twice"
                raise InputError(problem, file=file, place=place, fix="Rename or remove one.")
            if column:
                cells[column] = "" if value is None else str(as_text(value)).strip()
        if missing := next((name for name in ("item", "label") if name not in cells), None):
            found = ", ".join(quoted(name) for name in list(written)[:_MOST_LISTED])
            problem = f"there is no column {quoted(missing)}; the row has {found}"
            raise InputError(problem, file=file, place=place, fix="Keep the sheet's own header.")
        item, word = plain_word(cells["item"]), plain_word(cells["label"])
        if not word and not item.startswith("item-"):
            continue  # a note under the table
        if word not in _WORDS:
            problem = f"the label {quoted(cells['label'])} is neither pass nor fail"
            fix = "Write `pass` or `fail`, or leave it empty to skip the item."
            raise InputError(problem, file=file, place=place, fix=fix)
        yield _Row(place, item, _WORDS[word], cells.get("by", ""))
