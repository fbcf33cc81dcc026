import pytest

from fairsweep.ledger.identity import case_identity
from fairsweep_workers.workspaces.harbor import rewards_in
from tests.support.harbor_tasks import VERIFIER, write_task
from tests.support.loading import prepared, refusal


def loaded(folder, source=None, **changes):
    cases = {"harbor": "tasks"} | (source or {})
    return prepared(folder, **{"cases": cases, "checks": VERIFIER} | changes)


def test_a_task_is_a_case_without_its_canary(tmp_path):
    metadata = '[metadata]\ncategory = "files"\ntags = ["a", "b"]\ndifficulty = "easy"'
    text = "<!-- harbor-canary GUID 1 -->\r\n# canary too\r\n\r\n# Title\r\nDo it."
    write_task(tmp_path, "one", metadata, **{"instruction.md": text})
    for source in ("tasks", "tasks/one", "tasks/one/"):
        (case,) = loaded(tmp_path, {"harbor": source}).cases
        assert (case.id, case.input, case.category) == ("one", "# Title\nDo it.", "files")
        assert (case.tags, case.metadata) == (["a", "b"], {"difficulty": "easy"})


def test_old_keys_mean_what_the_new_ones_do(tmp_path):
    write_task(tmp_path, "old", environment='memory = "2G"\nallow_internet = false')
    write_task(tmp_path, "new", environment='memory_mb = 2048\nnetwork_mode = "no-network"')
    environments = loaded(tmp_path).plan.workspace.environments
    assert environments["old"] == environments["new"]
    assert (environments["old"].memory_mb, environments["old"].network) == (2048, False)


def test_the_definition_can_close_the_network_and_cap_the_time(tmp_path):
    write_task(tmp_path, "one", "[agent]\ntimeout_sec = 900")
    own = loaded(tmp_path, workspace={"processes": 99}).plan.workspace.environments["one"]
    held = loaded(tmp_path, workspace={"network": False}, limits={"timeout_s": 600})
    held = held.plan.workspace.environments["one"]
    assert (own.network, own.timeout_s, held.network, held.timeout_s) == (True, 900, False, 600)


@pytest.mark.parametrize(
    ("task", "named"),
    [
        ({"environment/docker-compose.yaml": ""}, "several services"),
        ({"toml": '[[steps]]\nname = "a"'}, "steps"),
        ({"environment": "gpus = 1"}, "GPUs"),
        ({"environment": 'network_mode = "allowlist"'}, "the network mode allowlist"),
        ({"toml": '[agent]\nnetwork_mode = "no-network"'}, "a network for one phase only"),
        ({"toml": '[verifier]\nenvironment_mode = "separate"'}, "a separate verifier"),
        ({"toml": '[verifier.env]\nKEY = "${SECRET}"'}, "the host's variable SECRET"),
    ],
)
def test_what_cannot_run_is_refused_by_name_and_can_be_left_out(tmp_path, task, named):
    write_task(tmp_path, "plain")
    write_task(tmp_path, "odd", **task)
    assert f"odd needs {named}" in refusal(loaded, tmp_path)
    for where in ({"supported": True}, {"id": "plain"}):
        assert [case.id for case in loaded(tmp_path, {"where": where}).cases] == ["plain"]


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"source": {"harbor": "."}}, "Did you mean `tasks`?"),
        ({"source": {"wher": {}}}, "Did you mean `where`?"),
        ({"arms": {"a": {"oracle": "{{ id }}"}}}, "cannot act in a task's container"),
        ({"arms": {"a": {"command": "sh", "sources": "**/*.sh"}}}, "gives away the gold"),
        ({"workspace": {"sandbox": "bubblewrap"}}, "Remove `sandbox`"),
        ({"cases": [{"input": "x"}]}, "only a Harbor task has a verifier"),
    ],
)
def test_a_mistake_in_the_definition_says_its_fix(tmp_path, changes, said):
    write_task(tmp_path, "one")
    assert said in refusal(loaded, tmp_path, **changes)


def test_a_mistake_in_a_task_names_its_file_and_key(tmp_path):
    write_task(tmp_path, "one", environment='cpus = "many"')
    message = refusal(loaded, tmp_path)
    assert "one/task.toml" in message
    assert "environment.cpus" in message


def test_the_tests_shape_an_answer_and_the_solution_and_prose_do_not(tmp_path):
    def identity(**task):
        write_task(tmp_path, "one", **task)
        benchmark = loaded(tmp_path)
        return case_identity(benchmark.plan, benchmark.cases[0])

    assert identity() == identity(solution="other", toml='[metadata]\nauthor = "x"')
    assert identity() != identity(test="other")


def test_rewards_are_finite_numbers():
    assert rewards_in("reward.txt", " 0.5\n") == {"reward": 0.5}
    assert rewards_in("reward.json", '{"a": 1, "b": 0}') == {"a": 1, "b": 0}
    for name, text in [
        ("", ""),
        *(("reward.txt", text) for text in ("", "nan", "1 1", "yes")),
        *(("reward.json", text) for text in ("", "{}", "1", '{"a": null}', '{"a": [1]}')),
    ]:
        with pytest.raises(ValueError, match="reward"):
            rewards_in(name, text)
