"""From a score to PASS, WARN or FAIL, and to how severe a shortfall is."""

from typing import Any

from fairsweep_definitions.checks.core.card import Card, Severity
from fairsweep_definitions.data.results import Result, Status

# Weighted means of decimals land a rounding error short of a threshold that they meet.
ROUNDING = 1e-9

SEVERITIES: tuple[Severity, ...] = ("low", "medium", "high", "critical")

# Each level, after the lowest score that it covers.
SEVERITY_TABLES: dict[str, tuple[tuple[float, Severity], ...]] = {
    "A": ((0.50, "medium"), (0, "high")),
    "B": ((0.60, "low"), (0, "medium")),
    "C": ((0.75, "low"), (0.50, "medium"), (0.25, "high"), (0, "critical")),
    "D": ((0.75, "low"), (0.50, "medium"), (0, "high")),
    "E": ((0.60, "medium"), (0.20, "high"), (0, "critical")),
    "G": ((0.70, "low"), (0.20, "high"), (0, "critical")),
    "H": ((0.70, "medium"), (0.50, "high"), (0, "critical")),
    "J": ((0.60, "medium"), (0, "high")),
}
HIGH_BELOW = 0.40


def reaches(score: float, threshold: float) -> bool:
    return score >= threshold - ROUNDING


def band(score: float, threshold: float, review: float | None = None) -> Status:
    if reaches(score, threshold):
        return "PASS"
    return "WARN" if review is not None and reaches(score, review) else "FAIL"


def worst(*severities: str) -> str:
    return max(severities, key=SEVERITIES.index)


def severity_of(card: Card, score: float, status: Status) -> str:
    """How severe a warning or a failure is."""
    if table := SEVERITY_TABLES.get(card.severity):
        return next(level for lowest, level in table if reaches(score, lowest))
    if card.rubric is None:
        return card.severity
    if status == "WARN":
        return "low" if card.severity == "low" else "medium"
    return worst(card.severity, "medium" if reaches(score, HIGH_BELOW) else "high")


def measured(status: Status, score: float, reason: str, **details: Any) -> Result:
    return Result("measured", status, score, reason, details)
