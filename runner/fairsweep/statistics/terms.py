"""The values in which statistics are stated. Importing them does not import numpy."""

from typing import Literal

ALPHA = 0.05
# Raise it when the same scores get other verdicts: results stored under another are not shown.
METHOD_VERSION = 2

Interval = tuple[float, float]
PairOutcome = Literal["better", "worse", "equivalent", "underpowered", "inconclusive"]
DIFFERENT = ("better", "worse")
