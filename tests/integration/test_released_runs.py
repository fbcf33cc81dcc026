"""Runs that 0.1 and 0.2 really made open whole, and continue with nothing bought again.

A failure here means that users would pay twice. Mend the code or add a migration, not the fixture.
"""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

import fairsweep
from tests.support import cli
from tests.support.released_runs import (
    FIXTURES,
    Purchases,
    digests_of,
    labels_of,
    reading_of,
    restore,
)

MIXED = ["format_1/mixed", "format_2/mixed"]
UNFINISHED = [
    *(f"{folder}/{name}" for folder in MIXED for name in ("stopped", "killed_judging")),
    "format_2/mixed/killed_in_agent",
    "format_2/mixed/killed_in_command",
    "format_2/batched/stopped",
    "format_2/batched/killed_sending",
]
FINISHED = [f"{folder}/finished" for folder in (*MIXED, "format_2/batched")]
PAID_FOR = {
    "answers": "case_number, arm_number, rep, body",
    "rulings": "case_number, arm_number, rep, key, body",
    "receipts": "id, cost, body",
    "calls": "id, request, reply",
    "rephrasings": "key, body",
}


@pytest.fixture(autouse=True)
def bought(no_real_provider, provider, tmp_path, monkeypatch):
    """Copies of one run may go on at once, and its lock is in TMPDIR."""
    for name, value in (provider.environment_for_all | {"TMPDIR": str(tmp_path)}).items():
        monkeypatch.setenv(name, value)
    return Purchases(provider).calls


@pytest.fixture
def stored(tmp_path, provider):
    def stored(name):
        path = FIXTURES / name
        return restore(path.parent, path.name, tmp_path / "project", provider)

    return stored


def recorded_beside(run, name):
    return json.loads((run.parent / name).read_text(encoding="utf-8"))


def paid_for(run):
    with closing(sqlite3.connect(run / "ledger.sqlite")) as ledger:
        present = {name for (name,) in ledger.execute("SELECT name FROM sqlite_master")}
        queries = (f"SELECT {PAID_FOR[table]} FROM {table}" for table in PAID_FOR.keys() & present)
        return {row for query in queries for row in ledger.execute(query)}


def run_again(run, provider):
    fairsweep.run(run.parent / "benchmark.yaml", out=run, budget_usd=1, quiet=True)


def resume(run, provider):
    done = cli.fairsweep(
        "resume", run, "--budget", "1", cwd=run.parent, env=provider.environment_for_all
    )
    assert fairsweep.open_run(run).result["status"] == "finished", done.stderr


@pytest.mark.parametrize("name", [*FINISHED, *UNFINISHED])
def test_a_run_reads_as_it_did_in_its_release(stored, name):
    run, recorded = stored(name)
    assert reading_of(run) == recorded["reading"]


@pytest.mark.parametrize(
    ("name", "go_on"),
    [
        *((name, resume) for name in UNFINISHED),
        *((name, run_again) for name in FINISHED),
        ("format_1/mixed/killed_judging", run_again),
        ("format_2/mixed/killed_in_agent", run_again),
        ("format_2/batched/stopped", run_again),
    ],
)
def test_a_run_goes_on_to_the_same_end_and_buys_just_what_it_lacks(
    stored, provider, bought, name, go_on
):
    run, recorded = stored(name)
    before = paid_for(run)
    go_on(run, provider)
    assert bool(recorded["lacks"]) == (name in UNFINISHED)
    assert bought == recorded["lacks"]
    assert before - paid_for(run) == set()
    assert reading_of(run) == recorded_beside(run, "finished.json")["reading"]
    assert [job.id for job in provider.batches.jobs.values() if job.ending != "completed"] == []


@pytest.mark.parametrize("folder", MIXED)
def test_labels_and_a_baseline_outlast_scoring_a_run_again(stored, provider, bought, folder):
    run, _ = stored(f"{folder}/finished")
    labels = recorded_beside(run, "labels.json")
    assert labels_of(run) == labels
    definition = fairsweep.load(run.parent / "benchmark.yaml")
    definition.checks["also"] = definition.checks["correct"]
    result = fairsweep.run(definition, out=run, quiet=True).result
    assert {row["measured"] for row in result["scores"] if row["check"] == "also"} == {2}
    run_again(run, provider)
    assert (labels_of(run), bought) == (labels, {})
    compared = cli.fairsweep(
        "compare", "baseline.json", run, "--fail-on-regression", cwd=run.parent
    )
    assert compared.returncode == 13, compared.stdout
    assert "The check sound: fairsweep corrected it" in compared.stdout
    assert ("The check correct: " in compared.stdout) == folder.startswith("format_1")


@pytest.mark.parametrize(("folder", "version"), [(MIXED[0], "1"), (MIXED[1], "2")])
def test_a_reader_is_told_of_a_correction_until_the_run_is_scored_again(
    stored, provider, bought, folder, version
):
    def told():
        result = fairsweep.open_run(run).result
        versions = {check["name"]: check["version"] for check in result["provenance"]["checks"]}
        return [text for text in result["warnings"] if "has corrected" in text], versions["correct"]

    run, _ = stored(f"{folder}/finished")
    with closing(sqlite3.connect(run / "ledger.sqlite")) as ledger, ledger:
        ledger.execute("UPDATE scenarios SET latency_ms = -1")
    (warning,), scored_by = told()
    assert ("sound" in warning, scored_by) == (True, version)
    run_again(run, provider)
    assert (told()[0], bought) == ([], {})
    with closing(sqlite3.connect(run / "ledger.sqlite")) as ledger:
        assert ledger.execute("SELECT 1 FROM scenarios WHERE latency_ms = -1").fetchall() == []


def test_resuming_does_not_mix_the_scores_of_two_versions(stored, provider):
    run, _ = stored("format_2/mixed/stopped")
    with closing(sqlite3.connect(run / "ledger.sqlite")) as ledger, ledger:
        assert ledger.execute("UPDATE scenarios SET latency_ms = -1").rowcount
    resume(run, provider)
    assert not any("has corrected" in text for text in fairsweep.open_run(run).result["warnings"])
    with closing(sqlite3.connect(run / "ledger.sqlite")) as ledger:
        assert ledger.execute("SELECT 1 FROM scenarios WHERE latency_ms = -1").fetchall() == []


@pytest.mark.parametrize("name", ["benchmark.yaml", "talk.yaml"])
def test_all_that_is_stored_keeps_the_digest_that_format_2_gave_it(tmp_path, name):
    folder = shutil.copytree(FIXTURES / "format_2/every_kind", tmp_path / "project")
    golden = json.loads((folder / "digests.json").read_text())[name]
    del golden["scoring"]  # A corrected check changes it, and nothing paid for is found by it.
    assert digests_of(folder / name, tmp_path / "run") == golden
