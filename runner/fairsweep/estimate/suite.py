"""A suite's estimate, from those of its benchmarks."""

from collections.abc import Iterable, Mapping
from typing import Any

from fairsweep_definitions.schema.plan import name_in_run

Document = dict[str, Any]


def joined_bounds(parts: Mapping[str, Document]) -> Document:
    if "" in parts:
        return parts[""]
    documents = list(parts.values())
    ends = ("low_usd", "high_usd")
    return documents[0] | {
        "tasks": _sum(each["tasks"] for each in documents),
        "cases": _sum(each["cases"] for each in documents),
        "cost": {end: _sum(each["cost"][end] for each in documents) for end in ends},
        "arms": [
            arm | {"arm": name_in_run(name, arm["arm"])}
            for name, each in parts.items()
            for arm in each["arms"]
        ],
        "notes": [f"{name}: {note}" for name, each in parts.items() for note in each["notes"]],
    }


def joined_projections(parts: Mapping[str, Document]) -> Document:
    if "" in parts:
        return parts[""]
    documents = list(parts.values())
    return documents[0] | {
        "projected_usd": _sum(each["projected_usd"] for each in documents),
        "projected_seconds": _sum(each["projected_seconds"] for each in documents),
        "detect": documents[0]["detect"]
        and [
            need | {"check": name_in_run(name, need["check"])}
            for name, each in parts.items()
            for need in each["detect"] or ()
        ],
        "detectable_difference": {
            name_in_run(name, check): difference
            for name, each in parts.items()
            for check, difference in each["detectable_difference"].items()
        },
    }


def _sum(values: Iterable[Any]) -> Any:
    """Unknown if any part is."""
    listed = list(values)
    return None if None in listed else sum(listed)
