"""The values in which statistics are stated. Importing them does not import numpy."""

from typing import Literal

ALPHA = 0.05

Interval = tuple[float, float]
PairOutcome = Literal["better", "worse", "equivalent", "underpowered", "inconclusive"]
