"""Harbor's trajectory format, ATIF: reading it as chat messages, and writing those as its steps."""

import json
from typing import Any

from fairsweep_definitions.data.transcripts import Message, calls_in, reasoning_in, text_of

VERSION = "ATIF-v1.8"

_ROLES = {"system": "system", "user": "user", "agent": "assistant"}
_SOURCES = {role: source for source, role in _ROLES.items()} | {"developer": "system"}


def is_trajectory(value: object) -> bool:
    return isinstance(value, dict) and str(value.get("schema_version")).startswith("ATIF-")


def answer_fields(trajectory: dict[str, Any]) -> dict[str, Any]:
    """What a trajectory says of an answer. Its steps stand as the messages."""
    steps = trajectory.get("steps")
    if not isinstance(steps, list) or not steps:
        raise ValueError("an ATIF trajectory needs a list of `steps`")
    if trajectory.get("continued_trajectory_ref"):
        # Its last words and calls are in another file, so these must not be scored as all of them.
        steps = [*steps, {"type": "continued_trajectory_ref"}]
    return {
        "messages": steps,
        "tools": _field(trajectory.get("agent"), "tool_definitions"),
        "cost_usd": _field(trajectory.get("final_metrics"), "total_cost_usd"),
    }


def messages_of(step: Message) -> list[Message] | None:
    """None for anything but a well-formed step."""
    role = _ROLES.get(str(step.get("source"))) if "step_id" in step else None
    if role is None:
        return None
    calls, observation = step.get("tool_calls") or [], step.get("observation")
    results = (_field(observation, "results") or []) if observation else []
    if not (_are_mappings(calls) and _are_mappings(results)):
        return None
    message: Message = {"role": role, "content": step.get("message")}
    if step.get("reasoning_content"):
        message["reasoning_content"] = step["reasoning_content"]
    if calls:
        message["content"] = [*filter(None, _listed(message["content"])), *map(_as_part, calls)]
    messages = [message]
    for index, result in enumerate(results):
        call_id = result.get("source_call_id")
        if call_id is None and calls:
            # A terminal agent sends several commands, and sees one screen after the last.
            call_id = calls[index if len(results) == len(calls) else -1].get("tool_call_id")
        said = {"role": "user"} if call_id is None else {"role": "tool", "tool_call_id": call_id}
        failed = {"is_error": True} if _field(result.get("extra"), "is_error") is True else {}
        messages.append(said | {"content": result.get("content")} | failed)
    return messages


def steps_of(messages: list[Message]) -> list[dict[str, Any]]:
    """Pictures are left out, since ATIF holds only their paths."""
    steps: list[dict[str, Any]] = []
    calls = iter(calls_in(messages))
    for message in messages:
        if source := _SOURCES.get(str(message.get("role"))):
            own = [next(calls) for _ in calls_in([message])]
            step = {"step_id": len(steps) + 1, "source": source, "message": text_of(message)}
            if reasoning := reasoning_in([message]):
                step["reasoning_content"] = reasoning
            steps.append(step | _acts(own, len(steps) + 1))
    return steps


def _acts(calls: list[dict[str, Any]], step: int) -> dict[str, Any]:
    """A provider's ids can repeat or be missing, so calls are numbered afresh."""
    asked, results = [], []
    for number, call in enumerate(calls, 1):
        call_id, arguments = f"call_{step}_{number}", call.get("arguments", {})
        arguments = arguments if isinstance(arguments, dict) else {"input": arguments}
        name = call.get("name") or ""
        asked.append({"tool_call_id": call_id, "function_name": name, "arguments": arguments})
        error, content = call.get("error"), call.get("error") or call.get("result")
        if content is not None or call.get("executed"):
            is_text = content is None or isinstance(content, str)
            text = content if is_text else json.dumps(content, ensure_ascii=False)
            extra = {"extra": {"is_error": True}} if error else {}
            results.append({"source_call_id": call_id, "content": text} | extra)
    acts: dict[str, Any] = {"tool_calls": asked} if asked else {}
    return acts | ({"observation": {"results": results}} if results else {})


def _as_part(call: dict[str, Any]) -> dict[str, Any]:
    named = {"id": call.get("tool_call_id"), "name": call.get("function_name")}
    return {"type": "tool_call", **named, "arguments": call.get("arguments")}


def _field(value: Any, key: str) -> Any:
    return value.get(key) if isinstance(value, dict) else None


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _are_mappings(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)
