"""The verdict, where the first match wins, and the exit code that goes with it."""

from collections.abc import Mapping, Sequence

from fairsweep.formats import count
from fairsweep.ledger.records import RunState
from fairsweep.reducer.document import (
    ControlRow,
    GateRow,
    GateStatus,
    ResultDocument,
    ScoreRow,
    Tasks,
    Verdict,
)
from fairsweep_definitions.errors import SetupError
from fairsweep_workers.coordinator.stop_causes import StopCause

EXIT_CODES: dict[Verdict, int] = {
    "PASS": 0,
    "MEASURED": 0,
    "FAIL": 9,
    "WARN": 10,
    "INDETERMINATE": 11,
    "VOID": 12,
}
EXIT_STOPPED = 8
EXIT_INTERRUPTED = 130

MOCK_REASON = "MOCK: a dry run uses a stand-in arm and judge, so nothing was measured."


def decide(
    state: RunState,
    tasks: Tasks,
    scores: Sequence[ScoreRow],
    controls: Sequence[ControlRow],
    gates: Sequence[GateRow],
    unexcused: Mapping[tuple[str, str], int],
) -> tuple[Verdict, list[str]]:
    """`unexcused` counts, by (arm, check), unmeasured cases that no `min_measured` allows for."""

    def gates_that(status: GateStatus) -> list[str]:
        return [gate.summary for gate in gates if gate.status == status]

    broken_controls = [control.summary for control in controls if control.voids]
    blanks = [
        f"{row.arm} has nothing measured on {row.check}{_commonest_reason(row)}"
        for row in scores
        if row.live and row.parent is None and not row.measured
    ]
    gaps = [
        f"{row.arm} has {count(cases, 'case')} not measured on {row.check},"
        f" and no min_measured allows for that{_commonest_reason(row)}"
        for row in scores
        if (cases := unexcused.get((row.arm, row.check)))
    ]
    order: list[tuple[Verdict, list[str]]] = [
        ("INDETERMINATE", [MOCK_REASON] if state.mock else []),
        ("VOID", broken_controls + gates_that("void")),
        ("INDETERMINATE", _unfinished(state, tasks)),
        ("FAIL", gates_that("failed")),
        ("INDETERMINATE", gates_that("undecided") + blanks),
        ("WARN", gaps + gates_that("warned")),
        ("PASS", gates_that("passed")),
    ]
    ungated: tuple[Verdict, list[str]] = (
        "MEASURED",
        ["No gate applies, so there is nothing to pass or fail."],
    )
    return next(((verdict, reasons) for verdict, reasons in order if reasons), ungated)


def exit_code(document: ResultDocument) -> int:
    if document.verdict == "VOID" or document.status != "stopped":
        return EXIT_CODES[document.verdict]
    if document.stop_cause == StopCause.INTERRUPTED:
        return EXIT_INTERRUPTED
    if document.stop_cause in (
        StopCause.DISK,
        StopCause.NO_KEY,
        StopCause.BROKER_ERROR,
        StopCause.UNREACHABLE,
    ):
        return SetupError.exit_code
    return EXIT_CODES[document.verdict] if document.mock else EXIT_STOPPED


def _unfinished(state: RunState, tasks: Tasks) -> list[str]:
    if state.status == "finished" and not tasks.pending:
        return []
    pending = f"{tasks.pending:,} of {count(tasks.planned, 'task')} pending"
    if state.status != "stopped":
        return [f"The run is unfinished, with {pending}."]
    cause = (state.stop_cause or "no cause recorded").replace("_", " ")
    return [f"The run stopped ({cause}) with {pending}. {state.stop_detail}".strip()]


def _commonest_reason(row: ScoreRow) -> str:
    if row.unmeasured_reasons:
        return f". The commonest reason: {row.unmeasured_reasons[0].text}"
    return ": it applies to no case."
