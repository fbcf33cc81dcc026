"""What goes into the ledger whichever tasks are under way."""

import structlog

from fairsweep.ledger.journal import add_divergence
from fairsweep.ledger.perturbations import add_rephrasing
from fairsweep.ledger.unconfirmed import note_sender
from fairsweep.ledger.writer import LedgerWriter
from fairsweep_definitions.data.outcomes import failed
from fairsweep_workers.coordinator.events import Assignment, Event
from fairsweep_workers.tasks.runner import all_crashed, finished

log = structlog.get_logger()


def store_event(ledger: LedgerWriter, event: Event) -> None:
    if event["kind"] == "ruled":
        ledger.add_ruling(event)
    elif event["kind"] == "diverged":
        add_divergence(ledger, event)
    elif event["kind"] == "rephrased":
        add_rephrasing(ledger, event)
    elif event["kind"] == "wasted":
        ledger.mark_wasted(event["receipts"])
    elif event["kind"] == "joined" or event["kind"] == "accounted":
        note_sender(ledger, event)


def store_given_up(ledger: LedgerWriter, assignment: Assignment) -> None:
    message = "this task killed its process, even when run alone, and was given up"
    log.warning("task_given_up", arm=assignment["arm"], case=assignment["case"]["id"])
    crashed = all_crashed(ledger.plan, assignment["arm"], message)
    results = {name: result.stored() for name, result in crashed.items()}
    ledger.add_finished_tasks([finished(assignment, failed("crashed", message), results)])
