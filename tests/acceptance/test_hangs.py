"""Nothing waits for ever, and what ran out of time says where it was."""

import signal

import pytest

import fairsweep
from tests.support.cli import sums, wait_until, write_definition
from tests.support.stored_format import query
from tests.support.sweeps import EXACT, NO_FLOOR, RUN, status

CODE = """
import asyncio, ctypes, time

async def never_yielding(case, answer):
    time.sleep(999)

async def never_yielding_in_a_subtask(case, answer):
    await asyncio.gather(never_yielding(case, answer))

async def fine(case, answer):
    return True

def keeping_the_interpreter(request):
    ctypes.PyDLL(None).sleep(999)

def sleeping(request):
    time.sleep(999)  # on a thread

async def waiting(request):
    await deeper()

async def deeper():
    await asyncio.sleep(999)  # on the loop
"""


def test_an_async_check_that_never_yields_is_stopped_and_scores_nothing(tmp_path, spawn):
    (tmp_path / "own.py").write_text(CODE)
    stuck = ["never_yielding", "never_yielding_in_a_subtask"]
    checks = {
        name: {"type": "python", "function": f"own:{name}", "floor": NO_FLOOR}
        for name in [*stuck, "fine"]
    }
    arms, limits = {"arm": {"constant": "1"}}, {"timeout_s": 1}
    write_definition(tmp_path, cases=sums(1), arms=arms, checks=checks, limits=limits)
    spawn(*RUN).wait()
    run = fairsweep.open_run(tmp_path / "out")
    rates = {row["check"]: row["pass_rate"] for row in run.result["scores"]}
    assert rates == dict.fromkeys(stuck) | {"fine": 1}
    reasons = {row["check"]: row["reason"] for row in run.rows()}
    assert all("blocked the event loop" in reasons[name] for name in stuck)


def test_a_run_whose_agent_keeps_the_interpreter_says_so_and_two_interrupts_end_it(tmp_path, spawn):
    (tmp_path / "own.py").write_text(CODE)
    arms = {"arm": {"python": "own:keeping_the_interpreter"}}
    write_definition(tmp_path, cases=sums(1), arms=arms, checks={"correct": EXACT})
    scheduler = spawn(*RUN)
    wait_until(lambda: status(tmp_path / "out").get("waiting_on") == "blocked", "it says so")
    scheduler.send(signal.SIGINT)
    scheduler.send(signal.SIGTERM)  # two of a kind, sent at once, can merge
    assert scheduler.wait() == -signal.SIGKILL
    assert "would not let the run stop" in scheduler.stderr
    assert status(tmp_path / "out")["tasks"]["pending"] == 1


@pytest.mark.parametrize("workspace", [{}, {"workspace": {"sandbox": "bubblewrap"}}])
def test_an_agent_that_times_out_leaves_its_stack_or_its_stderr(tmp_path, workspace):
    (tmp_path / "own.py").write_text(CODE)
    arms = {name: {"python": f"own:{name}"} for name in ("sleeping", "waiting")}
    arms["program"] = {"command": ["sh", "-c", "echo step $((1 + 2)) >&2; sleep 999"]}
    settings = {"cases": sums(1), "checks": {"correct": EXACT}, "limits": {"timeout_s": 3}}
    out = tmp_path / "out"
    fairsweep.run(write_definition(tmp_path, arms=arms, **settings, **workspace), out=out)
    details = "json_extract(CAST(body AS TEXT), '$.failure.details')"
    left = dict(query(out, f"SELECT name, {details} FROM answers JOIN arms ON number = arm_number"))
    assert left["program"] == "step 3"
    assert "# on a thread" in left["sleeping"]
    assert "await deeper()" in left["waiting"] and "# on the loop" in left["waiting"]
