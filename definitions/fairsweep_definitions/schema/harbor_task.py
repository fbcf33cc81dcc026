"""A Harbor task: its `task.toml` as published, and what a plan keeps of it."""

import posixpath
import re
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from fairsweep_definitions.data.values import Text
from fairsweep_definitions.schema.fields import Count, Seconds

_SIZE = re.compile(r"\s*(\d+(?:\.\d+)?)\s*([KMGT])(?:i?B|i)?\s*", re.IGNORECASE)
_MEGABYTES = {"K": 1 / 1024, "M": 1, "G": 1024, "T": 1024**2}
_FROM_HOST = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)(?::-(.*))?\}", re.DOTALL)


class HostVariable(NamedTuple):
    name: str
    default: str | None


def host_variable(value: str) -> HostVariable | None:
    """What a value that is exactly `${NAME}` or `${NAME:-default}` asks the host for."""
    found = _FROM_HOST.fullmatch(value)
    return HostVariable(found[1], found[2]) if found else None


class _Table(BaseModel):
    """As in Harbor, unknown keys are ignored."""

    model_config = ConfigDict(defer_build=True)


class HealthTable(_Table):
    command: str
    interval_sec: float = Field(default=5, ge=0)
    timeout_sec: Seconds = 30
    start_period_sec: float = Field(default=0, ge=0)
    start_interval_sec: float = Field(default=5, ge=0)
    retries: int = Field(default=3, ge=0)


class EnvironmentTable(_Table):
    docker_image: str | None = None
    build_timeout_sec: Seconds = 600
    cpus: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    memory_mb: Count | None = None
    workdir: str | None = None
    env: dict[str, Text] = {}
    network_mode: str = "public"
    skills_dir: str | None = None
    healthcheck: HealthTable | None = None

    @model_validator(mode="before")
    @classmethod
    def _with_old_keys(cls, written: Any) -> Any:
        if not isinstance(written, Mapping):
            return written
        old: dict[str, Any] = {}
        if "memory" in written:
            old["memory_mb"] = _megabytes(written["memory"])
        if (allowed := written.get("allow_internet")) is not None:
            if not isinstance(allowed, bool):
                raise ValueError("`allow_internet` must be true or false, without quotes")
            old["network_mode"] = "public" if allowed else "no-network"
        return old | dict(written)


def _megabytes(written: object) -> int:
    if not (size := _SIZE.fullmatch(str(written))):
        raise ValueError('`memory` must be a size with its unit, such as "2G" or "512M"')
    return int(float(size[1]) * _MEGABYTES[size[2].upper()])


class AgentPhase(_Table):
    timeout_sec: Seconds | None = None
    user: Text | None = None
    network_mode: str | None = None


class VerifierPhase(_Table):
    timeout_sec: Seconds = 600
    user: Text | None = None
    network_mode: str | None = None
    env: dict[str, Text] = {}


class Solution(_Table):
    env: dict[str, Text] = {}


class TaskFile(_Table):
    """The keys of `task.toml` that decide how the task runs."""

    environment: EnvironmentTable = Field(default_factory=EnvironmentTable)
    agent: AgentPhase = Field(default_factory=AgentPhase)
    verifier: VerifierPhase = Field(default_factory=VerifierPhase)
    solution: Solution = Field(default_factory=Solution)

    @property
    def network_modes(self) -> set[str]:
        phases = (self.agent, self.verifier)
        return {phase.network_mode or self.environment.network_mode for phase in phases}

    @property
    def host_variables(self) -> list[HostVariable]:
        tables = (self.environment.env, self.verifier.env, self.solution.env)
        return [
            found for env in tables for value in env.values() if (found := host_variable(value))
        ]

    def offline(self) -> Self:
        closed = self.model_copy(deep=True)
        closed.environment.network_mode = "no-network"
        closed.agent.network_mode = closed.verifier.network_mode = None
        return closed


class PlannedTask(_Table):
    """A task in a plan. `folder` is a path from the definition's folder."""

    folder: str
    file: TaskFile
    has_solution: bool
    is_copied_in: bool = Field(description="`environment/` has no Dockerfile, and is laid in.")

    @property
    def folders(self) -> list[str]:
        """Those that are put into its container."""
        names = ["tests"] + ["solution"] * self.has_solution + ["environment"] * self.is_copied_in
        return [self.path(name) for name in names]

    def path(self, name: str) -> str:
        return posixpath.normpath(f"{self.folder}/{name}")
