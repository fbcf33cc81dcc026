"""What a run knows of each model: whether it is down, and whether it bills above its reservations.

This is a circuit breaker. Failures only raise suspicion, since a request can fail by itself. A
model is down once a canary, a tiny request of our own, fails too. `lua/health.lua` does the same
for a fleet. Times are on the coordinator's clock.
"""

from typing import Literal, NotRequired, TypedDict

Probe = Literal["", "canary", "real"]

# This many failures in a row call for a canary, once they have lasted or if they may be billed.
SUSPECT_AFTER = 5
SUSPECT_AFTER_S = 1.0
SUSPECT_EVERY_S = 5.0
# A probe that has not reported in this time is followed by a canary.
REAL_PROBE_S = 5.0
CANARY_S = 30.0
# Waiting requests are the probes, as they buy nothing extra. But they may be ones that fail by
# themselves, so after this time every other probe is a canary.
REAL_PROBES_ONLY_S = 15.0
# The pause between probes is a quarter of the outage so far, within these bounds.
LEAST_PAUSE_S = 0.25
MOST_PAUSE_S = 10.0
# What has never answered, and gives no connection for this long, is at the wrong address.
UNREACHABLE_S = 15.0


class Health(TypedDict):
    """One model's record."""

    answered_at: float  # when the latest send that got an answer went out
    failures: int  # in a row
    failing_since: float
    failed_at: float
    down_since: float  # 0 while it is up
    failed_canaries: int
    status: str  # of the latest failure
    message: str
    costly: bool  # the latest failure may have been billed
    probe: Probe  # the latest kind
    prober: str  # the send that was told to probe, until it reports
    probe_at: float
    margin: int  # nano-dollars to add to each reservation


class Report(TypedDict):
    """What one send showed. A throttled one shows nothing, unless it was a probe."""

    sent_at: float
    outcome: Literal["answered", "failed", "throttled"]
    probe: Probe
    status: str
    message: str
    costly: bool
    reserved: int
    least: NotRequired[int]  # what it could have gone with, at a lower output cap
    margin: int  # what would have covered it well, if its reservation did not


HEALTHY = Health(
    answered_at=0,
    failures=0,
    failing_since=0,
    failed_at=0,
    down_since=0,
    failed_canaries=0,
    status="",
    message="",
    costly=False,
    probe="",
    prober="",
    probe_at=0,
    margin=0,
)


def take_probe(health: Health, now: float, send: str) -> Probe:
    """The kind of probe that this send is to make, if one is due."""
    if health["prober"] == send:
        return health["probe"]
    down_since = health["down_since"]
    has_lasted = health["costly"] or now - health["failing_since"] >= SUSPECT_AFTER_S
    is_suspect = health["failures"] >= SUSPECT_AFTER and has_lasted
    if not (down_since or is_suspect) or now < health["probe_at"]:
        return ""
    alternates = now - down_since > REAL_PROBES_ONLY_S and health["probe"] == "real"
    is_canary = not down_since or health["prober"] or health["costly"] or alternates
    health["probe"], health["prober"] = "canary" if is_canary else "real", send
    health["probe_at"] = now + (CANARY_S if is_canary else REAL_PROBE_S)
    return health["probe"]


def hold_cause(health: Health) -> str:
    """Why sends must wait, if they must. Failures that may be billed do not wait for proof."""
    if health["down_since"]:
        return "down"
    return "suspect" if health["prober"] and health["costly"] else ""


def apply_report(health: Health, now: float, report: Report) -> None:
    """Sends are ordered by when they went out: a slow answer from before an outage ends nothing."""
    health["margin"] = max(health["margin"], report["margin"])
    sent_at = report["sent_at"]
    if report["outcome"] == "answered":
        health["answered_at"] = max(health["answered_at"], sent_at)
        if health["failures"] and sent_at >= health["down_since"]:
            health["failures"], health["down_since"], health["prober"] = 0, 0, ""
            health["probe_at"] = now + SUSPECT_EVERY_S if report["probe"] == "canary" else 0
    elif (report["outcome"] == "failed" or report["probe"]) and sent_at >= health["answered_at"]:
        if not health["failures"]:
            health["failing_since"] = now
        health["failures"] += 1
        health["failed_at"], health["costly"] = now, report["costly"]
        health["status"], health["message"] = report["status"], report["message"]
        if report["probe"] == "canary":
            health["failed_canaries"] += 1
            health["down_since"] = health["down_since"] or now
        if report["probe"] and health["down_since"]:
            pause_s = min(max((now - health["down_since"]) / 4, LEAST_PAUSE_S), MOST_PAUSE_S)
            health["prober"], health["probe_at"] = "", now + pause_s
