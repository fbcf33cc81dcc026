"""The runs and digests that 0.1 stored in tests/fixtures/format_1. `record_runs.py` makes more."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import fairsweep

FIXTURES = Path(__file__).parents[1] / "fixtures"
NO_PROVIDER = "http://provider.invalid/v1"


def restore(fixture, folder, dump="ledger", provider=None):
    """Copy the fixture into `folder`, and return the run's folder there."""
    shutil.copytree(fixture, folder, dirs_exist_ok=True)
    (folder / "run").mkdir()
    script = (fixture / f"{dump}.sql").read_text(encoding="utf-8")
    with closing(sqlite3.connect(folder / "run" / "ledger.sqlite")) as ledger:
        ledger.executescript(script.replace(NO_PROVIDER, provider.url) if provider else script)
        ledger.execute("PRAGMA journal_mode = WAL")
    return folder / "run"


def query(run, sql):
    with closing(sqlite3.connect(run / "ledger.sqlite")) as ledger:
        return ledger.execute(sql).fetchall()


def identities(fixture, out):
    """Run `every_kind`, and return the digests by which its answers and rulings are found again."""
    definition = fairsweep.load(fixture / "every_kind/benchmark.yaml")
    # No server stands behind `remote`, so it is planned and never asked.
    only = [arm for arm in definition.arms if arm != "remote"]
    fairsweep.run(definition, out=out, only=only, quiet=True)
    rulings = query(
        out,
        "SELECT arms.name || ' on ' || cases.id, key FROM rulings"
        " JOIN arms ON arms.number = arm_number JOIN cases ON cases.number = case_number"
        " WHERE arms.name NOT IN ('agent', 'program') ORDER BY 1, 2",
    )
    plan = json.loads(query(out, "SELECT body FROM meta WHERE key = 'plan'")[0][0])
    return {
        "arms": dict(query(out, "SELECT name, identity FROM arms")),
        "helpers": [
            body.decode() for (body,) in query(out, "SELECT body FROM meta WHERE key LIKE 'help%'")
        ],
        "cases": dict(query(out, "SELECT id, identity || ' ' || content FROM cases")),
        "rubrics": {name: check.get("rubric_hash") for name, check in plan["checks"].items()},
        "rulings": {
            task: " ".join(key for each, key in rulings if each == task) for task in dict(rulings)
        },
    }
