"""An agent that returns earlier turns in its transcript has each tool call counted once."""

import pytest

import fairsweep
from tests.support.cli import write_definition
from tests.support.sweeps import EXACT
from tests.support.trials import Trial

AGENT = """
threads = {}

def answer(request):
    thread, shape = threads.setdefault(request.session, []), request.params["shape"]
    call = {"id": "1", "function": {"name": "look", "arguments": {"at": request.input}}}
    turn = [
        {"role": "user", "content": f"Customer: {request.input}"},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": "seen"},
        {"role": "assistant", "content": "ok"},
    ]
    thread += turn
    return {
        "whole": {"messages": thread},
        "no user": {"messages": [each for each in thread if each["role"] != "user"]},
        "trimmed": {"messages": thread[-8:]},
        "new system": {"messages": [{"role": "system", "content": str(len(thread))}, *thread]},
        "own calls listed": {"messages": thread, "tool_calls": [call]},
        "one turn": {"messages": turn},
        "one reply": {"messages": turn[1:]},
        "with history": {"messages": request.history + turn},
    }[shape]
"""
SHAPES = ["whole", "no user", "trimmed", "new system", "own calls listed"]
SHAPES += ["one turn", "one reply", "with history"]


@pytest.mark.parametrize("turns", [["a", "b", "c", "d"], ["yes", "yes", "no", "yes"]])
def test_each_call_is_counted_once_and_a_real_repeat_is_kept(tmp_path, turns):
    (tmp_path / "agent.py").write_text(AGENT)
    arms = {
        shape.replace(" ", "-"): {"python": "agent:answer", "params": {"shape": shape}}
        for shape in SHAPES
    }
    cases = [{"id": "talk", "turns": turns[:-1], "input": turns[-1], "expected": "ok"}]
    file = write_definition(tmp_path, cases=cases, arms=arms, checks={"correct": EXACT})
    reps = Trial(fairsweep.run(file, out=tmp_path / "out"), "talk").reps("talk")
    looked = {
        arm: [call["arguments"]["at"] for call in rep["answer"]["tool_calls"]]
        for arm, (rep,) in reps.items()
    }
    assert looked == dict.fromkeys(arms, turns)
