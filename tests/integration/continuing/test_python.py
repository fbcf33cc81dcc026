"""`import fairsweep`, from a test, a script and a running event loop."""

import asyncio
import json
import signal
import subprocess
import sys
import threading

import pytest

import fairsweep
from fairsweep.watching.status import read_status
from tests.support.cli import sums, wait_until
from tests.support.sweeps import EXACT, all_done

SCRIPT = """
import json, sys
import fairsweep

def answer(request):
    return str(sum(int(word) for word in request.input.strip("?").split() if word.isdigit()))

def is_right(case, answer):
    return fairsweep.Score(float(answer.output == case.expected), "Compared.")

definition = fairsweep.Definition(
    name="script",
    cases=[fairsweep.Case(input="1 + 2", expected="3"), {"input": "2 + 2", "expected": "5"}],
    arms={"mine": {"python": answer}},
    checks={"right": {"type": "python", "function": is_right, "floor": {"uniform_choice": 9}}},
)
print(fairsweep.run(definition, out="run").result["scores"][0]["pass_rate"])
try:
    fairsweep.run(definition, workers=1)
except fairsweep.InputError as error:
    print(error)
"""


def test_a_loaded_definition_can_be_changed_run_and_opened_again(sweep, monkeypatch, capsys):
    monkeypatch.chdir(sweep.folder)
    definition = fairsweep.load(sweep.write())
    definition.reps = 2
    run = fairsweep.run(definition, quiet=True)
    assert capsys.readouterr() == ("", "")
    assert (run.verdict, run.exit_code, run.result["tasks"]) == ("MEASURED", 0, all_done(4))
    assert run.result == json.loads((run.folder / "result.json").read_text())
    assert run.result == fairsweep.open_run(run.result["run"]).result
    assert [row["passed"] for row in run.rows()] == [True] * 8


def test_mistakes_raise_before_anything_is_spent(sweep):
    with pytest.raises(TypeError, match="budget_usd"):
        sweep.buy(budget=5)
    with pytest.raises(fairsweep.InputError, match="solver"):
        sweep.buy(only="solvr")
    with pytest.raises(fairsweep.InputError, match="no run here"):
        fairsweep.open_run(sweep.out)
    sweep["judge"] = None
    with pytest.raises(fairsweep.SetupError, match="no provider"):
        sweep.buy()
    assert not sweep.provider.requests


def test_a_script_runs_its_own_functions_and_is_told_that_workers_cannot(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    done = subprocess.run(
        [sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert done.stdout.startswith("0.5\n__main__:answer is defined in a script")


def test_run_works_where_a_loop_is_already_running_as_in_a_notebook(sweep):
    async def cell():
        return sweep.buy()

    assert asyncio.run(cell()) == {"adder": 2, "judge": 2}


def test_two_runs_share_a_loop_and_keep_their_agents_and_bills_apart(sweep):
    def project(name):
        (sweep.folder / name).mkdir()
        (sweep.folder / name / "agent.py").write_text(f"def answer(request): return {name!r}")
        (sweep.folder / name / "benchmark.json").write_text(json.dumps(sweep.definition))
        return fairsweep.arun(sweep.folder / name / "benchmark.json", out=sweep.out / name)

    async def both():
        runs = asyncio.gather(project("first"), project("second"))
        await asyncio.to_thread(wait_until, lambda: sweep.provider.in_flight == 4, "both judge")
        sweep.provider.open.set()
        return await runs

    sweep["arms"] = {"solver": {"python": "agent:answer"}}
    sweep.provider.open.clear()
    runs = asyncio.run(both())
    assert [{row["output"] for row in run.rows()} for run in runs] == [{"first"}, {"second"}]
    total = sum(run.result["cost"]["total_usd"] for run in runs)
    assert total == pytest.approx(sweep.provider.bill_usd)


@pytest.fixture
def held(sweep):
    """Six cases, two at a time, against a provider that answers only when it is opened."""
    sweep.definition |= {"cases": sums(6), "limits": {"concurrency": 2}}
    sweep["checks"] = {"correct": EXACT}
    sweep.provider.open.clear()
    return sweep


def open_when_stopping(sweep):
    wait_until(lambda: read_status(sweep.out)["waiting_on"], "the run is stopping")
    sweep.provider.open.set()


def test_cancelling_arun_stores_the_calls_in_flight(held):
    async def cancelled():
        running = asyncio.ensure_future(fairsweep.arun(held.write(), out=held.out))
        await asyncio.to_thread(wait_until, lambda: held.provider.in_flight == 2, "two are sent")
        running.cancel()
        await asyncio.to_thread(open_when_stopping, held)
        await running

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(cancelled())
    stopped = fairsweep.open_run(held.out)
    assert (stopped.exit_code, stopped.result["tasks"]["done"]) == (130, 2)
    assert held.buy() == {"adder": 4}


def test_an_interrupt_inside_a_running_loop_stores_the_calls_in_flight(held):
    def press_ctrl_c():
        wait_until(lambda: held.provider.in_flight == 2, "two are sent")
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        open_when_stopping(held)

    async def cell():
        with pytest.raises(KeyboardInterrupt):
            held.buy()

    threading.Thread(target=press_ctrl_c, daemon=True).start()
    asyncio.run(cell())
    assert held.buy() == {"adder": 4}
