"""What earlier releases stored, kept in tests/fixtures/format_N.

When a release has a new format, copy the latest folder without its .sql and .json files, and run
`python -m tests.support.stored_format FOLDER` with that release. What it wrote stands for users'
runs, and is never made again.
"""

import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import threading
from contextlib import closing
from pathlib import Path

import fairsweep
from tests.support.provider import Provider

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


def record(fixture, scratch):
    provider = Provider().start()
    os.environ.update(provider.environment, AI_INFERENCE_PROVIDER="openai")
    definition, command = fixture / "benchmark.yaml", [sys.executable, "-m", "fairsweep"]
    fairsweep.run(definition, out=scratch / "ledger")
    save = ["baseline", "save", scratch / "ledger", "--output", scratch / "baseline.json"]
    subprocess.run([*command, *save], check=True)
    fairsweep.run(definition, out=scratch / "budget", budget_usd=0.002)
    golden = identities(fixture, scratch / "every_kind")

    def hold_one_ruling(body):
        if body["model"] == "judge" and provider.by_model["judge"] >= judged + 4:
            provider.open.clear()
            threading.Timer(2, scheduler.kill).start()

    provider.script, judged = hold_one_ruling, provider.by_model["judge"]
    run = ["run", definition, "--out", scratch / "killed", "--budget", "1"]
    scheduler = subprocess.Popen([*command, *run])
    scheduler.wait()
    files = {f"{name}.sql": _dump(scratch / name) for name in ("ledger", "budget", "killed")}
    files["baseline.json"] = (scratch / "baseline.json").read_text(encoding="utf-8")
    files["identities.json"] = json.dumps(golden, indent=1) + "\n"
    for name, text in files.items():
        if not (fixture / name).exists():
            (fixture / name).write_text(text.replace(provider.url, NO_PROVIDER), encoding="utf-8")


def _dump(run):
    with closing(sqlite3.connect(run / "ledger.sqlite")) as ledger:
        _forget_the_machine(ledger)
        (version,) = ledger.execute("PRAGMA user_version").fetchone()
        statements = [*ledger.iterdump(), f"PRAGMA user_version = {version};"]
    return re.sub(r"X'([0-9A-F]+)'", _readable, "\n".join(statements)) + "\n"


def _forget_the_machine(ledger):
    (body,) = ledger.execute("SELECT body FROM meta WHERE key = 'state'").fetchone()
    state = json.dumps(json.loads(body) | {"app_dir": "."}).encode()
    ledger.execute("UPDATE meta SET body = ? WHERE key = 'state'", (state,))
    ledger.execute("UPDATE meta SET body = ? WHERE key = 'app_dir_from_run'", (b'".."',))


def _readable(match):
    text = bytes.fromhex(match[1]).decode().replace("'", "''")
    return f"CAST('{text}' AS BLOB)"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        record(Path(sys.argv[1]).resolve(), Path(folder))
