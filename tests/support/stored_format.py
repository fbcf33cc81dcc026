"""Runs as earlier versions stored them, kept as SQL in tests/fixtures/format_N.

When the ledger gets a new format, copy the latest folder without its ledger.sql and run
`python -m tests.support.stored_format FOLDER`. An existing dump stands for users' runs, and is
never made again.
"""

import json
import os
import re
import shutil
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import fairsweep
from tests.support.provider import Provider

FIXTURES = Path(__file__).parents[1] / "fixtures"


def restore(fixture, folder):
    """Copy the fixture into `folder`, and return the run's folder there."""
    shutil.copytree(fixture, folder, dirs_exist_ok=True)
    (folder / "run").mkdir()
    with closing(sqlite3.connect(folder / "run" / "ledger.sqlite")) as ledger:
        ledger.executescript((fixture / "ledger.sql").read_text(encoding="utf-8"))
    return folder / "run"


def dump(fixture):
    provider = Provider().start()
    os.environ.update(provider.environment, AI_INFERENCE_PROVIDER="openai")
    with tempfile.TemporaryDirectory() as scratch:
        run = fairsweep.run(fixture / "benchmark.yaml", out=scratch)
        with closing(sqlite3.connect(run.folder / "ledger.sqlite")) as ledger:
            _forget_the_machine(ledger)
            (version,) = ledger.execute("PRAGMA user_version").fetchone()
            statements = [*ledger.iterdump(), f"PRAGMA user_version = {version};"]
    text = re.sub(r"X'([0-9A-F]+)'", _readable, "\n".join(statements))
    with (fixture / "ledger.sql").open("x", encoding="utf-8") as file:
        file.write(text.replace(provider.url, "http://provider.invalid/v1") + "\n")


def _forget_the_machine(ledger):
    (body,) = ledger.execute("SELECT body FROM meta WHERE key = 'state'").fetchone()
    state = json.dumps(json.loads(body) | {"app_dir": "."}).encode()
    ledger.execute("UPDATE meta SET body = ? WHERE key = 'state'", (state,))
    ledger.execute("UPDATE meta SET body = ? WHERE key = 'app_dir_from_run'", (b'".."',))


def _readable(match):
    text = bytes.fromhex(match[1]).decode().replace("'", "''")
    return f"CAST('{text}' AS BLOB)"


if __name__ == "__main__":
    dump(Path(sys.argv[1]))
