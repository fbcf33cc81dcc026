"""The stored rephrasings, which all arms and reps share, and what perturbed arms saw."""

from collections.abc import Iterable

from fairsweep.ledger.reader import Ledger
from fairsweep.ledger.writer import LedgerWriter
from fairsweep_definitions.data.encoding import dumps, loads
from fairsweep_workers.coordinator.events import Rephrased, Rephrasing


def add_rephrasing(ledger: LedgerWriter, event: Rephrased) -> None:
    """The first one stands. One that a lost lease bought as well was wasted."""
    key, receipts = event["key"], dumps(event["receipts"])
    row = {"key": key, "failed": bool(event["rephrasing"]["fault"]), "receipts": receipts}
    ledger.insert("rephrasings", row | {"body": dumps(event["rephrasing"])}, "DO NOTHING")
    query = "SELECT 1 FROM rephrasings WHERE key = ? AND receipts != ?"
    if ledger.connection.execute(query, (key, receipts)).fetchone():
        ledger.mark_wasted(event["receipts"])


def rephrasings(ledger: Ledger, keys: Iterable[str]) -> dict[str, Rephrasing | None]:
    """None stands for one that has not been bought."""
    query = "SELECT body FROM rephrasings WHERE key = ?"
    rows = {key: ledger.connection.execute(query, (key,)).fetchone() for key in keys}
    return {key: loads(row[0]) if row else None for key, row in rows.items()}


def unchanged_cases(ledger: Ledger, arm: str) -> list[int]:
    """The positions of the cases that the arm's perturbation left as they were."""
    rows = ledger.connection.execute(
        "SELECT position FROM cases CROSS JOIN answers ON case_number = number"
        " WHERE position >= 0 AND arm_number = ? AND rep = 1"
        " AND iif(json_valid(CAST(answers.body AS TEXT)),"
        " json_extract(CAST(answers.body AS TEXT), '$.perturbed.unchanged'), 0) ORDER BY position",
        (ledger.arm_numbers[arm],),
    )
    return [position for (position,) in rows]
