"""Cuts one of two workers off for a minute, and checks that the run still comes out right.

The scheduler, Redis (with a password), the provider and each worker get a network namespace of
their own, joined by a bridge in one more. None has a route to the host or beyond. It needs root,
takes about two minutes, and removes all that it makes:

    sudo .venv/bin/python -m tests.benchmarks.partition
"""

import json
import os
import secrets
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from fairsweep.watching.status import read_status
from tests.support.cli import command, environment, sums, wait_until, write_definition
from tests.support.provider import OUTPUT_TOKENS, PRICE

ROOT = Path(__file__).parents[2]
HOSTS = ["redis", "provider", "scheduler", "worker-a", "worker-b"]
ADDRESSES = {host: f"10.213.0.{number}" for number, host in enumerate(HOSTS, start=1)}
BROKER = f"redis://{ADDRESSES['redis']}:6379/0"
PROVIDER = f"http://{ADDRESSES['provider']}:8000"

TASKS = 2_000
CONCURRENCY = 8
LATENCY_SECONDS = 0.5
CUT_SECONDS = 60
LIMIT_SECONDS = 420


class Network:
    """`cleanup` ends the processes and removes the namespaces."""

    def __init__(self, cleanup, folder):
        self.cleanup, self.folder = cleanup, folder
        self.env = environment(FAIRSWEEP_BROKER_PASSWORD=secrets.token_hex(16))
        self._add_namespace("switch")
        self._ip("switch", "link add hub up type bridge")
        for host in HOSTS:
            self._add_namespace(host)
            self._ip("switch", f"link add {host} up type veth peer eth0 netns {_namespace(host)}")
            self.connect(host)
            self._ip(host, f"address add {ADDRESSES[host]}/24 dev eth0")
            self._ip(host, "link set eth0 up")
            self._ip(host, "link set lo up")

    def connect(self, host):
        self._ip("switch", f"link set {host} master hub")

    def cut_off(self, host):
        """Its link stays up and its packets vanish, so neither end is told."""
        self._ip("switch", f"link set {host} nomaster")

    def start(self, host, arguments, cwd=None):
        home = self.folder / host
        home.mkdir(exist_ok=True)
        with (home / "out").open("w") as out, (home / "err").open("w") as err:
            process = subprocess.Popen(
                _inside(host, arguments),
                cwd=cwd or home,
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                start_new_session=True,
            )
        self.cleanup.callback(_kill_group, process)
        return process

    def output(self, host, stream="out"):
        return (self.folder / host / stream).read_text()

    def _add_namespace(self, host):
        subprocess.run(["ip", "netns", "add", _namespace(host)], check=True)
        self.cleanup.callback(subprocess.run, ["ip", "netns", "delete", _namespace(host)])

    def _ip(self, host, words):
        subprocess.run(["ip", "-netns", _namespace(host), *words.split()], check=True)


def _namespace(host):
    return f"fairsweep-{os.getpid()}-{host}"


def _inside(host, arguments):
    return ["ip", "netns", "exec", _namespace(host), *map(str, arguments)]


def _kill_group(process):
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def start_fleet(network):
    password = network.env["FAIRSWEEP_BROKER_PASSWORD"]
    network.start("redis", ["redis-server", ROOT / "deploy/redis.conf", "--requirepass", password])
    provider = [sys.executable, "-m", "tests.support.provider", "--host", ADDRESSES["provider"]]
    network.start("provider", [*provider, "--port", 8000, "--latency", LATENCY_SECONDS], cwd=ROOT)
    wait_until(lambda: "Ready to accept" in network.output("redis"), "Redis listens")
    wait_until(lambda: network.output("provider"), "the provider listens")
    for worker in ("worker-a", "worker-b"):
        options = ["--broker", BROKER, "--processes", 1, "--concurrency", CONCURRENCY]
        network.start(worker, command("worker", *options))


def start_run(network, out):
    model = {"model": "adder", "base_url": f"{PROVIDER}/v1", "price": PRICE}
    definition = write_definition(
        network.folder,
        cases=sums(TASKS),
        models={"adder": model | {"max_output_tokens": OUTPUT_TOKENS}},
        arms={"adder": {"model": "adder"}},
        checks={"correct": {"type": "exact", "floor": {"not_derivable": "Sums are unbounded."}}},
        limits={"budget_usd": 5},
    )
    arguments = command("run", definition, "--out", out, "--broker", BROKER, "--json")
    return network.start("scheduler", arguments)


def busy_workers(out):
    return sum(each["alive"] and each["running"] > 0 for each in read_status(out)["workers"])


def seconds_until(condition, what):
    began = time.monotonic()
    wait_until(condition, what)
    return time.monotonic() - began


def providers_bill():
    script = (
        "from http.client import HTTPConnection;"
        f"link = HTTPConnection({ADDRESSES['provider']!r}, 8000); link.request('GET', '/bill');"
        "print(link.getresponse().read().decode())"
    )
    bill = json.loads(subprocess.check_output(_inside("provider", [sys.executable, "-c", script])))
    return bill | {"usd": sum(bill[f"{side}_tokens"] * PRICE[side] for side in PRICE) / 1e6}


def partition(network):
    """Returns what went wrong."""
    out = network.folder / "run"
    start_fleet(network)
    scheduler = start_run(network, out)
    wait_until(lambda: network.output("scheduler", "err"), "the scheduler starts")
    wait_until(lambda: _has_done(out, 200) and busy_workers(out) == 2, "both workers are busy")

    network.cut_off("worker-b")
    noticed = seconds_until(lambda: busy_workers(out) == 1, "status shows the loss")
    print(f"status showed the worker as lost after {noticed:.1f} s", flush=True)
    time.sleep(max(CUT_SECONDS - noticed, 0))
    network.connect("worker-b")
    rejoined = seconds_until(lambda: busy_workers(out) == 2, "the worker takes tasks again")
    print(f"after {CUT_SECONDS} s it was connected, and had tasks {rejoined:.1f} s later")

    if (code := scheduler.wait()) != 0:
        return [f"the run exited with {code}: {network.output('scheduler', 'err')}"]
    result, bill = json.loads(network.output("scheduler")), providers_bill()
    spent, unconfirmed = result["cost"]["total_usd"], result["cost"]["unconfirmed_usd"]
    print(f"tasks: {result['tasks']}; pass rate: {result['scores'][0]['pass_rate']}")
    print(f"provider: {bill['billed']} calls, {bill['repeats']} of them twice, ${bill['usd']:.6f}")
    print(f"ledger: ${spent:.6f} spent and ${unconfirmed:.6f} unconfirmed")
    faults = {
        "a task is not done": result["tasks"]["done"] != TASKS,
        "an answer is wrong": result["scores"][0]["pass_rate"] != 1,
        "more was bought twice than was in flight at the cut": bill["repeats"] > CONCURRENCY,
        "the ledger does not bound the bill": not (
            spent - 1e-9 <= bill["usd"] <= spent + unconfirmed + 1e-9
        ),
    }
    return [fault for fault, found in faults.items() if found]


def _has_done(out, tasks):
    with suppress(ValueError):  # until the run has started
        return read_status(out)["tasks"]["done"] >= tasks
    return False


def main():
    if os.geteuid() != 0:
        sys.exit("Making network namespaces needs root.")
    # As exits, these unwind through the cleanup.
    signal.signal(signal.SIGALRM, lambda *_: sys.exit(f"Gave up after {LIMIT_SECONDS} s."))
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("Terminated."))
    signal.alarm(LIMIT_SECONDS)
    with tempfile.TemporaryDirectory() as folder, ExitStack() as cleanup:
        faults = partition(Network(cleanup, Path(folder)))
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
