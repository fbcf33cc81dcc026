"""Reducing a ledger to its result document. It can run at any moment, on what is there."""

import json
import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from fairsweep.ledger import labels
from fairsweep.ledger.database import RESULT_FILE, find_benchmark
from fairsweep.ledger.reader import Ledger
from fairsweep.reducer.document import ControlRow, ResultDocument, to_json
from fairsweep.statistics.terms import METHOD_VERSION
from fairsweep_definitions import __version__
from fairsweep_definitions.data.encoding import loads


def reduce(ledger: Ledger) -> ResultDocument:
    # Imported here, so that reading a stored result loads neither numpy nor scipy.
    from fairsweep.reducer.assembly import assemble
    from fairsweep.reducer.counting.tally import Tally
    from fairsweep.reducer.suite import assemble_suite

    with ledger.snapshot():
        if ledger.benchmarks:
            return _with_corrections(assemble_suite(ledger), ledger)
        return _with_corrections(assemble(ledger, Tally(ledger)), ledger)


def reduce_controls(ledger: Ledger, arms: Collection[str]) -> list[ControlRow]:
    """The control ledger of these arms, from no more results than it needs."""
    from fairsweep.reducer.counting.tally import Tally
    from fairsweep.reducer.decisions.controls import arms_behind, control_rows

    needed = arms_behind(ledger.plan, arms)
    with ledger.snapshot():
        return control_rows(Tally(ledger, needed), arms)


def result_of(ledger: Ledger) -> ResultDocument:
    """The stored result when it is current, else a fresh one."""
    return current_result(ledger) or reduce(ledger)


def current_result(ledger: Ledger) -> ResultDocument | None:
    """The stored result, unless the run has changed since."""
    state = ledger.state()
    stored = None if state.status == "running" else _stored_result(ledger)
    if stored is None or stored.provenance.updated_at != state.updated_at:
        return None
    for result, folder in _by_folder(stored, ledger.folder):
        if (result.labelling.revision if result.labelling else 0) != labels.revision(folder):
            return None
    same_stage = (stored.status, stored.stop_cause) == (state.status, state.stop_cause)
    if not same_stage or stored.run != state.id:
        return None
    is_older = stored.provenance.fairsweep_version != __version__
    return _with_corrections(stored, ledger) if is_older else stored


def _by_folder(document: ResultDocument, folder: Path) -> list[tuple[ResultDocument, Path]]:
    members = [(each.result, folder / each.benchmark) for each in document.benchmarks]
    return [*members, (document, folder)]


def _with_corrections(document: ResultDocument, ledger: Ledger) -> ResultDocument:
    """Say which versions scored the run, and first of all which have been corrected since."""
    from fairsweep_definitions.checks.core.versions import outdated_checks, scored_version

    results, outdated = {each.benchmark: each.result for each in document.benchmarks}, []
    for name, plan in ledger.plan.parts.items():
        outdated += outdated_checks(plan)
        for record in results.get(name, document).provenance.checks:
            record.version = scored_version(plan, plan.checks[record.name])
    if outdated:
        warning = (
            f"Since this run was scored, fairsweep has corrected {', '.join(outdated)}."
            " `fairsweep run DEFINITION --out FOLDER` scores it again, and buys no answer."
        )
        document.warnings = list(dict.fromkeys([warning, *document.warnings]))
    return document


def write_result(document: ResultDocument, folder: Path) -> None:
    for result, place in _by_folder(document, folder):
        place.mkdir(exist_ok=True)
        _write(result, place)


def _write(document: ResultDocument, folder: Path) -> None:
    draft = folder / f"{RESULT_FILE}.{os.getpid()}.draft"
    text = json.dumps(to_json(document), indent=2, allow_nan=False)
    draft.write_text(text + "\n", encoding="utf-8")
    draft.replace(folder / RESULT_FILE)


def renewed_result(ledger: Ledger) -> ResultDocument:
    """The result, stored again if it has labels, unless a scheduler will store a later one."""
    document = result_of(ledger)
    state = ledger.state()
    is_at_rest = state.status != "running" and state.updated_at == document.provenance.updated_at
    if is_at_rest and any(result.labelling for result, _ in _by_folder(document, ledger.folder)):
        with suppress(OSError):  # A folder that is read-only can still be read.
            write_result(document, ledger.folder)
        folder, benchmark = find_benchmark(ledger.folder)
        if benchmark:
            with Ledger.open(folder) as suite:
                renewed_result(suite)
    return document


def _stored_result(ledger: Ledger) -> ResultDocument | None:
    try:
        stored = loads((ledger.folder / RESULT_FILE).read_bytes())
        document = ResultDocument.model_validate(stored)
    except (OSError, ValueError):
        return None
    return document if document.method_version == METHOD_VERSION else None
