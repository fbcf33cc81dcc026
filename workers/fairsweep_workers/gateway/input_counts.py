"""Bounding a request's input by a provider's count for an earlier one, plus the bytes added."""

from collections import deque
from itertools import zip_longest
from typing import Any

from fairsweep_definitions.data.encoding import dumps, loads
from fairsweep_workers.gateway.calls import Call
from fairsweep_workers.gateway.protocols.base import Json
from fairsweep_workers.gateway.replies import Reply
from fairsweep_workers.gateway.usage import mappings_in

# An agent's sub-agents and side calls come between the turns of its main conversation.
_REMEMBERED = 4
# These decide which parts of a conversation are billed, such as the thinking of earlier turns.
_DECIDING = ("thinking", "reasoning", "tool_choice")
# With these the provider leaves out input, and may leave out less the next time.
_TRIMMING = (b"clear_tool_uses", b'"truncation":"auto"', b'"middle-out"')
# The tokens that a provider puts around a new turn can outnumber the bytes of its JSON.
_FRAMING_TOKENS = 16


class InputCounts:
    """The latest requests that were answered, each with the input tokens that it was billed."""

    def __init__(self) -> None:
        self._counted: deque[tuple[object, bytes, int]] = deque(maxlen=_REMEMBERED)

    def note(self, call: Call, reply: Reply) -> None:
        if reply.status == "ok" and reply.usage and reply.usage.input:
            self._counted.append((_counter(call), call.snapshot, reply.usage.input))

    def most_text(self, call: Call) -> int | None:
        """The most tokens that the call's text can be, or None if no count bears on it."""
        request, bounds = call.native, []
        for counter, content, tokens in reversed(self._counted):
            if counter == _counter(call) and not any(mark in content for mark in _TRIMMING):
                earlier = loads(content)
                if all(earlier.get(name) == request.get(name) for name in _DECIDING):
                    bounds.append(tokens + (added := _bytes_added(earlier, request)))
                    if added < len(content) // 2:
                        break  # it goes on from this one, so older ones are not worth parsing
        return min(bounds) + _deferred_bytes(request) + _FRAMING_TOKENS if bounds else None


def _counter(call: Call) -> object:
    return call.alias, call.model.sent_as, call.protocol.name


def _bytes_added(old: Any, new: Any) -> int:
    """Part by part, since clients move their cache marks and rewrite turns as they go."""
    if old == new or new is None:
        return 0
    if isinstance(old, dict) and isinstance(new, dict):
        new_names = sum(len(name.encode(errors="replace")) for name in new if name not in old)
        return new_names + sum(_bytes_added(old.get(name), part) for name, part in new.items())
    if isinstance(old, list) and isinstance(new, list):
        return sum(_bytes_added(*pair) for pair in zip_longest(old, new))
    return len(dumps(new))


def _deferred_bytes(request: Json) -> int:
    """Such a tool is in every request, but is billed only once the model has found it."""
    tools = map(dumps, mappings_in(request.get("tools")))
    return sum(len(tool) for tool in tools if b'"defer_loading":true' in tool)
