"""A suite of recipes and Harbor's tasks through its whole life, on Celery and in containers."""

import json
import sys
from collections import Counter

import pytest

from fairsweep_definitions.data.cases import Case, shuffled
from tests.support.cli import document, fairsweep, sums, write_definition
from tests.support.harbor_tasks import write_task
from tests.support.sweeps import EXACT, RUN

AGENT = """
def answer(request):
    asked = [{"role": "user", "content": f"{request.params['as']}: {request.input}"}]
    reply = request.openai_sync.chat.completions.create(model=request.model, messages=asked)
    if "/done" in request.input:
        request.workspace.run("touch /done")
    return reply.choices[0].message.content
"""
TELL = "import sys; open('told', 'a').write(sys.stdin.read().strip() + '\\n')"
ROWS = {
    "gsm8k": lambda n: {"question": f"Sum {n}?", "answer": "Add.\n#### 7"},
    "mmlu": lambda n: {
        "question": f"Pick {n}?",
        "choices": list("wxyz"),
        "answer": 1,
        "subject": "s",
    },
    "natural-questions": lambda n: {
        "question": f"Where {n}?",
        "answer": ["Oslo" if n % 2 else "Rome"],
    },
}
REPLIES = {"Sum": "Answer: 7", "Pick": "Answer: B", "Where": "Oslo", "Make": "Done."}
CASES = 8


def write_suite(folder, provider, arms):
    benchmarks = {name: {"recipe": name, "cases": f"{name}.jsonl"} for name in ROWS}
    write_definition(
        folder,
        benchmarks=benchmarks | {"terminal": {"path": "tasks", "weight": 2}},
        models={"adder": provider.model()},
        arms={
            arm: {"python": "agent:answer", "model": "adder", "params": {"as": arm}} for arm in arms
        },
        notify={"command": [sys.executable, "-c", TELL]},
        limits={"concurrency": 2},
    )


def test_a_suite_stops_tells_resumes_and_grows_with_nothing_bought_twice(
    tmp_path, provider, container
):
    def asked():
        return Counter(body["messages"][0]["content"] for body in bodies)

    def reply(body):
        bodies.append(body)
        return REPLIES[body["messages"][0]["content"].split()[1]]

    def command(*words):
        return fairsweep(*words, "--json", cwd=tmp_path, timeout=600)

    bodies, provider.script = [], reply
    for name, row in ROWS.items():
        (tmp_path / f"{name}.jsonl").write_text("\n".join(json.dumps(row(n)) for n in range(CASES)))
    write_task(tmp_path, "one", environment="allow_internet = false")
    (tmp_path / "agent.py").write_text(AGENT)
    write_suite(tmp_path, provider, ["first"])
    run = ("run", "benchmark.yaml", "--out", "out", "--workers", "1")

    stopped = document(command(*run, "--budget", "0.002"))
    assert (stopped["status"], stopped["stop_cause"]) == ("stopped", "budget")
    assert 0 < provider.bill_usd <= 0.002
    turns = [
        row["measured"] for row in stopped["scores"] if row["live"] and row["check"] == "right"
    ]
    assert 0 < min(turns) < CASES and max(turns) - min(turns) <= 2

    resumed = document(command("resume", "out", "--budget", "1"))
    assert resumed["overall"][0]["score"] == pytest.approx((1 + 1 + 0.5 + 2 * 1) / 5)
    assert list(asked().values()) == [1] * (3 * CASES + 1)

    write_suite(tmp_path, provider, ["first", "second"])
    grown = document(command(*run))
    assert list(asked().values()) == [1] * 2 * (3 * CASES + 1)
    assert [row["could_be_best"] for row in grown["overall"]] == [True, True]
    assert grown["cost"]["total_usd"] == pytest.approx(provider.bill_usd)
    told = [json.loads(line) for line in (tmp_path / "told").read_text().splitlines()]
    assert [each["status"] for each in told] == ["stopped", "finished", "finished"]


def test_a_member_of_broken_tasks_is_void_and_the_other_runs_its_agent(tmp_path, container):
    """The other has a sandbox and a folder of its own, and the agent's script is the suite's."""
    tasks = shuffled((Case(id=name, input="") for name in "xyz"), seed=0)
    for task, solution in zip(tasks, ["true", "true", "touch /done"], strict=True):
        write_task(tmp_path, task.id, environment="allow_internet = false", solution=solution)
    (tmp_path / "agent.sh").write_text("echo 1000")
    (tmp_path / "own").mkdir()
    write_definition(tmp_path / "own", cases=sums(2), checks={"correct": EXACT}, workspace={})
    write_definition(
        tmp_path,
        benchmarks={"terminal": "tasks", "sums": "own/benchmark.yaml"},
        arms={name: {"command": ["sh", "agent.sh"], "sources": ["agent.sh"]} for name in "ab"},
        limits={"concurrency": 1},
    )
    result = document(fairsweep(*RUN, cwd=tmp_path))
    terminal, other = (each["result"] for each in result["benchmarks"])
    assert (result["stop_cause"], terminal["verdict"]) == ("broken_cases", "VOID")
    assert (other["verdict"], [row["mean"] for row in other["scores"]]) == ("MEASURED", [0.5, 0.5])
