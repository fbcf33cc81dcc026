"""Golds that are probably wrong: nearly all the arms give the same other answer."""

import ast
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from typing import TYPE_CHECKING, NamedTuple

from fairsweep.ledger.reader import Ledger
from fairsweep.ledger.records import CaseRecord, FinishedTask
from fairsweep.reducer.failure_rows import Suspect, Suspects
from fairsweep_definitions.checks.core.wording import clipped
from fairsweep_definitions.schema.plan import Plan

if TYPE_CHECKING:
    from fairsweep.reducer.counting.tally import Tally

FEWEST_ARMS = 3
_NEARLY_ALL = 0.8
MOST_EXAMINED = 2_000
_MOST_LISTED = 20
_LONGEST_ANSWER = 300

# These checks name the answer that they read. The others are compared by the whole output.
_READ_AN_ANSWER = ("choice", "exact", "math", "number")
_READ_THE_OUTPUT = ("contains", "f1_score", "similarity")
_GOT = re.compile(r"""Expected .*?, got ('.*'|".*"|\w+)\.""")


class _Given(NamedTuple):
    """What makes two answers the same, and the answer's text if the check quoted it whole."""

    key: Hashable
    text: str | None


def checks_of_golds(plan: Plan) -> list[str]:
    def reads_gold(name: str) -> bool:
        settings = plan.definition.checks.get(name)
        options = (settings and settings.model_extra) or {}
        has_own_value = options.get("negate") or "value" in options
        return plan.checks[name].type in (*_READ_AN_ANSWER, *_READ_THE_OUTPUT) and not has_own_value

    return list(filter(reads_gold, plan.checks))


def suspects_in(ledger: Ledger, record: CaseRecord, checks: list[str]) -> Iterator[Suspect]:
    """An arm's answer is the one that most of its reps gave."""
    plan = ledger.plan
    for check in checks:
        measured = 0
        agreeing: dict[Hashable, list[tuple[str, int, _Given]]] = defaultdict(list)
        for arm, tasks in record.finished_tasks.items():
            if not plan.arms[arm].live or arm in record.stopped:
                continue
            given = {
                rep: _given(task, check, plan.checks[check].type)
                for rep, task in tasks.items()
                if task.results.get(check, {}).get("state") == "measured"
            }
            measured += bool(given)
            others = {rep: each for rep, each in given.items() if each}
            for key, reps in Counter(each.key for each in others.values()).most_common(1):
                if 2 * reps > len(given):
                    rep = next(rep for rep, each in others.items() if each.key == key)
                    agreeing[key].append((arm, rep, others[rep]))
        most = max(agreeing.values(), key=len, default=[])
        if len(most) >= max(FEWEST_ARMS, _NEARLY_ALL * measured):
            arm, rep, first = most[0]
            yield Suspect(
                case=record.case.id,
                check=check,
                expected=[clipped(gold, _LONGEST_ANSWER) for gold in record.case.golds],
                answer=first.text or _output(ledger, record, arm, rep),
                arms=[arm for arm, _, _ in most],
                measured_arms=measured,
            )


def _given(task: FinishedTask, check: str, kind: str) -> _Given | None:
    """None for a pass, and for a failure that gave no answer."""
    result = task.results[check]
    reason, cause = result.get("reason", ""), result.get("details", {}).get("cause")
    if result["status"] != "FAIL" or task.failure or cause not in (None, "wrong_choice"):
        return None
    if kind in _READ_THE_OUTPUT:
        has_answer = task.output_digest is not None and not reason.startswith("`extract`")
        return _Given(task.output_digest, None) if has_answer else None
    if not (found := _GOT.fullmatch(reason)):
        return None
    text = found[1]
    if text.endswith(("…'", '…"')):
        return _Given(task.output_digest, None)
    with suppress(ValueError, SyntaxError):
        text = str(ast.literal_eval(text))
    with suppress(InvalidOperation):
        if kind != "exact" and (number := Decimal(text)).is_finite():
            return _Given((number,), text)
    return _Given(text.casefold(), text) if text else None


def _output(ledger: Ledger, record: CaseRecord, arm: str, rep: int) -> str:
    answer = ledger.outcomes(record.case.id)[arm, rep].answer
    return clipped(answer.output.strip() if answer else "", _LONGEST_ANSWER)


def suspects(ledger: Ledger, tally: "Tally") -> Suspects:
    """Only the cases that enough arms failed are read again, and of those only so many."""
    import numpy as np

    from fairsweep.reducer.counting.column import FAILED, PASSED

    arms, checks = tally.live_arms(), checks_of_golds(tally.plan)
    if len(arms) < FEWEST_ARMS:
        return Suspects()
    is_candidate = np.zeros(len(tally.ids), dtype=np.bool_)
    for check in checks:
        failing, passing = np.zeros((2, len(tally.ids)), dtype=np.int16)
        for column in (tally.columns[arm, check] for arm in arms if (arm, check) in tally.columns):
            failed, passed = column.reps_marked(FAILED), column.reps_marked(PASSED)
            failing[column.positions[failed > passed]] += 1
            passing[column.positions[(failed <= passed) & (passed > 0)]] += 1
        is_candidate |= (failing >= FEWEST_ARMS) & (failing >= _NEARLY_ALL * (failing + passing))
    positions = np.flatnonzero(is_candidate)
    found = [
        suspect
        for position in positions[:MOST_EXAMINED].tolist()
        for suspect in suspects_in(ledger, next(ledger.records(position, arms)), checks)
    ]
    return Suspects(
        count=len({suspect.case for suspect in found}),
        is_whole=len(positions) <= MOST_EXAMINED,
        first=found[:_MOST_LISTED],
    )
