"""A suite's result document, from those of its benchmarks."""

from collections.abc import Mapping

from fairsweep.ledger.reader import Ledger
from fairsweep.reducer.assembly import assemble, facts_of
from fairsweep.reducer.counting.tally import Tally
from fairsweep.reducer.decisions.verdict import decide
from fairsweep.reducer.document import (
    BenchmarkRow,
    Provenance,
    ResultDocument,
    Tasks,
    Verdict,
)
from fairsweep.reducer.measures.overall import Part, add_overall, overall_pairs
from fairsweep.reducer.wording import overall_conclusions
from fairsweep_definitions.data.encoding import digest

_WORST_FIRST: tuple[Verdict, ...] = ("VOID", "FAIL", "INDETERMINATE", "WARN", "PASS", "MEASURED")


def assemble_suite(ledger: Ledger) -> ResultDocument:
    plan, state = ledger.plan, ledger.state()
    parts = {}
    for name, own in ledger.parts():
        with own.snapshot():
            tally, member = Tally(own), plan.members[name]
            parts[name] = Part(tally, assemble(own, tally), member.check, member.weight)
    results = {name: part.document for name, part in parts.items()}
    tasks = Tasks(**ledger.tasks())
    verdict, reasons = _verdict(results, decide(state, tasks, [], [], [], {}))
    document = ResultDocument(
        **facts_of(ledger),
        verdict=verdict,
        reasons=reasons,
        conclusions=[],
        warnings=[
            *state.notes,
            *(f"{name}: {text}" for name, each in results.items() for text in each.warnings),
        ],
        reference=parts[next(iter(parts))].document.reference,
        tasks=tasks,
        scores=[row for each in results.values() for row in each.scores],
        pairs=[row for each in results.values() for row in each.pairs],
        controls=[row for each in results.values() for row in each.controls],
        gates=[row for each in results.values() for row in each.gates],
        arms=[row for each in results.values() for row in each.arms],
        findings=[row for each in results.values() for row in each.findings],
        failure_groups=[row for each in results.values() for row in each.failure_groups],
        slices=[],
        provenance=_provenance(results, plan.definition.version, plan.definition.seed),
        benchmarks=[
            BenchmarkRow(benchmark=name, check=part.check, weight=part.weight, result=part.document)
            for name, part in parts.items()
        ],
    )
    if not state.mock and verdict != "VOID":
        add_overall(document, list(parts.values()))
        pairs = overall_pairs(list(parts.values()))
        document.pairs[:0] = pairs
        document.conclusions = overall_conclusions(document) + [pair.summary for pair in pairs]
    elif void := [name for name, each in results.items() if each.verdict == "VOID"]:
        document.conclusions = [f"There is no overall score while {', '.join(void)} is VOID."]
    return document


def _verdict(
    results: Mapping[str, ResultDocument], own: tuple[Verdict, list[str]]
) -> tuple[Verdict, list[str]]:
    """The worst benchmark's. `own` is what the run's state alone would give."""
    worst = min((each.verdict for each in results.values()), key=_WORST_FIRST.index)
    if worst == "MEASURED" or (worst != "VOID" and own[0] == "INDETERMINATE"):
        return own
    named = ((name, each) for name, each in results.items() if each.verdict == worst)
    return worst, [f"{name}: {reason}" for name, each in named for reason in each.reasons]


def _provenance(results: Mapping[str, ResultDocument], version: str, seed: int) -> Provenance:
    """Arms and checks are recorded with each benchmark."""
    records = {name: each.provenance for name, each in results.items()}
    models = {model.name: model for each in records.values() for model in each.models}
    return next(iter(records.values())).model_copy(
        update={
            "definition_version": version,
            "seed": seed,
            "cases": sum(each.cases for each in records.values()),
            "cases_digest": digest({name: each.cases_digest for name, each in records.items()}),
            "models": list(models.values()),
            "revisions": {
                data: at for each in records.values() for data, at in each.revisions.items()
            },
            "arms": [],
            "checks": [],
        }
    )
