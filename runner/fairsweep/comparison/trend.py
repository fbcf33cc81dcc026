"""The trend over the runs of one benchmark, and where they stop being comparable."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal

from pydantic import Field

from fairsweep.comparison.baseline import Baseline
from fairsweep.comparison.compare import compare_runs
from fairsweep.comparison.document import Comparison
from fairsweep.ledger.database import LEDGER_FILE, RUNS_FOLDER
from fairsweep.ledger.reader import Ledger
from fairsweep.reducer.document import Row, Verdict
from fairsweep.statistics.terms import Interval, PairOutcome
from fairsweep_definitions.errors import InputError

MOST_RUNS = 30


class TrendScore(Row):
    """One arm on one check. The change is from the last run with scores, if that is comparable."""

    arm: str
    check: str
    mean: float | None
    measured: int
    delta: float | None = None
    interval: Interval | None = None
    outcome: PairOutcome | None = None
    exclusions_matter: bool = Field(default=False, description="Missing cases could show a change.")


class TrendRun(Row):
    """One run. A VOID or unfinished one has no scores, and the next is compared across it."""

    run: str
    verdict: Verdict
    finished: bool
    cases: int
    aside: Literal["pilot", "holdout"] | None = Field(description="Why it is off the line.")
    scores: list[TrendScore]
    broken: list[str] = Field(description="The checks that cannot be compared with earlier runs.")
    reasons: list[str] = Field(description="Why they cannot.")


class Trend(Row):
    """The runs of a benchmark, the oldest first."""

    schema_version: Literal[1] = 1
    name: str
    runs: list[TrendRun]


def runs_beside(run: str) -> list[Path]:
    """The latest runs of this run's benchmark, oldest first, less dry runs and those under way.

    They are looked for in the folder that holds it, and under `.fairsweep/runs`.
    """
    with Ledger.open(run) as ledger:
        ledger.require_one_benchmark()
        name, folder = ledger.state().name, ledger.run_folder
        benchmark = ledger.folder.relative_to(folder)
    places = (folder.resolve().parent, RUNS_FOLDER)
    near = [file.parent for place in places for file in sorted(place.glob(f"*/{LEDGER_FILE}"))]
    found: dict[str, tuple[float, Path]] = {}
    for candidate in (each / benchmark for each in (folder, *near)):
        try:
            with Ledger.open(candidate) as ledger:
                state = ledger.state()
        except InputError:
            continue
        if state.name == name and state.status != "running" and not state.mock:
            found.setdefault(state.id, (state.created_at, candidate))
    return [path for _, path in sorted(found.values())][-MOST_RUNS:]


def trend_of(runs: Iterable[Baseline]) -> Trend:
    """It holds two runs at a time, so pass a generator."""
    rows: list[TrendRun] = []
    name = ""
    earlier: Baseline | None = None
    for run in runs:
        name, has_scores = run.name, run.finished and run.verdict != "VOID"
        comparison, aside = None, _aside(run, earlier)
        if earlier and has_scores and aside != "holdout":
            comparison = compare_runs(earlier, run, needs_shared_arm=False)
        line = [row for row in rows if row.scores and not row.aside]
        if earlier and comparison and len(line) == 1 and _aside(earlier, run) == "pilot":
            # Only a pilot came before, so the line begins here.
            line[0].aside, comparison = "pilot", None
        checks = [check for check in run.checks if "/" not in check] if has_scores else []
        paired = {pair.check for pair in comparison.pairs} if comparison else set()
        reasons = comparison.reasons if comparison and not aside else []
        rows.append(
            TrendRun(
                run=run.run,
                verdict=run.verdict,
                finished=run.finished,
                cases=len(run.cases),
                aside=aside,
                scores=_scores(run, checks, comparison),
                broken=[check for check in checks if reasons and check not in paired],
                reasons=reasons,
            )
        )
        earlier = run if has_scores and not aside else earlier
    return Trend(name=name, runs=rows)


def _aside(run: Baseline, earlier: Baseline | None) -> Literal["pilot", "holdout"] | None:
    """A line of runs that all have the same `--limit` is a line like any other."""
    if run.held_out:
        return "holdout"
    is_smaller = earlier is not None and len(run.cases) < len(earlier.cases)
    return "pilot" if is_smaller and run.sample_seed is not None else None


def _scores(
    run: Baseline, checks: Sequence[str], comparison: Comparison | None
) -> list[TrendScore]:
    pairs = {(pair.arm, pair.check): pair for pair in comparison.pairs} if comparison else {}
    rows = []
    for check in checks:
        for name, arm in run.arms.items():
            if check not in arm.scores:
                continue
            scores = [score for score in arm.scores[check] if score is not None]
            mean = math.fsum(scores) / len(scores) if scores else None
            row = TrendScore(arm=name, check=check, mean=mean, measured=len(scores))
            if pair := pairs.get((name, check)):
                row.delta, row.interval, row.outcome = pair.delta, pair.interval, pair.outcome
                row.exclusions_matter = pair.exclusions_matter
            rows.append(row)
    return rows
