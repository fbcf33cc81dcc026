"""The Lua scripts that make each step on Redis atomic."""

from functools import cache
from pathlib import Path

from fairsweep_workers.coordinator import pacing

LEASE_S = 10
SCHEDULER_LEASE_S = 6
# How long Redis keeps what a run with no scheduler has left there.
KEEP_S = 30 * 24 * 3600

_CONSTANTS = {"LEASE_S": LEASE_S, "SCHEDULER_LEASE_S": SCHEDULER_LEASE_S, "KEEP_S": KEEP_S} | {
    name: value for name, value in vars(pacing).items() if name.isupper()
}


@cache
def script(name: str) -> str:
    """A script's whole text, with the constants and functions that all of them share."""
    constants = [f"local {constant} = {value}" for constant, value in _CONSTANTS.items()]
    folder = Path(__file__).parent / "lua"
    parts = [(folder / f"{part}.lua").read_text("utf-8") for part in ("common", "lane", name)]
    return "\n".join(constants + parts)
