"""What the ledger already holds of a task that is yet to be finished."""

from typing import Any

from fairsweep.ledger import older
from fairsweep.ledger.reader import Ledger
from fairsweep.ledger.writer import TASK, TaskKey
from fairsweep_definitions.data.encoding import loads

_ANYTHING_STORED = " UNION ALL ".join(
    f"SELECT 1 FROM {table} WHERE case_number = ?1 AND arm_number = ?2 AND rep = ?3"
    for table in ("answers", "rulings", "calls")
)
_RULINGS_ELSEWHERE = (
    "SELECT key, body FROM rulings CROSS JOIN arms ON number = arm_number"
    " WHERE case_number = :case AND rep = :rep AND arm_number != :arm AND fault IS NULL"
    " AND (name = :name OR json_extract(CAST(body AS TEXT), '$.rival') = :own)"
)


class StoredWork:
    def __init__(self, ledger: Ledger) -> None:
        self._execute = ledger.connection.execute

    def case(self, number: int) -> Any:
        query = "SELECT body FROM cases WHERE number = ?"
        return loads(self._execute(query, (number,)).fetchone()[0])

    def has_begun(self, task: TaskKey) -> bool:
        return self._execute(_ANYTHING_STORED, task).fetchone() is not None

    def is_finished(self, task: TaskKey) -> bool:
        return self._execute(f"SELECT 1 FROM scenarios WHERE {TASK}", task).fetchone() is not None

    def outcome(self, task: TaskKey) -> dict[str, Any] | None:
        row = self._execute(f"SELECT body FROM answers WHERE {TASK}", task).fetchone()
        return older.outcome(loads(row[0])) if row else None

    def an_answered_case(self, arm: int) -> int | None:
        query = "SELECT case_number FROM answers WHERE arm_number = ? AND failure IS NULL LIMIT 1"
        row = self._execute(query, (arm,)).fetchone()
        return int(row[0]) if row else None

    def replay(self, task: TaskKey) -> dict[str, Any] | None:
        row = self._execute(f"SELECT body FROM replays WHERE {TASK}", task).fetchone()
        return loads(row[0]) if row else None

    def rulings(self, task: TaskKey) -> dict[str, Any]:
        rows = self._execute(f"SELECT key, body FROM rulings WHERE {TASK}", task)
        return {key: loads(body) for key, body in rows}

    def rulings_elsewhere(self, task: TaskKey, arm: str, own_name: str) -> dict[str, Any]:
        """What an earlier version of the arm, or its rival in an earlier plan, asked of a pair."""
        rows = self._execute(_RULINGS_ELSEWHERE, task._asdict() | {"name": arm, "own": own_name})
        return {key: loads(body) for key, body in rows}

    def deaths(self, least_lost: int) -> dict[TaskKey, int]:
        """How often each task has killed its process, if it has, or has lost this many leases."""
        query = "SELECT case_number, arm_number, rep, deaths FROM mishaps WHERE lost >= ? OR deaths"
        return {TaskKey(*row[:3]): row[3] for row in self._execute(query, (least_lost,))}

    def sends(self) -> list[tuple[str, str, str, str]]:
        """Each arm, purpose, model and status of which the plan's arms have a receipt."""
        return self._execute(
            "SELECT name, purpose, model, status FROM spend JOIN arms ON number = arm_number"
            " WHERE planned >= 0 AND sends > 0"
        ).fetchall()
