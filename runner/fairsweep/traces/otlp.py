"""Reading the spans of OTLP JSON files, and gathering them by trace."""

import base64
import marshal
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

from fairsweep_definitions.errors import InputError
from fairsweep_definitions.errors.origin import Origin
from fairsweep_definitions.files.decoding import Warn, read_lines, read_start, read_text
from fairsweep_definitions.files.json_parser import decode_json

_FIX = "Give what the Collector's `file` exporter writes with `format: json`."
_PARENT_IS_REMOTE = 0x200
_KEPT = ("gen_ai.", "error.type")


class Span(NamedTuple):
    """One timed step of a trace. `parent` is empty for the first in its service."""

    id: str
    parent: str
    start_ns: int
    end_ns: int
    error: str | None
    service: Any
    attributes: dict[str, Any]


def read_traces(files: Iterable[Path], warn: Warn) -> Iterator[tuple[str, list[Span]]]:
    """Each trace's spans in the order that they began. A span that is given twice counts once.

    A trace can be spread over any lines and files, so the spans wait in a temporary database.
    """
    with closing(sqlite3.connect("")) as spool:
        spool.execute("CREATE TABLE spans (trace, id, span, PRIMARY KEY (trace, id))")
        for file in files:
            with Origin(file).locating():
                spool.executemany(
                    "INSERT OR REPLACE INTO spans (trace, id, span) VALUES (?, ?, ?)",
                    ((trace, s.id, marshal.dumps(tuple(s))) for trace, s in _spans_in(file, warn)),
                )
        rows = spool.execute("SELECT trace, span FROM spans ORDER BY trace, id")
        for trace, group in groupby(rows, itemgetter(0)):
            spans = (Span(*marshal.loads(span)) for _, span in group)
            yield trace, sorted(spans, key=lambda span: span.start_ns)


def _spans_in(file: Path, warn: Warn) -> Iterator[tuple[str, Span]]:
    for place, request in _requests(file, warn):
        if not isinstance(request, dict) or (request and "resourceSpans" not in request):
            if isinstance(request, dict) and request.keys() & {"resourceLogs", "resourceMetrics"}:
                continue
            raise InputError("this is not OTLP: it has no `resourceSpans`", place=place, fix=_FIX)
        try:
            for resource in request.get("resourceSpans", []):
                service = _attributes(resource.get("resource", {})).get("service.name")
                for scope in resource.get("scopeSpans", []):
                    for span in scope.get("spans", []):
                        yield _hexadecimal(span["traceId"]), _span(span, service)
        except (AttributeError, KeyError, OverflowError, TypeError, ValueError) as error:
            problem = f"a span is not as OTLP defines it ({type(error).__name__}: {error})"
            raise InputError(problem, place=place, fix=_FIX) from None


def _requests(file: Path, warn: Warn) -> Iterator[tuple[str, Any]]:
    """The file's export requests: one to a line, or one document, or a list of them."""
    start = read_start(file, 1000).lstrip()
    if start.startswith("[") or start.partition("\n")[0].strip() == "{":
        document = decode_json(read_text(file, warn))
        for number, request in enumerate(document if type(document) is list else [document], 1):
            yield f"item {number}", request
        return
    for number, line in enumerate(read_lines(file, warn), 1):
        try:
            if line.strip():
                yield f"line {number}", decode_json(line, number)
        except InputError:
            if line.endswith("\n") or number == 1:
                raise
            warn(f"{file.name}: the last line is unfinished, and is left for the next import.")


def _span(span: dict[str, Any], service: Any) -> Span:
    attributes: dict[str, Any] = {}
    # The conventions let messages be recorded in an event, in place of the span itself.
    for holder in (*span.get("events", []), span):
        attributes |= {k: v for k, v in _attributes(holder).items() if k.startswith(_KEPT)}
    status = span.get("status", {})
    failed = status.get("code") in (2, "STATUS_CODE_ERROR") or "error.type" in attributes
    error = status.get("message") or attributes.get("error.type") or "it failed"
    is_first = int(span.get("flags", 0)) & _PARENT_IS_REMOTE
    return Span(
        id=_hexadecimal(span["spanId"]),
        parent="" if is_first else _hexadecimal(span.get("parentSpanId", "")),
        start_ns=int(span["startTimeUnixNano"]),
        end_ns=int(span["endTimeUnixNano"]),
        error=str(error) if failed else None,
        service=service,
        attributes=attributes,
    )


def _hexadecimal(identifier: str) -> str:
    """OTLP writes an id in hexadecimal, and protobuf's own JSON writes it in base64."""
    is_base64 = identifier.endswith("=")
    return (base64.b64decode(identifier) if is_base64 else bytes.fromhex(identifier)).hex()


def _attributes(holder: dict[str, Any], key: str = "attributes") -> dict[str, Any]:
    return {pair["key"]: _value(pair.get("value", {})) for pair in holder.get(key, [])}


def _value(value: dict[str, Any]) -> Any:
    kind, content = next(iter(value.items()), ("", None))
    match kind, content:
        case "arrayValue", dict(array):
            return [_value(item) for item in array.get("values", [])]
        case "kvlistValue", dict(mapping):
            return _attributes(mapping, "values")
        case "intValue", str(digits):
            return int(digits)
        case "doubleValue", str(number):
            return float(number)
    return content
