"""A suite as its author writes it: arms that answer several benchmarks, in one run."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import ConfigDict, Field

from fairsweep_definitions.data.values import Text
from fairsweep_definitions.schema.definition import Definition
from fairsweep_definitions.schema.fields import PathText, Settings, about

# These say what one benchmark is. Any other key of a suite is a default for its benchmarks.
OWN_KEYS = (
    *("cases", "checks", "recipe", "workspace", "user", "environment", "vet"),
    *("cluster", "expose", "invariants"),
)
# Each benchmark can set these for its tasks. The other limits are the whole run's.
TASK_LIMITS = {"timeout_s", "max_calls", "task_usd", "task_tokens"}


class MemberEntry(Settings):
    """One benchmark of a suite. Without `path`, its other keys are those of a definition."""

    model_config = ConfigDict(extra="allow")

    path: PathText | None = about("A definition's file, or a folder of Harbor's tasks.")
    weight: Annotated[float, Field(gt=0, allow_inf_nan=False)] = about(
        "Its weight in the overall score.", 1
    )
    check: Text | None = about("The check that counts in the overall score. Default: its first.")


@dataclass
class SuiteDefinition:
    """`shared` holds the arms, models and limits, with no cases and no checks."""

    shared: Definition
    benchmarks: dict[str, MemberEntry]
