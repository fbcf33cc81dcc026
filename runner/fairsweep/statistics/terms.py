"""The values in which statistics are stated. Importing them does not import numpy."""

from typing import Literal

Interval = tuple[float, float]
PairOutcome = Literal["better", "worse", "equivalent", "underpowered", "inconclusive"]
