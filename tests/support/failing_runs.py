"""Real runs whose failures have known causes."""

from tests.support.reported_runs import replay, run
from tests.support.scored_runs import NO_FLOOR

BOOK = {"name": "book", "arguments": {"seat": 1}}


def airline(folder):
    """The first 10 of 20 fail. All look something up, and `think` is harmless but commoner."""
    calls = [[BOOK, {"name": "cancel"}]] * 4 + [[BOOK | {"arguments": {"seat": 2}}]] * 3
    calls += [[]] * 2 + [[BOOK]] * 11
    rows = [
        {
            "case": f"c{n}",
            "output": f"Done {n}.",
            "tool_calls": [*made, {"name": "look"}, *[{"name": "think"}] * (3 <= n < 13)],
            "metadata": {"reward": int(n >= 10)},
            "usage": {"prompt_tokens": 100, "completion_tokens": n},
        }
        for n, made in enumerate(calls)
    ]
    return run(
        folder,
        cases=[{"id": f"c{n}", "input": f"Trip {n}", "expected_tools": [BOOK]} for n in range(20)],
        arms={"agent": replay(folder, "agent.jsonl", rows)},
        checks={
            "solved": {"type": "recorded", "field": "reward", "floor": NO_FLOOR},
            "calls": {"type": "tools", "floor": NO_FLOOR},
        },
    )


def quiz(folder, check, gold, answers):
    """`answers` gives each case the outputs of three arms."""
    arms = {
        f"arm{n}": replay(
            folder,
            f"arm{n}.jsonl",
            [{"case": case, "output": outputs[n]} for case, outputs in answers.items()],
        )
        for n in range(3)
    }
    floor = {} if check["type"] == "choice" else {"floor": NO_FLOOR}
    cases = [{"id": case, "input": f"Question {case}", "expected": gold} for case in answers]
    return run(folder, cases=cases, arms=arms, checks={"right": check | floor})
