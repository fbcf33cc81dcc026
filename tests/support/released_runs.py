"""Runs that releases made, kept in tests/fixtures/format_N/FOLDER, and how to bring one back.

`record_runs.py` made them. NAME.sql is a ledger, and NAME.json says what the release read in it,
what the provider held, and what was still to buy.
"""

import hashlib
import json
import shutil
import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path

import fairsweep
from tests.support.provider.batches import Job
from tests.support.provider.common import last_user_text, prompt_of
from tests.support.provider.server import PROTOCOLS

FIXTURES = Path(__file__).parents[1] / "fixtures"
NO_PROVIDER = "http://provider.invalid"
_ROW = ("arm", "case", "check", "state", "score", "passed", "output")
_SCORE = ("arm", "check", "measured", "mean", "pass_rate")


class Purchases:
    """A provider's script, which notes each call that is paid for, in a batch or not."""

    def __init__(self, provider):
        self.calls = Counter()
        provider.script = self

    def __call__(self, body):
        self.calls[self.name_of(body)] += 1
        if "answer_a" in last_user_text(body):
            return '{"explanation": "Both will do.", "winner": "tie"}'
        return None

    @staticmethod
    def name_of(body):
        prompt = json.dumps(prompt_of(body), sort_keys=True).encode()
        return f"{body['model']} {hashlib.sha256(prompt).hexdigest()[:8]}"


def root_of(provider):
    return provider.url.removesuffix("/v1")


def restore(fixture, name, folder, provider):
    """Bring a run back under `folder`, and its batches at the provider. Returns it and its JSON."""
    shutil.copytree(fixture, folder, dirs_exist_ok=True)
    (run := folder / "run").mkdir()
    for file, dump in (("ledger", f"{name}.sql"), ("labels", f"{name}.labels.sql")):
        if (fixture / dump).exists():
            script = (fixture / dump).read_text(encoding="utf-8")
            with closing(sqlite3.connect(run / f"{file}.sqlite")) as database:
                database.executescript(script.replace(NO_PROVIDER, root_of(provider)))
                if file == "ledger":
                    database.execute("PRAGMA journal_mode = WAL")
    recorded = json.loads((fixture / f"{name}.json").read_text(encoding="utf-8"))
    for job in recorded.get("batches", []):
        provider.batches.jobs[job["id"]] = Job(**job | {"protocol": PROTOCOLS[job["protocol"]]})
    return run, recorded


def reading_of(run):
    """What a user reads in a run, through public names only."""
    opened = fairsweep.open_run(run)
    result = opened.result
    return {
        "tasks": {key: result["tasks"][key] for key in ("planned", "done", "errored")},
        "cost": {key: result["cost"][key] for key in ("total_usd", "agent_usd", "judge_usd")},
        "scores": sorted(_line(row, _SCORE) for row in result["scores"]),
        "rows": sorted(_line(row, _ROW) for row in opened.rows()),
    }


def labels_of(run):
    result = fairsweep.open_run(run).result
    counts = ("check", "agreement", "labellers", "skipped", "waiting", "lapsed")
    corrected = [row | row["corrected"] for row in result["scores"] if row["corrected"]]
    return [
        *(_line(row, counts) for row in result["labelling"]["checks"]),
        *(_line(row, ("arm", "check", "labels", "pass_rate")) for row in corrected),
    ]


def _line(row, keys):
    return " ".join(str(row[key]) for key in keys)


def digests_of(definition, out):
    """Run a definition, and return every digest by which what it stored is found again."""
    tasks = fairsweep.run(definition, out=out, quiet=True).result["tasks"]
    assert tasks["done"] == tasks["planned"], tasks
    of_arm = "JOIN arms ON arms.number = arm_number"
    queries = {
        "arms": "SELECT name, identity FROM arms",
        "helpers": "SELECT key, CAST(body AS TEXT) FROM meta WHERE key LIKE 'helpers:%'",
        "cases": "SELECT id, identity, content FROM cases",
        "rulings": f"SELECT name, key FROM rulings {of_arm}",
        "calls": f"SELECT name, json_extract(CAST(facts AS TEXT), '$.key') FROM calls {of_arm}",
        "rephrasings": "SELECT key FROM rephrasings",
    }
    with closing(sqlite3.connect(out / "ledger.sqlite")) as ledger:
        return {name: sorted(map(" ".join, ledger.execute(sql))) for name, sql in queries.items()}
