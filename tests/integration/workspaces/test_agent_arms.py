"""`agent` arms, templates in commands, and programs that fail before their first call."""

import json
import os
import shutil
import sys

import pytest

import fairsweep
from fairsweep.ledger.older import upgrade_plan
from fairsweep_definitions.errors import InputError, SetupError
from fairsweep_definitions.planning.prepare import prepare
from fairsweep_definitions.schema.plan import Plan
from fairsweep_workers.arms.command import filled_words
from tests.support import cli, real_agents
from tests.support.sweeps import status
from tests.support.workspaces import (
    command_check,
    define,
    reps,
    results,
    run,
    said,
    shell,
    write_files,
)

MINE = """
version: [mine, --version]
command: [mine, "{% if system %}--system={{ system }}{% endif %}", "{{ home }}/task"]
home: {task: "{{ task }}"}
"""
SCRIPT = '[ "$1" = --version ] && exec echo "mine v%s (stable)"\necho "$#"; cat "$@" || true\n'
CALL = (
    "import os, urllib.request as r; r.urlopen(r.Request(os.environ['OPENAI_BASE_URL']"
    " + '/chat/completions', b'{\"messages\": []}',"
    " {'authorization': 'Bearer ' + os.environ['OPENAI_API_KEY']}))"
)


def program(path, text, first_line="#!/bin/sh"):
    write_files(path.parent, {path.name: f"{first_line}\n{text}"})
    path.chmod(0o755)
    return path


@pytest.fixture
def machine(tmp_path_factory, monkeypatch):
    """A folder that no sandbox shows, whose `bin` is on the PATH."""
    folder = tmp_path_factory.mktemp("machine")
    (folder / "bin").mkdir()
    monkeypatch.setenv("PATH", f"{folder / 'bin'}{os.pathsep}{os.environ['PATH']}")
    return folder


def define_mine(folder, provider, arm=None, file=MINE, **definition):
    write_files(folder, {"mine.yaml": file})
    arms = {"mine": {"agent": "mine.yaml", "model": "it"} | (arm or {})}
    return define(folder, arms, models={"it": provider.model()}, **definition)


def run_mine(folder, provider, **settings):
    fairsweep.run(define_mine(folder, provider, **settings), out=folder / "out")
    return reps(folder)["mine"]


def test_claude_code_mends_a_repository(tmp_path, provider):
    provider.script = real_agents.mender("claude-code")
    real_agents.define(tmp_path, "claude-code")
    result = real_agents.run(tmp_path, provider)
    real_agents.assert_mended(tmp_path, provider, "claude-code", result)


def test_an_agent_of_your_own_gets_its_prompt_and_all_that_came_before(tmp_path, provider, machine):
    program(machine / "bin/mine", SCRIPT % "1.2")
    history = [{"role": "user", "content": "Hello."}, {"role": "assistant", "content": "Yes?"}]
    cases = [{"id": "one", "input": "Mend it.", "history": history}]
    output = said(run_mine(tmp_path, provider, arm={"prompt": "Please: {{ input }}"}, cases=cases))
    assert output.startswith("1\n<earlier_message from=user>\nHello.")
    assert output.endswith("Yes?\n</earlier_message>\n\nPlease: Mend it.")


def by_nvm(machine, monkeypatch):
    """A link to a script in a package, which needs another package and a runtime of its own."""
    root = machine / "nvm/v22"
    write_files(root, {"include/node/node.h": "", "lib/node_modules/other/say": SCRIPT % "1.2"})
    shutil.copy(shutil.which("sh"), machine / "sh")
    (root / "bin").mkdir()
    (machine / "sh").rename(root / "bin/runtime")
    script = root / "lib/node_modules/mine/cli"
    program(script, '. "${0%/*}/../other/say"', "#!/usr/bin/env runtime")
    (root / "bin/mine").symlink_to("../lib/node_modules/mine/cli")
    monkeypatch.setenv("PATH", f"{root / 'bin'}{os.pathsep}{os.environ['PATH']}")


def by_installer(machine, monkeypatch):
    (machine / "bin/mine").symlink_to(program(machine / "share/versions/1.2", SCRIPT % "1.2"))


def by_pnpm(machine, monkeypatch):
    program(machine / "bin/global/node_modules/mine/cli", SCRIPT % "1.2")
    program(
        machine / "bin/mine",
        'basedir=${0%/*}\nexec sh "$basedir/global/node_modules/mine/cli" "$@"',
    )


def by_version_manager(machine, monkeypatch):
    real = program(machine / ".asdf/installs/mine", SCRIPT % "1.2")
    program(machine / "bin/asdf", f"echo {real}")
    shim = program(machine / ".asdf/shims/mine", 'exec asdf exec mine "$@"')
    monkeypatch.setenv("PATH", f"{shim.parent}{os.pathsep}{os.environ['PATH']}")


def by_pip_for_the_user(machine, monkeypatch):
    python = os.path.realpath(sys.executable)
    packages = f".local/lib/python3.{sys.version_info.minor}/site-packages"
    code = f"import os, sys\nos.execvp('sh', ['sh', '-c', {SCRIPT % '1.2'!r}, *sys.argv])"
    write_files(machine, {f"{packages}/mine_cli.py": code})
    (machine / "bin/mine").symlink_to(
        program(machine / ".local/bin/mine", "import mine_cli", f"#!{python}")
    )


@pytest.mark.parametrize(
    "install", [by_nvm, by_installer, by_pnpm, by_version_manager, by_pip_for_the_user]
)
def test_it_runs_however_it_was_installed_and_sees_no_more(
    tmp_path, provider, machine, monkeypatch, install
):
    install(machine, monkeypatch)
    secrets = [str(machine / name) for name in ("secret", "bin/secret", "share/secret")]
    write_files(machine, dict.fromkeys(secrets, "hidden"))
    file = MINE.replace('/task"]', f'/task", {", ".join(secrets)}]')
    assert said(run_mine(tmp_path, provider, file=file)) == "4\nMend it."


def test_a_new_version_outdates_the_answers(tmp_path, provider, machine):
    program(machine / "bin/mine", SCRIPT % "1.2")
    run_mine(tmp_path, provider)
    program(machine / "bin/mine", SCRIPT % "1.3")
    with pytest.raises(InputError, match=r"discard paid answers.*version"):
        run_mine(tmp_path, provider)
    with pytest.raises(SetupError, match=r"version 1\.2 of mine, and this machine has 1\.3"):
        fairsweep.run(define_mine(tmp_path, provider, {"version": "1.2"}), out=tmp_path / "other")


def test_an_agent_that_swaps_its_model_can_be_held_to_the_arms(tmp_path, provider):
    code = CALL.replace('{"messages"', '{"model": "newer", "messages"')
    file = {"command": [sys.executable, "-c", code], "stdin": "{{ task }}", "one_model": True}
    run_mine(tmp_path, provider, file=json.dumps(file))
    assert provider.by_model == {"adder": 1}


def test_doctor_tries_each_agent(tmp_path, provider, machine):
    define_mine(tmp_path, provider)
    done = cli.fairsweep("doctor", "benchmark.yaml", cwd=tmp_path)
    assert done.returncode and "needs the program 'mine'" in done.stdout
    program(machine / "bin/mine", SCRIPT % "1.2")
    done = cli.fairsweep("doctor", "benchmark.yaml", cwd=tmp_path)
    assert not done.returncode and "mine is version 1.2" in done.stdout


@pytest.mark.parametrize(
    ("arm", "file", "message"),
    [
        ({"agent": "claude"}, MINE, "claude-code"),
        ({"agent": "yours.yaml"}, MINE, "yours.yaml"),
        ({"model": None}, MINE, "needs a model"),
        ({"system": "Be brief."}, 'command: [mine, "{{ task }}"]', "`system` would never reach"),
        ({"agent": "codex", "params": {"a": 1}}, MINE, "`params` would never reach"),
        ({}, "command: [mine]", "never given its task"),
        ({}, 'command: [mine]\nstdin: "{{ expected }}"', "mine.yaml: line 2, stdin"),
        ({}, "command: [mine]\nhome: {../a: b}", "mine.yaml: line 2"),
        ({}, "comand: [mine]", "command"),
        ({}, "- mine", "is a mapping"),
        ({"agent": None, "command": ["echo", "{{.ID}}"]}, MINE, "raw"),
        ({"agent": None, "command": ["echo", "{{ expected }}"]}, MINE, "gold"),
    ],
)
def test_a_mistake_is_named_before_the_run(tmp_path, provider, arm, file, message):
    with pytest.raises(InputError) as raised:
        prepare(define_mine(tmp_path, provider, arm, file))
    assert message in str(raised.value)


def test_a_model_of_another_provider_is_refused(tmp_path, provider):
    with pytest.raises(InputError, match="claude calls the anthropic API"):
        run_mine(tmp_path, provider, arm={"agent": "claude-code"})


@pytest.mark.parametrize("workspace", [None, {}])
def test_the_words_of_a_command_are_templates(tmp_path, workspace):
    words = ["sh", "-c", 'echo "${#1} $1 [$2]"', "sh", "{{ input }}", "{{ system }}"]
    cases = [{"id": "one", "input": "$(id) {{ id }}"}]
    rep = run(tmp_path, {"it": {"command": words}}, cases=cases, workspace=workspace)["it"]
    assert said(rep) == "14 $(id) {{ id }} []"


def test_a_run_of_an_earlier_release_goes_on_with_its_braces(tmp_path):
    plan = prepare(define(tmp_path, {"it": {"command": ["echo", "", ""]}})).plan
    words = ["echo", "{{.ID}}", "'{{ input }}' \\n\n"]
    plan.arms["it"].settings.command[:], plan.fairsweep_version = words, "0.2.0"
    upgrade_plan(plan)
    stored = Plan.model_validate_json(plan.model_dump_json())
    assert filled_words(stored.arms["it"].kind.command, {}) == words


def test_the_workspace_files_hold_the_arms_prompt_and_system(tmp_path):
    arms = {
        "a": shell("cat task", system="Be brief.", prompt="Do: {{ input }}"),
        "b": shell("cat task"),
    }
    workspace = {"files": {"task": "{{ system }}|{{ prompt }}"}}
    checks = {"same": command_check('[ "$(cat task)" = "{{ output }}" ]')}
    found = run(tmp_path, arms, workspace=workspace, checks=checks)
    assert [said(found[arm]) for arm in arms] == ["Be brief.|Do: Mend it.", "|Mend it."]
    assert [results(found[arm])["same"]["status"] for arm in arms] == ["PASS", "PASS"]


@pytest.mark.parametrize("flags", [(), ("--workers", "1")])
def test_an_agent_that_never_starts_stops_the_run_unscored(tmp_path, provider, flags):
    arms = {"it": shell("[ -e mended ] || { echo Invalid auth method >&2; exit 41; }", model="it")}
    define(tmp_path, arms, models={"it": provider.model()}, cases=cli.sums(12))
    done = cli.fairsweep("run", "benchmark.yaml", "--out", "out", *flags, cwd=tmp_path)
    stopped = status(tmp_path / "out")
    assert (stopped["stop_cause"], stopped["tasks"]["pending"]) == ("no_start", 12)
    assert "exited with 41: Invalid auth method" in done.stdout + done.stderr
    if not flags:
        (tmp_path / "mended").touch()
        cli.fairsweep("resume", "out", cwd=tmp_path)
        assert status(tmp_path / "out")["tasks"]["done"] == 12


@pytest.mark.parametrize("other", ["print(1)", f"{CALL}; exit(2)"])
def test_an_early_exit_is_scored_once_another_case_gets_further(tmp_path, provider, other):
    code = f"import sys\nif sys.argv[1] == 'one': exit(1)\n{other}"
    arms = {"it": {"command": [sys.executable, "-c", code, "{{ id }}"], "model": "it"}}
    cases = [{"id": "one", "input": "a"}, {"id": "two", "input": "b"}]
    rep = run(tmp_path, arms, models={"it": provider.model()}, cases=cases)["it"]
    assert rep["failure"]["kind"] == "agent_error"
    assert status(tmp_path / "out")["tasks"]["done"] == 2
