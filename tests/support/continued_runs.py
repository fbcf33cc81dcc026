"""A benchmark that a test edits between runs, with what each run bought from the provider."""

import sqlite3
from collections import Counter
from contextlib import closing

import yaml

import fairsweep
from tests.support.cli import sums
from tests.support.sweeps import EXACT, RUBRIC


class Sweep:
    """Two cases, one model arm, a code check and a judged one. Edit `definition` to change it."""

    def __init__(self, folder, provider):
        self.folder, self.provider, self.out = folder, provider, folder / "run"
        self.definition = {
            "name": "sums",
            "cases": sums(2),
            "models": {name: provider.model(name) for name in ("adder", "wrong", "judge")},
            "judge": "judge",
            "arms": {"solver": {"model": "adder"}},
            "checks": {"correct": dict(EXACT), "sound": dict(RUBRIC)},
        }

    def __getitem__(self, key):
        return self.definition[key]

    def __setitem__(self, key, value):
        self.definition[key] = value

    def write(self):
        file = self.folder / "benchmark.yaml"
        file.write_text(yaml.safe_dump(self.definition, sort_keys=False))
        return file

    def buy(self, **options):
        """Run it, and return the calls that the provider billed for that, by model."""
        before = Counter(self.provider.by_model)
        self.run = fairsweep.run(self.write(), **{"out": self.out} | options)
        return dict(self.provider.by_model - before)

    def score(self, check, arm="solver"):
        rows = self.run.result["scores"]
        return next(row for row in rows if (row["arm"], row["check"]) == (arm, check))

    def outputs(self, arm="solver"):
        return {row["case"]: row["output"] for row in self.run.rows() if row["arm"] == arm}

    def stored(self):
        with closing(sqlite3.connect(self.out / "ledger.sqlite")) as ledger:
            return list(ledger.iterdump()), (self.out / "result.json").read_text()
