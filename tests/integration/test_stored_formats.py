"""A run that any release stored opens, reports, and continues with no call bought again.

A failure here means that users would pay twice. Mend the code or add a migration, not the fixture.
"""

import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

import fairsweep
from fairsweep.api import run_to_end
from fairsweep.ledger import database
from fairsweep.ledger.identity import arm_identity
from fairsweep.ledger.lock import scheduler_lock
from fairsweep.ledger.reader import Ledger
from fairsweep.scheduler.launching.launch import Options, resume
from fairsweep.scheduler.launching.session import Observer
from fairsweep_definitions.data.encoding import digest
from fairsweep_definitions.planning.prepare import prepare
from tests.support import cli
from tests.support.stored_format import FIXTURES, identities, query, restore
from tests.support.sweeps import all_done

FORMAT_1 = FIXTURES / "format_1"
LATEST = database.latest_format()
PASS_RATES = {"solver": 1, "agent": 1, "recorded": pytest.approx(2 / 3), "gold": 1}


@pytest.fixture
def stored(tmp_path):
    return restore(FORMAT_1, tmp_path)


@pytest.fixture(autouse=True)
def machine_of_its_own(tmp_path, monkeypatch):
    """These tests resume copies of one run, perhaps at once, and its lock is in TMPDIR."""
    monkeypatch.setenv("TMPDIR", str(tmp_path))


@pytest.fixture(autouse=True)
def only_our_provider(no_real_provider, provider, monkeypatch):
    for name, value in provider.environment.items():
        monkeypatch.setenv(name, value)


def pass_rates(result):
    return {row["arm"]: row["pass_rate"] for row in result["scores"] if row["check"] == "correct"}


def resumed(run):
    observer = Observer()
    run_to_end(resume(run, Options(budget_usd=1), observer), observer.interrupts)
    return fairsweep.open_run(run).result


def purchases(run):
    return {
        *query(run, "SELECT case_number, arm_number, rep, body FROM answers"),
        *query(run, "SELECT case_number, arm_number, rep, key, body FROM rulings"),
        *query(run, "SELECT id, cost, body FROM receipts"),
    }


def format_of(run):
    return query(run, "PRAGMA user_version")[0][0]


def test_a_stored_run_opens_whole(stored):
    run = fairsweep.open_run(stored)
    assert (run.result["tasks"], pass_rates(run.result)) == (all_done(12), PASS_RATES)
    assert run.result["cost"]["total_usd"] == pytest.approx(0.003169)
    assert [row["output"] for row in run.rows() if row["arm"] == "recorded"][::2] == ["2", "5", "6"]


def test_a_stored_run_is_rescored_and_extended_with_no_call_bought_again(stored, provider):
    definition = fairsweep.load(stored.parent / "benchmark.yaml")
    definition.checks["sound"].threshold = 0.9
    assert pass_rates(fairsweep.run(definition, out=stored).result) == PASS_RATES
    assert provider.requests == []
    fairsweep.run(definition, out=stored, reps=2, only=["solver", "agent"])
    assert provider.by_model == {"adder": 8, "judge": 6}


# The whole run is 8 calls and 9 rulings. `budget` holds two answers of one call, and a ruling.
# `killed` holds four rulings, and every answer but one of two turns.
@pytest.mark.parametrize("way", ["resume", "run"])
@pytest.mark.parametrize(
    ("dump", "done", "missing"),
    [("budget", 4, {"adder": 6, "judge": 8}), ("killed", 7, {"adder": 2, "judge": 5})],
)
def test_an_unfinished_run_buys_only_what_it_lacks(tmp_path, provider, dump, done, missing, way):
    run = restore(FORMAT_1, tmp_path, dump, provider)
    assert fairsweep.open_run(run).result["tasks"]["done"] == done
    before = purchases(run)
    if way == "run":
        result = fairsweep.run(tmp_path / "benchmark.yaml", out=run, budget_usd=1).result
    else:
        result = resumed(run)
    assert (result["tasks"], pass_rates(result)) == (all_done(12), PASS_RATES)
    assert (provider.by_model, before - purchases(run), format_of(run)) == (missing, set(), LATEST)


def test_a_stored_baseline_is_refused_across_a_correction(tmp_path):
    run = fairsweep.run(FORMAT_1 / "benchmark.yaml", out=tmp_path / "new")
    compared = cli.fairsweep(
        "compare", FORMAT_1 / "baseline.json", run.folder, "--fail-on-regression", cwd=tmp_path
    )
    assert compared.returncode == 13, compared.stdout
    assert "The check correct: fairsweep corrected it" in compared.stdout


def test_answers_and_rulings_keep_the_identities_that_the_release_gave_them(tmp_path):
    golden = json.loads((FORMAT_1 / "identities.json").read_text())
    assert identities(FORMAT_1, tmp_path) == golden
    plan = prepare(FORMAT_1 / "every_kind/benchmark.yaml").plan
    assert arm_identity(plan, "remote") == "07460012828251425939"


def test_a_key_left_at_its_default_changes_no_identity():
    assert digest("a", later=None, more=[], text="") == digest("a") != digest("a", later=0)
    terse = fairsweep.load(FORMAT_1 / "every_kind/benchmark.yaml")
    del terse.arms["recorded"], terse.arms["program"], terse.arms["agent"]
    spelled_out = terse.model_dump(mode="json")
    assert "allow_http" in spelled_out["arms"]["plain"]
    plans = [prepare(each).plan for each in (terse, spelled_out)]
    arms = [{name: arm_identity(plan, name) for name in plan.arms} for plan in plans]
    checks = [{name: check.identity for name, check in plan.checks.items()} for plan in plans]
    assert (arms[0], checks[0]) == (arms[1], checks[1])


def test_no_new_field_of_a_case_takes_a_column_that_was_metadata(tmp_path):
    released = {"id", "input", "expected", "context", "history", "tools", "turns", "metadata"}
    released |= {"category", "criteria", "expected_tools", "paired_with", "tags"}
    columns = sorted({"images", "choices", "files", *fairsweep.Case.model_fields} - released)
    (tmp_path / "cases.csv").write_text(f"input,{','.join(columns)}\nHi{',a' * len(columns)}\n")
    checks = {"short": {"type": "regex", "pattern": "a", "floor": {"not_derivable": "No model."}}}
    written = {"name": "columns", "arms": {"a": {"constant": "a"}}, "checks": checks}
    for cases in (str(tmp_path / "cases.csv"), [{"input": "Hi"} | dict.fromkeys(columns, "a")]):
        (case,) = prepare(written | {"cases": cases}).cases
        assert case.metadata == dict.fromkeys(columns, "a")


@pytest.mark.parametrize("start", range(1, LATEST + 1))
def test_a_later_migration_needs_no_code_to_read_or_continue_any_format(
    tmp_path, provider, monkeypatch, start
):
    run, known = restore(FORMAT_1, tmp_path, "killed", provider), database.MIGRATIONS
    monkeypatch.setattr(database, "MIGRATIONS", [f for f in known if int(f.name[:3]) <= start])
    with closing(database.open_for_writing(run / "ledger.sqlite")) as connection:
        connection.commit()
    monkeypatch.setattr(database, "MIGRATIONS", known)
    rows, bought = list(fairsweep.open_run(run).rows()), purchases(run)

    tables, columns = (tmp_path / f"{LATEST + 1:03}_{name}.sql" for name in ("a", "b"))
    tables.write_text("CREATE TABLE novelties (name TEXT); -- and no end of line")
    columns.write_text(
        "".join(
            f"ALTER TABLE {table} ADD COLUMN way TEXT NOT NULL DEFAULT 'old';"
            for table in database._columns(database._script(0))
        )
    )
    monkeypatch.setattr(database, "MIGRATIONS", (*known, tables, columns))
    read = "SELECT DISTINCT receipts.way, scenarios.way, (SELECT count(name) FROM novelties)"
    read += " FROM receipts, scenarios"
    with Ledger.open(run) as ledger:
        assert ledger.connection.execute(read).fetchall() == [("old", "old", 0)]
    assert (list(fairsweep.open_run(run).rows()), format_of(run)) == (rows, start)

    assert pass_rates(resumed(run)) == PASS_RATES
    assert (provider.by_model, bought - purchases(run)) == ({"adder": 2, "judge": 5}, set())
    assert (query(run, read), format_of(run)) == ([("old", "old", 0)], LATEST + 1)


@pytest.mark.parametrize(("age", "is_kept"), [(0, True), (1, False)])
def test_a_stored_result_stands_unless_older_statistics_made_it(stored, age, is_kept):
    result = fairsweep.open_run(stored).result | {"description": "As it was stored."}
    result["method_version"] -= age
    (stored / "result.json").write_text(json.dumps(result))
    assert (fairsweep.open_run(stored).result["description"] == "As it was stored.") == is_kept


def test_a_scheduler_that_is_refused_does_not_migrate(stored):
    definition = fairsweep.load(stored.parent / "benchmark.yaml")
    with scheduler_lock(stored), pytest.raises(fairsweep.InputError, match="another scheduler"):
        fairsweep.run(definition, out=stored)
    definition.arms["solver"].system = "Subtract."
    with pytest.raises(fairsweep.InputError, match="discard paid answers"):
        fairsweep.run(definition, out=stored)
    assert format_of(stored) == 1


KILLED_MIGRATION = """
import itertools, os, signal, sqlite3, sys
from pathlib import Path
from fairsweep.ledger.database import open_for_writing

def connect(*arguments, real=sqlite3.connect, step=itertools.count(), **options):
    connection = real(*arguments, **options)
    connection.set_trace_callback(
        lambda _: next(step) == int(sys.argv[2]) and os.kill(os.getpid(), signal.SIGKILL)
    )
    return connection

sqlite3.connect = connect
open_for_writing(Path(sys.argv[1])).commit()
"""


def test_a_migration_killed_at_any_statement_loses_nothing(stored):
    def contents():
        with closing(sqlite3.connect(stored / "ledger.sqlite")) as ledger:
            return format_of(stored), list(ledger.iterdump())

    before, bought, step = contents(), purchases(stored), 0
    migrate = [sys.executable, "-c", KILLED_MIGRATION, stored / "ledger.sqlite"]
    while (code := subprocess.run([*migrate, str(step)]).returncode) == -signal.SIGKILL:
        assert contents() == before
        step += 1
    assert (code, step > 8, format_of(stored), purchases(stored)) == (0, True, LATEST, bought)


READERS = """
import os, sys
from fairsweep.cli.app import app

for run in sys.argv[1:]:
    assert not os.access(run, os.W_OK)
    print("NEXT RUN", flush=True)
    for line in ("status {}", "show {} one", "report {}", "export {}", "compare baseline.json {}"):
        assert not app(line.format(run).split(), standalone_mode=False), line
"""


def test_every_reader_reads_a_read_only_folder_whichever_side_files_it_has(stored):
    copies = {"none": ("*-wal", "*-shm"), "log": ("*-shm",), "both": ()}
    with closing(sqlite3.connect(stored / "ledger.sqlite")) as writer:
        with writer:  # This stays in the log for as long as the writer lives.
            writer.execute(
                "UPDATE meta SET body = replace(body, 'format-1', 'renamed') WHERE key = 'state'"
            )
        for name, left_out in copies.items():
            shutil.copytree(stored, stored.parent / name, ignore=shutil.ignore_patterns(*left_out))
    for name in copies:
        subprocess.run(["chmod", "-R", "a-w", stored.parent / name], check=True)
    # Root would write there all the same.
    as_a_user = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    command = [*as_a_user, sys.executable, "-c", READERS]
    read = subprocess.run([*command, *copies], cwd=stored.parent, capture_output=True, text=True)
    assert read.returncode == 0, read.stderr
    printed = read.stdout.split("NEXT RUN")[1:]
    assert ["renamed" in each for each in printed] == [False, True, True]
    assert all("What is 1 + 1?" in each for each in printed)


def test_reading_leaves_an_older_ledger_as_it_was(stored):
    before = (stored / "ledger.sqlite").read_bytes()
    list(fairsweep.open_run(stored).rows())
    assert (stored / "ledger.sqlite").read_bytes() == before
