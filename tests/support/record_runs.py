"""Records the runs that `released_runs.py` brings back, with the code of a release.

Put the release's `definitions`, `workers` and `runner` on PYTHONPATH, and run
`python -m tests.support.record_runs STEP FOLDER`. A step is a function under `STEPS`. What it
wrote stands for users' runs, and is never made again.
"""

import asyncio
import csv
import json
import os
import re
import shutil
import signal
import sqlite3
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import closing
from pathlib import Path

from tests.support import cli
from tests.support.provider import Provider
from tests.support.provider.batches import Batches
from tests.support.released_runs import (
    NO_PROVIDER,
    Purchases,
    digests_of,
    labels_of,
    reading_of,
    restore,
    root_of,
)


class Recorder:
    def __init__(self, fixture, scratch):
        self.fixture, self.folder = fixture, scratch / "project"
        shutil.copytree(fixture, self.folder)
        self.provider = Provider().start()
        os.environ.update(self.provider.environment_for_all)

    def start(self, name, budget="1"):
        self.provider.batches = Batches(self.provider)
        self.bought = Purchases(self.provider)
        self.in_flight = Counter()
        command = cli.command("run", "benchmark.yaml", "--out", name, "--budget", budget)
        self.scheduler = subprocess.Popen(command, cwd=self.folder, stdout=subprocess.DEVNULL)

    def fairsweep(self, *arguments):
        subprocess.run(cli.command(*arguments), cwd=self.folder, check=True)

    def keep(self, name):
        """What is left to buy is what a whole run bought, less the replies that this one got."""
        self.scheduler.wait()
        if name == "finished":
            self.whole = self.bought.calls
        lacks = self.whole - self.bought.calls + self.in_flight
        recorded = {"reading": reading_of(self.folder / name), "lacks": dict(sorted(lacks.items()))}
        if jobs := [job for job in self.provider.batches.jobs.values() if not job.ending]:
            recorded["batches"] = [
                vars(job) | {"protocol": job.protocol.ENDINGS[0]} for job in jobs
            ]
        self.write(f"{name}.sql", _dump(self.folder / name / "ledger.sqlite"))
        self.write(f"{name}.json", recorded)

    def write(self, name, content):
        text = content if isinstance(content, str) else json.dumps(content, indent=1) + "\n"
        text = text.replace(root_of(self.provider), NO_PROVIDER).replace(str(self.folder), ".")
        with (self.fixture / name).open("x", encoding="utf-8") as file:
            file.write(text)

    def finish(self):
        self.start("finished")
        self.keep("finished")

    def kill_at(self, name, model, call):
        async def script(body):
            reply = self.bought(body)
            seen[body["model"]] += 1
            if body["model"] == model and seen[model] == call:
                self.in_flight[self.bought.name_of(body)] += 1
                await asyncio.sleep(1)  # All that came before is committed by then.
                self.scheduler.kill()
            return reply

        seen = Counter()
        self.start(name)
        self.provider.script = script
        self.keep(name)


def runs(recorder):
    """A finished run with its baseline, one stopped by its budget, and one killed at a ruling."""
    recorder.finish()
    recorder.fairsweep("baseline", "save", "finished", "--output", "baseline.json")
    recorder.write("baseline.json", (recorder.folder / "baseline.json").read_text(encoding="utf-8"))
    recorder.start("stopped", budget="0.002")
    recorder.keep("stopped")
    recorder.kill_at("killed_judging", "judge", 4)
    if "workspace:" in (recorder.folder / "benchmark.yaml").read_text():
        # Format 1 had neither workspaces nor a journal, so it lost an answer that was half done.
        recorder.kill_at("killed_in_agent", "thinker", 4)
        recorder.kill_at("killed_in_command", "coder", 4)


def batches(recorder):
    """A run stopped with four batches open, and one killed before it heard that they were made."""
    recorder.finish()
    recorder.start("stopped")
    held = recorder.provider.batches
    held.held = True
    cli.wait_until(lambda: held.steps.count("poll") >= 8, "the batches are polled")
    recorder.scheduler.send_signal(signal.SIGINT)
    recorder.keep("stopped")

    recorder.start("killed_sending")
    held = recorder.provider.batches
    held.after = lambda step: asyncio.sleep(60) if step == "create" else None
    cli.wait_until(lambda: len(held.jobs) == 4, "the batches are made")
    recorder.scheduler.kill()
    recorder.keep("killed_sending")


def labels(recorder):
    """Label the finished run. A later release can do it, which leaves the ledger as it was."""
    run, _ = restore(recorder.fixture, "finished", recorder.folder, recorder.provider)
    recorder.fairsweep("label", run, "--check", "sound", "--draw", "8", "--output", "sheet.csv")
    with (recorder.folder / "sheet.csv").open(encoding="utf-8-sig", newline="") as sheet:
        items = [row["item"] for row in csv.DictReader(sheet)]
    given = zip(items, ("pass", "fail", "pass", "skip", "pass", "pass", "fail"), strict=False)
    rows = "".join(f"{item},{label}\n" for item, label in given)
    (recorder.folder / "labelled.csv").write_text(f"item,label\n{rows}")
    recorder.fairsweep("label", run, "--import", "labelled.csv", "--by", "model")
    recorder.write("finished.labels.sql", _dump(run / "labels.sqlite"))
    recorder.write("labels.json", labels_of(run))


def digests(recorder):
    Purchases(recorder.provider)
    definitions = sorted(recorder.folder.glob("*.yaml"))
    golden = {each.name: digests_of(each, recorder.folder / each.stem) for each in definitions}
    recorder.write("digests.json", golden)


def _dump(file):
    with closing(sqlite3.connect(file)) as database:
        (version,) = database.execute("PRAGMA user_version").fetchone()
        statements = [*database.iterdump(), f"PRAGMA user_version = {version};"]
    return re.sub(r"X'([0-9A-F]+)'", _readable, "\n".join(statements)) + "\n"


def _readable(match):
    try:
        text = bytes.fromhex(match[1]).decode()
    except UnicodeDecodeError:
        return match[0]
    return "CAST('{}' AS BLOB)".format(text.replace("'", "''")) if text.isprintable() else match[0]


STEPS = {step.__name__: step for step in (runs, batches, labels, digests)}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        STEPS[sys.argv[1]](Recorder(Path(sys.argv[2]).resolve(), Path(scratch)))
