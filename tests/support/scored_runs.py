"""Real runs whose scores a test writes out: replayed answers, read by a `recorded` check."""

import json

import fairsweep
from fairsweep.ledger.reader import Ledger
from fairsweep.reducer.reduce import reduce

NO_FLOOR = {"not_derivable": "The scores are written by the test."}


def scored_definition(folder, scores, *, cases=None, controls=None, check=None, **settings):
    """`scores` gives each arm a score, or a list of reps, for each case. None is a missing row."""
    folder.mkdir(exist_ok=True)
    by_arm = {
        arm: [each if isinstance(each, list) else [each] for each in by_case]
        for arm, by_case in scores.items()
    }
    first = next(iter(by_arm.values()))
    arms = {}
    for arm, by_case in by_arm.items():
        rows = [
            {"case": f"c{n}", "rep": rep, "output": f"answer {n}", "metadata": {"score": score}}
            for n, reps in enumerate(by_case)
            for rep, score in enumerate(reps, start=1)
            if score is not None
        ]
        (folder / f"{arm}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        arms[arm] = {"replay": f"{arm}.jsonl"}
    for arm, control in (controls or {}).items():
        arms[arm]["control"] = {"why": "The test says so.", **control}
    definition = {
        "name": "scored",
        "reps": len(first[0]),
        "cases": [
            {"id": f"c{n}", "input": f"question {n}", **(cases(n) if cases else {})}
            for n in range(len(first))
        ],
        "arms": arms,
        "checks": {"ok": {"type": "recorded", "field": "score", "floor": NO_FLOOR} | (check or {})},
    }
    file = folder / "benchmark.json"
    file.write_text(json.dumps(definition | settings))
    return file


def scored_run(folder, scores, **settings):
    fairsweep.run(scored_definition(folder, scores, **settings), out=folder / "run")
    return folder / "run"


def reduced(run):
    with Ledger.open(run) as ledger:
        return reduce(ledger)


def scored(folder, scores, **settings):
    return reduced(scored_run(folder, scores, **settings))


def only(rows, **fields):
    (found,) = (row for row in rows if all(getattr(row, k) == v for k, v in fields.items()))
    return found
