"""One case with every arm's answers, results, calls and receipts, as JSON data."""

import difflib
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from fairsweep.ledger.drawn import still_drawn
from fairsweep.ledger.journal import calls_of
from fairsweep.ledger.labels import read_items
from fairsweep.ledger.reader import Ledger
from fairsweep.ledger.records import CaseRecord, FinishedTask
from fairsweep.ledger.search import cases_between
from fairsweep.ledger.vettings import vetting_of
from fairsweep.reducer.counting.completion import Completer, Reps
from fairsweep_definitions.data.outcomes import Outcome
from fairsweep_definitions.data.results import Result
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.schema.plan import Plan

CaseView = dict[str, Any]

# Spelling suggestions compare every id, which is too slow on the largest runs.
_IDS_TO_SUGGEST_FROM = 5_000


def case_view(
    ledger: Ledger, case_id: str, completer: Completer | None = None, *, with_calls: bool = True
) -> CaseView:
    """The view of a case. Raises InputError when the run has no such case.

    Making a `completer` can read the whole ledger, so pass one when viewing several cases.
    """
    with ledger.snapshot():
        record = _find(ledger, case_id)
        completed = list((completer or Completer(ledger)).complete(record))
        outcomes = ledger.outcomes(case_id)
        receipts = defaultdict(list)
        for receipt in ledger.receipts(case_id):
            receipts[receipt["arm"], receipt["rep"]].append(receipt)
        calls = defaultdict(list)
        for call in calls_of(ledger, case_id):
            calls[call["arm"], call["rep"]].append(call)
        leaks, vetting = _leaks(ledger, record), vetting_of(ledger, record.position)
        labels = _labels(ledger, case_id)

    plan = ledger.plan
    arms = []
    for found in sorted(completed, key=lambda found: not plan.arms[found.arm].live):
        name, control = found.arm, plan.arms[found.arm].settings.control
        reps = [
            {"rep": rep}
            | _progress(finished_task, "spared" if found.stopped else "pending")
            | outcomes.get((name, rep), Outcome()).model_dump(exclude={"trace"})
            | {"results": _results(plan, found, rep), "receipts": receipts[name, rep]}
            | {"labels": labels[name, rep]}
            | {"calls": calls[name, rep] if with_calls else [], "prompt": _prompt(calls[name, rep])}
            for rep, finished_task in enumerate(found.finished_tasks, start=1)
        ]
        arms.append(
            {
                "name": name,
                "reference": name == plan.reference,
                "is_rival": any(check.against == name for check in plan.checks.values()),
                "control": control.must if control else None,
                "stopped": found.stopped,
                "leaks": sorted(check for arm, check in leaks if arm == name),
                "settings": plan.arms[name].settings.model_dump(include={"system", "prompt"}),
                "reps": reps,
            }
        )
    case = record.case.model_dump()
    view = {"run": ledger.state().id, "position": record.position, "case": case, "arms": arms}
    view["user_opens"] = bool(plan.definition.user and plan.definition.user.opens)
    return view | {"broken": vetting if vetting and vetting["problem"] else None}


def narrowed(view: CaseView, arms: Sequence[str], rep: int | None) -> CaseView:
    """The view with only these arms (default: all) and this rep (default: all)."""
    known = [arm["name"] for arm in view["arms"]]
    for name in arms:
        if name not in known:
            fix = f"Choose from {', '.join(known)}."
            raise InputError(f"no arm {name!r} answers this case", place="--arm", fix=fix)
    kept = [arm for arm in view["arms"] if not arms or arm["name"] in arms]
    if rep is not None:
        most = max((len(arm["reps"]) for arm in kept), default=0)
        if rep > most:
            raise InputError(f"there is no rep {rep}", place="--rep", fix=f"Choose 1 to {most}.")
        kept = [arm | {"reps": [arm["reps"][rep - 1]]} for arm in kept if rep <= len(arm["reps"])]
    return view | {"arms": kept}


def _find(ledger: Ledger, case_id: str) -> CaseRecord:
    try:
        record = ledger.record(case_id)
    except UnicodeEncodeError:
        record = None
    if record is not None:
        return record
    ids = [case for case, _ in cases_between(ledger, 0, _IDS_TO_SUGGEST_FROM)]
    nearest = difflib.get_close_matches(case_id, ids, n=3) or ids[:3]
    raise InputError(
        f"this run has no case {case_id!r}",
        file=ledger.folder,
        fix=f"Name a case by its id, such as {', '.join(map(repr, nearest))}.",
    )


def _labels(ledger: Ledger, case_id: str) -> dict[tuple[str, int], list[dict[str, str]]]:
    """By (arm, rep), the labels on the answers as they are now."""
    labels = defaultdict(list)
    items = (item for item in read_items(ledger.folder) if item.case == case_id)
    for item, *_ in still_drawn(ledger, items):
        for label in item.labels:
            given = {"check": item.check, "label": label.value, "labelled_by": label.by}
            labels[item.arm, item.rep].append(given)
    return labels


def _leaks(ledger: Ledger, record: CaseRecord) -> set[tuple[str, str]]:
    """Each (control, check) that did not do on this case what it must."""
    if all(ledger.plan.arms[arm].live for arm in record.finished_tasks):
        return set()
    # Imported here, since it loads numpy.
    from fairsweep.reducer.cases.search import CaseQuery, CaseSearch

    return CaseSearch(ledger, CaseQuery("leaked")).met_at(record.position)


def _prompt(calls: Sequence[dict[str, Any]]) -> Any:
    """The agent's first request, from the try that gave the answer."""
    own = [call for call in calls if call["purpose"] == "agent"]
    return min(own, key=lambda call: call["wasted"])["request"] if own else None


def _progress(finished_task: FinishedTask | None, unfinished: str) -> dict[str, Any]:
    if finished_task is None:
        return {"status": unfinished, "error": None, "cut_off": False}
    status = "errored" if finished_task.error else "done"
    return {"status": status, "error": finished_task.error, "cut_off": finished_task.cut_off}


def _results(plan: Plan, completed: Reps, rep: int) -> list[dict[str, Any]]:
    """A finished rep's results, each composite before its parts."""
    if completed.finished_tasks[rep - 1] is None:
        return []
    return [_result(plan, check, stored[rep - 1]) for check, stored in completed.results.items()]


def _result(plan: Plan, check: str, stored: dict[str, Any]) -> dict[str, Any]:
    return {
        "check": check,
        "parent": plan.checks[check].parent,
        "depth": check.count("/"),
        "threshold": plan.checks[check].threshold,
        **result_fields(Result(**stored)),
    }


def result_fields(result: Result) -> dict[str, Any]:
    """A result as `show` and `grade` publish it."""
    return {
        "state": result.state,
        "status": result.status,
        "score": result.score,
        "passed": result.passed,
        "reason": result.reason,
        "details": result.details,
    }
