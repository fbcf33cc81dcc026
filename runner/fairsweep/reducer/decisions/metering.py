"""Warnings from the receipts: spend that went unseen, and models that were not those asked for."""

from collections import Counter
from collections.abc import Iterator, Sequence

from fairsweep.formats import count
from fairsweep.ledger.records import Spend
from fairsweep.reducer.counting.tally import Tally
from fairsweep_workers.gateway.model_names import is_same_model


def metering_cautions(tally: Tally, spend: Sequence[Spend]) -> list[str]:
    return [*_unmetered_arms(tally, spend), *_substitutes(tally, spend)]


def _unmetered_arms(tally: Tally, spend: Sequence[Spend]) -> Iterator[str]:
    sending = {row.arm for row in spend if row.purpose == "agent" and row.model != "reported"}
    for name, arm in tally.plan.arms.items():
        has_gateway = arm.kind.is_agent and arm.kind.is_metered
        if has_gateway and name not in sending and tally.tasks[name].answered_cases:
            yield (
                f"{name} has a model, but sent nothing through the gateway. Any calls that it made"
                " were not metered, and the budget did not hold them."
            )


def _substitutes(tally: Tally, spend: Sequence[Spend]) -> Iterator[str]:
    sends: Counter[tuple[str, str]] = Counter()
    for row in spend:
        model = tally.plan.models.get(row.model)
        if model and row.answered_by and not is_same_model(model, row.answered_by):
            sends[model.model, row.answered_by] += row.sends
    for (asked, served), number in sorted(sends.items()):
        yield (
            f"{served} answered {count(number, 'call')} made to {asked}. Unless that is another"
            " name for it, those results are not that model's."
        )
