"""The tables of docs/catalogue.md. `python -m tests.support.catalogue_page` rewrites them."""

from itertools import groupby
from pathlib import Path

from fairsweep.catalogue.listing import listing
from fairsweep_definitions.checks.core.bands import SEVERITY_TABLES

PAGE = Path(__file__).parents[2] / "docs" / "catalogue.md"
MARKER = "<!-- Below is generated from the cards: python -m tests.support.catalogue_page -->\n"


def table(title, columns, rows):
    lines = [columns, ["---"] * len(columns), *rows]
    return f"\n{title}\n\n" + "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def composite_row(entry):
    parts = ", ".join(f"{p['name']} {p['weight']:.2f} {p['effect']}" for p in entry["parts"])
    bar = f"{entry['threshold']:.2f}" + (", capped" if entry["caps"] else "")
    return [f"`{entry['key']}`", entry["summary"], bar, parts]


def leaf_row(entry):
    inputs = [*entry["inputs"], *(f"{name}?" for name in entry["optional_inputs"])]
    review = "" if entry["review"] is None else f" / {entry['review']:.2f}"
    return [
        f"`{entry['key']}`",
        entry["summary"],
        entry["kind"],
        ", ".join(inputs),
        f"{entry['threshold']:.2f}{review}",
        entry["tier"],
        entry["severity"],
    ]


def severity_row(letter):
    levels = [f"{level} from {lowest:.2f}" for lowest, level in SEVERITY_TABLES[letter][:-1]]
    return [letter, ", ".join([*levels, f"else {SEVERITY_TABLES[letter][-1][1]}"])]


def tables():
    catalogue = listing()
    columns = ["key", "what it measures", "pass", "parts: weight and effect"]
    yield table("## Presets", columns, map(composite_row, catalogue["presets"]))
    composites = [entry for entry in catalogue["checks"] if "parts" in entry]
    rows = [[*composite_row(entry), entry["tier"]] for entry in composites]
    yield table("## Composite evaluators", [*columns, "tier"], rows)
    leaves = [entry for entry in catalogue["checks"] if "parts" not in entry]
    columns = ["key", "what it measures", "by", "inputs", "pass / warn", "tier", "severity"]
    for category, entries in groupby(leaves, key=lambda entry: entry["category"]):
        yield table(f"## Evaluators: {category}", columns, map(leaf_row, entries))
    yield table("## Severity tables", ["table", "levels"], map(severity_row, SEVERITY_TABLES))


def current_page():
    return PAGE.read_text().partition(MARKER)[0] + MARKER + "".join(tables())


if __name__ == "__main__":
    PAGE.write_text(current_page())
