"""Nothing waits for ever, and what ran out of time says where it was."""

import signal

import pytest

import fairsweep
from fairsweep.api import run_to_end
from fairsweep.scheduler.launching.launch import Options, launch
from fairsweep.scheduler.launching.session import Observer
from fairsweep_definitions.planning.prepare import prepare
from fairsweep_workers.tasks import isolation
from tests.support.cli import sums, wait_until, write_definition
from tests.support.stored_format import query
from tests.support.sweeps import EXACT, NO_FLOOR, RUN, all_done, status, write_sweep

CODE = """
import asyncio, ctypes, signal, time

async def never_yielding(case, answer):
    time.sleep(999)

async def never_yielding_in_a_subtask(case, answer):
    await asyncio.gather(never_yielding(case, answer))

async def fine(case, answer):
    return True

def keeping_the_interpreter(request):
    # A signal that reached this thread would end its sleep.
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM})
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


BLOCKS_BETWEEN_CALLS = """
import asyncio, threading, time

asked = []

async def answer(request):
    async def ask(said):
        chat = {"model": request.model, "messages": [{"role": "user", "content": said}]}
        return (await request.openai.chat.completions.create(**chat)).choices[0].message.content

    asked.append(await ask(request.input + " Think." * 1700))
    if threading.current_thread() is threading.main_thread():
        while len(asked) < 4:
            await asyncio.sleep(0.01)
        time.sleep(999)
    return await ask(request.input)
"""


def test_a_short_budget_does_not_hold_every_child_for_an_answer_that_needs_one(
    tmp_path, provider, monkeypatch
):
    monkeypatch.setattr(isolation, "_CHILDREN_AT_ONCE", 1)
    definition = write_sweep(tmp_path, provider, 4, agent=BLOCKS_BETWEEN_CALLS, budget_usd=0.05)
    observer = Observer()
    launching = launch(prepare(definition), tmp_path / "out", Options(), observer)
    assert status(run_to_end(launching, observer.interrupts))["tasks"] == all_done(4)
    assert provider.billed == 8
