"""Putting the parts of the result document together."""

from itertools import chain
from typing import Any

from fairsweep.ledger.reader import Ledger
from fairsweep.ledger.vettings import broken_cases
from fairsweep.reducer.counting.tally import Tally
from fairsweep.reducer.decisions.broken import broken_cautions, is_mostly_broken, mostly_broken
from fairsweep.reducer.decisions.controls import control_rows
from fairsweep.reducer.decisions.findings import cautions, findings
from fairsweep.reducer.decisions.gates import gate_rows, unexcused_cases
from fairsweep.reducer.decisions.metering import metering_cautions
from fairsweep.reducer.decisions.restarts import restart_cautions
from fairsweep.reducer.decisions.verdict import decide
from fairsweep.reducer.document import (
    CaseList,
    Clustering,
    ControlRow,
    Cost,
    ResultDocument,
    ScoreRow,
    Tasks,
)
from fairsweep.reducer.failures.groups import failure_groups
from fairsweep.reducer.failures.suspects import suspects
from fairsweep.reducer.measures.arms import arm_row
from fairsweep.reducer.measures.corrected_scores import add_labels
from fairsweep.reducer.measures.overall import Part, add_overall
from fairsweep.reducer.measures.pairs import pair_controls, pair_live_arms
from fairsweep.reducer.measures.preferences import preference_rows
from fairsweep.reducer.measures.provenance import provenance
from fairsweep.reducer.measures.robustness import robustness_rows, unchanged_cautions
from fairsweep.reducer.measures.savings import best_arms, early_stopping
from fairsweep.reducer.measures.scores import score_row
from fairsweep.reducer.measures.slices import slices
from fairsweep.reducer.wording import conclusions
from fairsweep.statistics.terms import METHOD_VERSION
from fairsweep_definitions.schema.plan import Plan


def assemble(ledger: Ledger, tally: Tally) -> ResultDocument:
    plan, state = tally.plan, ledger.state()
    tasks, progress, spend = Tasks(**ledger.tasks()), ledger.progress(), ledger.spend()
    # A stand-in arm and judge can neither trip a control nor meet a gate.
    controls = [] if state.mock else control_rows(tally, plan.arms)
    gates = [] if state.mock else gate_rows(tally)
    scores = [_qualified(score_row(tally, *key), controls) for key in tally.columns]
    unexcused = {
        (arm, check): unexcused_cases(tally, arm, check)
        for arm in tally.live_arms()
        for check in plan.arms[arm].checks
    }
    verdict, reasons = decide(state, tasks, scores, controls, gates, unexcused)
    broken = broken_cases(ledger)
    if is_mostly_broken(len(broken), len(tally.ids)):
        verdict, reasons = "VOID", [mostly_broken(len(broken), len(tally.ids))]
    warnings = [*broken_cautions(broken), *plan.warnings, *state.notes]
    if not state.mock:
        warnings += [*metering_cautions(tally, spend), *cautions(tally, scores)]
        warnings += restart_cautions(ledger)
    document = ResultDocument(
        **facts_of(ledger),
        verdict=verdict,
        reasons=reasons,
        conclusions=[],
        warnings=list(dict.fromkeys(warnings)),
        reference=plan.reference,
        tasks=tasks,
        scores=scores,
        pairs=[
            pairing.row(tally)
            for pair_up in (pair_live_arms, pair_controls)
            for check in plan.checks
            for pairing in pair_up(tally, check)
        ],
        controls=controls,
        gates=gates,
        arms=[arm_row(tally, arm, progress[arm], spend) for arm in plan.arms],
        findings=[],
        broken_cases=CaseList(count=len(broken), ids=list(broken)),
        slices=slices(tally),
        provenance=provenance(tally, state, spend),
        cluster=Clustering(by=by, groups=tally.group_count)
        if (by := plan.definition.cluster)
        else None,
    )
    if not state.mock and verdict != "VOID":
        finished = state.status == "finished"
        document.robustness = robustness_rows(ledger, tally, document.pairs)
        document.warnings += unchanged_cautions(document.robustness)
        document.failure_groups, document.failure_censuses = failure_groups(ledger, tally)
        document.suspects = suspects(ledger, tally)
        document.best = best_arms(tally)
        document.stop_early = early_stopping(tally, document.arms, spend, finished=finished)
    if not state.mock:
        document.preferences = preference_rows(tally, finished=state.status == "finished")
        document.warnings[:0] = [text for row in document.preferences for text in row.warnings]
    add_labels(document, ledger, tally)
    is_ranked = len(plan.live_arms) > 1 and not state.mock and verdict != "VOID"
    if is_ranked and (check := _ranking_check(plan)):
        document.overall_check = check
        add_overall(document, [Part(tally, document, check, 1)])
    document.conclusions = conclusions(document)
    document.findings = findings(tally, document)
    parts = (scores, document.pairs, controls, gates, document.arms, document.findings)
    for row in chain(
        *parts, document.failure_groups, *(each.scores + each.pairs for each in document.slices)
    ):
        row.benchmark = state.name
    return document


def facts_of(ledger: Ledger) -> dict[str, Any]:
    """The fields of a result that come from the run's state, and not from its scores."""
    state = ledger.state()
    return {
        "method_version": METHOD_VERSION,
        "run": state.id,
        "name": state.name,
        "description": ledger.plan.definition.description,
        "status": state.status,
        "stop_cause": state.stop_cause,
        "stop_detail": state.stop_detail,
        "mock": state.mock,
        "cost": Cost(**ledger.cost()),
        "budget_usd": state.budget_usd,
    }


def _ranking_check(plan: Plan) -> str | None:
    settings = plan.definition.stop_early
    wanted = settings.check if settings else None
    return next((check for check in plan.scoring_checks if wanted in (None, check)), None)


def _qualified(row: ScoreRow, controls: list[ControlRow]) -> ScoreRow:
    if row.live:
        advisory = (control for control in controls if not control.gating)
        row.qualified_by = [control.summary for control in advisory if control.check == row.check]
    return row
