"""An estimate in words."""

from collections.abc import Iterator
from typing import Any

from fairsweep.formats import count, duration, money


def estimate_lines(document: dict[str, Any]) -> Iterator[str]:
    cases, cost = count(document["cases"], "case"), document["cost"]
    yield f"{count(document['tasks'], 'task')} over {cases}: {_range(cost)}."
    for arm in document["arms"]:
        yield f"  {arm['arm']}: {count(arm['tasks'], 'task')}, {_range(arm)}"
    if cost["high_usd"]:
        yield "The range runs from one-token replies to every reply at its cap, with no retry."
    if (budget := document["budget_usd"]) is not None and budget < cost["low_usd"]:
        yield f"The budget of {money(budget)} will stop the run before its end."
    yield from document["notes"]
    if document["pilot"]:
        yield ""
        yield from _pilot_lines(document["pilot"])


def _range(bounds: dict[str, Any]) -> str:
    low, high = bounds["low_usd"], bounds["high_usd"]
    if high is None:
        return f"at least {money(low)}" if low else "cost unknown"
    return f"{money(low)} to {money(high)}" if high else "free"


def _pilot_lines(pilot: dict[str, Any]) -> Iterator[str]:
    yield f"The pilot of {count(pilot['cases'], 'case')} cost {money(pilot['cost']['total_usd'])}."
    if pilot["stop_cause"]:
        cause = pilot["stop_cause"].replace("_", " ")
        yield f"It stopped early ({cause}), so it projects nothing. `fairsweep report` says why."
        return
    if errored := pilot["tasks"]["errored"]:
        yield f"{errored:,} of its tasks errored, so the projection may be too low."
    cost = "an unknown cost" if pilot["projected_usd"] is None else money(pilot["projected_usd"])
    time = (
        f"about {duration(pilot['projected_seconds'])} with {pilot['concurrency']} tasks in flight"
    )
    time = "in batches" if pilot["projected_seconds"] is None else time
    yield f"The full run: {time}, for {cost}."
    if saving := pilot["projected_saving"]:
        tasks = f"{saving['low_tasks']:,} to {count(saving['high_tasks'], 'task')}"
        worth = f", worth {money(saving['low_usd'])} to {money(saving['high_usd'])}"
        yield f"Of that, stop_early should spare {tasks}{worth if saving['high_usd'] else ''}."
    for check, difference in pilot["detectable_difference"].items():
        if difference is not None:
            yield f"On {check} it can detect a difference of {difference * 100:.1f} points."
    if pilot["detect"] == []:
        yield "The pilot measured no case for two arms, so it cannot say what a gap would take."
    for need in pilot["detect"] or ():
        yield from _need_lines(need)


def _need_lines(need: dict[str, Any]) -> Iterator[str]:
    cost = "an unknown cost" if need["usd"] is None else f"about {money(need['usd'])}"
    yield (
        f"To show a gap of {need['gap'] * 100:g} points on {need['check']} four times in five takes"
        f" {count(need['cases'], 'case')} with {count(need['reps'], 'rep')}, for {cost}"
        f" ({need['arm']} against {need['reference']})."
    )
    if not need["enough"]:
        yield (
            f"  The file is too small: its {count(need['usable_cases'], 'case')} for this check can"
            f" show {need['can_show'] * 100:.1f} points."
        )
        if need["reps"] == 1:
            yield "  A pilot with --reps 2 tells whether more reps would do instead."
