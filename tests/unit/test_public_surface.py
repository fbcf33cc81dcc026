"""The names that scripts depend on. More may be added; none of these may go or change."""

import dataclasses

import pytest
import typer

import fairsweep
from fairsweep.api import RunOptions
from fairsweep.cli.app import app
from fairsweep.export import COLUMNS
from fairsweep.reducer.decisions.verdict import EXIT_CODES, EXIT_INTERRUPTED, EXIT_STOPPED

NAMES = (
    "run arun load open_run Run Definition Case Request Answer ToolCall Score Retry InputError"
    " SetupError __version__"
)
MEMBERS = {
    "Answer": "output tool_calls messages context tools plan reasoning metadata usage cost_usd"
    " latency_ms",
    "Case": "id input expected context expected_tools history tools criteria category tags turns"
    " paired_with metadata",
    "Definition": "name version description cases reps seed models judge reference pairs arms"
    " checks rubrics composites budget_tier expose invariants collapse on_agent_error on_filtered"
    " limits",
    "Request": "id input context history tools rep session system params metadata model openai"
    " openai_sync client",
    "Run": "verdict exit_code result rows",
    "Score": "value reason assertions",
    "ToolCall": "name arguments result error executed duration_ms",
}
RUN_OPTIONS = (
    "out broker workers budget_usd only tags limit reps budget_tier redo_changed keep_answers"
    " retry_errors keep_going quiet"
)
CUTS = "--only --tags --limit --reps --budget-tier"
JUDGE = "--definition --judge --model --base-url --budget"
COMMANDS = {
    "baseline save": "--output",
    "calibrate": f"--check --verdicts --label --json {JUDGE}",
    "cancel": "--broker",
    "checks": "--json",
    "compare": "--json --format --arm --fail-on-regression --strict --shared-cases"
    " --allow-incomparable",
    "dashboard": "--port --host --allow-host --broker",
    "doctor": "--broker --json",
    "estimate": f"--pilot --out --broker --budget --redo-changed --keep-answers --json {CUTS}",
    "export": "--format --failed --output",
    "grade": "--preset --check --input --response --response-file --reference-file --context-file"
    f" --system-file --case-file --trace --items --set --budget-tier --json {JUDGE}",
    "init": "--example",
    "pause": "--broker",
    "report": "--format --output",
    "resume": "--budget --retry-errors --keep-going --broker --workers --app-dir --detach --json"
    " --log-json",
    "run": "--out --broker --workers --budget --redo-changed --keep-answers --retry-errors"
    f" --keep-going --dry-run --detach --json --log-json {CUTS}",
    "runs": "--json --broker",
    "schema": "--result",
    "show": "--arm --rep --json",
    "status": "--watch --json --broker",
    "validate": "--json",
    "worker": "--broker --concurrency --processes --app-dir --log-json",
}


def missing(promised, present):
    return set(promised.split()) - set(present)


def test_every_public_name_is_there():
    assert not missing(NAMES, (name for name in fairsweep.__all__ if hasattr(fairsweep, name)))
    assert not missing(RUN_OPTIONS, RunOptions.__annotations__)


@pytest.mark.parametrize("name", MEMBERS)
def test_a_public_class_keeps_its_members(name):
    public = getattr(fairsweep, name)
    members = [*dir(public), *getattr(public, "model_fields", ())]
    if dataclasses.is_dataclass(public):
        members += [field.name for field in dataclasses.fields(public)]
    assert not missing(MEMBERS[name], members)


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_keeps_its_flags(name):
    command = typer.main.get_command(app)
    for word in name.split():
        command = command.commands[word]
    assert not missing(COMMANDS[name], (flag for option in command.params for flag in option.opts))


def test_the_exit_codes_and_the_exported_columns_keep_their_meaning():
    verdicts = {"PASS": 0, "MEASURED": 0, "FAIL": 9, "WARN": 10, "INDETERMINATE": 11, "VOID": 12}
    assert verdicts.items() <= EXIT_CODES.items()
    errors = fairsweep.InputError.exit_code, fairsweep.SetupError.exit_code
    assert (*errors, EXIT_STOPPED, EXIT_INTERRUPTED) == (2, 3, 8, 130)
    assert " ".join(COLUMNS).startswith("arm rep case check state score passed reason input output")
