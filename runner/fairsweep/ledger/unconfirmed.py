"""Releasing unconfirmed spend: when every sender has accounted for its sends, or a user has."""

from fairsweep.ledger.writer import LedgerWriter
from fairsweep_definitions.errors import InputError
from fairsweep_workers.coordinator.events import NANO, Accounted, Joined

# For each epoch on a broker, the workers that may have made sends unknown to the ledger.
_SENDERS = "senders"
_FLAG = "--settle-unconfirmed"


def track_senders(ledger: LedgerWriter, epoch: int | None) -> None:
    """Call this when an epoch begins, with its number if it is on a broker."""
    senders = ledger.meta(_SENDERS) or {}
    _store(ledger, senders if epoch is None else senders | {str(epoch): []})


def note_sender(ledger: LedgerWriter, event: Joined | Accounted) -> None:
    senders, epoch = ledger.meta(_SENDERS) or {}, str(event["epoch"])
    if epoch in senders:
        others = [name for name in senders[epoch] if name != event["sender"]]
        senders[epoch] = [*others, event["sender"]] if event["kind"] == "joined" else others
        _store(ledger, senders)


def _store(ledger: LedgerWriter, senders: dict[str, list[str]]) -> None:
    """A lost epoch with no sender left to hear from cost just what its receipts say."""
    states = dict(ledger.connection.execute("SELECT number, state FROM epochs"))
    for epoch, names in list(senders.items()):
        state = states[int(epoch)]
        if state == "settled" or (state == "lost" and not names):
            query = "UPDATE epochs SET state = 'settled' WHERE number = ?"
            ledger.connection.execute(query, (int(epoch),))
            del senders[epoch]
    ledger.set_meta(_SENDERS, senders)


def settle(ledger: LedgerWriter, billed_usd: float) -> float:
    """Take a user's word for what all the unconfirmed sends cost. Returns what they might have."""
    execute = ledger.connection.execute
    execute("UPDATE epochs SET state = 'lost' WHERE state = 'open'")
    cost = ledger.cost()
    most_usd: float = cost["unconfirmed_usd"]
    if round(billed_usd * NANO) > round(most_usd * NANO):
        raise InputError(
            f"${billed_usd:g} is more than the ${most_usd:g} that is unconfirmed",
            file=ledger.folder,
            place=_FLAG,
            fix="Give only what the provider billed for this run beyond the"
            f" ${cost['total_usd']:g} that the run already counts.",
        )
    execute(
        "UPDATE epochs SET state = 'settled', charged = charged"
        " - (SELECT coalesce(sum(unconfirmed), 0) FROM receipts WHERE epoch = epochs.number)"
    )
    execute("UPDATE receipts SET unconfirmed = 0 WHERE unconfirmed")
    execute("UPDATE spend SET unconfirmed = 0")
    ledger.set_meta("settled", ledger.settled() + round(billed_usd * NANO))
    return most_usd


def check_amount(billed_usd: float) -> None:
    if not 0 <= billed_usd < float("inf"):
        problem = f"{billed_usd} is not an amount that was billed"
        raise InputError(problem, place=_FLAG, fix="Give dollars, from 0.")
