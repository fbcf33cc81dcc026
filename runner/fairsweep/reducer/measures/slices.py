"""The live arms' figures for each category and tag."""

from typing import Literal

import numpy as np

from fairsweep.reducer.counting.tally import Tally
from fairsweep.reducer.document import Slice
from fairsweep.reducer.measures.pairs import pair_live_arms
from fairsweep.reducer.measures.scores import score_row

# A column with another value in every row is no way to slice, and would swamp the document.
MOST_SLICES = 200


def slices(tally: Tally) -> list[Slice]:
    """The largest `MOST_SLICES` categories, and as many tags, by name."""
    return [
        *(_slice(tally, "category", *group) for group in _largest(tally.categories)),
        *(_slice(tally, "tag", *group) for group in _largest(tally.tags)),
    ]


def _largest(groups: dict[str, list[int]]) -> list[tuple[str, list[int]]]:
    by_size = sorted(groups.items(), key=lambda group: (-len(group[1]), group[0]))
    return sorted(by_size[:MOST_SLICES])


def _slice(tally: Tally, by: Literal["category", "tag"], name: str, positions: list[int]) -> Slice:
    cases = np.array(positions, dtype=np.int64)
    return Slice(
        by=by,
        name=name,
        cases=len(cases),
        scores=[
            score_row(tally, arm, check, cases)
            for arm, check in tally.columns
            if tally.plan.arms[arm].live
        ],
        pairs=[
            pairing.row(tally)
            for check in tally.plan.checks
            for pairing in pair_live_arms(tally, check, cases)
        ],
    )
