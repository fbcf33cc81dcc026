"""How long the dashboard takes to search a run of 20,000 cases, over HTTP.

`--write FOLDER` only writes the definition, and `--run FOLDER` searches a run that another release
made from it.
"""

import argparse
import json
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

import fairsweep
from tests.support.processes import Spawner
from tests.support.watching import Site

CASES, ARMS, TRIES = 20_000, ("old", "new", "cheap"), 5
LONGEST_S = 0.5
QUERIES = (
    "cases?q=case-19999",
    "cases?q=zebra",
    "cases?q=word1",
    # A dozen words that nearly every answer has, that most cases have, and that few have.
    *(f"cases?q={'+'.join(f'word{n}' for n in range(low, low + 12))}" for low in (10, 100, 1000)),
    "cases?q=answer+zebra&filter=failed&arm=new",
    "cases?q=%E6%97%A5%E6%9C%AC",
    "cases?filter=regressed",
    "cases?filter=errored",
    "cases?filter=failed&start=19000",
    "case?id=case-10000&filter=failed",
)


def write(folder):
    """Inputs of 200 characters and answers of 2,200. A fifth of the answers are wrong."""
    draw, vocabulary = random.Random(0), [f"word{number}" for number in range(5_000)]

    def prose(words):
        return " ".join(draw.choices(vocabulary, k=words))

    def save(name, rows):
        (folder / name).write_text("".join(json.dumps(row) + "\n" for row in rows))

    cases = [{"id": f"case-{n}", "input": prose(23), "expected": f"#{n}#"} for n in range(CASES)]
    save("cases.jsonl", cases)
    for arm in ARMS:
        endings = [case["expected"] if draw.random() < 0.8 else "unknown" for case in cases]
        endings[-2] = "a zebra"
        outputs = [f"{prose(250)}. The answer is {ending}" for ending in endings]
        save(f"{arm}.jsonl", ({"case": f"case-{n}", "output": o} for n, o in enumerate(outputs)))
    definition = {
        "name": "many",
        "cases": "cases.jsonl",
        "arms": {arm: {"replay": f"{arm}.jsonl"} for arm in ARMS},
        "checks": {"correct": {"type": "contains", "floor": {"not_derivable": "Free text."}}},
    }
    (folder / "benchmark.json").write_text(json.dumps(definition))
    return folder / "benchmark.json"


def measure(run, folder):
    """Prints each query's median and slowest time, and returns the largest median."""
    spawn, medians = Spawner(folder), []
    try:
        site = Site(spawn("dashboard", run.resolve(), "--port", 0))
        for query in QUERIES:
            times = []
            for _ in range(TRIES):
                began = time.perf_counter()
                reply = site.request(f"/runs/{run.name}/{query}")
                times.append(time.perf_counter() - began)
                assert reply.status == 200, reply.text
            is_whole = "Searched" not in reply.text
            medians.append(statistics.median(times) if is_whole else float("inf"))
            note = "" if is_whole else "  ran out of time"
            print(f"{statistics.median(times):.2f} s, at most {max(times):.2f} s  {query}{note}")
    finally:
        spawn.close()
    return max(medians)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", type=Path)
    parser.add_argument("--run", type=Path)
    options = parser.parse_args()
    if options.write:
        write(options.write)
        return
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if options.run is None:
            fairsweep.run(write(folder), out=folder / "run")
        if measure(options.run or folder / "run", folder) >= LONGEST_S:
            sys.exit(f"A search took {LONGEST_S} s or more.")


if __name__ == "__main__":
    main()
