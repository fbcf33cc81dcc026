"""fairsweep beside pydantic-evals and Inspect AI, on one stand-in provider.

A task is one agent call, one exact check and one judge call. Time runs from the provider's first
call to its last reply. fairsweep's ledger and budget are on, and Redis has its append-only file.
"""

import json
import statistics
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from tests.benchmarks.rig import Rig, Targets, parser_for, timed
from tests.support.cli import environment
from tests.support.sweeps import RUN, all_done, write_sweep

TASKS = 2000
TOOLS = Path(__file__).parents[2] / ".tools"
PEERS = {
    "pydantic-evals": ("with_pydantic_evals.py", ["pydantic-evals==2.85.0", "openai==3.77.0"]),
    "inspect": ("with_inspect.py", ["inspect-ai", "openai"]),
}
# The same call, on the same client, as pydantic-evals' task makes.
AGENT = """
async def answer(request):
    messages = [{"role": "user", "content": request.input}]
    reply = await request.openai.chat.completions.create(model=request.model, messages=messages)
    return reply.choices[0].message.content
"""


class Way(NamedTuple):
    """How fairsweep is run. With no workers, that is in process."""

    name: str
    workers: int = 0
    agent: str | None = None


IN_PROCESS = Way("a model arm in process")
PYTHON_AGENT = Way("a Python agent in process", agent=AGENT)
ON_CELERY = Way("a model arm on one Celery worker", workers=1)
LEAST_RATIOS = {IN_PROCESS: 4.5, PYTHON_AGENT: 1.8, ON_CELERY: 2.5}
LEAST_SHARES = {IN_PROCESS: 0.93, ON_CELERY: 0.9}


def peer_python(name):
    """The peer's own interpreter, installed on first use and when its pins change."""
    python, ready = TOOLS / name / "bin" / "python", TOOLS / name / "ready"
    pins = " ".join(PEERS[name][1])
    if not ready.exists() or ready.read_text() != pins:
        subprocess.run([sys.executable, "-m", "venv", TOOLS / name], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", *PEERS[name][1]], check=True)
        ready.write_text(pins)
    return python


class Race:
    def __init__(self, options):
        self.options, self.targets, self.versions = options, Targets(), {}

    def seconds(self, ways, latency, in_flight):
        """The median for each peer and each way.

        They take turns, so that all meet the same drift in the machine's speed.
        """
        times = {tool: [] for tool in (*self.options.peers, *ways)}
        for turn in range(self.options.repeats):
            for tool in times:
                if tool != "inspect" or not turn:
                    times[tool].append(self._once(tool, latency, in_flight))
        return {tool: statistics.median(seconds) for tool, seconds in times.items()}

    def _once(self, tool, latency, in_flight):
        with Rig() as rig:
            provider = rig.provider(self.options.provider_command, latency=latency)
            if tool in PEERS:
                self._run_peer(rig, tool, provider, in_flight)
            else:
                limits = {"concurrency": in_flight, "budget_usd": 100}
                write_sweep(rig.folder, provider, TASKS, judged=True, agent=tool.agent, **limits)
                fleet = rig.fleet(tool.workers, in_flight // tool.workers) if tool.workers else ()
                result = rig.spawn(*RUN, *fleet).result()
                assert result["tasks"] == all_done(TASKS)
                assert [score["pass_rate"] for score in result["scores"]] == [1, 1]
            stats = provider.stats()
        assert stats["billed"] == 2 * TASKS, stats
        assert stats["peak_in_flight"] <= in_flight, stats
        return stats["busy_seconds"]

    def _run_peer(self, rig, name, provider, in_flight):
        script = Path(__file__).with_name("peers") / PEERS[name][0]
        command = [peer_python(name), script, provider.url, str(TASKS), str(in_flight)]
        printed = subprocess.check_output(command, cwd=rig.folder, env=environment(), timeout=900)
        report = json.loads(printed.splitlines()[-1])
        assert report["passed"] == TASKS, report
        self.versions[name] = f"{name} {report['version']}"

    def instant(self):
        seconds = self.seconds(LEAST_RATIOS, 0, 64)
        rates = {peer: TASKS / seconds[peer] for peer in self.options.peers}
        for peer, rate in rates.items():
            self.targets.note(f"instant, {self.versions[peer]}", f"{rate:.0f} tasks/s")
        for way, least in LEAST_RATIOS.items():
            rate = TASKS / seconds[way]
            ratios = "".join(f", {rate / rates[peer]:.2f} x {peer}" for peer in rates)
            what, figure = f"instant, {way.name}", f"{rate:.0f} tasks/s{ratios}"
            if "pydantic-evals" in rates:
                met = rate >= least * rates["pydantic-evals"]
                self.targets.check(f"{what}, at least {least} x pydantic-evals", figure, met=met)
            else:
                self.targets.note(what, figure)

    def slow(self):
        ideal, seconds = TASKS * 2 / 500, self.seconds(LEAST_SHARES, 1, 500)
        for peer in self.options.peers:
            share = ideal / seconds[peer]
            self.targets.note(f"1 s, {self.versions[peer]}", f"{share:.1%} of ideal")
        for way, least in LEAST_SHARES.items():
            share = ideal / seconds[way]
            what = f"1 s, {way.name}, at least {least:.0%}"
            self.targets.check(what, f"{share:.1%} of ideal", met=share >= least)

    def fleet(self):
        one, four = (self._once(Way("fleet", count), 1, 50 * count) for count in (1, 4))
        figure = f"{one / four:.2f} x ({one:.1f} s, {four:.1f} s)"
        self.targets.check("four workers, at least 3.5 x one", figure, met=one / four >= 3.5)

    def commands(self):
        with Rig() as rig:
            write_sweep(rig.folder, rig.provider(self.options.provider_command), 100)
            rig.spawn(*RUN).result()
            for arguments in (["--help"], ["status", "out"]):
                seconds = statistics.median(timed(rig.folder, *arguments) for _ in range(7))
                what = f"{arguments[0]} within 0.5 s"
                self.targets.check(what, f"{seconds:.2f} s", met=seconds < 0.5)


def main():
    parser = parser_for(__doc__, ["instant", "slow", "fleet", "commands"])
    parser.add_argument("--peers", nargs="*", choices=list(PEERS), default=list(PEERS))
    parser.add_argument("--repeats", type=int, default=5)
    race = Race(parser.parse_args())
    for part in race.options.only:
        getattr(race, part)()
    race.targets.exit()


if __name__ == "__main__":
    main()
