"""What the journal costs: the same sweeps with `store_calls` on and off, in turn.

The sweep is the speed benchmark's, on an instant provider, where the journal's share is largest.
CPU is that of all of fairsweep's processes and Redis, over the middle of the run. Linux only.
"""

import statistics
import time
from pathlib import Path

import yaml

from tests.benchmarks.rig import Rig, Targets, parser_for
from tests.support.sweeps import RUN, all_done, write_sweep

IN_FLIGHT = 64


def cpu_seconds(pid):
    """The time of a process's threads and children, to the nanosecond."""
    threads = list(Path(f"/proc/{pid}/task").iterdir())
    own = sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads) / 1e9
    children = [child for thread in threads for child in (thread / "children").read_text().split()]
    return own + sum(map(cpu_seconds, children))


def once(options, workers, store_calls):
    """Tasks a second, CPU microseconds a call, and the ledger's bytes a call."""
    calls = 2 * options.tasks
    with Rig() as rig:
        provider = rig.provider(options.provider_command, latency=0)
        limits = {"concurrency": IN_FLIGHT, "budget_usd": 100}
        file = write_sweep(rig.folder, provider, options.tasks, judged=True, **limits)
        file.write_text(file.read_text() + yaml.safe_dump({"store_calls": store_calls}))
        parts = [rig.spawn(*RUN, *(rig.fleet(workers, IN_FLIGHT) if workers else ()))]
        parts += [*rig.workers, rig.redis] if workers else []
        marks = []
        for share in (0.05, 0.9):
            while (billed := provider.stats()["billed"]) < share * calls:
                time.sleep(0.02)
            marks.append((billed, sum(cpu_seconds(part.process.pid) for part in parts)))
        assert parts[0].result()["tasks"] == all_done(options.tasks)
        rate = options.tasks / provider.stats()["busy_seconds"]
        size = sum(file.stat().st_size for file in rig.out.glob("ledger.sqlite*"))
    (first, cpu_before), (last, cpu_after) = marks
    return rate, (cpu_after - cpu_before) / (last - first) * 1e6, size / calls


def main():
    parser = parser_for(__doc__, ["in-process", "celery"])
    parser.add_argument("--tasks", type=int, default=2000)
    parser.add_argument("--repeats", type=int, default=5)
    options, targets = parser.parse_args(), Targets()
    for way in options.only:
        rounds = [
            [once(options, int(way == "celery"), store_calls) for store_calls in (True, False)]
            for _ in range(options.repeats)
        ]
        (rate, cpu, size), (rate_off, cpu_off, size_off) = (
            map(statistics.median, zip(*runs, strict=True)) for runs in zip(*rounds, strict=True)
        )
        targets.note(f"{way}, CPU for a call", f"{cpu:.0f} µs on, {cpu_off:.0f} µs off")
        targets.note(f"{way}, ledger for a call", f"{size:,.0f} bytes on, {size_off:,.0f} off")
        figure = f"{rate:.0f} tasks/s on, {rate_off:.0f} off"
        targets.check(f"{way}, within 10% with the journal on", figure, met=rate >= 0.9 * rate_off)
    targets.exit()


if __name__ == "__main__":
    main()
