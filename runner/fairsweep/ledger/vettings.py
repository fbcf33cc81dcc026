"""What vetting found of each case: that it is sound, or the problem for which it is broken."""

from fairsweep.ledger.identity import vetting_key
from fairsweep.ledger.reader import Ledger
from fairsweep.ledger.writer import LedgerWriter, TaskKey
from fairsweep_definitions.data.encoding import dumps, loads
from fairsweep_workers.coordinator.events import Vetted, Vetting

_BROKEN = "FROM vettings CROSS JOIN cases ON number = case_number WHERE problem IS NOT NULL"


def add_vetting(ledger: LedgerWriter, event: Vetted) -> None:
    """The first one stands."""
    number, found = TaskKey.parse(event["task"]).case, event["vetting"]
    query = "SELECT benchmark, id, content FROM cases WHERE number = ?"
    benchmark, case_id, content = ledger.connection.execute(query, (number,)).fetchone()
    key = vetting_key(ledger.plan.parts[benchmark], case_id, content)
    row = {"case_number": number, "key": key, "problem": found["problem"], "body": dumps(found)}
    ledger.insert("vettings", row, "DO NOTHING")


def vetting_of(ledger: Ledger, position: int) -> Vetting | None:
    query = (
        "SELECT vettings.body FROM cases JOIN vettings ON case_number = number WHERE position = ?"
    )
    row = ledger.connection.execute(query, (position,)).fetchone()
    return loads(row[0]) if row else None


def problems(ledger: Ledger) -> dict[int, str | None]:
    """By number, the plan's cases that have been vetted. A sound one has None."""
    query = "SELECT number, problem FROM vettings JOIN cases ON number = case_number"
    return dict(ledger.connection.execute(f"{query} WHERE position >= 0"))


def broken_counts(ledger: Ledger) -> dict[str, int]:
    """By benchmark."""
    query = f"SELECT benchmark, count(*) {_BROKEN} AND position >= 0 GROUP BY 1"
    return dict(ledger.connection.execute(query))


def broken_cases(ledger: Ledger) -> dict[str, str]:
    """Each one's problem by its id, in the definition's order."""
    query = f"SELECT id, problem {_BROKEN} AND position >= 0 ORDER BY position"
    return dict(ledger.connection.execute(query))


def forget_outdated(ledger: LedgerWriter) -> None:
    """A case that must be vetted again is scored again too, from its stored answers."""
    parts = ledger.plan.parts
    rows = ledger.connection.execute(
        "SELECT number, benchmark, id, content, key, problem FROM cases"
        " LEFT JOIN vettings ON case_number = number WHERE position >= 0 AND (? OR key NOT NULL)",
        (any(part.vetting for part in parts.values()),),
    )
    for number, benchmark, case_id, content, key, problem in rows.fetchall():
        if parts[benchmark].vetting is None:
            if problem:
                _forget(ledger, number)
        elif key != vetting_key(parts[benchmark], case_id, content):
            _forget(ledger, number)


def forget_broken(ledger: LedgerWriter) -> None:
    for (number,) in ledger.connection.execute(f"SELECT number {_BROKEN}").fetchall():
        _forget(ledger, number)


def _forget(ledger: LedgerWriter, number: int) -> None:
    for table in ("vettings", "scenarios"):
        ledger.connection.execute(f"DELETE FROM {table} WHERE case_number = ?", (number,))
