"""Mistakes in `workspace`, `user` and a `command` check are found before anything runs."""

import pytest

from fairsweep_definitions.errors import InputError
from fairsweep_definitions.planning.prepare import prepare
from tests.support.workspaces import NO_FLOOR, command_check, define, write_files

FILES = {"cases.jsonl": '{"id": "one", "input": "x", "test": "t"}', "agent.py": "", "t.sh": ""}
AGENT = {"command": ["python3", "agent.py"]}


def prepared(folder, arm=None, **definition):
    write_files(folder, FILES)
    return prepare(
        define(folder, {"a": arm or {"constant": "x"}}, cases="cases.jsonl", **definition)
    )


@pytest.mark.parametrize(
    ("workspace", "arm", "message"),
    [
        ({"cpy": "x"}, None, "workspace.cpy: unknown key.*Did you mean `copy`"),
        ({"copy": "repos/{{ id }}"}, None, "workspace.copy: .*repos/one is not a folder"),
        ({"copy": "."}, None, "workspace.copy: `.` holds cases.jsonl"),
        ({"files": {"a": "{{ expected }}"}}, None, "workspace.files.a: .*gold"),
        ({"files": {"a": "{{ metadata.test }}"}}, None, "for case `one`.*`expose`"),
        ({"files": {"../a": ""}}, None, "not a path inside the workspace"),
        ({"files": {"a": "{{"}}, None, "workspace.files.a: line 1 of the template"),
        ({"sandbox": "container"}, None, "workspace.sandbox: a container needs an image"),
        ({"sandbox": "docker"}, None, "workspace.sandbox: .*'container'"),
        ({"image": "python"}, None, "workspace.image: only a container"),
        ({"env": {"HF_TOKEN": "x"}}, None, "workspace.env.HF_TOKEN: .*credential"),
        ({"env": ["A B"]}, None, "workspace.env: .*not the name of a variable"),
        ({"setup": "cp cases.jsonl ."}, None, "workspace.setup: `cases.jsonl` would be in the"),
        ({}, AGENT, r"arms.a.command: .*sources: \[agent.py\]"),
        ({}, AGENT | {"sources": ["*"]}, "arms.a.sources: .*gives away the gold"),
    ],
)
def test_a_wrong_workspace_is_refused_at_its_line(tmp_path, workspace, arm, message):
    with pytest.raises(InputError, match=rf"(?s)benchmark.yaml: line \d+, .*{message}"):
        prepared(tmp_path, arm, workspace=workspace)


@pytest.mark.parametrize(
    "cases",
    ["s/c.csv", ["s/c.csv"], "s/*.csv", ["a.csv", "**/c.csv"], {"path": ["a.csv", "s/*.csv"]}],
)
def test_a_copied_folder_holds_no_case_file_however_that_is_named(tmp_path, cases):
    write_files(tmp_path, {"a.csv": "id,input\na,x\n", "s/c.csv": "id,input\nc,y\n"})
    with pytest.raises(InputError, match=r"holds c\.csv, where an agent could read the gold"):
        prepare(define(tmp_path, {"a": {"constant": "x"}}, cases=cases, workspace={"copy": "s"}))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"files": {"a": "{{ metadata.tests }}"}}, "checks.t: for case `one`.*tests"),
        ({"files": {"/etc/a": ""}}, "not a path inside the workspace"),
        ({"files": {"a": {"file": "absent"}}}, "checks.t.files.a.file: .*absent"),
        ({"copy": "hidden"}, "checks.t.copy: .*not a folder"),
        ({"run": []}, "checks.t.run"),
    ],
)
def test_a_wrong_command_check_is_refused(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        prepared(tmp_path, checks={"t": command_check("true") | options})


def test_no_shard_of_the_cases_may_be_copied_in(tmp_path):
    write_files(tmp_path, {"data/part-1.jsonl": '{"input": "x"}'})
    arms, workspace = {"a": {"constant": "x"}}, {"copy": "data"}
    with pytest.raises(InputError, match=r"`data` holds part-1\.jsonl"):
        prepare(define(tmp_path, arms, cases={"path": ["data/*.jsonl"]}, workspace=workspace))


def test_a_script_that_the_check_would_not_find_is_warned_of(tmp_path):
    plan = prepared(tmp_path, checks={"t": command_check("") | {"run": "sh t.sh"}}).plan
    assert "add `files: {t.sh: {file: t.sh}}`" in " ".join(plan.warnings)


@pytest.mark.parametrize(
    ("user", "message"),
    [
        ({"model": "absent"}, "user.model: unknown model"),
        ({"instructions": "{{ metadata.goal }}"}, "user.instructions: for case `one`.*goal"),
        ({"instructions": "{{ expected }}"}, "the instructions are empty"),
        ({"max_turns": 0}, "user.max_turns"),
    ],
)
def test_a_wrong_user_is_refused(tmp_path, user, message):
    usual = {"model": "m", "instructions": "Ask."}
    with pytest.raises(InputError, match=message):
        prepared(tmp_path, models={"m": {"model": "m"}}, user=usual | user)


def test_a_rubric_that_was_already_called_command_keeps_its_name(tmp_path):
    rubrics, check = {"command": {"rubric": "Is it an order?"}}, {"type": "command"}
    plan = prepared(tmp_path, rubrics=rubrics, checks={"t": check | {"floor": NO_FLOOR}}).plan
    assert (plan.checks["t"].rubric, plan.workspace.commands) == ("command", {})
