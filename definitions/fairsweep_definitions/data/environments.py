"""An environment: the container in which one case is answered."""

from pydantic import BaseModel, Field


class HealthCheck(BaseModel):
    """A line for `sh` that must succeed before the agent starts."""

    command: str
    interval_s: float = 5
    timeout_s: float = 30
    start_period_s: float = Field(default=0, description="Failures until then are not counted.")
    start_interval_s: float = 5
    retries: int = 3


class Environment(BaseModel):
    """What is None is as the image, `workspace` or `limits` has it."""

    image: str | None = None
    build: str | None = Field(default=None, description="With no image: a Dockerfile's folder.")
    build_digest: str | None = Field(default=None, description="Its `digest_folder`.")
    build_timeout_s: float = Field(default=600, description="To build or to pull.")
    mounts_workspace: bool = Field(
        default=False, description="Commands run in the task's folder, not among the image's files."
    )
    workdir: str | None = None
    user: str | None = None
    env: dict[str, str] = Field(default_factory=dict)
    cpus: float | None = None
    memory_mb: int | None = None
    network: bool | None = None
    healthcheck: HealthCheck | None = None
    timeout_s: float | None = Field(default=None, description="The agent's time.")
    version: str | None = Field(default=None, description="A digest of all else that it needs.")
