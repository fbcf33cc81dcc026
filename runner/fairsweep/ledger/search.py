"""Reading many cases by their positions, quickly enough to search a run with no index."""

from collections.abc import Collection, Iterator
from typing import Any, Literal

from fairsweep.ledger import older
from fairsweep.ledger.reader import Ledger
from fairsweep_definitions.data.encoding import loads

_AMONG = "position IN (SELECT value FROM json_each(?1))"
# A search reads most of the file, and copying each page would double its time.
_MAP_THE_FILE = f"PRAGMA mmap_size = {2**31}"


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
    ledger: Ledger, arms: Collection[str], positions: Collection[int], patterns: Collection[str]
) -> list[int]:
    """Those of the cases whose JSON, or an outcome's or result's, matches a pattern for LIKE."""

    def matches(column: str) -> str:
        likes = (f"CAST({column} AS TEXT) LIKE ?{number + 2}" for number in range(len(patterns)))
        return f"({' OR '.join(likes)})"

    of_case = f"case_number = number AND {_of_arms(ledger, arms)}"
    ledger.connection.execute(_MAP_THE_FILE)
    rows = ledger.connection.execute(
        f"SELECT position FROM cases WHERE {_AMONG} AND ({matches('cases.body')}"
        f" OR EXISTS (SELECT 1 FROM answers WHERE {of_case} AND {matches('answers.body')})"
        f" OR EXISTS (SELECT 1 FROM scenarios WHERE {of_case} AND {matches('results')}))"
        " ORDER BY position",
        (str(list(positions)), *patterns),
    )
    return [position for (position,) in rows]


def case_bodies(ledger: Ledger, positions: Collection[int]) -> Iterator[tuple[int, bytes]]:
    query = f"SELECT position, body FROM cases WHERE {_AMONG}"
    return ledger.connection.execute(query, (str(list(positions)),))


def task_bodies(
    ledger: Ledger,
    part: Literal["outcomes", "results"],
    arms: Collection[str],
    positions: Collection[int],
) -> Iterator[tuple[int, bytes]]:
    """The position and JSON of that part of each of the arms' tasks on these cases."""
    table, column = ("answers", "body") if part == "outcomes" else ("scenarios", "results")
    return ledger.connection.execute(
        f"SELECT position, {table}.{column} FROM cases CROSS JOIN {table} ON case_number = number"
        f" AND {_of_arms(ledger, arms)} WHERE {_AMONG}",
        (str(list(positions)),),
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
