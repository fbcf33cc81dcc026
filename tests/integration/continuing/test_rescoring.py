"""Stored answers are scored again when a check's data changes, and nothing is bought for it."""

import json
import sqlite3
from contextlib import closing

import pytest

from fairsweep_definitions.errors import InputError
from tests.support.cli import sums
from tests.support.sweeps import start_workers

FLOOR = {"floor": {"not_derivable": "Any number could do."}}
HEAD = """
import functools, json, pathlib
FILE = pathlib.Path(__file__).with_name("gold.json")
def read():
    return json.loads(FILE.read_text())
def check(case, answer):
    return gold()
"""
READS = {
    "each_time": "gold = read",
    "on_import": "GOLD = read()\ngold = lambda: GOLD",
    "once": "gold = functools.cache(read)",
}


def with_data_check(sweep, reads="each_time", **settings):
    (sweep.folder / "graders.py").write_text(HEAD + READS[reads])
    (gold := sweep.folder / "gold.json").write_text("0.25")
    sweep["checks"]["mine"] = {"type": "python", "function": "graders:check", **FLOOR, **settings}
    return gold


@pytest.mark.parametrize("reads", READS)
def test_a_mended_data_file_mends_the_score(sweep, reads):
    gold = with_data_check(sweep, reads)
    sweep.buy()
    assert sweep.score("mine")["mean"] == 0.25
    gold.write_text("0.75")
    assert (sweep.buy(), sweep.score("mine")["mean"]) == ({}, 0.75)


def test_a_worker_that_outlives_the_mending_reads_the_file_again(sweep, spawn, redis_server):
    gold = with_data_check(sweep, "on_import")
    start_workers(spawn, redis_server, 1)
    sweep.buy(broker=redis_server.url)
    gold.write_text("0.75")
    assert (sweep.buy(broker=redis_server.url), sweep.score("mine")["mean"]) == ({}, 0.75)


def test_a_check_with_sources_is_scored_again_when_one_changes(sweep):
    gold = with_data_check(sweep, sources=["*.json"])
    sweep.buy()
    gold.write_text("0.75")
    assert (sweep.buy(), sweep.score("mine")["mean"]) == ({}, 0.75)


@pytest.mark.parametrize(
    ("settings", "options", "mean"),
    [({}, {}, 0.25), ({"version": 2}, {}, 0.75), ({}, {"rescore": True}, 0.75)],
)
def test_with_sources_only_a_version_or_the_flag_forces_it(sweep, settings, options, mean):
    gold = with_data_check(sweep, sources=["graders.py"])
    sweep.buy()
    gold.write_text("0.75")
    sweep["checks"]["mine"] |= settings
    assert (sweep.buy(**options), sweep.score("mine")["mean"]) == ({}, mean)


def test_sources_that_match_nothing_are_refused(sweep):
    with_data_check(sweep, sources=["glod.json"])
    with pytest.raises(InputError, match=r"(?s)checks\.mine\.sources.*matches no file"):
        sweep.buy()


def test_a_reply_that_an_earlier_reader_took_for_junk_is_read_for_nothing(sweep):
    sweep.buy()
    junk = {"score": None, "explanation": "", "model": "judge", "fault": "judge_junk"}
    body = json.dumps(junk | {"raw": '{"explanation": "So-so.", "score": 0.5}'}).encode()
    with closing(sqlite3.connect(sweep.out / "ledger.sqlite")) as ledger, ledger:
        ledger.execute("UPDATE rulings SET fault = 'judge_junk', body = ?", (body,))
    assert (sweep.buy(rescore=True), sweep.score("sound")["mean"]) == ({}, 0.5)


def test_scoring_a_stopped_sweep_again_buys_nothing_past_its_stop(sweep):
    sweep["cases"], sweep["stop_early"] = sums(80), {}
    sweep["arms"]["other"] = {"model": "wrong"}
    del sweep["checks"]["sound"]
    sweep["limits"] = {"concurrency": 1}
    sweep.buy()
    assert sweep.run.result["tasks"]["spared"]
    sweep["limits"] = {"concurrency": 100}
    assert sweep.buy(rescore=True) == {}
