"""What the terminal shows for `checks` and `grade`."""

import json
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from rich.console import Console

from fairsweep import formats
from fairsweep.catalogue.listing import Entry
from fairsweep.reports.view.blocks import (
    Block,
    Cell,
    Facts,
    Group,
    Notice,
    Paragraph,
    Quote,
    Row,
    Table,
    Tone,
)
from fairsweep.reports.writers.terminal import print_blocks

TONES: dict[str, Tone] = {"PASS": "good", "FAIL": "bad", "ERROR": "bad", "SKIPPED": "plain"}
EFFECTS = {
    "F": "F: its failure fails the whole",
    "W": "W: its failure warns",
    "G": "G: its failure or warning fails the whole",
}


def print_listing(listing: dict[str, list[Entry]], console: Console) -> None:
    sections = {"Basic checks": listing["basic"]}
    for category, entries in groupby(listing["checks"], key=lambda entry: entry["category"]):
        sections[f"Evaluators: {category}"] = list(entries)
    sections |= {"Presets": listing["presets"], "Plug-ins": listing["plugins"]}
    groups = [
        Group(title, [Facts([(entry["key"], entry["summary"]) for entry in section])])
        for title, section in sections.items()
        if section
    ]
    print_blocks(console, groups, [Paragraph("`fairsweep checks KEY` explains one.", aside=True)])


def print_explanation(entry: Entry, console: Console) -> None:
    blocks: list[Block] = [Paragraph(entry["summary"]), Facts(list(_facts(entry)))]
    if parts := entry.get("parts"):
        rows = [
            Row(part["name"], f"{part['weight']:.2f}", EFFECTS[part["effect"]]) for part in parts
        ]
        blocks.append(Group("Parts", [Table(["part"], ["weight"], rows, ["effect"])]))
    if options := entry.get("options"):
        blocks.append(Group("Options", [Facts([(o["name"], _option(o)) for o in options])]))
    if entry["rubric"]:
        blocks.append(Group("Rubric", [Quote(entry["rubric_hash"], entry["rubric"])]))
    note = f"{entry['kind']}, version {entry['version']}"
    print_blocks(console, [Group(entry["key"], blocks, note)])


def _facts(entry: Entry) -> Iterator[tuple[str, str]]:
    yield "Use", f"{{{'preset' if entry['kind'] == 'preset' else 'type'}: {entry['key']}}}"
    for label, key in (("Needs", "inputs"), ("Also reads", "optional_inputs")):
        if entry.get(key):
            yield label, ", ".join(entry[key])
    for label, key in (("Passes from", "threshold"), ("Warns from", "review")):
        if entry.get(key) is not None:
            yield label, f"{entry[key]:.2f}"
    if "tier" in entry:
        yield "Tier", entry["tier"]
    if entry["kind"] == "basic":
        yield "Floor", entry["floor"] or "The definition must give one."
    elif "floor" in entry:
        yield "Severity", entry["severity"]
        yield "Floor", f"Not derivable. {entry['floor']}"
    if entry["recommendation"]:
        yield "If it fails", entry["recommendation"]


def _option(option: Entry) -> str:
    if option["required"]:
        return f"Required. {option['description']}"
    if option["default"] in (None, "", []):
        return str(option["description"])
    return f"{option['description']} Default: {json.dumps(option['default'])}.".lstrip()


def print_grade(grade: dict[str, Any], console: Console) -> None:
    title = f"{grade['check']}: {grade['verdict']}"
    reasons = [Paragraph(text) for text in (grade["reason"], *grade["notes"]) if text]
    rows = [_result_row(result) for result in grade["results"]]
    passages: list[list[Block]] = [
        [Notice(TONES.get(grade["verdict"], "warn"), title, reasons)],
        [Table(["check", "status"], ["score"], rows, ["severity"])],
    ]
    if judge := grade["judge"]:
        cost = "unpriced" if grade["cost_usd"] is None else formats.money(grade["cost_usd"])
        model = f"{judge['model']} ({judge['provider']})"
        passages.append([Facts([("Judge", model), ("Cost", cost)])])
    print_blocks(console, *passages)


def _result_row(result: dict[str, Any]) -> Row:
    status, depth = result["status"], result["check"].count("/")
    remarks = []
    if status != "PASS" and not result["composite"]:
        if depth:  # The top check's reason is in the heading.
            remarks.append(Paragraph(result["reason"], aside=True))
        if result["recommendation"]:
            remarks.append(Paragraph(f"Try: {result['recommendation']}", aside=True))
    return Row(
        result["check"].rpartition("/")[2],
        Cell(status, TONES.get(status, "warn")),
        formats.score(result["score"]),
        result["details"].get("severity", ""),
        depth=depth,
        remarks=remarks,
    )
