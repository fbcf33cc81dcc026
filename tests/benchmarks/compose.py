"""Runs deploy/compose.yaml as it is, through faults, and audits the sweep by the provider's bill.

    make compose

Docker Compose talks to `podman system service`, in a network namespace with no way out. This
machine's redis-server stands in for Redis's image. It needs root, as the image's build does.
"""

import json
import os
import re
import secrets
import shutil
import signal
import subprocess
import sys
import tarfile
import tempfile
import threading
import time
from contextlib import ExitStack
from http.client import HTTPConnection
from pathlib import Path

from tests.benchmarks.image_store import KEPT, ROOT, build, has_image, kept_store
from tests.support.cli import environment, sums, wait_until, write_definition
from tests.support.containers import podman
from tests.support.provider import Provider

TOOLS = (ROOT / ".tools").resolve()
PROVIDER_ADDRESS = "10.213.0.1"
TASKS, CONCURRENCY, LATENCY_S = 560, 32, 1.0
# Longer than a lease, and long enough that lookups of Redis's name hang.
OUTAGE_S = 15
RUN = ("run", "--rm", "--no-deps")
# These let containers find each other by name. Installed, they would change every other store.
HELPERS = f"""helper_binaries_dir = ["{TOOLS}/podman-helpers/usr/lib/podman"]
[network]
network_backend = "netavark"
network_config_dir = "{{folder}}/networks"
"""


def import_redis(store):
    name = re.search(r"image: (redis:\S+)", (ROOT / "deploy/compose.yaml").read_text())[1]
    if has_image(store, name):
        return
    programs = {each: shutil.which(each) for each in ("redis-server", "redis-cli", "busybox")}
    programs |= dict.fromkeys(("sh", "grep"), programs["busybox"])
    linked = subprocess.check_output(["ldd", programs["redis-server"], programs["redis-cli"]])
    with tarfile.open(KEPT / "redis.tar", "w", dereference=True) as image:
        for program, path in programs.items():
            image.add(path, f"bin/{program}")
        for library in set(re.findall(r"(/\S+) \(", linked.decode())):
            image.add(library)
    changes = ("--change=ENV PATH=/bin", "--change=WORKDIR /data")
    podman(store, "import", *changes, KEPT / "redis.tar", name)


class Fleet:
    """`cleanup` takes it down."""

    def __init__(self, cleanup, store, folder):
        self.folder, self.token = folder, secrets.token_hex(16)
        settings = Path(store["CONTAINERS_CONF"]).read_text()
        (folder / "containers.conf").write_text(settings + HELPERS.format(folder=folder))
        self.store = store | {"CONTAINERS_CONF": str(folder / "containers.conf")}
        self.env = environment(
            **self.store,
            DOCKER_HOST=f"unix://{folder}/podman.sock",
            DOCKER_CONFIG=str(folder / "docker"),
            FAIRSWEEP_BROKER_PASSWORD=secrets.token_hex(16),
            FAIRSWEEP_DASHBOARD_TOKEN=self.token,
            BENCHMARK_DIR=str(folder / "app"),
        )
        shutil.copytree(ROOT / "deploy", folder / "deploy", ignore=shutil.ignore_patterns("*.env"))
        (folder / "deploy/providers.env").write_text("OPENAI_API_KEY=from-the-file\n")
        serving = ["podman", "system", "service", "--time=0", self.env["DOCKER_HOST"]]
        service = cleanup.enter_context(subprocess.Popen(serving, env=self.env))
        cleanup.callback(service.terminate)
        wait_until((folder / "podman.sock").exists, "Podman listens")
        cleanup.callback(self.compose, "--profile=scheduler", "down", "--volumes", "--timeout=0")
        cleanup.callback(podman, self.store, "rm", "--all", "--force", "--time=0")
        ended = threading.Event()
        threading.Thread(target=self._check_health, args=[ended]).start()
        cleanup.callback(ended.set)

    def _check_health(self, ended):
        """Podman leaves this to a systemd timer, and the machine may have no systemd."""
        while not ended.wait(3):
            checking = ["podman", "healthcheck", "run", "fairsweep-redis-1"]
            subprocess.run(checking, env=self.env, capture_output=True)

    def start(self, *words):
        program = [TOOLS / "compose/bin/docker-compose", "--file", "deploy/compose.yaml"]
        with (self.folder / f"{words[0]}.log").open("w") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": log}
            return subprocess.Popen([*program, *words], cwd=self.folder, env=self.env, **streams)

    def finish(self, process):
        output, _ = process.communicate(timeout=600)
        log = (self.folder / f"{process.args[3]}.log").read_text()
        assert process.returncode == 0, f"{process.args} exited {process.returncode}:\n{log}"
        return output.decode()

    def compose(self, *words):
        return self.finish(self.start(*words))

    def scale(self, workers):
        # On Podman, Compose would replace every running container, Redis included.
        options = ("--detach", "--no-recreate", "--no-build", "--pull=never")
        self.compose("up", *options, f"--scale=worker={workers}")

    def inspect(self, name):
        return json.loads(podman(self.store, "inspect", f"fairsweep-{name}"))[0]

    def metrics(self, token):
        link = HTTPConnection("127.0.0.1", 8765, timeout=60)
        link.request("GET", "/metrics", headers={"Authorization": f"Bearer {token}"})
        with link.getresponse() as reply:
            return reply.status, reply.read().decode()


def define(folder, provider):
    folder.mkdir()
    write_definition(
        folder,
        cases=sums(TASKS),
        models={"adder": provider.model(api_key_env="OPENAI_API_KEY", allow_http=True)},
        arms={"adder": {"model": "adder"}},
        checks={"correct": {"type": "exact", "floor": {"not_derivable": "Sums are unbounded."}}},
        limits={"budget_usd": 5},
    )


def fill(provider, workers):
    """Has the provider hold its replies until every worker is full, so that a fault hits calls."""
    provider.open.clear()
    full = workers * CONCURRENCY
    wait_until(lambda: provider.in_flight >= full, f"{workers} workers are full", 240)
    print(f"{provider.in_flight} calls are in flight, of {provider.billed} so far", flush=True)


def let_pass(provider, calls):
    provider.open.set()
    goal = provider.billed + calls
    wait_until(lambda: provider.billed >= goal, f"{calls} more calls are made", 240)


def sweep_through_faults(fleet, provider):
    fleet.scale(2)
    scheduler = fleet.start(*RUN, "scheduler")
    let_pass(provider, 40)
    fill(provider, 2)

    print("Scaling to 3 workers", flush=True)
    fleet.scale(3)
    fill(provider, 3)

    print("Killing a worker", flush=True)
    # The engine would take a kill of its own as a wish, and not start the worker again.
    os.kill(fleet.inspect("worker-1")["State"]["Pid"], signal.SIGKILL)
    let_pass(provider, 40)
    fill(provider, 3)
    assert fleet.inspect("worker-1")["RestartCount"] == 1

    print("Restarting Redis, while the replies arrive", flush=True)
    fleet.compose("stop", "redis")
    provider.open.set()
    assert provider.billed < TASKS, "the sweep ended before its faults"
    time.sleep(OUTAGE_S)
    fleet.compose("start", "redis")
    print(fleet.finish(scheduler))
    print(
        *re.findall(r".*\b(?:broker|workers)_.*", (fleet.folder / "run.log").read_text()), sep="\n"
    )


def audit(fleet, provider):
    (run,) = re.findall(r"^fairsweep_backlog_tasks\b.* (\S+)$", fleet.metrics(fleet.token)[1], re.M)
    assert float(run) == 0
    assert fleet.metrics("wrong")[0] in (401, 403)
    reading = "fairsweep report .fairsweep/runs/*/ --format json --output /tmp/r >&2 && cat /tmp/r"
    result = json.loads(fleet.compose(*RUN, "--entrypoint=sh", "scheduler", "-c", reading))
    spent, unconfirmed = result["cost"]["total_usd"], result["cost"]["unconfirmed_usd"]
    repeats = provider.counts["repeats"]
    print(f"tasks: {result['tasks']}; pass rate: {result['scores'][0]['pass_rate']}")
    print(f"provider: {provider.billed} calls, {repeats} of them twice, ${provider.bill_usd:.6f}")
    print(f"ledger: ${spent:.6f} spent and ${unconfirmed:.6f} unconfirmed")
    assert (result["tasks"]["done"], result["scores"][0]["pass_rate"]) == (TASKS, 1)
    assert provider.billed - repeats == TASKS
    assert 0 < repeats <= CONCURRENCY, "only the killed worker's calls may be bought again"
    assert spent - 1e-9 <= provider.bill_usd <= spent + unconfirmed + 1e-9
    keys = {request["headers"]["authorization"] for request in provider.requests}
    assert keys == {"Bearer from-the-file"}


def verify_units(folder):
    """systemd wants each unit's program to exist, and only warns of a key that it does not know."""
    for unit in (ROOT / "deploy/systemd").iterdir():
        copy = folder / unit.name.replace("@", "@nightly")
        copy.write_text(unit.read_text().replace("/opt/fairsweep", sys.prefix))
        done = subprocess.run(["systemd-analyze", "verify", copy], capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, ""), done.stderr
        print(f"{unit.name} passes systemd-analyze verify", flush=True)


def main(store):
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    subprocess.run(["ip", "address", "add", PROVIDER_ADDRESS, "dev", "lo"], check=True)
    with tempfile.TemporaryDirectory() as name, ExitStack() as cleanup:
        verify_units(Path(name))
        provider = Provider(LATENCY_S).start(PROVIDER_ADDRESS)
        cleanup.callback(provider.stop)
        define(Path(name) / "app", provider)
        fleet = Fleet(cleanup, store, Path(name))
        try:
            sweep_through_faults(fleet, provider)
            audit(fleet, provider)
        except AssertionError:
            print(fleet.compose("--profile=scheduler", "logs", "--tail=20"))
            raise


if __name__ == "__main__":
    if sys.argv[1:]:
        main(json.loads(sys.argv[1]))
    elif not shutil.which("catatonit"):
        sys.exit("Podman needs catatonit for `init: true`: apt-get install catatonit")
    else:
        # The build needs the network, so only what follows it is shut in.
        with kept_store() as variables:
            build(variables)
            import_redis(variables)
            again = [sys.executable, "-m", __spec__.name, json.dumps(variables)]
            sys.exit(subprocess.run(["unshare", "--net", *again]).returncode)
