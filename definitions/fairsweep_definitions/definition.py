"""The definition: a benchmark as its author writes it."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue

from fairsweep_definitions.floors import Floor

Rate = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=1)]
Dollars = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Provider = Literal["azure", "bitdeer", "openai", "foundry", "openai-compatible"]
ArmKind = Literal["python", "http", "command", "replay", "constant", "oracle", "shuffle", "model"]
Collapse = Literal["mean", "median", "all", "majority", "any"]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid")


class FileText(Settings):
    file: str


class Price(Settings):
    """US dollars for a million tokens."""

    input: Dollars
    output: Dollars
    cached_input: Dollars | None = None


class Model(Settings):
    model: str | None = None
    provider: Provider | None = None
    deployment: str | None = None
    base_url: str | None = None
    api_key_env: str | None = None
    allow_http: bool = False
    price: Price | None = None
    max_output_tokens: Count | None = None
    context_window: Count | None = None
    rpm: Count | None = None
    tpm: Count | None = None
    timeout_s: Seconds | None = None
    options: dict[str, JsonValue] = Field(default_factory=dict)


class Control(Settings):
    must: Literal["fail", "lose", "pass"]
    why: str = ""
    checks: list[str] | None = None
    rate: Rate | None = None
    sample: Count | None = None
    gating: bool = True


class Arm(Settings):
    model: str | None = None
    python: str | None = None
    http: str | None = None
    command: list[str] | None = None
    replay: str | None = None
    constant: str | dict[str, JsonValue] | None = None
    oracle: Literal[True] | str | None = None
    shuffle: str | None = None
    matrix: dict[str, Any] | None = None
    system: str | FileText | None = None
    prompt: str | FileText | None = None
    params: dict[str, JsonValue] = Field(default_factory=dict)
    version: str | None = None
    sources: list[str] | None = None
    max_cost_usd: Dollars | None = None
    control: Control | None = None

    @property
    def kind(self) -> ArmKind:
        kinds: tuple[ArmKind, ...] = (
            "python", "http", "command", "replay", "constant", "oracle", "shuffle",
        )  # fmt: skip
        return next((kind for kind in kinds if getattr(self, kind) is not None), "model")


class Gate(Settings):
    arms: list[str] | None = None
    tags: list[str] | None = None
    category: str | None = None
    min_pass_rate: Rate | None = None
    min_pass_at: dict[Count, Rate] | None = None
    min_pass_hat: dict[Count, Rate] | None = None
    above_floor: bool = False
    no_regression: bool = False
    max_drop: Rate | None = None
    min_measured: Rate | None = None


class CheckSettings(BaseModel):
    """The settings that all checks share. The rest are options, which the check's type reads."""

    model_config = ConfigDict(extra="allow")

    type: str | None = None
    preset: str | None = None
    floor: Floor | None = None
    floors: dict[str, Floor] | None = None
    threshold: Rate | None = None
    gate: Literal["none"] | Gate | list[Gate] | None = None
    tags: list[str] | None = None
    sample: Count | None = None
    needs: list[str] = Field(default_factory=list)
    judge: str | None = None
    votes: Count = 1
    collapse: Collapse | None = None


class Limits(Settings):
    budget_usd: Dollars | None = None
    concurrency: Count | None = None
    timeout_s: Seconds = 600
    attempts: Count = 4
    max_calls: Count = 100


class CaseFile(Settings):
    path: str
    fields: dict[str, str] = Field(default_factory=dict)


class Definition(Settings):
    """A benchmark: cases, the arms that answer them and the checks that score the answers."""

    name: str
    version: str = "1"
    description: str = ""
    cases: str | CaseFile | list[Any]
    reps: Count = 1
    seed: int = 0
    models: dict[str, Model] = Field(default_factory=dict)
    judge: str | None = None
    reference: str | None = None
    pairs: list[tuple[str, str]] = Field(default_factory=list)
    arms: dict[str, Arm]
    checks: dict[str, CheckSettings]
    rubrics: dict[str, Any] = Field(default_factory=dict)
    composites: dict[str, Any] = Field(default_factory=dict)
    budget_tier: Literal["trivial", "low", "medium", "high", "all"] = "all"
    expose: list[str] = Field(default_factory=list)
    invariants: list[str] = Field(default_factory=list)
    collapse: Collapse = "mean"
    on_agent_error: Literal["fail", "exclude"] = "fail"
    on_filtered: Literal["fail", "pass", "exclude"] = "fail"
    limits: Limits = Field(default_factory=Limits)
