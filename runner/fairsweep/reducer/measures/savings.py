"""What `stop_early` decided and what that saved, in figures and in words."""

from collections.abc import Iterator, Sequence

from fairsweep.formats import count
from fairsweep.ledger.records import Decisions, Spend
from fairsweep.reducer.counting.tally import Tally
from fairsweep.reducer.document import ArmRow, EarlyStopping, StopRow
from fairsweep_definitions.schema.definition import StopEarly


def best_arms(tally: Tally) -> list[str] | None:
    settings = tally.plan.definition.stop_early
    if settings is None or settings.goal != "best":
        return None
    return [arm for arm in tally.plan.live_arms if arm not in tally.decisions.drops]


def early_stopping(
    tally: Tally, arms: Sequence[ArmRow], spend: Sequence[Spend], *, finished: bool
) -> EarlyStopping | None:
    settings, decisions = tally.plan.definition.stop_early, tally.decisions
    if settings is None:
        return None
    unpriced = {row.arm for row in spend if row.unpriced}
    stopped = [row for row in arms if row.tasks.spared]
    saved = None if any(row.arm in unpriced for row in stopped) else sum(map(_saved_usd, stopped))
    rows = list(_stop_rows(settings, decisions, tally.plan.live_arms))
    return EarlyStopping(
        check=settings.check or "",
        goal=settings.goal,
        margin=settings.margin,
        saved_usd=saved,
        stops=sorted(rows, key=lambda row: row.cases or len(tally.ids)),
        summary=_about_best(settings, decisions, best_arms(tally), finished),
    )


def _saved_usd(row: ArmRow) -> float:
    finished = row.tasks.done + row.tasks.errored
    return row.tasks.spared * (row.agent_usd + row.judge_usd) / finished


def _stop_rows(settings: StopEarly, decisions: Decisions, arms: list[str]) -> Iterator[StopRow]:
    for arm in arms:
        stop, drop = decisions.stops.get(arm), decisions.drops.get(arm)
        if drop:
            summary = f"{arm} was dropped after {count(drop.cases, 'case')}: it trailed {drop.by}"
            if stop is None or stop.cases > drop.cases:
                until = f" to {count(stop.cases, 'case')}" if stop else ""
                summary += f". It went on{until}, for a gate or a control"
            yield StopRow(
                arm=arm,
                cases=stop.cases if stop else None,
                reason="dropped",
                beaten_by=drop.by,
                summary=f"{summary}.",
            )
        elif stop:
            why = {
                "decided": "no undecided pair needs it",
                "equivalent": f"it is within {_points(settings)} of the arm that it is paired with",
                "last_left": "it is the last arm left",
            }[stop.reason]
            summary = f"{arm} stopped after {count(stop.cases, 'case')}: {why}."
            yield StopRow(
                arm=arm, cases=stop.cases, reason=stop.reason, beaten_by=None, summary=summary
            )


def _about_best(
    settings: StopEarly, decisions: Decisions, best: list[str] | None, finished: bool
) -> str:
    if best is None:
        return ""
    if len(best) == 1:
        return f"{best[0]} is the best arm on {settings.check}: every other was dropped."
    names = f"{', '.join(best[:-1])} and {best[-1]}"
    if all(arm in decisions.stops for arm in best):
        return f"{names} are the best arms on {settings.check}, within {_points(settings)}."
    when = "were still in the running when the cases ran out" if finished else "are in the running"
    return f"{names} {when}, for the best arm on {settings.check}."


def _points(settings: StopEarly) -> str:
    return f"{(settings.margin or 0) * 100:g} points"
