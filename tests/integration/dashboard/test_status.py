import pytest

from fairsweep.terminal import printable
from tests.support.cli import document, fairsweep, wait_until
from tests.support.provider import error
from tests.support.reported_runs import HOSTILE_NAME
from tests.support.watching import Site, paid_definition, wait_for_status


def test_status_has_the_same_tasks_and_cost_as_the_result(project):
    status = document(fairsweep("status", "mixed", "--json", cwd=project))
    result = document(fairsweep("report", "mixed", "--format", "json", cwd=project))

    assert status["waiting_on"] is None
    for name in ("status", "tasks", "cost"):
        assert status[name] == result[name]


def test_runs_lists_the_newest_first(project):
    listed = document(fairsweep("runs", "--json", cwd=project))["runs"]

    assert [status["name"] for status in listed] == [HOSTILE_NAME, "sums"]


def test_with_no_runs_there_is_a_hint_and_no_status(tmp_path):
    assert "fairsweep run" in fairsweep("runs", cwd=tmp_path).stderr
    assert fairsweep("status", "absent", cwd=tmp_path).returncode == 2


@pytest.mark.parametrize("arguments", [["status", "hostile"], ["runs"]])
def test_markup_and_escapes_stay_text_in_the_terminal(project, arguments):
    shown = fairsweep(*arguments, cwd=project, env={"COLUMNS": "300"}).stdout

    assert printable(HOSTILE_NAME) in shown
    assert not set(shown) & set("\x1b\x07\x9b")


def test_status_loads_none_of_the_slow_libraries(project):
    done = fairsweep("status", "mixed", cwd=project, env={"PYTHONPROFILEIMPORTTIME": "1"})
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}

    assert "sqlite3" in loaded
    assert not loaded & {"aiohttp", "celery", "jinja2", "numpy", "openai", "redis"}


def test_another_machine_sees_no_worker_and_a_dead_scheduler_and_can_pause(
    tmp_path, provider, redis_server, spawn
):
    elsewhere, broker = tmp_path / "elsewhere", ["--broker", redis_server.url]
    elsewhere.mkdir()
    scheduler = spawn("run", paid_definition(tmp_path, provider, 5), "--out", "run", *broker)
    run_id = wait_for_status(tmp_path / "run", waiting_on="no worker")["run"]
    site = Site(spawn("dashboard", "--port", 0, *broker, cwd=elsewhere))

    def dashboard_says(cause):
        return lambda: site.metric("fairsweep_waiting_on", run=run_id, cause=cause)

    wait_until(dashboard_says("no worker"), "the broker has the status")
    assert "waiting: no worker" in fairsweep("status", run_id, *broker, cwd=elsewhere).stdout
    assert "on the scheduler's machine" in site.request(f"/runs/{run_id}").text
    assert site.metric("fairsweep_backlog_tasks") == 5

    scheduler.kill()
    assert "scheduler gone" in fairsweep("status", "run", cwd=tmp_path).stdout
    wait_until(dashboard_says("scheduler gone"), "the scheduler's lease ends")
    (remote,) = document(fairsweep("runs", "--json", *broker, cwd=elsewhere))["runs"]
    assert (remote["status"], remote["waiting_on"]) == ("stopped", "scheduler gone")
    assert site.metric("fairsweep_backlog_tasks") == 0

    resumed = spawn("resume", "run")
    wait_until(dashboard_says("no worker"), "the run goes on")
    assert site.request(f"/runs/{run_id}/pause", "POST").status == 303
    assert resumed.wait() == 8
    assert site.request(f"/runs/{run_id}/resume", "POST").status == 400

    # A zero here would have the autoscaler remove every worker.
    redis_server.kill()
    assert site.request("/metrics").status == 503


def test_watch_tells_of_throttling_and_ends_with_the_run(tmp_path, provider, spawn):
    provider.script = lambda _: error(429, "rate_limit_exceeded", {"retry-after": "1"})
    spawn("run", paid_definition(tmp_path, provider, 5), "--out", "run")
    wait_for_status(tmp_path / "run", status="running")
    watcher = spawn("status", "run", "--watch", "--json")

    wait_until(lambda: "waiting: throttled" in watcher.stderr, "the watcher says so")
    provider.script = None

    status = watcher.result()
    assert (status["status"], status["tasks"]["done"]) == ("finished", 5)
    assert status["cost"]["total_usd"] == pytest.approx(provider.bill_usd)
