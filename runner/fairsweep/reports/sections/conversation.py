"""Messages and tool calls as a person reads them, and the calls beside those that were expected."""

import json
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from fairsweep.formats import as_json
from fairsweep.reports.view.blocks import Cell, Paragraph, Quote, Row, Table
from fairsweep_definitions.checks.matchers.expected_calls import CallMatch
from fairsweep_definitions.checks.matchers.tool_calls import ABSENT, Difference
from fairsweep_definitions.data.answers import ToolCall
from fairsweep_definitions.data.cases import ExpectedTool
from fairsweep_definitions.data.transcripts import flatten_call, is_text_part, parts_of

Data = dict[str, Any]

_SPEAKERS = {"user": "user", "assistant": "assistant", "tool": "tool", "function": "tool"}
_DEEPEST = 8
_MOST_DIFFERENCES = 12


def outline(value: object, depth: int = 0) -> str:
    """Data as indented `name: value` lines. Text that is all JSON is read as data."""
    if isinstance(value, str):
        data = _data_in(value) if depth == 0 else None
        return value if data is None else outline(data)
    if not isinstance(value, dict | list) or _is_flat(value) or depth > _DEEPEST:
        return as_json(value)
    if isinstance(value, list):
        return "\n".join(f"- {_indented(outline(item, depth + 1))}" for item in value)
    lines = []
    for name, item in value.items():
        gap = "\n  " if isinstance(item, dict | list) and not _is_flat(item) else " "
        # "7" and 7 are different arguments, so text that could pass for another type is quoted.
        text = as_json(item) if _is_ambiguous(item) else outline(item, depth + 1)
        lines.append(f"{name}:{gap}{_indented(text)}")
    return "\n".join(lines)


def conversation(messages: Sequence[Data]) -> Iterator[Quote]:
    """A quote for each thing said, each tool call and each result."""
    tools: dict[str, str] = {}
    for message in messages:
        role = str(message.get("role", "message"))
        speaker = _SPEAKERS.get(role, "system")
        text = "\n".join(map(_part, parts_of(message)))
        if speaker == "tool":
            name = tools.get(str(message.get("tool_call_id"))) or message.get("name") or "A tool"
            verb = "failed" if message.get("is_error") is True else "returned"
            yield Quote(f"{name} {verb}", outline(text), speaker="tool")
            continue
        requests = message.get("tool_calls") or message.get("function_call") or []
        if text or not requests:
            yield Quote(role, text, speaker=speaker)
        for request in requests if isinstance(requests, list) else [requests]:
            call = flatten_call(request) if isinstance(request, dict) else {"arguments": request}
            name = str(call.get("name") or "a tool")
            if isinstance(request, dict) and "id" in request:
                tools[str(request["id"])] = name
            arguments = outline(call.get("arguments") or "no arguments")
            yield Quote(f"{role} calls {name}", arguments, speaker="call")


def against_expected(
    expected: Sequence[Data],
    made: Sequence[Data],
    tools: list[dict[str, Any]],
    short: Callable[[object], str],
) -> Table:
    """Each expected call beside the real one that is nearest to it, and then the calls left."""
    golds = [ExpectedTool.model_construct(**tool) for tool in expected]
    match = CallMatch(golds, [ToolCall.model_construct(**call) for call in made], tools)
    found: dict[int, list[str]] = {index: [] for index in match.pairs}
    unused = list(match.extra)
    # Near misses take the calls that are left.
    for index, tool in enumerate(golds):
        options = [
            (list(match.differences(call, tool)), place)
            for place, call in enumerate(unused)
            if index not in found and call.name == tool.name
        ]
        if options:
            differences, place = min(options, key=lambda option: len(option[0]))
            found[index] = list(map(_in_words, differences))
            del unused[place]
    rows = [
        _comparison(short(tool["name"]), found.get(index), short)
        for index, tool in enumerate(expected)
    ]
    if unused:
        names = Paragraph(short(", ".join(dict.fromkeys(call.name for call in unused))), aside=True)
        rows.append(Row("Other calls", Cell(str(len(unused)), "plain"), remarks=[names]))
    return Table(["Expected call", "Actual"], [], rows)


def _comparison(name: str, differences: list[str] | None, short: Callable[[object], str]) -> Row:
    if differences is None:
        return Row(name, Cell("not called", "bad"))
    remarks = [Paragraph(short(text)) for text in differences[:_MOST_DIFFERENCES]]
    if rest := len(differences) - len(remarks):
        remarks.append(Paragraph(f"{rest:,} more arguments differ.", aside=True))
    status = Cell("other arguments", "bad") if differences else Cell("as expected", "plain")
    return Row(name, status, remarks=remarks)


def _in_words(difference: Difference) -> str:
    theirs, *ours = (
        "nothing" if side is ABSENT else as_json(side)
        for side in (difference.given, *difference.accepted)
    )
    return f"{difference.path or 'arguments'}: expected {' or '.join(ours)}, got {theirs}"


def _part(part: object) -> str:
    if not isinstance(part, dict):
        return part if isinstance(part, str) else as_json(part)
    if is_text_part(part):
        return str(part["text"])
    return "[an image]" if "image" in str(part.get("type")) else outline(part)


def _data_in(text: str) -> object:
    try:
        return json.loads(text) if text.startswith(("{", "[")) else None
    except (ValueError, RecursionError):
        return None


def _is_flat(value: dict[str, Any] | list[Any]) -> bool:
    is_simple = isinstance(value, list) and not any(isinstance(v, dict | list) for v in value)
    return is_simple or not value


def _is_ambiguous(value: object) -> bool:
    if not isinstance(value, str):
        return False
    return value in ("", "true", "false", "null") or value.lstrip("-").replace(".", "", 1).isdigit()


def _indented(text: str) -> str:
    return text.replace("\n", "\n  ")
