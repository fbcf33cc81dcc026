"""The class behind each card. A rubric that is not listed here needs no code of its own."""

from fairsweep_definitions.checks import judged, supplied, text, tools
from fairsweep_definitions.checks.card import Card
from fairsweep_definitions.checks.check import Check

IMPLEMENTATIONS: dict[str, type[Check]] = {
    "exact": text.Exact,
    "contains": text.Contains,
    "regex": text.Regex,
    "number": text.Number,
    "json_schema": text.JsonSchema,
    "tools": tools.Tools,
    "forbidden_tools": tools.ForbiddenTools,
    "evidence_first": tools.EvidenceFirst,
    "recorded": supplied.Recorded,
    "python": supplied.Python,
    "rubric": judged.Rubric,
}


def implementation_of(card: Card) -> type[Check]:
    if card.key in IMPLEMENTATIONS:
        return IMPLEMENTATIONS[card.key]
    return judged.Judged if card.rubric else supplied.Plugin
