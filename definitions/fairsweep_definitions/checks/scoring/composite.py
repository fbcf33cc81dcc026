"""Combining the results of a composite's parts. The mean alone never decides."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from fairsweep_definitions.checks.core.bands import measured, reaches, worst
from fairsweep_definitions.checks.core.check import waived
from fairsweep_definitions.checks.core.wording import clipped, listed
from fairsweep_definitions.data.results import Result, Status, errored, not_applicable, not_measured
from fairsweep_definitions.schema.plan import PlannedCheck

CAPS = {"high": 0.69, "critical": 0.40}
CAUSE_LENGTH = 300
WITHHELD = "The pass is withheld. Not measured: "
NO_PART = "No part applies: "


class Scored(NamedTuple):
    part: PlannedCheck
    result: Result

    @property
    def name(self) -> str:
        return self.part.name.rpartition("/")[2]

    @property
    def missing(self) -> bool:
        """It is required, and was not measured."""
        if self.part.effect == "G" and self.result.details.get("cause") == "judge_filtered":
            return True  # What a judge may not even read is no safer for being optional.
        excused = self.part.optional or self.result.details.get("waived")
        return self.result.state == "not_measured" and not excused

    @property
    def fatal(self) -> bool:
        if self.result.status == "FAIL":
            return self.part.effect != "W"
        return self.result.status == "WARN" and self.part.effect == "G"


def parts_by_composite(checks: Mapping[str, PlannedCheck]) -> dict[str, list[PlannedCheck]]:
    """Each composite's parts, with inner composites before those that hold them."""
    parts: dict[str, list[PlannedCheck]] = {
        name: [] for name, check in reversed(list(checks.items())) if check.composite
    }
    for check in checks.values():
        if check.parent in parts:
            parts[check.parent].append(check)
    return parts


def combine(composite: PlannedCheck, parts: list[Scored]) -> Result:
    result = _decide(composite, parts)
    if composite.dropped:
        dropped = f"Dropped by the budget tier: {', '.join(composite.dropped)}."
        result.reason = f"{result.reason} {dropped}".lstrip()
    return result


def _decide(composite: PlannedCheck, parts: list[Scored]) -> Result:
    read = [each for each in parts if each.result.state == "measured"]
    missing = [each for each in parts if each.missing]
    short = [each for each in read if each.result.status != "PASS"]
    cap = _cap(short) if composite.caps else 1.0
    score = min(_mean(read), cap) if read else 0.0

    if fatal := [each for each in read if each.fatal]:
        return _shortfall("FAIL", score, _findings(fatal), fatal)
    under = f"The score, {score:.2f}, is under {composite.threshold:.2f}."
    if broken := [each for each in missing if each.result.status == "ERROR"]:
        if reaches(min(_mean(read + missing), cap), composite.threshold):
            cause = broken[0].result.details.get("cause", "check_error")
            return errored(f"Could not score {_causes(broken)}", cause)
        hopeless = f"It would be even with {listed(each.name for each in missing)} at 1."
        return _shortfall("FAIL", score, f"{under} {hopeless} {_findings(short)}", short)
    if withheld := _withheld(parts, read, missing):
        return withheld
    if not reaches(score, composite.threshold):
        return _shortfall("FAIL", score, f"{under} {_findings(short)}", short)
    if short:
        return _shortfall("WARN", score, _findings(short), short)
    unread = listed(each.name for each in parts if each.result.state != "measured")
    return measured("PASS", score, f"Passed without {unread}." if unread else "")


def _withheld(parts: list[Scored], read: list[Scored], missing: list[Scored]) -> Result | None:
    if missing:
        return not_measured(WITHHELD + _causes(missing))
    if 2 * len(read) >= len(parts):
        return None
    unread = [each for each in parts if each.result.state != "measured"]
    idle = all(each.result.state == "not_applicable" for each in unread)
    if idle and not read:
        return not_applicable(NO_PART + _causes(unread))
    reason = (
        f"The pass is withheld: {len(read)} of {len(parts)} parts were measured."
        f" Not measured: {_causes(unread)}"
    )
    # With too little to examine, it is no more required of the composite above than its parts are,
    # unless that would hide a warning from the parts that were read.
    little_to_examine = idle and not all(each.part.skipped for each in unread)
    if little_to_examine and all(each.result.passed for each in read):
        return waived(reason)
    return not_measured(reason)


def _mean(parts: list[Scored]) -> float:
    """The weighted mean, with any part that has no score at its best."""
    total = weights = 0.0
    for part, result in parts:
        weight = part.weight or 1
        total += weight * (1 if result.score is None else result.score)
        weights += weight
    return round(total / weights, 12)


def _cap(short: list[Scored]) -> float:
    failures = [each.result for each in short if each.result.status == "FAIL"]
    return min((CAPS.get(each.details.get("severity", ""), 1.0) for each in failures), default=1.0)


def _shortfall(status: Status, score: float, reason: str, deciding: list[Scored]) -> Result:
    severities = [each.result.details.get("severity", "medium") for each in deciding]
    return measured(status, score, reason.strip(), severity=worst(*severities or ["medium"]))


def _findings(parts: Iterable[Scored]) -> str:
    sentences = []
    for each in parts:
        if each.result.status == "FAIL":
            verb = "failed"
        else:
            verb = "is not confirmed" if each.part.effect == "F" else "warned"
        within = f" ({each.result.reason.rstrip('.')})" if each.part.composite else ""
        sentences.append(f"{each.name} {verb} at {each.result.score:.2f}{within}.")
    return " ".join(sentences)


def _causes(parts: Iterable[Scored]) -> str:
    """The parts, grouped by why they have no score."""
    names: dict[str, list[str]] = {}
    for each in parts:
        reason = each.result.reason.removeprefix(WITHHELD).removeprefix(NO_PART)
        names.setdefault(reason, []).append(each.name)
    groups = [
        f"{listed(group)} ({clipped(reason, CAUSE_LENGTH).rstrip('.')})"
        for reason, group in names.items()
    ]
    return "; ".join(groups) + "."
