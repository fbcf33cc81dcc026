"""Small real runs of each kind that a report has to explain."""

import json

import fairsweep
from fairsweep.ledger.reader import Ledger
from fairsweep.reducer.reduce import result_of
from fairsweep.reports.render import render
from fairsweep_definitions.checks.catalogue.lookup import Catalogue
from tests.support.cli import sums, write_definition
from tests.support.provider import last_user_text

NO_FLOOR = {"not_derivable": "The answers are unbounded."}
HOSTILE = ["<script>alert(1)</script>", "=1+1", "[/bold]", "a|b", "../up", "{nb}", "@everyone"]
ESCAPES = "\x1b[2J\x1b]0;title\x07\x9b31m"
UNSTORABLE = "nul\x00 lone\ud800 separator\u2028 noncharacter\uffff Привет 日本語"
HOSTILE_NAME = " ".join(HOSTILE) + ESCAPES
HOSTILE_ANSWER = f"{HOSTILE_NAME} {UNSTORABLE} ]]> </div><img src=x onerror=alert(1)>\n# Heading"


def run(folder, **definition):
    fairsweep.run(write_definition(folder, **definition), out=folder / "run")
    return folder / "run"


def replay(folder, name, rows):
    (folder / name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return {"replay": name}


def rendered(folder, format_name):
    with Ledger.open(folder) as ledger:
        return render(ledger, result_of(ledger), format_name)


def result(folder):
    with Ledger.open(folder) as ledger:
        return result_of(ledger)


def judged(folder, provider):
    """`new` beats `old`, which fails its gate. The judge's junk leaves one case unmeasured."""

    def script(body):
        if body["model"] == "judge" and "What is 7 + 1000?" in last_user_text(body):
            return "I would rather not say."
        return None

    provider.script = script
    advisory = {"must": "fail", "checks": ["helpful"], "gating": False, "why": "Noise is no help."}
    gating = {"must": "fail", "checks": ["correct"], "why": "Silence must not score."}
    return run(
        folder,
        cases=[case | {"category": "sums"} for case in sums(20)],
        reps=2,
        models={
            "weak": provider.model("wrong"),
            "strong": provider.model("adder", price={"input": 3, "output": 12}),
            "grader": provider.model("judge"),
        },
        judge="grader",
        arms={
            "old": {"model": "weak"},
            "new": {"model": "strong"},
            "silent": {"constant": "", "control": gating},
            "noise": {"constant": "Bananas.", "control": advisory},
        },
        checks={
            "correct": {
                "type": "exact",
                "floor": {"uniform_choice": 10},
                "gate": {"min_pass_rate": 0.8},
            },
            "helpful": {"type": "rubric", "criteria": "It helps.", "floor": NO_FLOOR},
        },
    )


def void(folder):
    """The check passes anything, so its control does not trip."""
    control = {"must": "fail", "why": "Noise must not score."}
    return run(
        folder,
        cases=sums(12),
        arms={"agent": {"constant": "1000"}, "noise": {"constant": "Bananas.", "control": control}},
        checks={"lenient": {"type": "regex", "pattern": ".", "floor": NO_FLOOR}},
    )


def preset(folder, provider):
    """The judge approves of everything but the fluency."""

    def script(body):
        if Catalogue().card("fluency").rubric.strip() in body["messages"][0]["content"]:
            return '{"explanation": "A bare number is not a sentence.", "score": 0.3}'
        return None

    provider.script = script
    cases = [case | {"context": [f"The sum is {case['expected']}."]} for case in sums(3)]
    return run(
        folder,
        cases=cases,
        models={"adder": provider.model(), "grader": provider.model("judge")},
        judge="grader",
        arms={"agent": {"model": "adder"}},
        checks={"rag": {"preset": "rag-quality"}},
    )


def hostile(folder):
    """Hostile text in the run's name, an arm's name, a case's id, its input and its answers."""
    ids = [HOSTILE_NAME, "plain"]
    cases = [
        {"id": id, "input": HOSTILE_NAME, "expected": "yes", "category": HOSTILE_NAME} for id in ids
    ]
    call = {"name": HOSTILE_NAME, "arguments": {"text": HOSTILE_ANSWER}, "result": HOSTILE_ANSWER}
    transcript = [{"role": "user", "content": HOSTILE_ANSWER}]
    answer = {"output": HOSTILE_ANSWER, "tool_calls": [call], "messages": transcript}
    definition = {
        "name": HOSTILE_NAME,
        "cases": cases,
        "arms": {
            "right": {"constant": "yes"},
            HOSTILE_NAME: replay(folder, "hostile.jsonl", [answer | {"case": id} for id in ids]),
        },
        "checks": {"correct": {"type": "exact", "floor": NO_FLOOR, "gate": {"min_pass_rate": 1}}},
    }
    (folder / "benchmark.json").write_text(json.dumps(definition))
    fairsweep.run(folder / "benchmark.json", out=folder / "run")
    return folder / "run"
