"""How far work may go under `stop_early` when each round of calls is a batch that takes hours."""

from collections.abc import Callable

from fairsweep.stopping.rule import next_look
from fairsweep.stopping.stopper import short_reach
from fairsweep_definitions.schema.plan import Plan
from fairsweep_workers.gateway.providers import uses_batches

_FIRST_WAVE = 60
_GROWTH = 1.5


def reach_of(plan: Plan, looked_at: int = 0) -> Callable[[int], int]:
    """Over cases that were `looked_at` before, work keeps to the next look.

    To run ahead there would buy answers past a stop that is about to be found again.
    """
    if uses_batches(plan):
        return wave_reach
    return lambda decided: decided if decided < looked_at else short_reach(decided)


def wave_reach(decided: int) -> int:
    """The end of the wave after `decided` cases. Waves end at looks, so each opens whole."""
    end, wanted = 0, float(_FIRST_WAVE)
    while end <= decided:
        while end < wanted:
            end = next_look(end)
        wanted = end * _GROWTH
    return end
