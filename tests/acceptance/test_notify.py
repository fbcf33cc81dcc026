"""`notify` and `fairsweep wait`."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from fairsweep.watching.notifier import STALL_S, StallClock
from tests.support.cli import document, fairsweep, sums, wait_until, write_definition
from tests.support.sweeps import EXACT, RUN, status

TELL = {"command": ["sh", "-c", "cat >> told.jsonl"]}
SECRET = "T000/B000/s3cr3t-of-the-hook"
HELD_AGENT = """
import pathlib, time
def answer(request):
    while not pathlib.Path(__file__).with_name("go").exists():
        time.sleep(0.02)
    return "1000"
"""


def define(folder, notify, arm=None, **more):
    (folder / "agent.py").write_text(HELD_AGENT)
    arms, checks = {"solver": arm or {"constant": "1000"}}, {"correct": EXACT}
    more = {"cases": sums(2), "arms": arms, "checks": checks, "notify": notify} | more
    write_definition(folder, **more)


def told(folder):
    file = folder / "told.jsonl"
    return [json.loads(line) for line in file.read_text().splitlines()] if file.exists() else []


@pytest.fixture
def webhook():
    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            server.bodies.append(json.loads(self.rfile.read(int(self.headers["content-length"]))))
            self.send_response(server.codes.pop(0))
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Hook) as server:
        server.bodies, server.env = [], {"HOOK": f"http://127.0.0.1:{server.server_port}/{SECRET}"}
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()


def test_a_killed_run_is_told_of_and_wait_exits_as_the_resumed_run_does(tmp_path, spawn):
    gated = {"correct": EXACT | {"gate": {"min_pass_rate": 1}}}
    define(tmp_path, TELL, {"python": "agent:answer"}, checks=gated)
    scheduler = spawn(*RUN)
    wait_until(lambda: status(tmp_path / "out").get("in_flight"), "it is under way")
    scheduler.kill()
    (stop,) = wait_until(lambda: told(tmp_path), "the stop is told of")
    assert (stop["event"], stop["stop_cause"]) == ("stopped", "scheduler_gone")
    assert "fairsweep resume" in stop["advice"][0]["command"]

    assert fairsweep("resume", "out", "--detach", cwd=tmp_path).returncode == 0
    (tmp_path / "go").touch()
    waited = fairsweep("wait", "out", "--json", cwd=tmp_path)
    assert (waited.returncode, document(waited)["verdict"]) == (9, "FAIL")
    assert [(each["event"], each["verdict"]) for each in told(tmp_path)[1:]] == [
        ("finished", "FAIL")
    ]


def test_failures_to_tell_harm_nothing_and_never_show_the_address(tmp_path, webhook):
    define(tmp_path, {"url_env": "HOOK", "command": ["./absent"]}, {"command": "env"})
    webhook.codes = [503, 404]
    done = fairsweep(*RUN, cwd=tmp_path, env=webhook.env)
    assert (done.returncode, document(done)["status"]) == (0, "finished")
    assert len(webhook.bodies) == 2
    assert webhook.bodies[1]["text"].startswith("test has finished, MEASURED: 2 of 2 tasks")
    assert "the webhook in $HOOK answered 404" in done.stderr
    assert "notify will tell nobody: ./absent" in done.stderr
    stored = b"".join(file.read_bytes() for file in (tmp_path / "out").iterdir() if file.is_file())
    assert SECRET not in done.stdout + done.stderr + stored.decode(errors="replace")


def test_an_address_in_the_definition_is_refused_and_not_repeated(tmp_path):
    define(tmp_path, {"url_env": f"http://127.0.0.1/{SECRET}"})
    done = fairsweep("validate", "benchmark.yaml", cwd=tmp_path)
    assert done.returncode == 2
    assert "name of a variable" in done.stderr
    assert SECRET not in done.stderr


def test_each_stall_is_told_of_once_and_a_batch_is_none():
    clock = StallClock()

    def strikes(now, done, cause="no worker"):
        figures = {"tasks": {"done": done}, "cost": {"total_usd": 0}}
        return clock.strikes({"status": "running", "waiting_on": cause} | figures, now * STALL_S)

    assert [strikes(now, 0) for now in (0, 0.9, 1, 5)] == [False, False, True, False]
    assert [strikes(now, 1, "batch") for now in (6, 8)] == [False, False]
    assert [strikes(now, 2) for now in (9, 10)] == [False, True]
