"""From a fresh folder to stored changes, and the checks that run on them."""

import pytest

import fairsweep
from fairsweep_definitions.schema.definition import Arm
from tests.benchmarks.coding_agent import MENDS
from tests.support.cli import document, wait_until
from tests.support.cli import fairsweep as command_line
from tests.support.sweeps import held_run, start_workers
from tests.support.workspaces import (
    NO_FLOOR,
    changed,
    command_check,
    define,
    reps,
    results,
    run,
    said,
    shell,
    write_files,
)

REPOSITORY = {"repos/one/calc.py": "def add(a, b):\n    return a - b\n", "repos/one/old.txt": "x\n"}
COPY = {"copy": "repos/{{ id }}"}
MEND = "sed -i 's/a - b/a + b/' calc.py"
TESTS = {
    "type": "command",
    "files": {"check.py": "from calc import add\nassert add(2, 3) == 5, 'the sum is wrong'\n"},
    "run": ["python3", "check.py"],
    "floor": NO_FLOOR,
}

PYTHON_AGENTS = """
def blocking(request):
    workspace = request.workspace
    workspace.write("calc.py", workspace.read("/workspace/calc.py").replace("-", "+"))
    slow = workspace.run("sleep 600", timeout_s=0.1)
    return f"{slow.limit}; {workspace.run(['absent']).exit_code}"

async def awaiting(request):
    secret = request.params["secret"]
    made = await request.workspace.run(f"cat > typed; ln -s {secret} link", stdin="hi")
    refused = []
    for path in ("link", "../../x", secret):
        for step in (request.workspace.read, lambda path: request.workspace.write(path, "lost")):
            try:
                step(path)
            except PermissionError:
                refused.append(path)
    return f"{made.exit_code} {request.workspace.read('typed')} {len(refused)}"
"""


def test_changes_are_stored_scored_on_a_fresh_copy_and_rescored_for_nothing(tmp_path):
    write_files(tmp_path, REPOSITORY | {"prepare.sh": "echo built > built.txt"})
    workspace = COPY | {"setup": ["sh", "prepare.sh"]}
    arms = {
        "mends": shell(f"{MEND}; rm old.txt; mkdir -p new/empty; printf '\\377\\0' > new/blob"),
        "idle": shell("ls; date +%N"),
        "cheats": shell("echo pass > check.py"),
        "silent": shell("true"),
    }
    found = run(tmp_path, arms, workspace=workspace, checks={"tests": TESTS})
    verdicts = {arm: results(rep)["tests"] for arm, rep in found.items()}
    assert [arm for arm, result in verdicts.items() if result["passed"]] == ["mends"]
    assert verdicts["cheats"]["reason"].endswith("AssertionError: the sum is wrong")
    assert verdicts["silent"]["reason"] == "The answer is empty."
    assert said(found["idle"]).split()[:-1] == ["built.txt", "calc.py", "old.txt"]
    assert said(found["mends"]) == ""
    assert list(changed(found["mends"])) == ["calc.py", "new", "new/blob", "new/empty", "old.txt"]
    assert (tmp_path / "repos/one/calc.py").read_text() == REPOSITORY["repos/one/calc.py"]

    shown = command_line("show", "out", "one", "--arm", "mends", cwd=tmp_path).stdout
    for line in (
        "calc.py (modified)",
        "| -    return a - b",
        "| +    return a + b",
        "A binary file",
    ):
        assert line in shown

    shown = command_line("show", "out", "one", "--arm", "cheats", cwd=tmp_path).stdout
    assert "| AssertionError: the sum is wrong" in shown

    state = "test -f built.txt -a ! -e old.txt -a -d new/empty && od -An -tx1 new/blob"
    again = run(tmp_path, arms, workspace=workspace, checks={"tests": command_check(state)})
    assert results(again["mends"])["tests"]["reason"] == "ff 00"
    assert said(again["idle"]) == said(found["idle"])


@pytest.mark.parametrize(
    ("files", "settings", "named"),
    [
        ({"repos/one/calc.py": "other"}, {}, r"case one \(the folder that it copies"),
        ({"prepare.sh": "false"}, {}, r"arm agent \(the workspace"),
        ({}, {"network": True}, r"arm agent \(the workspace"),
        ({"repos/one/.git/index": "", "repos/two/new.py": ""}, {"memory_mb": 999}, None),
    ],
)
def test_a_changed_start_outdates_its_answers(tmp_path, files, settings, named):
    write_files(tmp_path, REPOSITORY | {"prepare.sh": "true"})
    arms, workspace = {"agent": shell("date +%N")}, COPY | {"setup": "sh prepare.sh"}
    first = run(tmp_path, arms, workspace=workspace)
    write_files(tmp_path, files)
    if named is None:
        assert said(run(tmp_path, arms, workspace=workspace | settings)["agent"]) == said(
            first["agent"]
        )
    else:
        with pytest.raises(fairsweep.InputError, match=named):
            run(tmp_path, arms, workspace=workspace | settings)


def test_changed_hidden_tests_rescore(tmp_path):
    arms, checks = (
        {"agent": shell("ls; date +%N")},
        {"tests": command_check("sh t.sh", copy="hidden")},
    )
    write_files(tmp_path, {"hidden/t.sh": "false"})
    first = run(tmp_path, arms, workspace={}, checks=checks)["agent"]
    write_files(tmp_path, {"hidden/t.sh": "true"})
    second = run(tmp_path, arms, workspace={}, checks=checks)["agent"]
    assert [results(rep)["tests"]["status"] for rep in (first, second)] == ["FAIL", "PASS"]
    assert said(first) == said(second)
    assert "t.sh" not in said(first)


def test_a_python_agent_reads_writes_and_runs_and_no_link_leads_out(tmp_path):
    secret = tmp_path / "secret.txt"
    write_files(tmp_path, REPOSITORY | {"agents.py": PYTHON_AGENTS, secret.name: "kept"})
    arms = {
        "blocking": {"python": "agents:blocking"},
        "awaiting": {"python": "agents:awaiting", "params": {"secret": str(secret)}},
    }
    over_the_link = command_check("cat link", files={"link": "the check's own"})
    found = run(tmp_path, arms, workspace=COPY, checks={"tests": TESTS, "link": over_the_link})
    assert said(found["blocking"]) == "took more than 0.1 s; 127"
    assert results(found["blocking"])["tests"]["passed"]
    assert said(found["awaiting"]) == "0 hi 6"
    assert changed(found["awaiting"])["link"]["content"] == str(secret)
    assert results(found["awaiting"])["link"]["reason"] == "the check's own"
    assert secret.read_text() == "kept"


def test_a_workspace_lasts_for_all_the_turns_and_a_retry_gets_a_new_one(tmp_path):
    cases = [{"id": "one", "turns": ["First.", "Second."], "input": "Third."}]
    arms = {"counts": shell("echo x >> n; wc -l < n"), "retries": shell("ls >&2; touch n; exit 75")}
    found = run(tmp_path, arms, cases=cases, workspace={}, limits={"attempts": 2})
    assert said(found["counts"]) == "3"
    assert found["retries"]["failure"]["message"].endswith("exited with 75: ")


def test_a_failed_setup_is_not_measured_and_can_be_retried(tmp_path, provider, monkeypatch):
    workspace = {"setup": ["sh", "-c", "echo no compiler; test $READY = yes"], "env": ["READY"]}
    definition = {"workspace": workspace, "checks": {"tests": command_check("true")}}
    arms = {"agent": shell("echo done"), "text": {"constant": "x"}}
    monkeypatch.setenv("READY", "no")
    for rep in run(tmp_path, arms, **definition).values():
        result = results(rep)["tests"]
        assert (result["state"], result["status"], result["score"]) == (
            "not_measured",
            "ERROR",
            None,
        )
        assert result["reason"] == "the workspace's setup exited with 1: no compiler"
    monkeypatch.setenv("READY", "yes")
    again = run(tmp_path, arms, {"retry_errors": True}, **definition)
    assert all(results(rep)["tests"]["passed"] for rep in again.values())


def test_changes_past_the_limit_keep_the_answer_and_are_no_score(tmp_path):
    arms = {"bulky": shell("mkdir build; head -c 9000000 /dev/zero > build/out; echo done")}
    rep = run(tmp_path, arms, workspace={}, checks={"tests": command_check("true")})["bulky"]
    assert said(rep) == "done"
    assert results(rep)["tests"]["state"] == "not_measured"
    assert "8 MB, with the most in 'build'" in results(rep)["tests"]["reason"]


def test_a_start_that_is_past_the_disk_limit_is_not_the_agents_failure(tmp_path):
    write_files(tmp_path, {"repos/one/large": "x" * 2_000_000})
    rep = run(tmp_path, {"agent": shell("echo done")}, workspace=COPY | {"disk_mb": 1})["agent"]
    assert (rep["failure"]["kind"], results(rep)["any"]["state"]) == ("workspace", "not_measured")


def test_a_run_is_not_resumed_on_folders_that_have_changed(tmp_path):
    write_files(tmp_path, REPOSITORY)
    held_run(define(tmp_path, {"agent": shell(MEND)}, workspace=COPY))
    write_files(tmp_path, {"repos/one/calc.py": "other"})
    done = command_line("resume", "out", cwd=tmp_path)
    assert done.returncode == 2
    assert "has changed since this run began: repos/one" in " ".join(done.stderr.split())


def test_a_worker_with_other_folders_or_no_sandbox_refuses_the_run(tmp_path, redis_server, spawn):
    write_files(tmp_path, REPOSITORY | {"stale/repos/one/calc.py": "other"})
    define(tmp_path, {"agent": shell(MEND)}, workspace=COPY, checks={"tests": TESTS})
    (stale,) = start_workers(spawn, redis_server, 1, "--app-dir", "stale")
    (bare,) = start_workers(spawn, redis_server, 1, env={"PATH": str(tmp_path)})
    running = spawn("run", "benchmark.yaml", "--out", "out", "--broker", redis_server.url)
    wait_until(lambda: "repos/one under --app-dir" in stale.stderr, "the stale worker refuses")
    wait_until(lambda: "bubblewrap is not installed" in bare.stderr, "the bare worker refuses")
    start_workers(spawn, redis_server, 1)
    assert running.process.wait() == 0
    assert results(reps(tmp_path)["agent"])["tests"]["passed"]


def test_a_judge_is_shown_the_changes(tmp_path, provider):
    write_files(tmp_path, REPOSITORY)
    definition = {"models": {"judge": provider.model("judge")}, "judge": "judge"}
    checks = {"sound": {"type": "rubric", "criteria": "It adds.", "floor": NO_FLOOR}}
    run(tmp_path, {"agent": shell(MEND)}, workspace=COPY, checks=checks, **definition)
    (sent,) = provider.requests
    assert "-    return a - b\n+    return a + b" in sent["body"]["messages"][1]["content"]


def test_silent_answers_that_changed_different_files_are_not_called_the_same(tmp_path):
    cases = [{"id": f"case-{number}", "input": f"{number}"} for number in range(12)]
    arms = {"varied": shell("cp task made"), "same": shell("touch made")}
    definition = define(tmp_path, arms, cases=cases, workspace={"files": {"task": "{{ input }}"}})
    warnings = str(fairsweep.run(definition, out=tmp_path / "out").result["warnings"])
    assert "same gave the same answer" in warnings
    assert "varied gave" not in warnings


def test_a_diff_stays_text_on_a_page_and_in_a_terminal(tmp_path):
    arms = {"agent": shell(r"""printf '<script>\033[2J\n' > "$(printf '<b>\033[2J\377')" """)}
    run(tmp_path, arms, workspace={}, checks={"tests": command_check("false")})
    command_line("report", "out", "-o", "report.html", cwd=tmp_path)
    page = (tmp_path / "report.html").read_text()
    assert '<span class="good">+&lt;script&gt;' in page
    assert "<figcaption>&lt;b&gt;" in page
    shown = command_line("show", "out", "one", cwd=tmp_path).stdout
    assert "+<script>" in shown
    assert "\033" not in shown + page


def test_the_coding_example_is_whole_and_its_hidden_tests_fail_until_it_is_mended(tmp_path):
    command_line("init", "--example", "coding", cwd=tmp_path)
    definition = fairsweep.load(tmp_path / "benchmark.yaml")
    mends = "; ".join(f"test ! -e {file} || {mend}" for file, mend in MENDS.items())
    definition.arms["mini"], definition.models = Arm(**shell(mends)), {}
    scores = fairsweep.run(definition, out=tmp_path / "out").result["scores"]
    assert {score["arm"]: score["pass_rate"] for score in scores} == {"mini": 1, "untouched": 0}


def test_a_key_that_was_passed_in_is_not_stored(tmp_path, monkeypatch):
    monkeypatch.setenv("SEARCH_TOKEN", "made-up-0123456789")
    arms = {"leaks": shell("echo $SEARCH_TOKEN | tee copy")}
    rep = run(tmp_path, arms, workspace={"env": ["SEARCH_TOKEN"]})["leaks"]
    assert said(rep) == changed(rep)["copy"]["content"].strip() == "[key hidden]"


def test_a_command_check_needs_no_workspace_and_is_sandboxed_all_the_same(tmp_path):
    case = {"id": "one", "input": "def double(n):\n", "expected": "    return 2 * n\n"}
    program = "{{ input }}{{ output }}\nassert double(4) == {{ metadata.eight }}\n"
    write_files(tmp_path, {"program.j2": program})
    checks = {
        "tests": TESTS | {"files": {"check.py": {"file": "program.j2"}}},
        "apart": command_check(f"test ! -e {tmp_path}/benchmark.yaml"),
    }
    arms = {"oracle": {"oracle": True}, "empty": {"constant": "    pass"}}
    found = run(tmp_path, arms, cases=[case | {"metadata": {"eight": 8}}], checks=checks)
    assert [[r["passed"] for r in rep["results"]] for rep in found.values()] == [
        [True, True],
        [False, True],
    ]


def test_on_celery_a_command_agent_mends_a_repository_and_is_metered(tmp_path, provider):
    agent = """
import os, subprocess, urllib.request, json
chat = {"model": "m", "messages": [{"role": "user", "content": open("calc.py").read()}]}
key = {"authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
sent = urllib.request.Request(url, json.dumps(chat).encode(), key)
reply = json.load(urllib.request.urlopen(sent))
subprocess.run(reply["choices"][0]["message"]["content"], shell=True)
"""
    write_files(tmp_path, REPOSITORY | {"agent.py": agent})
    provider.script = lambda body: MEND
    arm = {"command": ["python3", "agent.py"], "sources": ["agent.py"], "model": "m"}
    models = {"m": provider.model()}
    define(tmp_path, {"agent": arm}, workspace=COPY, checks={"tests": TESTS}, models=models, reps=2)
    words = ("run", "benchmark.yaml", "--out", "out", "--workers", "1", "--json")
    result = document(command_line(*words, cwd=tmp_path))
    assert result["scores"][0]["pass_rate"] == 1
    assert (provider.billed, result["cost"]["agent_usd"]) == (2, pytest.approx(provider.bill_usd))
    assert list(changed(reps(tmp_path)["agent"])) == ["calc.py"]
