"""An agent's tool calls as the gateway saw them: replies ask for them, and requests answer."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from fairsweep_definitions.data.answers import Answer, ToolCall
from fairsweep_definitions.data.encoding import dumps, loads_or_none
from fairsweep_definitions.data.transcript_formats import to_chat
from fairsweep_definitions.data.transcripts import Message, calls_in, flatten_call, unread_in
from fairsweep_definitions.errors.limits import MAX_ANSWER_BYTES
from fairsweep_workers.gateway.calls import Call
from fairsweep_workers.gateway.protocols.base import Json, Protocol, as_text
from fairsweep_workers.gateway.replies import Reply, is_stream
from fairsweep_workers.gateway.usage import as_mapping, mappings_in
from fairsweep_workers.journal.noise import turns_in
from fairsweep_workers.journal.requests import has_one_reply

# A call takes up to three items of a conversation: its reasoning, itself and its result.
_ITEMS_FOR_A_CALL, _ITEMS_BESIDE = 3, 8
_ENDING = ("result", "error", "executed")


class _Exchange(NamedTuple):
    """Only the end of a request is kept, so memory grows with a conversation's length."""

    last_turns: list[Any]
    protocol: Protocol
    reply: Reply


class _Asked(NamedTuple):
    id: object
    call: Json
    exchange: int


class ToolLog:
    """One attempt's calls, those of sub-agents among them. Nothing is read until it is wanted."""

    def __init__(self) -> None:
        self._unread: list[_Exchange] = []
        self._were_offered, self._is_whole = False, True
        self._most_at_once = self._exchanges = 0
        self._unanswered: list[_Asked] = []
        self._results: set[bytes] = set()

    def note(self, call: Call, reply: Reply) -> None:
        if call.protocol.is_free or reply.status != "ok":
            return
        turns = turns_in(call.request)
        self._were_offered = self._were_offered or bool(reply.tool_calls) or _offers_tools(call)
        if self._were_offered:
            self._is_whole &= has_one_reply(call)
            kept = self._most_at_once * _ITEMS_FOR_A_CALL + _ITEMS_BESIDE
            self._unread.append(_Exchange(turns[-kept:], call.protocol, reply))
            self._most_at_once = max(self._most_at_once, len(reply.tool_calls))

    def complete(self, answer: Answer) -> None:
        """Give a turn's answer its calls, unless it has a transcript or calls of its own."""
        if answer.tool_calls is not None or answer.messages:
            self._unread.clear()
        # What it spent elsewhere bought calls that the gateway never saw.
        elif not answer.cost_usd:
            answer.tool_calls = self._take()

    def _take(self) -> list[ToolCall] | None:
        """The calls since the last turn. None if no tools were offered, or some may be missing."""
        calls: list[Json] = []
        exchanges, self._unread = self._unread, []
        try:
            for exchange in exchanges:
                self._attach_results(to_chat(mappings_in(exchange.last_turns)))
                calls += self._calls_of(exchange)
            known = [ToolCall.model_validate(call) for call in _within_limit(calls)]
        except ValueError:
            self._is_whole = False
            return None
        return known if self._were_offered and self._is_whole else None

    def _calls_of(self, exchange: _Exchange) -> list[Json]:
        said = to_chat(_said(exchange.protocol, exchange.reply))
        self._is_whole &= unread_in(said) is None
        calls = calls_in(said)
        ids = [request.get("id") for message in said for request in _requests(message)]
        self._exchanges += 1
        asked = (_Asked(*each, self._exchanges) for each in zip(ids, calls, strict=True))
        self._unanswered += [each for each in asked if "executed" not in each.call]
        return calls

    def _attach_results(self, chat: list[Message]) -> None:
        for repeated, result, is_latest in _results_in(chat):
            mark = dumps([repeated, result])
            was_seen = mark in self._results
            self._results.add(mark)
            if was_seen and not is_latest:
                continue
            if asked := self._asker(repeated, result.get("tool_call_id"), is_latest=is_latest):
                self._unanswered = [each for each in self._unanswered if each is not asked]
                asking = {"role": "assistant", "tool_calls": [{"name": ""}]}
                (ended,) = calls_in([asking, result | {"tool_call_id": None, "name": None}])
                asked.call.update({key: ended[key] for key in _ENDING if key in ended})
            elif is_latest and not was_seen and chat[-1].get("role") != "user":
                # A reply that did not pass through the gateway asked for this one.
                self._is_whole = False

    def _asker(self, repeated: Json, call_id: object, *, is_latest: bool) -> _Asked | None:
        """Clients rewrite ids and tidy arguments, so the likest call is the one."""

        def likeness(asked: _Asked) -> tuple[bool, bool, bool, int]:
            has_name = asked.call["name"] == repeated.get("name")
            has_arguments = has_name and asked.call.get("arguments") == repeated.get("arguments")
            has_id = call_id is not None and asked.id == call_id
            return has_arguments, has_id, has_name and is_latest, asked.exchange

        best = max(self._unanswered, key=likeness, default=None)
        return best if best and any(likeness(best)[:3]) else None


def _offers_tools(call: Call) -> bool:
    asked = call.native
    if asked.get("tools") or asked.get("functions") or asked.get("mcp_servers"):
        return True
    return any(item.get("type") == "additional_tools" for item in mappings_in(asked.get("input")))


def _requests(message: Message) -> list[Json]:
    """A message's calls, in the new form or the old."""
    old = [{"function": message["function_call"]}] if message.get("function_call") else []
    return mappings_in(message.get("tool_calls")) or old


def _results_in(chat: list[Message]) -> Iterator[tuple[Json, Message, bool]]:
    """Each result, its call as the request repeats it, and whether no reply has followed it."""
    replies = [at for at, message in enumerate(chat) if message.get("role") == "assistant"]
    requests: list[Json] = []
    for at, message in enumerate(chat):
        requests[:0] = _requests(message)
        if message.get("role") in ("tool", "function"):
            own = next((each for each in requests if _answers(message, each)), None)
            if own is not None:
                requests.remove(own)
            repeated = flatten_call(own) if own else {"name": message.get("name")}
            yield repeated, message, not replies or at > replies[-1]


def _answers(result: Message, request: Json) -> bool:
    if (call_id := result.get("tool_call_id")) is not None:
        return bool(request.get("id") == call_id)
    return result.get("name") in (None, flatten_call(request).get("name"))


def _said(protocol: Protocol, reply: Reply) -> list[Message]:
    """The reply in its protocol's own form, which also holds the calls that the provider ran."""
    body = reply.body
    document = protocol.join_stream(body) if is_stream(reply.content_type) else loads_or_none(body)
    if isinstance(document, list):
        document = protocol.join_list(mappings_in(document))
    document = as_mapping(document)
    if protocol.name == "responses":
        return mappings_in(document.get("output"))
    if protocol.name == "messages":
        blocks = mappings_in(document.get("content"))
        whole = [each | {"input": each.get("partial_json") or each.get("input")} for each in blocks]
        return [{"role": "assistant", "content": whole}]
    if candidates := mappings_in(document.get("candidates")):
        parts = mappings_in(as_mapping(candidates[0].get("content")).get("parts"))
        return [{"role": "model", "parts": parts}]
    calls = [
        {"function": {"name": use.name, "arguments": use.arguments}} for use in reply.tool_calls
    ]
    return [{"role": "assistant", "content": reply.text, "tool_calls": calls}]


def _within_limit(calls: list[Json]) -> list[Json]:
    """Results that an answer has no room for, such as screenshots, are cut."""
    if len(dumps(calls)) > MAX_ANSWER_BYTES // 2:
        share = MAX_ANSWER_BYTES // 8 // len(calls)
        for call in calls:
            for key in ("result", "error"):
                if len(text := as_text(call.get(key))) > share:
                    call[key] = f"{text[:share]} [cut: the journal has the rest]"
    return calls
