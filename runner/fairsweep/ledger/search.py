"""Reading many cases by their positions, quickly enough to search a run with no index."""

from collections.abc import Collection, Iterator
from typing import Any

from fairsweep.ledger import older
from fairsweep.ledger.reader import Ledger
from fairsweep_definitions.data.encoding import loads

_MATCHES = "position IN (SELECT value FROM json_each(?)) AND CAST({} AS TEXT) LIKE ?"


def cases_between(ledger: Ledger, start: int, end: int) -> list[tuple[str, int]]:
    """The id and rank of each case, in the file's order."""
    query = "SELECT id, rank FROM cases WHERE position >= ? AND position < ? ORDER BY position"
    return ledger.connection.execute(query, (start, end)).fetchall()


def results_between(
    ledger: Ledger, arms: Collection[str], start: int, end: int
) -> Iterator[tuple[int, int, int, bool, bytes]]:
    """Each finished task as (arm number, row from `start`, rep from 0, has no answer, results)."""
    return ledger.connection.execute(
        "SELECT arm_number, position - ?, rep - 1, failure IS NOT NULL, results"
        " FROM cases CROSS JOIN scenarios ON case_number = number"
        f" WHERE position >= ? AND position < ? AND {_of_arms(ledger, arms)}",
        (start, start, end),
    )


def cases_like(
    ledger: Ledger, positions: Collection[int], pattern: str
) -> Iterator[tuple[int, bytes]]:
    """The position and JSON of each of these cases whose JSON matches a pattern for LIKE."""
    query = f"SELECT position, body FROM cases WHERE {_MATCHES.format('cases.body')}"
    return ledger.connection.execute(query, (str(list(positions)), pattern))


def outcomes_like(
    ledger: Ledger, arms: Collection[str], positions: Collection[int], pattern: str
) -> Iterator[tuple[int, bytes]]:
    """As `cases_like`, for the arms' outcomes."""
    return ledger.connection.execute(
        "SELECT position, answers.body FROM cases CROSS JOIN answers ON case_number = number"
        f" AND {_of_arms(ledger, arms)} WHERE {_MATCHES.format('answers.body')}",
        (str(list(positions)), pattern),
    )


def results_like(
    ledger: Ledger, arms: Collection[str], positions: Collection[int], pattern: str
) -> Iterator[tuple[int, bytes]]:
    """As `cases_like`, for the results of the arms' tasks."""
    return ledger.connection.execute(
        "SELECT position, results FROM cases CROSS JOIN scenarios ON case_number = number"
        f" AND {_of_arms(ledger, arms)} WHERE {_MATCHES.format('results')}",
        (str(list(positions)), pattern),
    )


def outcomes_at(
    ledger: Ledger, position: int, arms: Collection[str]
) -> Iterator[tuple[str, int, dict[str, Any]]]:
    """One case's outcomes as (arm, rep, JSON data), which is far quicker than validating them."""
    names = {ledger.arm_numbers[arm]: arm for arm in arms}
    rows = ledger.connection.execute(
        "SELECT arm_number, rep, answers.body FROM cases CROSS JOIN answers ON case_number = number"
        f" WHERE position = ? AND {_of_arms(ledger, arms)}",
        (position,),
    )
    return ((names[arm], rep, older.outcome(loads(body))) for arm, rep, body in rows)


def _of_arms(ledger: Ledger, arms: Collection[str]) -> str:
    return f"+arm_number IN ({', '.join(str(ledger.arm_numbers[arm]) for arm in arms)})"
