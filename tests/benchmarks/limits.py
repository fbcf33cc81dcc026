"""How closely three workers keep to a budget and to a provider's rate, by the provider's bill."""

import time

import pytest

from tests.benchmarks.rig import Rig, Targets, parser_for
from tests.support.cli import wait_until
from tests.support.sweeps import RUN, all_done, write_sweep

RPS = 20


def full_cost(command, tasks):
    with Rig() as rig:
        provider = rig.provider(command)
        write_sweep(rig.folder, provider, tasks)
        rig.spawn(*RUN).result()
        return provider.bill_usd


def budget(targets, command):
    tasks = 3000
    whole = full_cost(command, tasks)
    with Rig() as rig:
        provider = rig.provider(command, latency=1)
        write_sweep(rig.folder, provider, tasks, concurrency=200)
        rig.spawn(*RUN, *rig.fleet(3, 67), "--budget", whole / 3).result(8)
        used, peak = provider.bill_usd / (whole / 3), provider.stats()["peak_in_flight"]
        figure = f"{used:.2%} used, with up to {peak} calls in flight"
        targets.check("a third of the full cost, 90% to 100% used", figure, met=0.9 <= used <= 1)
        result = rig.spawn("resume", "out", "--budget", whole * 2, "--json").result()
        totals = [provider.bill_usd, result["cost"]["total_usd"]]
        same = totals == pytest.approx([whole, whole])
        targets.check("after resume, an unbroken run's bill", f"{totals} of {whole}", met=same)


def rate(targets, command):
    tasks = 800
    for model, least, most_refused in (({"rpm": RPS * 60}, 0.9, 0.02), ({}, 0.8, 1)):
        with Rig() as rig:
            provider = rig.provider(command, rps=RPS, latency=0.1)
            write_sweep(rig.folder, provider, tasks, model=model)
            result, stats = rig.spawn(*RUN, *rig.fleet(3, 32)).result(), provider.stats()
        share = tasks / stats["busy_seconds"] / RPS
        refused = stats["rate_limited"] / stats["requests"]
        targets.check(
            f"{model or 'no rpm'} against {RPS} a second, at least {least:.0%}",
            f"{share:.1%} of the rate, {refused:.1%} of requests refused",
            met=share >= least and refused < most_refused and result["tasks"] == all_done(tasks),
        )


def credit(targets, command):
    with Rig() as rig:
        provider = rig.provider(command, quota=100, latency=0.1)
        write_sweep(rig.folder, provider, 2000)
        scheduler = rig.spawn(*RUN, *rig.fleet(3, 32))
        wait_until(lambda: provider.stats()["billed"] >= 100, "the credit is gone")
        since = time.monotonic()
        errored, seconds = scheduler.result(8)["tasks"]["errored"], time.monotonic() - since
    figure = f"{seconds:.1f} s, {errored} errored"
    targets.check("no credit stops the run within 10 s", figure, met=seconds < 10 and not errored)


def takeover(targets, command):
    with Rig() as rig:
        provider = rig.provider(command, latency=2)
        write_sweep(rig.folder, provider, 20)
        scheduler = rig.spawn(*RUN, *rig.fleet(2, 10))
        wait_until(lambda: provider.stats()["in_flight"] == 20, "both workers are full")
        rig.workers[0].kill()
        since = time.monotonic()
        wait_until(lambda: provider.stats()["billed"] == 30, "its tasks have moved")
        seconds = time.monotonic() - since
        scheduler.result()
    targets.check("a dead worker's tasks move within 30 s", f"{seconds:.1f} s", met=seconds < 30)


def main():
    parts = {part.__name__: part for part in (budget, rate, credit, takeover)}
    options, targets = parser_for(__doc__, list(parts)).parse_args(), Targets()
    for name in options.only:
        parts[name](targets, options.provider_command)
    targets.exit()


if __name__ == "__main__":
    main()
