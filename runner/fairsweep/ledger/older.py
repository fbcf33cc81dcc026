"""What earlier releases stored, read as this one would have stored it. No other module knows."""

from typing import TYPE_CHECKING, Any

from fairsweep.ledger.records import Progress

if TYPE_CHECKING:
    from fairsweep_definitions.schema.plan import Plan

_TOKEN_NAMES = {"input_tokens": "prompt_tokens", "output_tokens": "completion_tokens"}


def outcome(stored: dict[str, Any]) -> dict[str, Any]:
    """Format 1 kept a transcript that was not OpenAI's as it came, and saw no call in it."""
    answer = stored.get("answer") or {}
    if answer.get("tool_calls") != [] or not (messages := answer.get("messages")):
        return stored
    # These imports wait until they are needed, so that `status` starts quickly.
    from fairsweep_definitions.data.answers import Answer
    from fairsweep_definitions.data.transcript_formats import to_chat

    if to_chat(messages) == messages:
        return stored
    calls = Answer.model_validate(answer | {"tool_calls": None}).model_dump(include={"tool_calls"})
    return stored | {"answer": answer | calls}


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


def must_reduce_again(result: dict[str, Any]) -> bool:
    """Format 1 made invalid claims about unfinished runs, and listed no warned cases."""
    return "best" not in result and (
        result["status"] != "finished" or any(row["statuses"]["warned"] for row in result["scores"])
    )
