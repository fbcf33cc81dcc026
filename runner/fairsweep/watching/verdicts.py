"""A run's verdict as its scheduler stored it, for lists that cannot wait for the reducer."""

from functools import lru_cache
from pathlib import Path

from fairsweep.ledger.database import RESULT_FILE
from fairsweep.ledger.records import RunState
from fairsweep_definitions.data.encoding import loads
from fairsweep_workers.coordinator.stop_causes import StopCause


def stored_verdict(folder: Path, state: RunState) -> str | None:
    """None for a run that has not come to an end, or whose stored result is out of date."""
    if state.status != "finished" and state.stop_cause != StopCause.VOID:
        return None
    file = folder.resolve() / RESULT_FILE
    try:
        run, updated_at, verdict = _read(file, file.stat().st_mtime_ns)
    except (OSError, ValueError, LookupError, TypeError):
        return None
    return verdict if (run, updated_at) == (state.id, state.updated_at) else None


@lru_cache(maxsize=4096)
def _read(file: Path, _version: int) -> tuple[str, float, str]:
    result = loads(file.read_bytes())
    return result["run"], result["provenance"]["updated_at"], str(result["verdict"])
