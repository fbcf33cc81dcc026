"""Taking up a plan that another release stored, whose built-in checks may have differed."""

from fairsweep_definitions import __version__
from fairsweep_definitions.checks.catalogue.graph import CheckGraph
from fairsweep_definitions.checks.catalogue.tree import Node
from fairsweep_definitions.checks.judge.prompt import rubric_hash
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.schema.plan import Plan, PlannedCheck


def upgrade(plan: Plan) -> None:
    """Make a stored plan this release's. One from format 1 has no cards, so takes the installed."""
    graph = CheckGraph(plan.definition, plan.cards)
    nodes = {node.name: node for root in graph.roots.values() for node in root.walk()}
    if nodes.keys() != plan.checks.keys():
        raise InputError(
            f"this run's composite checks had other parts in fairsweep {plan.fairsweep_version}",
            fix="Finish it with that version, or score it afresh with `fairsweep run DEFINITION"
            " --out FOLDER`, which keeps its answers.",
        )
    if changed := [name for name, node in nodes.items() if _differs(node, plan.checks[name])]:
        warning = (
            f"The installed rubric or threshold of {', '.join(changed)} differs from the one that"
            " this run began with. Its rulings are kept, and later tasks use the installed one."
            " `fairsweep run DEFINITION --out FOLDER` scores them all alike."
        )
        plan.warnings = list(dict.fromkeys([*plan.warnings, warning]))
    plan.fairsweep_version, plan.cards = __version__, graph.cards


def _differs(node: Node, planned: PlannedCheck) -> bool:
    rubric = planned.rubric_hash and rubric_hash(node.card, node.options.identity().get("criteria"))
    return (rubric, node.threshold) != (planned.rubric_hash, planned.threshold)
