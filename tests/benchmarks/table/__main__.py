"""Times everything that users call, at a small size and at ten times that.

A figure is the CPU time of a process and its children, after its imports unless the row says so.
It fails if a row breaks, or costs over twelve times as much at ten times the size.
"""

import argparse
import sys
import traceback

from tests.benchmarks.rig import Rig, Targets

from tests.benchmarks.table import running, reading, containers  # noqa: F401  # isort: skip
from tests.benchmarks.table.measure import ROWS, Bench, Unavailable, seconds

MOST_GROWTH = 12
# Ten times is linear, so one noisy measurement could pass the limit. The least of these counts.
TRIES = 3
LINE = "{:34}{:>13}{:>7}{:>7}{:>7}  {:26}{:>7}{:>8}  {}"


def measure(bench, row):
    """Seconds at each size, and the peer's at the larger."""
    small = large = float("inf")
    for _ in range(TRIES):
        small = min(small, seconds(row.trial(bench, row.size).work, row.clock))
        trial = row.trial(bench, 10 * row.size)
        large = min(large, seconds(trial.work, row.clock))
        if large <= MOST_GROWTH * small:
            break
    return small, large, trial.peer.name, seconds(trial.peer.work, row.clock)


def report(bench, row):
    """Prints the row, and says whether it holds."""
    try:
        small, large, peer_name, peer = measure(bench, row)
    except Unavailable as reason:
        print(f"{row.name:34}not timed: {reason}")
        return True
    except Exception:
        print(f"{row.name:34}BROKE\n{traceback.format_exc()}")
        return False
    faults = ["GROWS TOO FAST"] * (large > MOST_GROWTH * small)
    if row.most_of_peer and large > row.most_of_peer * peer:
        faults.append(f"OVER {row.most_of_peer:.0%} OF ITS PEER")
    figures = (f"{small:.2f}", f"{large:.2f}", f"{large / small:.1f}")
    beside = (peer_name, f"{peer:.3f}", f"{large / peer:.2f}")
    size = f"{row.size:,} {row.unit}"
    print(LINE.format(row.name, size, *figures, *beside, ", ".join(faults)).rstrip())
    return not faults


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", default=[""], help="parts of rows' names")
    words = parser.parse_args().only
    for word in words:
        if not any(word in row.name for row in ROWS):
            parser.error(f"no row has {word!r}. Choose from {[row.name for row in ROWS]}")
    sys.stdout.reconfigure(line_buffering=True)
    targets = Targets()
    print(LINE.format("", "size", "s", "at 10x", "growth", "peer or floor", "s", "ratio", ""))
    with Rig() as rig:
        bench = Bench(rig)
        for row in ROWS:
            if any(word in row.name for word in words):
                targets.missed += not report(bench, row)
    targets.exit()


main()
