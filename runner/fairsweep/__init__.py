"""fairsweep: a distributed benchmark runner for AI agents. These names are the whole public API."""

import importlib
from typing import TYPE_CHECKING, Any

from fairsweep_definitions import __version__

if TYPE_CHECKING:
    from fairsweep.api import arun, run
    from fairsweep.stored_run import Run, open_run
    from fairsweep_definitions.data.answers import Answer, ToolCall
    from fairsweep_definitions.data.cases import Case
    from fairsweep_definitions.data.results import Score
    from fairsweep_definitions.errors import InputError, SetupError
    from fairsweep_definitions.loading.definition import load
    from fairsweep_definitions.schema.definition import Definition
    from fairsweep_workers.arms.request import Request, Retry

__all__ = [
    "Answer",
    "Case",
    "Definition",
    "InputError",
    "Request",
    "Retry",
    "Run",
    "Score",
    "SetupError",
    "ToolCall",
    "__version__",
    "arun",
    "load",
    "open_run",
    "run",
]

# Each is imported on first use, which keeps `fairsweep --help` and `status` quick.
_HOMES = {
    "fairsweep.api": ("arun", "run"),
    "fairsweep.stored_run": ("Run", "open_run"),
    "fairsweep_definitions.data.answers": ("Answer", "ToolCall"),
    "fairsweep_definitions.data.cases": ("Case",),
    "fairsweep_definitions.data.results": ("Score",),
    "fairsweep_definitions.schema.definition": ("Definition",),
    "fairsweep_definitions.errors": ("InputError", "SetupError"),
    "fairsweep_definitions.loading.definition": ("load",),
    "fairsweep_workers.arms.request": ("Request", "Retry"),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        for home, names in _HOMES.items():
            if name in names:
                return getattr(importlib.import_module(home), name)
        raise AttributeError(f"module 'fairsweep' has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)
