"""Watching runs in tests: the dashboard over HTTP, and runs with something to see."""

import contextlib
import http.client
from typing import NamedTuple
from urllib.parse import urlsplit

from prometheus_client.parser import text_string_to_metric_families

import fairsweep
from fairsweep.watching.status import read_status
from fairsweep_definitions.errors import InputError
from tests.support.cli import sums, wait_until, write_definition
from tests.support.processes import Spawner
from tests.support.reported_runs import HOSTILE_ANSWER, HOSTILE_NAME, NO_FLOOR, replay

CORRECT = {"correct": {"type": "exact", "floor": NO_FLOOR}}


class Reply(NamedTuple):
    status: int
    text: str
    headers: http.client.HTTPMessage


class Site:
    """A `fairsweep dashboard` process. Paths are sent as they are, with no tidying."""

    def __init__(self, background):
        def has_spoken():
            assert background.process.poll() is None, background.stderr
            return background.stdout.endswith("\n")

        wait_until(has_spoken, "the dashboard prints its URL")
        self.background, self.url = background, background.stdout.strip()
        self.port = urlsplit(self.url).port

    def request(self, path, method="GET", body=None, **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        try:
            named = {name.replace("_", "-"): value for name, value in headers.items()}
            connection.request(method, path, body, named)
            reply = connection.getresponse()
            return Reply(reply.status, reply.read().decode(), reply.headers)
        finally:
            connection.close()

    def metric(self, name, token="", **labels):
        reply = self.request("/metrics", Authorization=f"Bearer {token}")
        assert reply.status == 200, reply.text
        for family in text_string_to_metric_families(reply.text):
            for sample in family.samples:
                if sample.name == name and sample.labels == labels:
                    return sample.value
        return None


def wait_for_status(folder, **expected):
    def matching():
        try:
            status = read_status(folder)
        except InputError:
            return None
        return status if expected.items() <= status.items() else None

    return wait_until(matching, f"the status has {expected}")


def paid_definition(folder, provider, cases, **settings):
    usual = {"arms": {"new": {"model": "adder"}}, "checks": CORRECT}
    models = {"adder": provider.model()}
    return write_definition(folder, cases=sums(cases), models=models, **(usual | settings))


def mixed_run(folder):
    """60 cases with two reps. `old` is the reference, and right on all but sum-1 to sum-30.

    `new` is right on all but sum-40 (wrong), sum-41 (wrong once) and sum-42 (no answer recorded).
    """
    cases = sums(60)
    wrong = {"old": {(n, rep) for n in range(1, 31) for rep in (1, 2)}}
    wrong["new"] = {(40, 1), (40, 2), (41, 2)}
    arms = {}
    for arm, mistakes in wrong.items():
        rows = [
            {"case": case["id"], "output": "7" if (n, rep) in mistakes else case["expected"]}
            for n, case in enumerate(cases)
            for rep in (1, 2)
            if (arm, n) != ("new", 42)
        ]
        arms[arm] = replay(folder, f"{arm}.jsonl", rows)
    arms["silent"] = {"constant": "", "control": {"must": "fail", "why": "Silence is no answer."}}
    return _run(folder, "mixed", cases=cases, reps=2, arms=arms, checks=CORRECT)


def hostile_run(folder):
    """Its name, an arm's name, a case's id and an answer all look like markup."""
    cases = [{"id": HOSTILE_NAME, "input": HOSTILE_NAME, "expected": "right"}]
    cases.append({"id": "..", "input": "Two dots.", "expected": "right"})
    rows = [{"case": case["id"], "output": HOSTILE_ANSWER} for case in cases]
    arms = {"plain": {"constant": "right"}, HOSTILE_NAME: replay(folder, "hostile.jsonl", rows)}
    return _run(folder, "hostile", name=HOSTILE_NAME, cases=cases, arms=arms, checks=CORRECT)


def _run(folder, run_id, name="sums", **definition):
    out = folder / ".fairsweep/runs" / run_id
    fairsweep.run({"name": name, **_with_full_paths(folder, definition)}, out=out)
    return out


def _with_full_paths(folder, definition):
    for arm in definition["arms"].values():
        if "replay" in arm:
            arm["replay"] = str(folder / arm["replay"])
    return definition


@contextlib.contextmanager
def dashboard_of(project, *pages):
    """Asking for these runs' pages early has their results worked out while other tests run."""
    with contextlib.closing(Spawner(project)) as spawn:
        site = Site(spawn("dashboard", "--port", 0))
        for page in pages:
            site.request(f"/runs/{page}")
        yield site
