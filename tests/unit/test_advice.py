"""The advice on a run that has stopped or stalled, and the broker's address that it shows."""

import shlex

import pytest
import typer

from fairsweep.cli.app import app
from fairsweep.watching.advice import advise
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.planning.benchmark import Subset
from fairsweep_workers.coordinator.broker import Broker
from fairsweep_workers.coordinator.stop_causes import StopCause

COMMANDS = typer.main.get_command(app).commands
WAITS = [
    "no worker",
    "other runs",
    "throttled",
    "model down",
    "provider",
    "agent",
    "broker",
    "batch",
]
SUBSET = Subset(only=("-a b",), tags=("easy",), limit=5, reps=2)


def status(**changes):
    launch = {"folder": "/runs/it's; here", "app_dir": ".", "local_workers": None, "pid": None}
    return {
        "status": "stopped",
        "stop_cause": None,
        "waiting_on": None,
        "broker": "redis://queue:6379/0",
        "budget_usd": 10.0,
        "projected_usd": 24.0,
        "cost": {"total_usd": 9.9, "unconfirmed_usd": 0.0, "unconfirmed_likely_usd": None},
        "tasks": {"errored": 0, "pending": 4},
        "batches": [],
        "launch": launch | {"host": None, "arguments": ["/evals/b.yaml", *SUBSET.flags()]},
    } | changes


def parsed(command):
    """The command's name, and its parameters as the real command line reads them."""
    program, name, *words = shlex.split(command)
    assert program == "fairsweep"
    return name, COMMANDS[name].make_context(name, words).params


@pytest.mark.parametrize(
    "state",
    [{"stop_cause": cause} for cause in StopCause]
    + [{"status": "running", "waiting_on": cause} for cause in (*WAITS, "scheduler gone")],
    ids=lambda state: state.get("stop_cause") or f"waiting on {state['waiting_on']}",
)
def test_every_cause_has_commands_that_the_command_line_takes(state):
    advice = advise(status(**state))

    assert advice
    for step in advice:
        assert {"/runs/it's; here", "redis://queue:6379/0"} & set(
            map(str, parsed(step.command)[1].values())
        )


def test_a_blocked_run_is_offered_a_kill_since_it_cannot_hear_a_pause():
    blocked = status(status="running", waiting_on="blocked")
    blocked["launch"]["pid"] = 4321
    (step,) = advise(blocked)

    kill, *_, resume = step.command.split(" && ")
    assert (kill, parsed(resume)[0]) == ("kill -KILL 4321", "resume")


def test_running_again_keeps_the_subset_and_the_budget_so_that_it_buys_no_more():
    name, given = parsed(advise(status(stop_cause=StopCause.BAD_MODEL))[0].command)

    assert (name, given["budget"]) == ("run", 10)
    assert (
        Subset(*map(tuple, (given["only"], given["tags"])), given["limit"], given["reps"]) == SUBSET
    )


@pytest.mark.parametrize(
    ("projected", "budget", "unconfirmed", "offered"),
    [(24, 10, 0, "29"), (24, 10, 5, "34"), (9.95, 10, 0, "12"), (None, 10, 0, "20")],
)
def test_the_budget_offered_is_above_the_old_one_and_covers_the_bill(
    projected, budget, unconfirmed, offered
):
    cost = {"total_usd": 9.9, "unconfirmed_usd": unconfirmed, "unconfirmed_likely_usd": None}
    stopped = status(stop_cause="budget", projected_usd=projected, budget_usd=budget, cost=cost)

    assert advise(stopped)[0].usd == offered


@pytest.mark.parametrize(
    "url",
    [
        "redis://:s%40cret@queue:6379/0",
        "redis://:s@cret@queue:6379/0",
        "redis://queue:6379/0?password=s%40cret",
    ],
)
def test_a_password_is_used_and_not_shown_wherever_the_url_has_it(url, monkeypatch):
    assert str(Broker(url)) == "redis://queue:6379/0"
    assert Broker(url).secret_url == "redis://:s%40cret@queue:6379/0"
    monkeypatch.setenv("FAIRSWEEP_BROKER", url)
    assert Broker("redis://queue:6379/0").password == "s@cret"
    assert Broker("redis://another:6379/0").password == ""


@pytest.mark.parametrize("password", ["12#cret", "12?cret", "12/cret"])
def test_a_password_that_breaks_its_url_is_refused_unseen(password):
    with pytest.raises(InputError, match="percent-encode") as refusal:
        Broker(f"redis://me:{password}@queue:6379/0")

    assert "cret" not in str(refusal.value)
