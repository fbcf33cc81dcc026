"""An environment's rules: who reaches it, whose fault a failure is, and what is stored."""

import ast
import json
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fairsweep
from fairsweep.ledger.reader import Ledger
from fairsweep_definitions.checks.matchers.tool_calls import same_json
from fairsweep_definitions.data.states import LeftState, frozen
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.planning.prepare import prepare
from tests.support.cli import write_definition
from tests.support.environments import STATE, models_of, player, results_in

BANK = '''
import random, sqlite3
import fairsweep

class Bank:
    tools = [{"name": "bank.pay", "parameters": {"type": "object"}}]

    def __init__(self, case):
        assert case.expected_tools is None
        self.database = sqlite3.connect(":memory:")
        self.rows = [{"id": number, "paid": 0} for number in range(5000)]

    def call(self, name, arguments):
        self.database.execute("select 1")
        self.rows[arguments["id"]]["paid"] += 1
        return {"ok": True}

    def state(self):
        return {"rows": self.rows}

class Broken(Bank):
    def __init__(self, case):
        raise OSError("no database")

class Unsteady(Bank):
    def call(self, name, arguments):
        self.rows[0]["paid"] = random.random()

class Flaky(Bank):
    def call(self, name, arguments):
        raise fairsweep.Retry("the bank is shut")

async def deposit(state, amount: int, note: str = "none"):
    """Put money in."""
    state["total"] += amount

def weather(city: str, state: str): ...

def agent(request):
    request.environment.call("bank.pay", {"id": 7})
    return str(request.history)

async def async_agent(request):
    assert request.tools == request.environment.tools and len(request.environment.rows) == 5000
    return str(await request.environment.call("bank.pay", {"id": 7}))

def paid_once(case, answer):
    return len(answer.state["rows"]) == 5000 and answer.state["rows"][7]["paid"] == 1
'''
PAY = ("bank.pay", {"id": 7})
CASE = {"id": "a", "input": "Do <a>.", "expected_tools": [{"name": PAY[0], "arguments": PAY[1]}]}


def readable(results):
    return {name: SimpleNamespace(**result) for name, result in results.items()}


@pytest.fixture
def define(tmp_path, provider, monkeypatch):
    for name, value in provider.environment_for_all.items():
        monkeypatch.setenv(name, value)
    (tmp_path / "bank.py").write_text(BANK)
    usual = {
        "cases": [CASE],
        "models": {"chat": provider.model("chat")},
        "environment": "bank:Bank",
    }
    usual |= {"arms": {"bare": {"model": "chat"}}, "checks": {"solved": STATE}}
    return lambda **keys: write_definition(tmp_path, **usual | keys)


@pytest.fixture
def run(define, tmp_path):
    """Each arm's stored outcome, with its results."""

    def running(**keys):
        fairsweep.run(define(**keys), out=tmp_path / "out")
        with Ledger.open(tmp_path / "out") as ledger:
            outcomes, row = ledger.outcomes("a"), ledger.record("a")
        return {
            arm: SimpleNamespace(outcome=outcomes[arm, 1], results=readable(reps[1].results))
            for arm, reps in row.finished_tasks.items()
        }

    return running


def test_every_kind_that_reaches_it_is_scored_and_only_the_change_is_stored(run, provider):
    provider.script = player({"a": [[("bank_pay", PAY[1])]]})
    arms = {"bare": {"model": "chat"}, "gold": {"oracle": True}, "idle": {"constant": "No."}}
    arms |= {name: {"python": f"bank:{name}"} for name in ("agent", "async_agent")}
    own = STATE | {"type": "python", "function": "bank:paid_once"}
    tasks = run(arms=arms, checks={"solved": STATE, "own": own})
    for arm, task in tasks.items():
        statuses = {result.status for result in task.results.values()}
        assert statuses == {"FAIL" if arm == "idle" else "PASS"}, arm
    assert tasks["idle"].results["solved"].reason == "rows.7.paid is 0, and should be 1."
    for arm in ("bare", "agent", "async_agent"):
        [call] = tasks[arm].outcome.answer.tool_calls
        assert (call.name, call.arguments, call.result) == (*PAY, {"ok": True})
        assert len(tasks[arm].outcome.model_dump_json(exclude_defaults=True)) < 1000


def test_history_holds_the_calls_and_results_of_earlier_turns(run):
    tasks = run(cases=[CASE | {"turns": ["First."]}], arms={"own": {"python": "bank:agent"}})
    answer = tasks["own"].outcome.answer
    history = ast.literal_eval(answer.output)
    assert [said["role"] for said in history] == ["user", "assistant", "tool", "assistant"]
    assert history[1]["tool_calls"][0]["function"] == {"name": "bank.pay", "arguments": '{"id":7}'}
    assert history[2]["content"] == '{"ok":true}'
    assert len(answer.tool_calls) == 2


def test_functions_have_schemas_a_state_and_errors_that_the_model_is_told(run, provider):
    calls = [("deposit", {"amount": 2}), ("deposit", {"sum": 2}), ("steal", {}), ("deposit", "x")]
    provider.script = player({"a": [calls]})
    tasks = run(
        cases=[CASE | {"metadata": {"state": {"total": 1, "value": 5}}}],
        environment={"functions": ["bank:deposit", "bank:weather"]},
        checks={"solved": STATE | {"value": {"total": 3, "value": 5}}},
    )
    assert tasks["bare"].results["solved"].status == "PASS"
    body = provider.requests[-1]["body"]
    deposit, weather = (tool["function"] for tool in body["tools"])
    assert (deposit["description"], deposit["parameters"]["required"]) == (
        "Put money in.",
        ["amount"],
    )
    assert weather["parameters"]["required"] == ["city", "state"]
    _, wrong, unknown, unread = results_in(body)
    assert "amount: Field required" in wrong and "no tool" in unknown and "JSON object" in unread


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"environment": "bank:Broken"}, "could not start: OSError: no database"),
        ({"environment": "bank:Unsteady"}, "another state each time"),
        ({"environment": "bank:Flaky", "limits": {"attempts": 1}}, "the bank is shut"),
        ({"environment": {"mcp": ["python", "-c", "exit('no port')"]}}, "no port"),
        ({"cases": [CASE | {"expected_tools": ["pay"]}]}, "the expected call of pay failed"),
    ],
)
def test_an_environments_trouble_is_not_measured(run, provider, keys, words):
    provider.script = player({"a": [[("bank_pay", PAY[1])]]})
    result = run(**keys)["bare"].results["solved"]
    assert result.status == "ERROR" and words in result.reason


def test_a_model_that_never_answers_is_held_to_the_limit_of_calls(run, provider):
    provider.script = player({"a": [[("bank_pay", PAY[1])]] * 9})
    result = run(limits={"max_calls": 3})["bare"].results["solved"]
    assert (result.status, provider.billed) == ("FAIL", 3) and "max_calls" in result.reason


def test_a_streamed_reply_goes_back_whole_and_thinking_that_was_not_sent_does_not(run, provider):
    provider.script = player({"a": [[("bank_pay", PAY[1])]]})
    models = models_of(provider, max_output_tokens=30_000)  # Anthropic streams so long a reply.
    del models["gemini"], models["chat"]
    models["responses"]["model"] = "unknown-thinker"
    tasks = run(models=models, arms={name: {"model": name} for name in models})
    assert [task.results["solved"].status for task in tasks.values()] == ["PASS"] * 2
    body = [each["body"] for each in provider.requests if each["body"]["model"] == "messages"][-1]
    thought, use = body["messages"][1]["content"]
    assert (thought["signature"], use["input"], "partial_json" in use) == ("c2ln", PAY[1], False)


def test_a_shell_works_in_the_workspace(run, provider):
    steps = [
        [("shell", {"command": "echo 4 > four"})],
        [("shell", {"command": "cat four; exit 3"})],
    ]
    provider.script = player({"a": steps})
    tasks = run(
        environment=None,
        arms={"shell": {"agent": "shell", "model": "chat"}},
        checks={"made": STATE | {"type": "command", "run": ["grep", "4", "four"]}},
    )
    assert tasks["shell"].results["made"].status == "PASS"
    assert results_in(provider.requests[-1]["body"])[1] == "4\n\n[The command exited with 3.]"


USER = {"model": "chat", "instructions": "Ask."}


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"arms": {"far": {"command": ["cat"]}}}, "cannot reach the environment"),
        ({"environment": None}, "needs an environment"),
        (
            {"environment": None, "user": USER, "cases": [CASE | {"tools": [{"name": "pay"}]}]},
            "would never be run",
        ),
        ({"environment": {"functions": ["bank:weather"]}}, "no state to check"),
        ({"environment": {"mcp": ["python", "lost.py"]}}, "there is no file"),
        ({"environment": {"functions": ["bank:deposit"], "mcp": ["cat"]}}, "is one class"),
        ({"user": USER | {"opens": True}, "cases": [CASE | {"turns": ["Hi."]}]}, "has `turns`"),
        ({"models": {"chat": {"model": "gpt-4o", "batch": True}}}, "cannot wait hours"),
    ],
)
def test_what_cannot_work_is_refused(define, keys, words):
    with pytest.raises(InputError, match=words):
        prepare(define(**keys))


DATA = st.recursive(
    st.sampled_from([None, True, 0, 1, 1.0, "a"]),
    lambda inner: st.lists(inner, max_size=5) | st.dictionaries(st.sampled_from("abc"), inner),
    max_leaves=12,
)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(DATA, DATA)
def test_a_state_is_rebuilt_from_its_stored_changes(start, end):
    stored = LeftState.between(frozen(start), frozen(end)).model_dump_json(exclude_defaults=True)
    left = LeftState.model_validate_json(stored)
    assert same_json(json.loads(left.rebuilt(frozen(start))), end)
    assert (left.edits == []) == same_json(start, end)
