"""The definition: a benchmark as its author writes it."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, get_args

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PrivateAttr,
    model_validator,
)

from fairsweep_definitions.data.cases import Case, oracle_values
from fairsweep_definitions.data.values import Record, Text, as_settings
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.errors.mistakes import describe, unknown
from fairsweep_definitions.errors.origin import Origin
from fairsweep_definitions.runtime.user_code import reference_to
from fairsweep_definitions.schema.agent_file import AgentFile
from fairsweep_definitions.schema.environment import EnvironmentKey
from fairsweep_definitions.schema.fields import (
    Command,
    Constant,
    Count,
    Dollars,
    Function,
    Margin,
    Names,
    PathText,
    Rate,
    ReadOracle,
    ReadPath,
    ReadText,
    Reps,
    Seconds,
    Settings,
    Variables,
    about,
)
from fairsweep_definitions.schema.floors import Floor
from fairsweep_definitions.schema.models import Model
from fairsweep_definitions.schema.recipes import recipe_names, with_recipe
from fairsweep_definitions.schema.row_files import Cases, RowFile
from fairsweep_definitions.templates import render

Collapse = Literal["mean", "median", "all", "majority", "any"]
BudgetTier = Literal["trivial", "low", "medium", "high", "all"]
PerturbRule = Literal["typos", "casing", "spacing"]
SandboxKind = Literal["bubblewrap", "container", "none"]

_CACHES = [".git", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".DS_Store"]


class FileText(Settings):
    """Text that is kept in a file."""

    file: PathText = Field(description="Its path, relative to the definition.")


TextOrFile = Annotated[str | FileText, ReadText]


class Control(Settings):
    """A claim about an arm that tests the checks, not an agent."""

    must: Literal["fail", "lose", "pass"] = Field(
        description="Whether the arm is built to `fail`, to `pass`, or to `lose` to the reference."
    )
    why: Text = about("What it would mean if it did otherwise.", "")
    checks: Names | None = about("The checks that it tests; needed when there are several.")
    rate: Rate | None = about("The highest pass rate for `fail`, or the lowest for `pass`.")
    sample: Count | None = about("How many cases it runs. Default: all; 100 if it needs an arm.")
    gating: bool = about("Whether a surprise makes the run VOID.", True)


class Rephrase(Settings):
    """A perturbation in which a model puts each input in other words."""

    rephrase: Text = Field(description="A key of `models`.")


def _perturbation(value: Any) -> Any:
    if value is None or value == "none":
        return None
    if isinstance(value, Mapping | Rephrase) or value in get_args(PerturbRule):
        return value
    fix = "Write typos, casing, spacing, {rephrase: MODEL} or none. For several, use `matrix`."
    raise InputError(f"{describe(value)} is not a perturbation", fix=fix)


Perturbation = Annotated[
    Rephrase | PerturbRule | None,
    BeforeValidator(
        _perturbation, json_schema_input_type=Rephrase | PerturbRule | Literal["none"] | None
    ),
]


class Arm(Settings):
    """One way of answering the cases."""

    model: Text | None = about("A key of `models`: the arm itself, or the model of its agent.")
    python: Function | None = about(
        "`module:name` of a function from a request to an answer, beside the definition."
    )
    http: str | None = about("A URL that is POSTed the request as JSON.")
    api_key_env: str | None = about("For `http`: the variable that holds a bearer token.")
    allow_http: bool = about("Send that token over plain HTTP beyond loopback.", False)
    command: Command | None = about(
        "A program: the request on stdin, the answer on stdout. Start with `env` if only workers"
        " have it."
    )
    agent: Annotated[str | AgentFile | None, ReadPath] = about(
        "claude-code, codex, gemini-cli, mini-swe-agent, shell, or the file of your own agent."
    )
    replay: Annotated[str | list[PathText] | RowFile | None, ReadPath] = about(
        "Files of recorded answers."
    )
    constant: Constant | None = about("The text, or whole answer, given to every case.")
    oracle: Annotated[Literal[True] | str | None, ReadOracle] = about(
        "`true` answers with the gold; a template can use the gold."
    )
    shuffle: Text | None = about("A live arm, whose answers are given to the wrong cases.")
    matrix: dict[str, Any] | None = about(
        "Lists or named values for any of these keys, or `params.NAME`. Each combination is an"
        " arm, such as `grid-small-terse`; `grid` names them all."
    )
    system: TextOrFile | None = about("The system prompt: text, or `{file: PATH}`.")
    prompt: TextOrFile | None = about(
        "The user message, likewise. It is Jinja over `id`, `input`, `context`, `history`,"
        " `tools`, `images`, `rep`, `session`, `system`, `params`, `model` and exposed `metadata`."
    )
    params: Record = about("JSON data for the agent.", dict)
    version: Text | None = about("Change it when the agent's code changes.")
    sources: Names | None = about(
        "Files or glob patterns of the agent's code. Default for `python`: the local files that"
        " it imports."
    )
    max_cost_usd: Dollars | None = about("The most that one answer may report as `cost_usd`.")
    control: Control | None = about("Makes the arm a control.")
    perturb: Perturbation = about(
        "Rewords its input: `typos`, `casing`, `spacing`, `{rephrase: MODEL}` or `none`."
    )

    @property
    def rephraser(self) -> str | None:
        """The model that rephrases its input."""
        return self.perturb.rephrase if isinstance(self.perturb, Rephrase) else None

    @property
    def perturbation(self) -> str | None:
        """Its `perturb` in one word."""
        return "rephrase" if isinstance(self.perturb, Rephrase) else self.perturb


class Gate(Settings):
    """Conditions that live arms must meet for the run to pass."""

    arms: Names | None = about("The arms it applies to. Default: all live ones.")
    tags: Names | None = about("Limits it to cases with one of these tags.")
    category: Text | None = about("Limits it to this category.")
    min_pass_rate: Rate | None = about("The lowest pass rate.")
    min_pass_at: dict[Count, Rate] | None = about(
        "By k, the lowest chance that one of k reps passes."
    )
    min_pass_hat: dict[Count, Rate] | None = about("By k, the lowest chance that all k pass.")
    above_floor: bool = about("The arm must be significantly above chance.", False)
    no_regression: bool = about("The arm must not be worse than the reference.", False)
    max_drop: Rate | None = about("The largest drop from the reference that must be ruled out.")
    min_measured: Rate | None = about("The lowest share of cases measured.")

    def covers(self, case: Case) -> bool:
        """Whether the case is inside the gate's tags and category."""
        return case.is_within(self.tags) and self.category in (None, case.category)


class CheckSettings(BaseModel):
    """The settings that all checks share. The rest are options, which the check's type reads."""

    model_config = ConfigDict(extra="allow")

    type: str | None = about("A catalogue entry, or one of your own.")
    preset: str | None = about("A preset, in place of `type`.")
    floor: Floor | None = about("What an arm that understood nothing would score.")
    floors: dict[str, Floor] | None = about("The floors of a composite's parts.")
    threshold: Rate | None = about(
        "The lowest score that passes. Default: the type's own, which is 1 for most basic checks"
        " and 0.7 for `rubric`."
    )
    gate: Literal["none"] | Gate | list[Gate] | None = about("Its gates; `none` only measures.")
    tags: Names | None = about("Limits it to cases with one of these tags.")
    sample: Count | None = about("Scores a seeded sample of this many cases.")
    needs: Names = about(
        "If one of these checks fails, this one fails unpaid. Controls are still scored.", list
    )
    judge: Text | None = about("Replaces the definition's.")
    votes: Count = about(
        "How many rulings decide an answer near the threshold. A strict majority must pass; the"
        " score is the median.",
        1,
    )
    collapse: Collapse | None = about("Replaces the definition's.")
    version: Text | None = about("Change it to score stored answers again.")
    sources: Names | None = about("Files or glob patterns that its code reads.")

    @model_validator(mode="before")
    @classmethod
    def _read_options(cls, value: Any) -> Any:
        if not isinstance(value, Mapping):
            return value
        if callable(value.get("function")):
            value = {**value, "function": reference_to(value["function"])}
        return as_settings(value)


class Limits(Settings):
    """Bounds on a run."""

    budget_usd: Dollars | None = about("The most that the whole run may spend.")
    concurrency: Count | None = about(
        "Tasks in flight. Default: 32 in one process, or all that the workers hold."
    )
    timeout_s: Seconds = about("How long the agent may take on one task.", 600)
    attempts: Count = about(
        "The most sends of one call, and tries of an agent that raises `Retry`.", 4
    )
    outage_s: Seconds = about("How long to wait for a model or service that is down.", 1800)
    max_calls: Count = about("The most model calls in one task.", 100)
    task_usd: Dollars | None = about("The most that the agent's calls may cost in one task.")
    task_tokens: Count | None = about("The same in tokens, in and out.")

    @property
    def caps_money(self) -> bool:
        return self.budget_usd is not None or self.task_usd is not None


class StopEarly(Settings):
    """When a run stops buying for arms whose standing is known."""

    check: Text | None = about("The check that decides; needed when there are several.")
    goal: Literal["pairs", "best"] = about("Decide all `pairs`, or find the `best` arm.", "pairs")
    margin: Margin | None = about("Arms shown to differ by less than this are equivalent.")


class Notify(Settings):
    """Who gets the status document when a run finishes, stops, or has stalled for ten minutes."""

    command: Command | None = about("A program that reads the run's status on stdin.")
    url_env: str | None = about("The variable that holds a webhook's address.")

    @model_validator(mode="after")
    def _check_receiver(self) -> "Notify":
        if not self.command and not self.url_env:
            raise InputError("this names nobody to tell", fix="Give `command` or `url_env`.")
        if self.url_env and not self.url_env.isidentifier():
            fix = "A webhook's address is a secret: put it in a variable, and name that here."
            raise InputError("`url_env` is not the name of a variable", fix=fix)
        return self


class WorkspaceSettings(Settings):
    """The fresh folder that each task gets, and the sandbox around it."""

    model_config = ConfigDict(serialize_by_alias=True)

    copy_from: PathText | None = Field(
        default=None,
        alias="copy",
        description="A template for the folder to start from. Links stay links.",
    )
    files: dict[Text, TextOrFile] = about(
        "Templates, or `{file: PATH}`, for files to write there, by path.", dict
    )
    setup: Command | None = about("A command to run first, sandboxed, within `limits.timeout_s`.")
    sandbox: SandboxKind = about("What confines the commands.", "bubblewrap")
    image: Text | None = about("For `container`: the image, as a template over the case.")
    network: bool = about(
        "Opens the network. With bubblewrap that includes this machine's ports, so give Redis a"
        " password.",
        False,
    )
    env: Variables = about(
        "Variables to pass in, by name or with values. Values are stored, so give secrets by name.",
        dict,
    )
    mounts: Names = about(
        "Further paths to show, read-only. With bubblewrap, each one's `bin` leads the `PATH`.",
        list,
    )
    ignore: Names = about(
        "Patterns whose changes are not stored. Default: `.git`, `.DS_Store` and Python's caches.",
        _CACHES.copy,
    )
    memory_mb: Count = about("The most memory for one command.", 4096)
    processes: Count = about("The most processes and threads of one command.", 512)
    disk_mb: Count = about("The most in one task's workspace, home and `/tmp` together.", 4096)


class SimulatedUser(Settings):
    """A model that plays the user, and talks with each arm until it is done."""

    model: Text = Field(description="A key of `models`.")
    instructions: TextOrFile = Field(description="A template over the case, which no arm sees.")
    max_turns: Count = about("The most messages of the user, the case's `input` included.", 10)
    opens: bool = about("The user speaks first, and no arm sees the case's `input`.", False)

    def instructions_for(self, case: Case) -> str:
        """Raises ValueError if the template does not fit the case."""
        return render(str(self.instructions), oracle_values(case))


def _known_recipe(name: Any) -> Any:
    if name is not None and name not in recipe_names():
        raise unknown("recipe", str(name), recipe_names(), "")
    return name


class Definition(Settings):
    """A benchmark: cases, the arms that answer them and the checks that score the answers."""

    name: Text = Field(min_length=1, description="The benchmark's name.")
    version: Text = about("The benchmark's version.", "1")
    description: Text = about("What it measures.", "")
    cases: Annotated[Cases, ReadPath] = Field(
        description="The cases, their files, or `{harbor: FOLDER, where}` for Harbor's tasks."
    )
    # It is left out of a dump, which already holds all that it brought.
    recipe: Annotated[str | None, BeforeValidator(_known_recipe)] = Field(
        default=None, exclude=True, description="A published benchmark to take the other keys from."
    )
    system: TextOrFile | None = about("For arms with no `system`.")
    prompt: TextOrFile | None = about("For arms with no `prompt`.")
    reps: Reps = about("How many times each arm answers each case.", 1)
    seed: int = about("Decides the order of the cases, every sample and each perturbation.", 0)
    models: dict[str, Model] = about("The models, by name.", dict)
    judge: Text | None = about("A key of `models`. Default: from the environment.")
    reference: Text | None = about(
        "The arm that others are compared with. Default: the first live one with no `perturb`."
    )
    pairs: list[tuple[Text, Text]] = about("Further [arm, reference] pairs.", list)
    arms: dict[str, Arm] = Field(description="The ways of answering, by name.")
    checks: dict[str, CheckSettings] = Field(description="The ways of scoring, by name.")
    workspace: WorkspaceSettings | None = about("Gives each task a folder, in a sandbox.")
    vet: bool | None = about(
        "Leave out a case if its solution fails or doing nothing passes. On for Harbor's tasks."
    )
    environment: EnvironmentKey = about("Gives each task tools that are run, and a state.")
    user: SimulatedUser | None = about("A model that carries on each conversation.")
    rubrics: Record = about("Your own judged checks.", dict)
    composites: Record = about("Your own combined checks.", dict)
    budget_tier: BudgetTier = about("Drops composites' parts above this cost tier.", "all")
    expose: Names = about("The metadata keys that arms may see.", list)
    invariants: list[Function] = about(
        "`module:name` functions that get the list of cases, and refuse it by raising or by"
        " returning `False` or texts.",
        list,
    )
    collapse: Collapse = about("How a case's reps become one score.", "mean")
    on_agent_error: Literal["fail", "exclude"] = about(
        "Whether to `fail` or `exclude` an answer when the agent raises or times out.", "fail"
    )
    on_filtered: Literal["fail", "pass", "exclude"] = about(
        "Whether to `fail`, `pass` or `exclude` an answer that the provider filters.", "fail"
    )
    cluster: Text | None = about("`category` or `metadata.KEY`: groups of cases that are alike.")
    holdout: Margin | None = about("The share of the cases that run only with --holdout.")
    stop_early: StopEarly | None = about("Stops each arm once its standing is known.")
    store_calls: bool = about("Keep each call, so that none is bought twice.", True)
    notify: Notify | None = about(
        "Who is told when the run finishes, stops or stalls for ten minutes."
    )
    limits: Limits = about("Bounds on money, concurrency and time.", Limits)

    _origin: Origin = PrivateAttr(default=Origin())

    @model_validator(mode="before")
    @classmethod
    def _follow_recipe(cls, value: Any) -> Any:
        name = value.get("recipe") if isinstance(value, Mapping) else None
        return with_recipe(value) if name and name in recipe_names() else value
