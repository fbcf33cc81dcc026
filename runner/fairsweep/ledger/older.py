"""What earlier releases stored, read as this one would have stored it. No other module knows."""

from typing import TYPE_CHECKING, Any

from fairsweep.ledger.records import Progress
from fairsweep_definitions import __version__
from fairsweep_definitions.data.thinking import split_thinking
from fairsweep_definitions.errors import InputError

# The checks and the schema are imported where they are used, so that `status` starts quickly.
if TYPE_CHECKING:
    from fairsweep_definitions.checks.catalogue.tree import Node
    from fairsweep_definitions.schema.plan import Plan, PlannedCheck

_TOKEN_NAMES = {"input_tokens": "prompt_tokens", "output_tokens": "completion_tokens"}


def outcome(stored: dict[str, Any]) -> dict[str, Any]:
    return _with_calls(_with_indent(stored))


def _with_indent(stored: dict[str, Any]) -> dict[str, Any]:
    """Format 2 took the first line's indent away with the thinking."""
    answer = stored.get("answer") or {}
    if not (written := answer.get("output_with_thinking")):
        return stored
    _, output = split_thinking(written)
    if output == answer.get("output", "") or output.lstrip() != answer.get("output"):
        return stored
    return stored | {"answer": answer | {"output": output}}


def _with_calls(stored: dict[str, Any]) -> dict[str, Any]:
    """Format 1 kept a transcript that was not OpenAI's as it came, and saw no call in it."""
    answer = stored.get("answer") or {}
    if answer.get("tool_calls") != [] or not (messages := answer.get("messages")):
        return stored
    from fairsweep_definitions.data.answers import Answer
    from fairsweep_definitions.data.transcript_formats import to_chat

    if to_chat(messages) == messages:
        return stored
    calls = Answer.model_validate(answer | {"tool_calls": None}).model_dump(include={"tool_calls"})
    return stored | {"answer": answer | calls}


def plan(stored: "Plan") -> "Plan":
    for check in stored.checks.values():
        check.corrections = corrections(stored.fairsweep_version, check.corrections)
    return stored


def corrections(release: str, stored: int) -> int:
    """0.2 corrected how every check reads an answer, but stored no count of corrections."""
    return 1 if release.startswith("0.2.") else stored


def receipt(stored: dict[str, Any], plan: "Plan") -> dict[str, Any]:
    """Format 1 has only the raw usage, and no check: that is known if just one asks a judge."""
    usage = stored.get("usage") or {}
    tokens = {name: usage.get(older, usage.get(name)) for name, older in _TOKEN_NAMES.items()}
    judged = []
    if stored["purpose"] == "judge" and "check" not in stored:
        roots = plan.arms[stored["arm"]].checks
        asking = (check for check in plan.checks.values() if check.judges and not check.composite)
        judged = [check.name for check in asking if check.root in roots]
    return tokens | {"check": judged[0] if len(judged) == 1 else None} | stored


def arm_costs(tasks: Progress, agent_cost: int) -> dict[str, Any]:
    """Format 1 has only totals to project a bill from."""
    counts = {"to_buy": tasks.pending, "answers": tasks.done, "scored": tasks.done}
    return counts | {"answers_cost": agent_cost, "ended_cost": agent_cost}


def _keep_braces(plan: "Plan") -> None:
    """A command's words were no templates, and the rest of its answers must be asked alike."""
    from fairsweep_definitions.templates import is_template

    for words in filter(None, (arm.kind.command for arm in plan.arms.values())):
        words[:] = [f"{{{{ {word!r} }}}}" if is_template(word) else word for word in words]


def upgrade_plan(plan: "Plan") -> None:
    """Make a stored plan this release's. One from format 1 has no cards, so takes the installed."""
    from fairsweep_definitions.checks.catalogue.graph import CheckGraph
    from fairsweep_definitions.checks.core.versions import installed_corrections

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
    if plan.fairsweep_version.startswith(("0.1.", "0.2.")):
        _keep_braces(plan)
    plan.fairsweep_version, plan.cards = __version__, graph.cards
    for check in plan.checks.values():
        check.corrections = installed_corrections(plan, check)


def _differs(node: "Node", planned: "PlannedCheck") -> bool:
    from fairsweep_definitions.checks.judge.prompt import rubric_hash

    rubric = planned.rubric_hash and rubric_hash(node.card, node.options.identity().get("criteria"))
    return (rubric, node.threshold) != (planned.rubric_hash, planned.threshold)
