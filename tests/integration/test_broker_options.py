"""Each option in a broker's URL works in every client, or is refused by name."""

import asyncio
import subprocess

import pytest

from fairsweep_definitions.errors import InputError, SetupError
from fairsweep_workers.coordinator.broker import Broker
from fairsweep_workers.fleet.celery_app import make_app
from tests.support.cli import document, fairsweep
from tests.support.processes import RedisServer, free_port
from tests.support.sweeps import RUN, all_done, write_sweep

SOCKETS = (
    "socket_timeout=10&socket_connect_timeout=2.5&socket_keepalive=no&health_check_interval=7"
    "&client_name=sweeps&db=3"
)


def seen_by_each_client(broker):
    """What the server says of each client's connection, and that connection's settings."""

    async def ask():
        async with broker.async_client() as client:
            return await client.client_info(), client.get_connection_kwargs()

    with broker.session() as client, make_app(broker).connection_for_write() as celery:
        blocking = (client, celery.channel().client)
        seen = [(each.client_info(), each.get_connection_kwargs()) for each in blocking]
    return [*seen, asyncio.run(ask())]


def test_the_options_reach_every_client(redis_server):
    broker = Broker(f"redis://127.0.0.1:{redis_server.port}?{SOCKETS}")
    for info, settings in seen_by_each_client(broker):
        assert (info["name"], info["db"]) == ("sweeps", 3)
        assert (settings["socket_timeout"], settings["socket_connect_timeout"]) == (10, 2.5)
        assert (settings["socket_keepalive"], settings["health_check_interval"]) == (False, 7)


def test_a_fleet_runs_on_a_url_with_options(tmp_path, provider, spawn, redis_server):
    write_sweep(tmp_path, provider, 3)
    url = f"redis://127.0.0.1:{redis_server.port}?{SOCKETS}"
    spawn("worker", "--broker", url)
    assert document(fairsweep(*RUN, "--broker", url, cwd=tmp_path))["tasks"] == all_done(3)


def test_the_tls_options_reach_every_client_and_the_certificate_is_checked(tmp_path):
    certificate, key, port = tmp_path / "own.crt", tmp_path / "own.key", free_port()
    making = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=another-name"
    subprocess.run([*making.split(), "-out", certificate, "-keyout", key], check=True)
    files = ("--tls-cert-file", certificate, "--tls-key-file", key)
    trust = ("--tls-ca-cert-file", certificate)
    server = RedisServer(tmp_path, "--tls-port", str(port), *files, *trust).start()
    url = f"rediss://127.0.0.1:{port}/2?ssl_certfile={certificate}&ssl_keyfile={key}"
    try:
        for rest in (f"ssl_ca_certs={certificate}&ssl_check_hostname=0", "ssl_cert_reqs=CERT_NONE"):
            seen = seen_by_each_client(Broker(f"{url}&{rest}"))
            assert [info["db"] for info, _ in seen] == [2, 2, 2]
        for rest in (f"ssl_ca_certs={certificate}", "ssl_check_hostname=0"):
            doubted = Broker(f"{url}&{rest}")
            with pytest.raises(SetupError, match="certificate verify failed"):
                doubted.inspect()
            with (
                make_app(doubted).connection_for_write() as celery,
                pytest.raises(Exception, match="certificate verify failed"),
            ):
                celery.ensure_connection(max_retries=0)
        with pytest.raises(SetupError, match=r"ssl_ca_certs, absent\.pem, cannot be read"):
            Broker(f"{url}&ssl_ca_certs=absent.pem").inspect()
    finally:
        server.kill()


@pytest.mark.parametrize(
    ("url", "said"),
    [
        ("redis://queue?socket_timout=10", "Did you mean socket_timeout"),
        ("redis://queue?decode_responses=true", "decode_responses is not supported"),
        ("redis://queue?retry_on_timeout=true", "retry_on_timeout is not supported"),
        *[
            (f"redis://queue?socket_timeout{value}", "socket_timeout must be a number of seconds")
            for value in ("", "=", "=10s", "=0", "=-1", "=nan", "=inf", "=5?password=s3cret")
        ],
        ("redis://queue?socket_keepalive=maybe", "true or false"),
        ("redis://queue?client_name=my+sweep", "no spaces"),
        ("redis://queue?db=one", "a database's number"),
        ("redis://queue/1?db=2", "databases 1 and 2"),
        ("redis://queue?db=1&db=2", "db twice"),
        ("redis://queue?ssl_ca_certs=own.pem", "rediss://"),
        ("rediss://queue?ssl_cert_reqs=never", "required, optional or none"),
        ("rediss://queue?ssl_keyfile=own.key", "Add ssl_certfile"),
        ("redis://me:12?s3cret=x@queue", "percent-encode"),
    ],
)
def test_an_option_that_cannot_work_is_refused_and_no_password_shown(url, said):
    with pytest.raises(InputError, match=said) as refusal:
        Broker(url)
    assert "s3cret" not in str(refusal.value)
