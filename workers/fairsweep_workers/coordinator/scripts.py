"""The Lua scripts that make each step on Redis atomic."""

from functools import cache
from pathlib import Path

from fairsweep_workers.coordinator import rate_limiter
from fairsweep_workers.coordinator.broker import RUNS_KEY

LEASE_S = 10
SCHEDULER_LEASE_S = 6
# How long Redis keeps what a run with no scheduler has left there.
KEEP_S = 30 * 24 * 3600

_CONSTANTS = {
    "LEASE_S": LEASE_S,
    "SCHEDULER_LEASE_S": SCHEDULER_LEASE_S,
    "KEEP_S": KEEP_S,
    "RUNS_KEY": RUNS_KEY,
} | {name: value for name, value in vars(rate_limiter).items() if name.isupper()}
# These steps are what empties a full Redis. Only new offers are refused while it is full.
_FLAGS = "#!lua flags=allow-oom"


@cache
def script(name: str) -> str:
    """A script's whole text, with the constants and functions that all of them share."""
    constants = [f"local {constant} = {value!r}" for constant, value in _CONSTANTS.items()]
    folder = Path(__file__).parent / "lua"
    parts = [
        (folder / f"{part}.lua").read_text("utf-8") for part in ("common", "rate_limiter", name)
    ]
    return "\n".join([_FLAGS, *constants, *parts])
