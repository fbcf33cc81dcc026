"""A task's calls on a case's sheet: what each used and took, what was sent, and what came back."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import Any

from fairsweep import formats
from fairsweep.reports.sections.conversation import outline
from fairsweep.reports.view.blocks import Block, Group, Paragraph, Quote, Row, Table

Data = dict[str, Any]

# Where the protocols keep a request's system prompt and its conversation.
_SYSTEM = ("system", "instructions", "systemInstruction", "system_instruction")
_CONVERSATION = ("messages", "input", "contents")
_ENCODED = re.compile(r"[A-Za-z0-9+/_-]{1000,}={0,2}")
_WORTH_CONTINUING = 200


def call_group(calls: Sequence[Data]) -> Group:
    """What an earlier call has shown is not shown again, so a conversation reads once through."""
    shown = _Shown()
    groups = [
        Group(_title(call), list(_blocks(call, shown)), note=_measures(call), folded=True)
        for call in calls
    ]
    return Group("Calls and receipts", groups, note=formats.count(len(calls)), folded=True)


def prompt_quotes(request: object) -> list[Quote]:
    """A request's messages, tools and settings."""
    return [quote for _, quote in _parts(request, {})] if isinstance(request, dict) else []


def receipt_table(receipts: Sequence[Data], short: Callable[[object], str]) -> Table:
    rows = [
        Row(
            _purpose(receipt),
            formats.money(receipt["cost_usd"]),
            remarks=[Paragraph(short(text), aside=True) for text in _remarks(receipt)],
        )
        for receipt in receipts
    ]
    return Table(["Send"], ["Cost"], rows)


def _remarks(receipt: Data) -> Iterator[str]:
    facts = [receipt.get("answered_by") or receipt["model"], *_tokens(receipt)]
    if receipt.get("latency_ms") is not None:
        facts.append(formats.latency(receipt["latency_ms"]))
    yield ", ".join([*facts, receipt["status"]])
    if receipt.get("error"):
        yield str(receipt["error"])
    if receipt["wasted"]:
        yield "Wasted: it bought nothing usable."
    if receipt["unconfirmed_usd"]:
        yield f"Unconfirmed: it may have cost up to {formats.money(receipt['unconfirmed_usd'])}."


class _Shown:
    """The parts of requests that are already on the sheet, by their place in the request."""

    def __init__(self) -> None:
        self._first_in: dict[tuple[str, Quote], int] = {}
        self._latest: dict[str, tuple[int, str]] = {}
        self._requests: dict[int, Data] = {}

    def blocks(self, call: Data) -> Iterator[Block]:
        number, request = call["number"], call["request"]
        self._requests[number] = request
        # Of a conversation that goes on, the last message shown stands for those before it.
        skipped = _continued(self._requests.get(call["base"], {}), request)
        standing_for = {f"{name}[{count}]": count for name, count in skipped.items()}
        parts = _parts(request, skipped)
        for is_new, run in groupby(parts, lambda part: part not in self._first_in):
            if is_new:
                yield from (self._new(number, *part) for part in run)
                continue
            repeated = list(run)
            source = max(self._first_in[part] for part in repeated)
            count = sum(1 + standing_for.get(place, 0) for place, _ in repeated)
            what = repeated[0][1].label if count == 1 else formats.count(count, "part")
            yield Paragraph(f"As in call {source}: {what}.", aside=True)

    def _new(self, number: int, place: str, quote: Quote) -> Quote:
        earlier, text = self._latest.get(place, (0, ""))
        self._first_in[place, quote], self._latest[place] = number, (number, quote.text)
        if len(text) < _WORTH_CONTINUING or not quote.text.startswith(text):
            return quote
        return Quote(f"{quote.label}: as in call {earlier}, then", quote.text.removeprefix(text))


def _title(call: Data) -> str:
    return f"{call['number']}. {_purpose(call)}: {call['answered_by'] or call['model']}"


def _purpose(call: Data) -> str:
    return f"{call['purpose']} for {call['check']}" if call["check"] else str(call["purpose"])


def _tokens(call: Data) -> list[str]:
    used = call["input_tokens"], call["output_tokens"]
    is_known = all(isinstance(count, int) for count in used)
    return ["{:,} tokens in, {:,} out".format(*used)] if is_known else []


def _measures(call: Data) -> str:
    measures = [
        *_tokens(call),
        formats.money(call["cost_usd"]),
        formats.latency(call["latency_ms"]),
    ]
    if call["status"] != "ok":
        measures.append(call["status"])
    if call["despite_noise"]:
        measures.append("served again despite noise")
    if call["wasted"]:
        measures.append("wasted")
    return ", ".join(measures)


def _blocks(call: Data, shown: _Shown) -> Iterator[Block]:
    if isinstance(call["request"], dict):
        yield from shown.blocks(call)
    else:
        yield Paragraph("The request was lost with a worker.", aside=True)
    if call["text"]:
        yield Quote("Reply", call["text"])
    for use in call["tool_calls"]:
        yield Quote(f"Reply: a call of {use['name']}", outline(use["arguments"]))
    if call["error"]:
        yield Paragraph(call["error"], "warn")


def _continued(base: Data, request: Data) -> dict[str, int]:
    """For a conversation that starts with all of the base's, how many come before its last."""
    pairs = {name: (base.get(name), request.get(name)) for name in _CONVERSATION}
    return {
        name: len(old) - 1
        for name, (old, new) in pairs.items()
        if old and isinstance(old, list) and isinstance(new, list) and new[: len(old)] == old
    }


def _parts(request: Data, skipped: dict[str, int]) -> Iterator[tuple[str, Quote]]:
    """Each part of a request, with its place there, less the first messages that are skipped."""
    settings = dict(request)
    for name in _SYSTEM:
        if name in settings:
            yield name, Quote("system", _text(settings.pop(name)))
    for name in _CONVERSATION:
        said, first = settings.pop(name, []), skipped.get(name, 0)
        for index, message in enumerate(said[first:] if isinstance(said, list) else [said], first):
            fields = message if isinstance(message, dict) else {}
            label = str(fields.get("role") or fields.get("type") or name)
            yield f"{name}[{index}]", Quote(label, _text(message))
    if tools := settings.pop("tools", None):
        yield "tools", Quote("Tools", outline(tools))
    if settings:
        yield "settings", Quote("Settings", _json(settings))


def _text(value: object) -> str:
    """Words as words, and whatever else a message holds as JSON."""
    if isinstance(value, str):
        return value
    if isinstance(value, list):
        return "\n".join(map(_text, value))
    if not isinstance(value, dict):
        return _json(value)
    rest = {name: part for name, part in value.items() if part is not None and name != "role"}
    words = [_text(rest.pop(name)) for name in ("content", "parts", "text") if name in rest]
    if words:
        rest.pop("type", None)
    return "\n".join([*words, _json(rest)] if rest or not words else words)


def _json(value: object) -> str:
    text = formats.as_json(value)
    return _ENCODED.sub(lambda found: f"[{len(found[0]):,} characters of data]", text)
