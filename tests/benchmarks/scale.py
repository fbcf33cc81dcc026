"""A run of a million tasks: its start, memory and pace, and how quickly it can be read."""

import json
import os
import re
import signal
import sys
import time
import urllib.request
from pathlib import Path

from tests.benchmarks.rig import Rig, Targets, parser_for, timed
from tests.support.cli import wait_until, write_definition
from tests.support.sweeps import EXACT, RUN, all_done, done, status, write_sweep

ARMS = {
    "first": {"constant": "A"},
    "second": {"constant": "B"},
    "gold": {"oracle": True},
    "wordy": {"oracle": "It is {{ expected }}."},
}
REPS = 5
MEGABYTE = 2**20
FILTERS = ("all", "disagree", "regressed", "flaky", "errored")


def write_free_sweep(folder, tasks, arms=ARMS, reps=REPS):
    with (folder / "cases.jsonl").open("w") as file:
        for number in range(tasks // len(ARMS) // reps):
            case = {"id": f"case-{number}", "input": f"Which letter goes with number {number}?"}
            print(json.dumps(case | {"expected": "ABCD"[number % 4]}), file=file)
    settings = {"checks": {"correct": EXACT}, "limits": {"budget_usd": 1000}}
    write_definition(folder, cases="cases.jsonl", reps=reps, arms=arms, **settings)


def seconds_until(condition):
    started = time.monotonic()
    wait_until(condition, "the run gets there", seconds=1800)
    return time.monotonic() - started


def whole_run(rig, tasks, reps=REPS):
    """Seconds to the first finished task, seconds in all, and peak bytes of memory."""
    write_free_sweep(rig.folder, tasks, reps=reps)
    started, scheduler = time.monotonic(), rig.spawn(*RUN)
    first = seconds_until(lambda: done(rig.out))
    _, _, usage = os.wait4(scheduler.process.pid, 0)
    assert json.loads(scheduler.stdout)["tasks"] == all_done(tasks), scheduler.stderr
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return first, time.monotonic() - started, peak


def five_runs(tasks):
    """Seconds in all."""
    seconds = 0
    for _ in range(5):
        with Rig() as rig:
            seconds += whole_run(rig, tasks)[1]
    return seconds


def million(targets, options):
    tasks = options.tasks
    with Rig() as rig:
        # A machine's speed drifts, so the large run stands between as many tasks in small ones.
        before = five_runs(tasks // 10)
        first, large, peak = whole_run(rig, tasks)
        small = (before + five_runs(tasks // 10)) / 10
        targets.check("starts work within 10 s", f"{first:.1f} s", met=first < 10)
        targets.check("under 400 MB", f"{peak / MEGABYTE:.0f} MB", met=peak < 400 * MEGABYTE)
        ratio = large / 10 / small
        figure = f"{ratio:.2f} x ({large:.0f} s for {tasks:,}; {small:.1f} s for a tenth)"
        targets.check("at most 1.3 x the time for each task", figure, met=ratio <= 1.3)
        seconds = read_and_report(targets, rig)
        targets.check("a report, reduced afresh, in 60 s", f"{seconds:.1f} s", met=seconds < 60)


def ten_million(targets, options):
    with Rig() as rig:
        _, seconds, peak = whole_run(rig, 10 * options.tasks, reps=5 * REPS)
        targets.note("the whole run", f"{seconds:.0f} s")
        targets.check("under 500 MB", f"{peak / MEGABYTE:.0f} MB", met=peak < 500 * MEGABYTE)
        targets.note("a report, reduced afresh", f"{read_and_report(targets, rig):.1f} s")


def read_and_report(targets, rig):
    """Times the readers of a finished run. Returns the seconds for a report with no result."""
    ledger = (rig.out / "ledger.sqlite").stat().st_size
    targets.note("the ledger", f"{ledger / MEGABYTE:.0f} MB")
    read_it(targets, rig)
    (rig.out / "result.json").unlink()
    return timed(rig.folder, "report", "out", "--output", "report.html")


def read_it(targets, rig):
    seconds = timed(rig.folder, "status", "out")
    targets.check("status under 1 s", f"{seconds:.2f} s", met=seconds < 1)
    dashboard = rig.spawn("dashboard", "out", "--port", 0)
    printed = wait_until(
        lambda: re.search(r"http://[^/\s]+", dashboard.stdout + dashboard.stderr), "it listens"
    )
    run = f"{printed[0]}/runs/{status(rig.out)['run']}"
    slowest = 0
    for page in ("", "/case?id=case-7", *(f"/cases?filter={name}" for name in FILTERS)):
        started = time.monotonic()
        with urllib.request.urlopen(run + page) as reply:
            reply.read()
        slowest = max(slowest, time.monotonic() - started)
    dashboard.kill()
    targets.check("the slowest dashboard page under 1 s", f"{slowest:.2f} s", met=slowest < 1)


def resumption(targets, options):
    with Rig() as rig:
        write_free_sweep(rig.folder, options.tasks)
        scheduler = rig.spawn(*RUN)
        seconds_until(lambda: done(rig.out) > options.tasks * 0.7)
        print("While it runs:")
        read_it(targets, rig)
        seconds_until(lambda: done(rig.out) > options.tasks * 0.9)
        scheduler.send(signal.SIGKILL)
        scheduler.process.wait()
        before = done(rig.out)
        rig.spawn("resume", "out")
        seconds = seconds_until(lambda: done(rig.out) > before)
    figure = f"{seconds:.1f} s, after a kill at {before:,}"
    targets.check("resume is working within 15 s", figure, met=seconds < 15)


def replays(targets, options):
    with Rig() as rig:
        for arm in ARMS:
            with (rig.folder / f"{arm}.jsonl").open("w") as file:
                for number in range(options.tasks // len(ARMS)):
                    print(json.dumps({"case": f"case-{number // REPS}", "output": "A"}), file=file)
        write_free_sweep(
            rig.folder, options.tasks, {arm: {"replay": f"{arm}.jsonl"} for arm in ARMS}
        )
        rig.spawn(*RUN)
        seconds = seconds_until(lambda: done(rig.out))
    what = "with every answer in a replay file, it starts work within 10 s"
    targets.check(what, f"{seconds:.1f} s", met=seconds < 10)


def cpu_seconds(pid):
    """Of a process and its children, from Linux's /proc."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    children = Path(f"/proc/{pid}/task/{pid}/children")
    own = (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
    return own + sum(map(cpu_seconds, children.read_text().split()))


def on_celery(options, tasks):
    """Redis's peak memory, and each part's CPU milliseconds for a task that makes two calls."""
    with Rig() as rig:
        provider = rig.provider(options.provider_command)
        write_sweep(rig.folder, provider, 1000, judged=True, budget_usd=1000)
        scheduler = rig.spawn(*RUN, "--reps", tasks // 1000, *rig.fleet(1, 64))
        parts = {"scheduler": scheduler, "worker": rig.workers[0], "Redis": rig.redis}
        samples, peak = [], 0
        while scheduler.process.poll() is None:
            peak = max(peak, rig.redis.client.info("memory")["used_memory"])
            if 0 < (finished := done(rig.out)) < tasks:
                spent = {name: cpu_seconds(part.process.pid) for name, part in parts.items()}
                samples.append((finished, spent))
            time.sleep(0.5)
        assert scheduler.result()["tasks"] == all_done(tasks)
    (first, before), (last, after) = samples[0], samples[-1]
    return peak, {name: (after[name] - before[name]) * 1000 / (last - first) for name in parts}


def broker(targets, options):
    (small, _), (large, cpu) = (on_celery(options, options.tasks // part) for part in (100, 10))
    figure = f"{small / MEGABYTE:.1f} MB, then {large / MEGABYTE:.1f} MB for ten times the tasks"
    targets.check("Redis's peak memory is flat", figure, met=large < 1.5 * small)
    targets.note("CPU for a task", ", ".join(f"{name} {ms:.2f} ms" for name, ms in cpu.items()))


def main():
    parts = {part.__name__: part for part in (million, resumption, replays, broker, ten_million)}
    parser = parser_for(__doc__, list(parts))
    parser.set_defaults(only=[name for name in parts if name != "ten_million"])
    parser.add_argument("--tasks", type=int, default=1_000_000)
    options, targets = parser.parse_args(), Targets()
    for name in options.only:
        parts[name](targets, options)
    targets.exit()


if __name__ == "__main__":
    main()
