"""Finding the answer that an item was drawn from, unless it has changed since."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from fairsweep.ledger.labels import Item
from fairsweep.ledger.reader import Ledger
from fairsweep.ledger.records import CaseRecord
from fairsweep_definitions.data.cases import Case
from fairsweep_definitions.data.encoding import digest
from fairsweep_definitions.data.outcomes import Outcome

_ASKED = {"input", "context", "history", "tools", "turns", "images"}
_SAID: dict[str, Any] = {
    "answer": {
        **dict.fromkeys(("output", "context", "plan", "reasoning"), True),
        "tool_calls": {"__all__": {"name", "arguments", "result", "error", "executed"}},
        "messages": {"__all__": {"role", "content"}},
    },
    "dialogue": True,
    "changes": True,
}


class Drawn(NamedTuple):
    """An item with its answer, and the check's stored result: None while it is not scored."""

    item: Item
    record: CaseRecord
    outcome: Outcome
    result: dict[str, Any] | None

    @property
    def verdict(self) -> str | None:
        """`pass`, `warn` or `fail`."""
        if self.result is None or self.result["state"] != "measured":
            return None
        return str(self.result["status"]).lower()


def answer_digest(case: Case, outcome: Outcome) -> str:
    """Of what was asked and said: no gold, time or cost. Stored labels depend on it."""
    return digest(
        case.model_dump(include=_ASKED, exclude_defaults=True),
        outcome.model_dump(include=_SAID, exclude_defaults=True),
    )


def still_drawn(ledger: Ledger, items: Iterable[Item]) -> Iterator[Drawn]:
    """Those whose answers the run still holds. The others have lapsed."""
    case_id, record, outcomes = None, None, {}
    for item in items:
        if item.case != case_id:
            case_id = item.case
            record, outcomes = ledger.record(case_id), ledger.outcomes(case_id)
        outcome, arm = outcomes.get((item.arm, item.rep)), ledger.plan.arms.get(item.arm)
        if record is None or outcome is None or arm is None or not arm.live or item.rep > arm.reps:
            continue
        if answer_digest(record.case, outcome) == item.answer:
            finished_task = record.finished_tasks.get(item.arm, {}).get(item.rep)
            yield Drawn(
                item, record, outcome, finished_task and finished_task.results.get(item.check)
            )
