"""A preset over arms and reps on Celery, with a worker killed between its leaves."""

import asyncio
import threading

from fairsweep.ledger.reader import Ledger
from fairsweep_definitions.checks.catalogue.lookup import Catalogue
from fairsweep_definitions.errors import InputError
from tests.support.cli import sums, wait_until, write_definition
from tests.support.sweeps import all_done, expire_leases, start_workers

JUDGED_LEAVES = 9  # of rag-quality, whose groundedness has four parts


def test_a_killed_worker_buys_no_finished_leaf_again_and_every_leaf_is_paired(
    tmp_path, provider, spawn, redis_server
):
    cases = [case | {"context": ["Adding 1000 raises a number by 1000."]} for case in sums(2)]
    write_definition(
        tmp_path,
        cases=cases,
        reps=3,
        models={name: provider.model(name) for name in ("adder", "wrong", "judge")},
        judge="judge",
        arms={"adder": {"model": "adder"}, "wrong": {"model": "wrong"}},
        checks={"rag": {"preset": "rag-quality", "gate": "none"}},
    )
    killed, fluency = threading.Event(), Catalogue().card("fluency").rubric.strip()

    async def hold_the_fluency_judge(body):
        while fluency in body["messages"][0]["content"] and not killed.is_set():
            await asyncio.sleep(0.02)

    provider.script = hold_the_fluency_judge
    (doomed,) = start_workers(spawn, redis_server, 1)
    flags = ("--out", "out", "--json", "--broker", redis_server.url)
    scheduler = spawn("run", "benchmark.yaml", *flags)
    wait_until(lambda: stored_rulings(tmp_path) == 12 * (JUDGED_LEAVES - 1), "the rest are stored")
    doomed.kill()
    expire_leases(redis_server, tmp_path / "out")
    killed.set()
    spawn("worker", "--broker", redis_server.url)

    result = scheduler.result()
    assert result["tasks"] == all_done(12)
    assert provider.counts["requests"] == 12 * (1 + JUDGED_LEAVES + 1)
    paired = {
        pair["check"]: pair["wins"] + pair["losses"] + pair["ties"] for pair in result["pairs"]
    }
    assert paired == {score["check"]: 2 for score in result["scores"]}
    assert {"rag", "rag/fluency", "rag/f1_score", "rag/groundedness"} < set(paired)


def stored_rulings(folder):
    try:
        with Ledger.open(folder / "out") as ledger:
            return ledger.connection.execute("SELECT count(*) FROM rulings").fetchone()[0]
    except InputError:
        return 0
