"""The plan: a definition frozen at launch. Workers and the reducer need nothing else."""

from difflib import SequenceMatcher
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, model_validator

from fairsweep_definitions.data.cases import Case
from fairsweep_definitions.data.encoding import digest
from fairsweep_definitions.data.environments import Environment
from fairsweep_definitions.data.results import Scope
from fairsweep_definitions.schema.definition import Arm, Collapse, Definition, Gate
from fairsweep_definitions.schema.floors import Floor
from fairsweep_definitions.schema.harbor_task import PlannedTask
from fairsweep_definitions.schema.kinds import kind_of
from fairsweep_definitions.schema.kinds.kind import Kind

KeyHeader = Literal["authorization", "api-key", "x-api-key", "x-goog-api-key"]


class Rates(BaseModel):
    """US dollars for a million tokens, in calls with more than `above` input tokens."""

    above: int = 0
    input: float
    output: float
    cached_input: float
    cache_write: float | None = Field(default=None, description="None is as `input`.")
    output_image: float | None = Field(default=None, description="None is as `output`.")


class PlannedModel(BaseModel):
    """A model with its provider and prices settled. It names the key's variable, never the key."""

    provider: str
    model: str
    sent_as: str
    base_url: str
    key_env: str | None = None
    key_header: KeyHeader = "authorization"
    protocol: Literal["chat", "responses", "messages", "gemini"] = "chat"
    rates: list[Rates] = Field(default_factory=list, description="Empty when unpriced.")
    priced_as: str | None = None
    max_output_tokens: int | None = None
    context_window: int | None = None
    rpm: int | None = None
    tpm: int | None = None
    timeout_s: float | None = None
    options: dict[str, Any] = Field(default_factory=dict)
    batch: bool = False
    batch_discount: float = 0.5
    identity: str = Field(description="A digest of its names and options.")


class PlannedArm(BaseModel):
    """An arm after `matrix` is expanded, with `system` and `prompt` as text."""

    settings: Arm
    reps: int
    checks: list[str] = Field(description="The top-level checks that score it.")
    sample: frozenset[str] | None = Field(default=None, description="Case ids; None is all.")
    code: dict[str, str] = Field(default_factory=dict, description="A digest for each file.")
    rivals: dict[str, list[str]] = Field(
        default_factory=dict, description="By check, the arms that its tasks are judged against."
    )
    folder: str = Field(default=".", description="Where its paths start, from the plan's folder.")
    benchmark: str = Field(default="", description="In a suite's plan, the member that it answers.")

    @cached_property
    def kind(self) -> Kind:
        return kind_of(self.settings)

    @property
    def live(self) -> bool:
        return self.settings.control is None

    @cached_property
    def paid(self) -> bool:
        return self.kind.paid


class PlannedCheck(BaseModel):
    """A top-level check, or a part of one (`name/leaf`), as the reducer and reports see it."""

    name: str
    parent: str | None = None
    type: str
    version: str = "1"
    corrections: int = Field(default=0, description="How often fairsweep had corrected its type.")
    reads_unseen: bool = Field(default=False, description="Its code can read files unnamed.")
    composite: bool = False
    threshold: float
    identity: str = Field(description="A digest of its settings and code, less the judge.")
    floor: Floor | None = None
    gates: list[Gate] = Field(default_factory=list)
    must_pass: bool = Field(default=False, description="A preset's default gate applies.")
    tags: list[str] | None = None
    sample: frozenset[str] | None = Field(default=None, description="Case ids; None is all.")
    collapse: Collapse = "mean"
    judges: list[str | None] = Field(
        default_factory=list, description="The models that it may ask; None is the run's judge."
    )
    votes: int = 1
    asks_freely: bool = Field(default=False, description="Its function is given the judge.")
    rubric: str | None = None
    rubric_hash: str | None = None
    weight: float | None = None
    effect: Literal["F", "W", "G"] | None = None
    optional: bool = Field(default=False, description="Its composite can pass without it.")
    skipped: bool = Field(default=False, description="The definition leaves it out.")
    caps: bool = Field(default=False, description="A severe failure of a part caps its score.")
    dropped: list[str] = Field(default_factory=list, description="F and G parts above the tier.")
    scope: Scope = Field(default="answer", description="What it spans.")
    against: str | None = Field(default=None, description="The arm that a preference pairs with.")
    ranks: bool = Field(default=False, description="It also judges every pair of live arms.")
    of: str | None = Field(default=None, description="The check whose results it reads.")
    reward: str | None = Field(default=None, description="Which of its verifier's rewards it is.")
    recommendation: str = ""
    notes: list[str] = Field(default_factory=list, description="Skipped and dropped parts.")
    code: dict[str, str] = Field(default_factory=dict, description="A digest for each file.")

    @property
    def root(self) -> str:
        return self.name.partition("/")[0]

    def covers(self, case: Case) -> bool:
        return case.is_within(self.tags) and (self.sample is None or case.id in self.sample)


class PlannedWorkspace(BaseModel):
    """Digests of what the workspaces start from, by path from the definition's folder."""

    folders: dict[str, str] = Field(default_factory=dict, description="Those that are copied.")
    code: dict[str, str] = Field(default_factory=dict, description="The files that `setup` names.")
    overlays: dict[str, str] = Field(default_factory=dict, description="What each check copies.")
    commands: dict[str, list[str]] = Field(
        default_factory=dict, description="What each check runs."
    )
    environments: dict[str, Environment] = Field(
        default_factory=dict, description="By case id, where cases have containers of their own."
    )
    tasks: dict[str, PlannedTask] = Field(default_factory=dict, description="Harbor's, by case.")
    asked_for: list[str] = Field(
        default_factory=list, description="The host's variables that go only where a task says."
    )


class PlannedVetting(BaseModel):
    """The checks that a case's solution must pass, and doing nothing must not."""

    checks: list[str]
    oracle: Literal[True] | str = Field(description="The solution, as an arm's `oracle` key.")


class Member(BaseModel):
    """One benchmark of a suite."""

    plan: "Plan"
    folder: str = Field(description="Its definition's, from the suite's.")
    weight: float
    check: str = Field(description="The one that counts in the overall score.")


def name_in_run(benchmark: str, arm: str) -> str:
    return f"{benchmark}/{arm}" if benchmark else arm


class Plan(BaseModel):
    """A definition frozen at launch: arms expanded, files inlined, `cases` emptied.

    A suite's plan has an arm for each arm of each member, and no checks. What concerns one
    benchmark is asked of `parts` or `part_of`, which serve any plan alike.
    """

    fairsweep_version: str
    definition: Definition
    arms: dict[str, PlannedArm]
    checks: dict[str, PlannedCheck] = Field(description="Each composite comes before its parts.")
    reference: str | None
    models: dict[str, PlannedModel] = Field(default_factory=dict)
    judge: str | None = Field(default=None, description="The key in `models` of the run's judge.")
    workspace: PlannedWorkspace = Field(default_factory=PlannedWorkspace)
    vetting: PlannedVetting | None = None
    environment_code: dict[str, str] = Field(default_factory=dict, description="Files' digests.")
    limited: bool = Field(default=False, description="`--limit` left some of its cases out.")
    held_out: bool = Field(default=False, description="Its cases are those of `holdout`.")
    warnings: list[str] = Field(default_factory=list)
    revisions: dict[str, str] = Field(default_factory=dict, description="Of `hf://` data sets.")
    cards: dict[str, Any] = Field(
        default_factory=dict, description="The built-in checks that it uses, as they were then."
    )
    members: dict[str, Member] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _join_arms(self) -> Self:
        if self.members:
            self.arms = {
                name_in_run(benchmark, name): arm.model_copy(update={"benchmark": benchmark})
                for benchmark, part in self.parts.items()
                for name, arm in part.arms.items()
            }
        return self

    @property
    def parts(self) -> dict[str, "Plan"]:
        """The plan of each benchmark. Outside a suite there is one, whose name is empty."""
        return {name: member.plan for name, member in self.members.items()} or {"": self}

    def part_of(self, arm: str) -> "Plan":
        return self.members[self.arms[arm].benchmark].plan if self.members else self

    def own_name(self, arm: str) -> str:
        """An arm's name in the plan of its benchmark."""
        return arm.partition("/")[2] if self.members else arm

    def beside(self, arm: str, other: str) -> str:
        """The run's name for another arm of this arm's benchmark."""
        return name_in_run(self.arms[arm].benchmark, other)

    def folder_of(self, benchmark: str, folder: Path) -> Path:
        return (folder / self.members[benchmark].folder).resolve() if benchmark else folder

    def placed_parts(self, folder: Path) -> list[tuple["Plan", Path]]:
        return [(part, self.folder_of(name, folder)) for name, part in self.parts.items()]

    def set_budget(self, budget_usd: float | None) -> None:
        for plan in (self, *self.parts.values()):
            plan.definition.limits.budget_usd = budget_usd

    @property
    def every_check(self) -> list[PlannedCheck]:
        return [check for part in self.parts.values() for check in part.checks.values()]

    @property
    def scoring_checks(self) -> list[str]:
        """The top-level checks that give each answer a score of its own."""
        apart = {check.root for check in self.checks.values() if check.scope in ("arms", "run")}
        return [name for name in self.definition.checks if name not in apart]

    @property
    def live_arms(self) -> list[str]:
        return [name for name, arm in self.arms.items() if arm.live]

    @property
    def preferences(self) -> list[PlannedCheck]:
        return [check for check in self.checks.values() if check.scope == "arms"]

    def unperturbed_arms(self) -> dict[str, str]:
        """For each perturbed live arm, the one that differs from it by `perturb` alone.

        Of several such, it is the one whose name is most like its own, as in one matrix.
        """
        live = {name: arm.settings for name, arm in self.arms.items() if arm.live}
        if not any(settings.perturb for settings in live.values()):
            return {}
        alike: dict[str, list[str]] = {}
        for name, settings in live.items():
            rest = settings.model_dump(mode="json", exclude={"perturb"}, exclude_defaults=True)
            alike.setdefault(digest(rest), []).append(name)
        return {
            name: max(plain, key=lambda other: SequenceMatcher(None, name, other).ratio())
            for names in alike.values()
            if (plain := [name for name in names if not live[name].perturb])
            for name in names
            if live[name].perturb
        }

    def functions_of_script(self) -> list[str]:
        """The agents and checks in this process's `__main__`, which no other process can see."""
        functions = [arm.kind.function for arm in self.arms.values()]
        for definition in (part.definition for part in self.parts.values()):
            functions += [getattr(check, "function", None) for check in definition.checks.values()]
            functions += definition.environment.references if definition.environment else []
        return [function for function in map(str, functions) if function.startswith("__main__:")]

    def is_pooled(self, root: str) -> bool:
        """Whether this top-level check holds one figure for all of an arm's answers."""
        return any(check.root == root and check.scope == "run" for check in self.checks.values())

    def margin_on(self, check: str) -> float | None:
        """The difference within which arms are equivalent on this check, if there is one."""
        settings = self.definition.stop_early
        return settings.margin if settings and settings.check == check else None

    @property
    def runs_users_code(self) -> bool:
        if self.members:
            return any(part.runs_users_code for part in self.parts.values())
        has_agent = any(arm.kind.runs_code for arm in self.arms.values())
        has_command = any(name in self.workspace.commands for name in self.checks)
        has_function = any(check.code for check in self.checks.values())
        has_function = has_function or self.definition.environment is not None
        return has_agent or has_command or has_function or bool(self.workspace.tasks)
