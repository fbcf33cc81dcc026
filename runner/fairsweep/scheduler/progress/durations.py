"""How long a run has left, from what each arm's tasks take."""

from collections import defaultdict, deque
from collections.abc import Mapping
from statistics import fmean

_RECENT_TASKS = 200


class Durations:
    """The arms' recent durations. A count of finished tasks is no guide: quick ones end first."""

    def __init__(self) -> None:
        self._durations: defaultdict[str, deque[float]] = defaultdict(
            lambda: deque(maxlen=_RECENT_TASKS)
        )

    def note(self, arm: str, seconds: float) -> None:
        self._durations[arm].append(seconds)

    def seconds_left(
        self, pending: Mapping[str, int], under_way: set[str], places: int
    ) -> float | None:
        """None while an arm has tasks under way and none finished. One yet to begin is average."""
        means = {arm: fmean(durations) for arm, durations in self._durations.items()}
        if not (means and places) or under_way - means.keys():
            return None
        usual = fmean(means.values())
        work = {arm: count * means.get(arm, usual) for arm, count in pending.items() if count}
        # However many places there are, the slowest task takes one of them.
        longest = max((means.get(arm, usual) for arm in work), default=0.0)
        return max(sum(work.values()) / places, longest / 2)
