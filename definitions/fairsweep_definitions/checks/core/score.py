"""A score: what a check written in Python can return in place of a bool or a float."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Score:
    """A `value` from 0 to 1 (or a bool), with why, and which named assertions held.

    The value alone decides; the assertions, passed ones too, are kept for the reader.
    """

    value: float | bool
    reason: str = ""
    assertions: Mapping[str, bool] = field(default_factory=dict)
