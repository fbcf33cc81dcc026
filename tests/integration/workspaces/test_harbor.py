"""Harbor's tasks in real containers."""

import pytest

from tests.support.cli import document, fairsweep
from tests.support.containers import IMAGE, podman
from tests.support.harbor_tasks import TEST, VERIFIER, write_task
from tests.support.workspaces import reps, results, run, said, shell

TASKS = {"cases": {"harbor": "tasks"}, "checks": VERIFIER, "workspace": {"network": False}}


@pytest.fixture
def engine(podman_variables, tmp_path):
    """BusyBox stands in for the example's base, and its registry cannot be asked."""
    podman(podman_variables, "tag", IMAGE, "docker.io/library/debian:bookworm-slim")
    (tmp_path / "registries.conf").write_text(
        '[[registry]]\nlocation = "docker.io"\nblocked = true'
    )
    return podman_variables | {"CONTAINERS_REGISTRIES_CONF": str(tmp_path / "registries.conf")}


@pytest.mark.parametrize("flags", [(), ("--workers", "1")], ids=["in process", "on Celery"])
def test_the_terminal_example_runs_and_its_broken_task_is_left_out(tmp_path, engine, flags):
    fairsweep("init", "--example", "terminal", cwd=tmp_path)
    arguments = ("run", "benchmark.yaml", "--out", "out", "--json", *flags)
    done = fairsweep(*arguments, cwd=tmp_path, env=engine, timeout=600)
    result = document(done)
    assert result["broken_cases"] == {"count": 1, "ids": ["newest-backup"]}
    rates = {row["check"]: row["pass_rate"] for row in result["scores"] if row["live"]}
    assert rates == {"solved": 0.5, "solved/no_comments": 1, "solved/sorted": 0}
    assert (result["verdict"], result["controls"][0]["tripped"]) == ("MEASURED", True)
    assert "The network is open in 0 of 3 Harbor tasks" in done.stderr
    assert "latest.txt" in fairsweep("show", "out", "newest-backup", cwd=tmp_path).stdout
    assert not podman(engine, "ps", "--all", "--quiet")


def test_only_work_earns_a_reward(tmp_path, container, monkeypatch):
    monkeypatch.setenv("LISTED", "for-the-tests")
    monkeypatch.setenv("UNLISTED", "of-the-host")
    toml = '[verifier.env]\nGIVEN = "${LISTED}"'
    test = f'echo "$GIVEN $OTHER"; [ -f /no-reward ] || {TEST}'
    write_task(tmp_path, "one", toml, 'env = {OTHER = "${UNLISTED:-default}"}', test=test)
    plant = """echo '{"reward": 1}' > /logs/verifier/reward.json"""
    arms = {
        "looks": shell(
            f'ls -d /tests /solution 2>/dev/null; echo "[$LISTED$GIVEN] $OTHER"; {plant}'
        ),
        "stays": shell(f"(while :; do {plant}; sleep 0.1; done) >/dev/null 2>&1 &"),
        "silent": shell("touch /done"),
        "unmeasured": shell("touch /no-reward"),
    }
    found = run(
        tmp_path, arms, **TASKS | {"vet": False, "workspace": {"network": False, "env": ["LISTED"]}}
    )
    statuses = {arm: results(rep)["solved"]["status"] for arm, rep in found.items()}
    assert statuses == {"looks": "FAIL", "stays": "FAIL", "silent": "PASS", "unmeasured": "ERROR"}
    assert said(found["looks"]).strip() == "[] default"
    assert found["looks"]["verification"]["log"].strip() == "for-the-tests default"
    assert found["stays"]["verification"]["is_forged"]


def test_the_tests_run_after_a_time_out_and_decide(tmp_path, container):
    test = "ps | grep '[s]leep 600' || echo 1 > /logs/verifier/reward.txt"
    write_task(tmp_path, "one", "[agent]\ntimeout_sec = 1", test=test)
    rep = run(tmp_path, {"slow": shell("sleep 600")}, **TASKS, vet=False)["slow"]
    assert (rep["failure"]["kind"], results(rep)["solved"]["status"]) == ("timeout", "PASS")


def test_each_phase_has_its_user(tmp_path, container):
    test = "id -u; echo 1 > /logs/verifier/reward.txt"
    write_task(tmp_path, "one", "[agent]\nuser = 1234", test=test, solution="id -u")
    rep = run(tmp_path, {"gold": {"oracle": True}}, **TASKS, vet=False)["gold"]
    assert (said(rep).split()[0], rep["verification"]["log"].strip()) == ("1234", "0")


def test_a_failed_build_breaks_its_case_and_an_absent_image_is_not_measured(tmp_path, container):
    dockerfile = f"FROM {IMAGE}\nCOPY absent /absent"
    write_task(tmp_path, "built", **{"task.toml": "", "environment/Dockerfile": dockerfile})
    write_task(tmp_path, "one", **{"task.toml": '[environment]\ndocker_image = "localhost/absent"'})
    absent = run(tmp_path, {"agent": shell("touch /done")}, **TASKS)["agent"]
    assert (absent["error"], results(absent)["solved"]["state"]) == ("workspace", "not_measured")
    built = results(reps(tmp_path, "built")["agent"])["solved"]
    assert built["reason"] == "The case is broken: its image does not build."
