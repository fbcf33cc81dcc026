"""Grouping each arm's failures by their signs, and ranking the groups against its passes."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator

import numpy as np

from fairsweep.ledger.reader import Ledger
from fairsweep.reducer.counting.column import FAILED, PASSED, WARNED
from fairsweep.reducer.counting.tally import Tally
from fairsweep.reducer.failure_rows import FailureCensus, FailureGroup
from fairsweep.reducer.failures.signs import DEPARTURES, CaseSigns

# Transcripts are slow to read, so a large run is judged by this many failures, and as many passes.
MOST_REPS = 500
_MOST_GROUPS = 20
# Below this, as with 84% of failures and 81% of passes, a sign tells nothing.
_LEAST_LEAD = 0.2
# A departure from the gold is taken to matter when its share of failures is this many times more.
_TELLING_RATIO = 10


class _Sample:
    """Some of one arm's reps on one check, with the positions of those that show each sign."""

    def __init__(self, tally: Tally, arm: str, check: str, marks: Collection[int]) -> None:
        column = tally.columns[arm, check]
        is_marked = np.isin(column.marks, list(marks))
        rows = np.flatnonzero(is_marked.any(axis=1))
        rows = rows[np.argsort(tally.ranks[column.positions[rows]])[:MOST_REPS]]
        self.reps = [
            (int(column.positions[rows[row]]), int(rep) + 1)
            for row, rep in np.argwhere(is_marked[rows])[:MOST_REPS]
        ]
        self.is_whole = len(self.reps) == is_marked.sum()
        self.shown: dict[frozenset[str], list[int]] = defaultdict(list)

    def shares(self) -> dict[str, float]:
        counts: Counter[str] = Counter()
        for signs, positions in self.shown.items():
            counts.update(dict.fromkeys(signs, len(positions)))
        return {sign: count / len(self.reps) for sign, count in counts.items()}

    def showing(self, labels: Collection[str]) -> list[int]:
        found = (each for signs, each in self.shown.items() if not signs.isdisjoint(labels))
        return [position for positions in found for position in positions]


def failure_groups(ledger: Ledger, tally: Tally) -> tuple[list[FailureGroup], list[FailureCensus]]:
    samples = {
        (arm, check): (failures, _Sample(tally, arm, check, [PASSED]))
        for arm, check in _subjects(tally)
        if (failures := _Sample(tally, arm, check, [WARNED, FAILED])).reps
    }
    _read(ledger, {key: failures for key, (failures, _) in samples.items()})
    samples = {key: both for key, both in samples.items() if any(both[0].shown)}
    _read(ledger, {key: passes for key, (_, passes) in samples.items()})
    groups, censuses = [], []
    for (arm, check), (failures, passes) in samples.items():
        ranked, census = _ranked(tally, arm, check, failures, passes)
        groups += ranked
        censuses += [census] if ranked else []
    return groups, censuses


def _subjects(tally: Tally) -> Iterator[tuple[str, str]]:
    for name, check in tally.plan.checks.items():
        if check.parent is None and check.scope == "answer" and not check.against:
            yield from ((arm, name) for arm in tally.live_arms() if (arm, name) in tally.columns)


def _read(ledger: Ledger, samples: dict[tuple[str, str], _Sample]) -> None:
    wanted: dict[int, list[tuple[str, int, str]]] = defaultdict(list)
    for (arm, check), sample in samples.items():
        for position, rep in sample.reps:
            wanted[position].append((arm, rep, check))
    for position, reps in sorted(wanted.items()):
        signs = CaseSigns(ledger, next(ledger.records(position, {arm for arm, _, _ in reps})))
        for arm, rep, check in reps:
            samples[arm, check].shown[signs.of(arm, rep, check)].append(position)


def _ranked(
    tally: Tally, arm: str, check: str, failures: _Sample, passes: _Sample
) -> tuple[list[FailureGroup], FailureCensus]:
    def group(label: str, labels: Collection[str]) -> FailureGroup:
        positions = failures.showing(labels)
        return FailureGroup(
            arm=arm,
            check=check,
            label=label,
            failures=len(positions),
            passes=len(passes.showing(labels)),
            cases=tally.case_list(np.unique(positions)),
        )

    ours, theirs = failures.shares(), passes.shares()
    leads = {sign: _lead(share, theirs.get(sign, 0)) for sign, share in ours.items()}
    labels = [sign for sign, lead in leads.items() if lead >= _LEAST_LEAD or sign not in theirs]
    labels = sorted(labels, key=lambda sign: (-leads[sign], sign))[:_MOST_GROUPS]
    telling = [
        label
        for label in labels
        if label.startswith(DEPARTURES) and ours[label] >= _TELLING_RATIO * theirs.get(label, 0)
    ]
    # With no passes, nothing tells a harmful departure from a harmless one.
    telling = telling if passes.reps else []
    holds_most = len(telling) > 1 and 2 * len(failures.showing(telling)) > len(failures.reps)
    census = FailureCensus(
        arm=arm,
        check=check,
        failures=len(failures.reps),
        passes=len(passes.reps),
        is_sample=not (failures.is_whole and passes.is_whole),
        calls=group(_as_one(telling), telling) if holds_most else None,
        call_labels=telling,
    )
    return [group(label, [label]) for label in labels], census


def _lead(of_failures: float, of_passes: float) -> float:
    """Cohen's h. By a plain difference, 39% against 19% would outrank 19% against none."""
    return 2 * (math.asin(math.sqrt(of_failures)) - math.asin(math.sqrt(of_passes)))


def _as_one(labels: list[str]) -> str:
    """Such as "wrong or extra call to book or cancel"."""
    kinds = [kind.split()[0] for kind in DEPARTURES if any(s.startswith(kind) for s in labels)]
    tools = list(dict.fromkeys(label.partition(" to ")[2] for label in labels))
    named = [*tools[:4], f"{len(tools) - 4} other tools"] if len(tools) > 5 else tools
    return f"{_either(kinds)} call to {_either(named)}"


def _either(words: list[str]) -> str:
    return " or ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
