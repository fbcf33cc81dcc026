import signal

import pytest

from tests.support.cli import fairsweep
from tests.support.watching import Site, paid_definition, wait_for_status


def test_it_binds_to_loopback_and_allows_nothing_from_outside(site):
    reply = site.request("/")

    assert site.url == f"http://127.0.0.1:{site.port}/"
    assert reply.status == 200
    assert reply.headers["Content-Security-Policy"].startswith("default-src 'none'")
    assert "unsafe" not in reply.headers["Content-Security-Policy"]


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:9000", 200),
        ("LOCALHOST", 200),
        ("[::1]:9000", 200),
        ("foreign.example", 403),
        ("localhost.foreign.example", 403),
        ("127.0.0.1.foreign.example", 403),
        ("192.0.2.1", 403),
        ("localhost:junk", 403),
    ],
)
def test_a_foreign_host_header_is_refused(site, host, status):
    assert site.request("/runs/mixed/cases", Host=host).status == status


@pytest.mark.parametrize(
    "path",
    [
        "/runs/..",
        "/runs/..%2Fruns%2Fmixed",
        "/runs/.fairsweep%2Fruns%2Fmixed",
        "/runs/mixed/ledger.sqlite",
        "/runs/mixed/../../old.jsonl",
        "/runs/mixed/case?id=../../old.jsonl",
        "/runs/%00",
    ],
)
def test_no_url_is_read_as_a_path(site, path):
    assert site.request(path).status == 404


def test_an_action_from_another_site_is_refused_and_does_nothing(tmp_path, provider, spawn):
    provider.open.clear()
    spawn("run", paid_definition(tmp_path, provider, cases=3), "--out", ".fairsweep/runs/held")
    folder = tmp_path / ".fairsweep/runs/held"
    wait_for_status(folder, in_flight=3)
    site = Site(spawn("dashboard", "--port", 0))

    for headers in (
        {"Origin": "http://foreign.example"},
        {"Origin": "null"},
        {"Origin": f"http://127.0.0.1:{site.port + 1}"},
        {"Sec_Fetch_Site": "cross-site"},
        {"Sec_Fetch_Site": "same-site"},
    ):
        assert site.request("/runs/held/pause", "POST", **headers).status == 403
    assert site.request("/runs/held/pause").status == 405

    provider.open.set()
    wait_for_status(folder, status="finished")


def test_on_another_address_all_but_the_health_check_needs_the_token(project, spawn):
    options = ["--host", "0.0.0.0", "--port", 0, "--allow-host", "Dash.example"]
    env = {"FAIRSWEEP_DASHBOARD_TOKEN": "open-sesame"}
    site = Site(spawn("dashboard", *options, cwd=project, env=env))
    token = {"Authorization": "Bearer open-sesame"}

    for path in ("/", "/metrics", "/runs/mixed/cases", "/?token=", "/?token=caf%C3%A9"):
        assert site.request(path).status == 401
    assert site.request("/runs/mixed/resume", "POST").status == 401
    assert site.request("/", Authorization="Bearer wrong").status == 401
    assert site.request("/healthz").status == 200
    assert site.request("/", **token).status == 200
    assert site.request("/", Host="dash.example", **token).status == 200
    assert site.request("/", Host="foreign.example", **token).status == 403

    site.background.send(signal.SIGTERM)
    assert site.background.wait() == 0
    assert "open-sesame" not in site.background.stdout + site.background.stderr


def test_a_port_in_use_or_an_unknown_run_is_a_message(site, project):
    taken = fairsweep("dashboard", "--port", site.port, cwd=project)
    unknown = fairsweep("dashboard", "absent", "--port", 0, cwd=project)

    assert (taken.returncode, unknown.returncode) == (3, 2)
    assert "--port" in taken.stderr
    assert "no run here" in unknown.stderr
