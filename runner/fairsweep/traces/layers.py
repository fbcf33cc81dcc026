"""The shape of a trace: what lies inside what, and which spans record the same step."""

from collections.abc import Iterator

from fairsweep.traces.otlp import Span
from fairsweep_definitions.data.encoding import loads

MODEL_CALL, AGENT, TOOL = "model call", "agent", "tool"
INPUT, OUTPUT = "gen_ai.input.messages", "gen_ai.output.messages"
_KINDS = {
    **dict.fromkeys(("chat", "generate_content", "text_completion"), MODEL_CALL),
    **dict.fromkeys(("invoke_agent", "invoke_workflow"), AGENT),
    "execute_tool": TOOL,
}
_RESPONSE = "gen_ai.response.id"
_TOKENS = ("gen_ai.usage.input_tokens", "gen_ai.usage.output_tokens")


def kind_of(span: Span) -> str | None:
    return _KINDS.get(str(span.attributes.get("gen_ai.operation.name")))


def has_content(span: Span) -> bool:
    return INPUT in span.attributes and OUTPUT in span.attributes


class Layers:
    """A trace's steps in the order that they began, each once, however many layers recorded it."""

    def __init__(self, spans: list[Span]) -> None:
        self._spans = {span.id: span for span in spans}
        steps = {span.id: span for span in spans if kind_of(span)}
        # Innermost first, so that what three layers recorded is joined twice.
        inner: dict[str, list[Span]] = {}
        for span in sorted(steps.values(), key=lambda span: -len(list(self.around(span)))):
            joined = _joined(span, inner.pop(span.id, []), steps)
            parent = next(filter(kind_of, self.around(span)), None)
            if parent and kind_of(parent) == kind_of(span):
                inner.setdefault(parent.id, []).extend(joined)
        self.steps = list(_without_repeats(sorted(steps.values(), key=lambda s: s.start_ns)))

    def around(self, span: Span) -> Iterator[Span]:
        """Its parent, and that one's, and so on. Wrong ids can go round in a circle."""
        seen = {span.id}
        while span.parent in self._spans and span.parent not in seen:
            seen.add(span.parent)
            span = self._spans[span.parent]
            yield span

    def of(self, kind: str, outside: tuple[str, ...] = ()) -> list[Span]:
        """The steps of a kind that lie in no step of the kinds `outside`."""
        kept = {step.id for step in self.steps}
        return [
            step
            for step in self.steps
            if kind_of(step) == kind
            and not any(kind_of(up) in outside and up.id in kept for up in self.around(step))
        ]


def _joined(outer: Span, inner: list[Span], steps: dict[str, Span]) -> list[Span]:
    """Drop from `steps` what records `outer` again, and return what now stands for it."""
    twins = [span for span in inner if _same_step(outer, span)]
    answered = [span for span in twins if not span.error]
    if len(answered) > 1 and kind_of(outer) == AGENT:
        return [outer]
    if len(answered) > 1 and not outer.error and all(map(has_content, answered)):
        # It is a loop around several calls, and its tokens are their sum.
        del steps[outer.id]
        return twins
    for span in twins:
        del steps[span.id]
    if len(answered) == 1:
        steps[outer.id] = outer._replace(attributes=answered[0].attributes | outer.attributes)
    return [steps[outer.id]]


def _same_step(outer: Span, inner: Span) -> bool:
    """Whether nothing shows `inner` to be a step of its own, such as a guard's call."""

    def agree(*keys: str) -> bool:
        pairs = ((outer.attributes.get(key), inner.attributes.get(key)) for key in keys)
        return all(one is not None and one == other for one, other in pairs)

    def differ(key: str) -> bool:
        return key in outer.attributes and key in inner.attributes and not agree(key)

    if kind_of(outer) == TOOL:
        return not (differ("gen_ai.tool.name") or differ("gen_ai.tool.call.id"))
    if kind_of(outer) == AGENT and differ("gen_ai.agent.name"):
        return False
    if agree(_RESPONSE) or agree(*_TOKENS) or agree(OUTPUT):
        return True
    asked, passed_on = _question(outer), _question(inner)
    return asked is None or passed_on is None or asked == passed_on


def _question(span: Span) -> list[object] | None:
    """The last user message in words. Layers spell the rest of a request differently."""
    messages = span.attributes.get(INPUT, [])
    for message in reversed(loads(messages) if isinstance(messages, str) else messages):
        texts = [part.get("content") for part in message["parts"] if part["type"] == "text"]
        if message["role"] == "user" and any(texts):
            return texts
    return None


def _without_repeats(steps: list[Span]) -> Iterator[Span]:
    """Two layers that do not know of each other record one response side by side."""
    ends: dict[str, int] = {}
    for step in steps:
        if kind_of(step) == MODEL_CALL and (response := step.attributes.get(_RESPONSE)):
            if step.start_ns < ends.get(repr(response), 0):
                continue
            ends[repr(response)] = step.end_ns
        yield step
