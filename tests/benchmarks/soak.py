"""Kill a worker, the scheduler and Redis at seeded moments, and audit the provider's bill."""

import random

from tests.benchmarks.rig import Rig, Targets, parser_for
from tests.support.cli import wait_until
from tests.support.sweeps import RUN, all_done, write_sweep

TASKS, WORKERS, EACH = 900, 3, 20
LATENCY_S = 0.1


def soak(seed, provider_command, *, on_celery):
    """Returns the calls billed again, after asserting that only calls in flight can have been."""
    chance = random.Random(seed)
    victims = chance.sample(["worker", "scheduler", "redis"], 3) if on_celery else ["scheduler"] * 3
    with Rig() as rig:
        provider = rig.provider(provider_command, latency=LATENCY_S)
        write_sweep(rig.folder, provider, TASKS, concurrency=WORKERS * EACH, budget_usd=1)
        # On even seeds Redis comes back empty.
        flags = rig.fleet(WORKERS, EACH, durable=seed % 2) if on_celery else ()
        scheduler = rig.spawn(*RUN, *flags)
        for victim in victims:
            # More calls than can be in flight, so the run has recovered from the last kill.
            moment = provider.stats()["billed"] + WORKERS * EACH + chance.randrange(1, 150)
            wait_until(lambda moment=moment: provider.stats()["billed"] >= moment, "the moment")
            if victim == "worker":
                chance.choice(rig.workers).kill()
            elif victim == "redis":
                rig.redis.kill()
                rig.redis.start()
            else:
                scheduler.kill()
                scheduler = rig.spawn("resume", "out", "--json")
        result, stats, bill = scheduler.result(), provider.stats(), provider.bill_usd
    assert result["tasks"] == all_done(TASKS)
    assert result["scores"][0]["pass_rate"] == 1
    assert stats["billed"] - stats["repeats"] == TASKS
    # Workers outlive the scheduler and Redis, so only the dead worker's own calls are lost.
    assert stats["repeats"] <= (EACH if on_celery else len(victims) * WORKERS * EACH), stats
    cost = result["cost"]
    assert cost["total_usd"] - 1e-9 <= bill <= cost["total_usd"] + cost["unconfirmed_usd"] + 1e-9
    return stats["repeats"]


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--rounds", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=0)
    options, targets = parser.parse_args(), Targets()
    for seed in range(options.first_seed, options.first_seed + options.rounds):
        fleet, alone = (
            soak(seed, options.provider_command, on_celery=way) for way in (True, False)
        )
        targets.note(f"seed {seed}", f"billed again: {fleet} on Celery, {alone} in process")


if __name__ == "__main__":
    main()
