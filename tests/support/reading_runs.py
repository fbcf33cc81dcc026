"""Runs of each kind that a reader has to find their way in, under one `.fairsweep/runs`."""

import json

import fairsweep
from tests.support.cli import sums, write_definition
from tests.support.provider import last_user_text
from tests.support.reported_runs import NO_FLOOR, replay
from tests.support.scored_runs import scored_definition

# For each model: its price, and how many of 20 sums it gets right with each system prompt.
MODELS = {
    "tiny": (0.05, {"terse": 6, "careful": 9, "stepwise": 8}),
    "small": (0.5, {"terse": 12, "careful": 13, "stepwise": 13}),
    "medium": (3, {"terse": 11, "careful": 12, "stepwise": 12}),
    "large": (15, {"terse": 18, "careful": 19, "stepwise": 19}),
}
SYSTEMS = {
    "terse": "Be terse.",
    "careful": "Be careful. " * 6,
    "stepwise": "Go step by step. " * 14,
}
BOOKING = {"flight": "HAT136", "bags": 2, "payment": {"card": "visa-1", "amount": 55}}


def run(project, folder_name, file, **options):
    out = project / ".fairsweep/runs" / folder_name
    fairsweep.run(file, out=out, **options)
    return out


def matrix(project, provider):
    def script(body):
        system = next(n for n, text in SYSTEMS.items() if body["messages"][0]["content"] == text)
        is_right = int(last_user_text(body).split()[2]) < MODELS[body["model"]][1][system]
        return None if is_right else "No idea."

    provider.script = script
    models = {
        name: provider.model(name, price={"input": price, "output": price})
        for name, (price, _) in MODELS.items()
    }
    file = write_definition(
        project,
        cases=sums(20),
        models=models,
        arms={"grid": {"matrix": {"model": list(MODELS), "system": SYSTEMS}}},
        checks={"correct": {"type": "exact", "floor": NO_FLOOR}},
    )
    return run(project, "matrix", file)


def flaky_tools(project, provider):
    """`recorded` books rightly on reps 1 and 3. `live` is a model, judged by two rubrics."""

    def transcript(arguments):
        function = {"name": "book", "arguments": json.dumps(arguments)}
        return [
            {"role": "user", "content": [{"type": "text", "text": "Book HAT136."}]},
            {"role": "assistant", "tool_calls": [{"id": "c1", "function": function}]},
            {"role": "tool", "tool_call_id": "c1", "content": '{"booking": "ZFA04Y"}'},
            {"role": "assistant", "content": "You are booked."},
        ]

    slip = BOOKING | {"bags": "2", "payment": {"card": "visa-1", "amount": 60}}
    rows = [{"case": "book", "messages": transcript(each)} for each in (BOOKING, slip, BOOKING)]
    expected = [{"name": "book", "arguments": BOOKING}]
    provider.script = lambda body: None if body["model"] == "judge" else "I cannot book that."
    file = write_definition(
        project,
        cases=[{"id": "book", "input": "Book HAT136.", "expected_tools": expected}],
        reps=3,
        models={"adder": provider.model(), "grader": provider.model("judge")},
        judge="grader",
        arms={
            "recorded": replay(project, "recorded.jsonl", rows),
            "live": {"model": "adder", "system": "You book flights.", "prompt": "Task: {{input}}"},
        },
        checks={
            "calls": {"type": "tools", "floor": NO_FLOOR},
            "polite": {"type": "rubric", "criteria": "It is polite.", "floor": NO_FLOOR},
            "brief": {"type": "rubric", "criteria": "It is brief.", "floor": NO_FLOOR},
        },
    )
    return run(project, "tools", file)


def void(project, name, **options):
    """The control leaks on 40 of 60 cases. Were the run to count, `new` would beat `old`."""
    scores = {"old": [0] * 60, "new": [1] * 60, "noise": [1] * 40 + [0] * 20}
    check = {"floor": {"uniform_choice": 10}, "gate": {"min_pass_rate": 0.5}}
    controls = {"noise": {"must": "fail"}}
    file = scored_definition(project / name, scores, controls=controls, check=check, name=name)
    return run(project, name, file, **options)


def graded_pairs(project):
    """No score passes, so only the scores tell the arms apart. `c` is paired with `b` too."""
    scores = {
        "a": [0.2] * 40,
        "b": [0.8] * 30 + [0.1] * 10,
        "c": [0.3] * 35 + [0.1] * 5,
        "x": [0] * 40,
    }
    file = scored_definition(
        project / "pairs", scores, controls={"x": {"must": "fail"}}, pairs=[["c", "b"]]
    )
    return run(project, "pairs", file)


def warned(project):
    """Of 30 answers, 3 are wrong, and 5 are right with a flaw that only warns."""
    cases = sums(30)
    outputs = ["7"] * 3 + [f"Um, {case['expected']}" for case in cases[3:8]]
    outputs += [case["expected"] for case in cases[8:]]
    rows = [{"case": case["id"], "output": text} for case, text in zip(cases, outputs, strict=True)]
    parts = {
        "right": {"type": "contains", "weight": 0.9, "effect": "F", "floor": NO_FLOOR},
        "tidy": {
            "type": "regex",
            "pattern": r"^\d+$",
            "weight": 0.1,
            "effect": "W",
            "floor": NO_FLOOR,
        },
    }
    file = write_definition(
        project,
        cases=cases,
        arms={"agent": replay(project, "warned.jsonl", rows)},
        composites={"good_sum": {"parts": parts, "threshold": 0.8}},
        checks={"good": {"preset": "good_sum"}},
    )
    return run(project, "warned", file)


def nightly(project):
    """Five runs of one name: a gain, a VOID run, a loss across it, and then a changed check."""
    steps = [(10, 0, 0.5), (25, 0, 0.5), (30, 1, 0.5), (15, 0, 0.5), (28, 0, 0.9)]
    runs = []
    for number, (right, noise, threshold) in enumerate(steps, start=1):
        scores = {"agent": [1] * right + [0] * (30 - right), "noise": [noise] * 30}
        file = scored_definition(
            project / "nightly",
            scores,
            controls={"noise": {"must": "fail"}},
            check={"threshold": threshold},
            name="nightly",
        )
        runs.append(run(project, f"night-{number}", file))
    return runs
