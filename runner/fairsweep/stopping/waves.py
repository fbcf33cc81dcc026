"""How far work may go under `stop_early` when each round of calls is a batch that takes hours."""

from collections.abc import Callable

from fairsweep.stopping.rule import next_look
from fairsweep.stopping.stopper import short_reach
from fairsweep_definitions.schema.plan import Plan
from fairsweep_workers.gateway.providers import uses_batches

_FIRST_WAVE = 60
_GROWTH = 1.5


def reach_of(plan: Plan) -> Callable[[int], int]:
    return wave_reach if uses_batches(plan) else short_reach


def wave_reach(decided: int) -> int:
    """The end of the wave after `decided` cases. Waves end at looks, so each opens whole."""
    end, wanted = 0, float(_FIRST_WAVE)
    while end <= decided:
        while end < wanted:
            end = next_look(end)
        wanted = end * _GROWTH
    return end
