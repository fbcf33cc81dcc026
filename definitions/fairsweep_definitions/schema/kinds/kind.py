"""What a kind of arm declares, and what a worker offers it to get an answer with."""

from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol

from fairsweep_definitions.data.answers import Answer
from fairsweep_definitions.data.cases import Case
from fairsweep_definitions.data.outcomes import Outcome
from fairsweep_definitions.schema.agent_file import AgentFile
from fairsweep_definitions.schema.definition import Arm, Definition
from fairsweep_definitions.schema.row_files import RowFile


class Draft(NamedTuple):
    """A definition that is being checked, with its cases and the folder that its paths start at."""

    definition: Definition
    cases: list[Case]
    folder: Path


class Turn(Protocol):
    """A worker's ways to have one request answered. The last three need `runs_code`."""

    async def ask_model(self) -> Answer: ...
    async def post(self, url: str) -> Answer: ...
    async def call_function(self, reference: str) -> Answer: ...
    async def run_command(self, command: list[str]) -> Answer: ...
    async def run_agent(self, file: AgentFile) -> Answer: ...


class Kind:
    """One arm's abilities. Those that depend on its settings are assigned in `declare`."""

    paid = False  # its answers can cost money, and so are never made twice
    is_metered = False  # it calls its `model` through the gateway
    is_agent = False  # code that is not ours answers, and can spend or change unseen
    is_supervised = False  # it is held to `timeout_s`, and can ask for another attempt
    fits_batches = False  # its calls can wait hours for their replies
    runs_code = False  # it runs on the worker, with its variables, and can ask for any model
    withholds_keys = False  # the providers' keys are taken out of those variables
    sees_only_prompt = False  # metadata reaches it through `prompt` alone
    finds_own_sources = False  # its code is known without `sources`
    reaches_environment = False
    loops = False  # our own loop runs its model's tool calls, if there are tools to run
    varies_by_rep = True
    key_shapes_answers = True  # what is written under its key is part of its answers' identity

    function: str | None = None  # imported before any clock runs
    command: list[str] | None = None  # tried in the sandbox, which is given its `sources`
    agent_name: str | None = None  # planning puts that agent's file in its place
    agent_file: AgentFile | None = None  # its program is found, and asked for its version
    url: str | None = None  # where `api_key_env` is sent
    recorded: str | list[str] | RowFile | None = None  # the files that its answers are given from
    in_container: Literal["solves", "idles"] | None = None  # a free kind, on a Harbor task
    gold: Literal[True] | str | None = None  # it answers with the gold, or this template over it
    lender: str | None = None  # the arm whose answers to other cases it is given

    def __init__(self, key: str, arm: Arm) -> None:
        self.key, self.arm = key, arm
        self.value: Any = getattr(arm, key)
        self.declare()

    def declare(self) -> None:
        pass

    def makes_one_call(self, definition: Definition) -> bool:
        return False

    def has_workspace(self, definition: Definition) -> bool:
        return self.runs_code and definition.workspace is not None

    def check(self, draft: Draft) -> None:
        """Raises InputError if what is written under its key cannot work."""

    async def answer(self, turn: Turn) -> Answer:
        """A paid kind has this."""
        raise NotImplementedError

    def free_outcome(self, case: Case, given: Outcome | None) -> Outcome:
        """A free kind has this. `given` comes from `recorded` or `lender`."""
        raise NotImplementedError


class Agent(Kind):
    paid = is_agent = is_supervised = True
