"""Parsing YAML so that text stays text, no key repeats and no alias blows up.

PyYAML's own constructor reads `no` as false and `007` as seven, and keeps the last of two equal
keys, so the data is built here from the nodes that it composes.
"""

import re
from itertools import chain
from typing import Any

import yaml
from yaml.composer import Composer
from yaml.resolver import BaseResolver

from fairsweep_definitions.data.values import read_float, spelled
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.errors.limits import (
    MAX_ALIAS_BYTES,
    MAX_ALIAS_VALUES,
    MAX_NESTING,
    megabytes,
)
from fairsweep_definitions.errors.mistakes import quoted
from fairsweep_definitions.files.parsed import Parsed, repeated_key, too_deep

_TEXT_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("str", "timestamp")}
_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("int", "float", "bool", "null", "map", "seq")}
_INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]{0,99})")
_FLOAT = re.compile(r"[-+]?((0|[1-9][0-9]{0,99})(\.[0-9]*|(?=[eE]))|\.[0-9]+)([eE][-+]?[0-9]+)?")
_WORDS: dict[str, Any] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **{word: spelled(word, word[0] == "T") for word in ("True", "TRUE", "False", "FALSE")},
    "true": True,
    "false": False,
}


def parse_yaml(text: str, line_depth: int = MAX_NESTING) -> Parsed:
    try:
        documents = [node for node in iter(_Composer(text).next_document, None) if node.value != ""]
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error, text) from None
    except yaml.YAMLError:
        found = yaml.reader.Reader.NON_PRINTABLE.search(text)
        line = text.count("\n", 0, found.start() if found else 0) + 1
        fix = 'Remove it, or write it as an escape in double quotes, such as "\\e".'
        problem = "YAML does not allow a raw control character"
        raise InputError(problem, place=f"line {line}", fix=fix) from None
    if len(documents) > 1:
        raise _error(documents[1], "a second YAML document starts here", "Keep one in each file.")
    lines: dict[str, int] = {}
    return Parsed(_data(documents[0], (), lines, line_depth) if documents else None, lines)


class _Composer(Composer, BaseResolver):
    """PyYAML's composer, with limits on nesting and on what aliases stand for."""

    def __init__(self, text: str) -> None:
        Composer.__init__(self)
        parser = getattr(yaml, "CBaseLoader", yaml.BaseLoader)(text)
        self.check_event, self.peek_event = parser.check_event, parser.peek_event
        self.get_event = parser.get_event
        self._depth = self._values = self._characters = 0

    def next_document(self) -> Any:
        return self.get_node() if self.check_node() else None

    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        """No tag is inferred: `_scalar` decides."""

    def compose_node(self, parent: Any, index: Any) -> Any:
        event = self.peek_event()
        if not isinstance(event, yaml.AliasEvent):
            self.anchors.pop(event.anchor, None)  # A name may be used again.
        self._depth += 1
        if self._depth > MAX_NESTING + 1:
            raise too_deep(_line(event))
        node = super().compose_node(parent, index)
        self._depth -= 1
        if isinstance(event, yaml.AliasEvent):
            self._count(node, event, self._depth)
        return node

    def _count(self, node: Any, alias: Any, depth: int) -> None:
        self._values += 1
        if depth > MAX_NESTING or node.end_mark is None:  # The second is an alias of its parent.
            raise too_deep(_line(alias))
        if self._values > MAX_ALIAS_VALUES or self._characters > MAX_ALIAS_BYTES:
            limit = f"{MAX_ALIAS_VALUES:,} values or {megabytes(MAX_ALIAS_BYTES)}"
            problem = f"YAML aliases expand past the limit of {limit}"
            raise _error(alias, problem, "Use fewer aliases, above all inside other anchors.")
        if isinstance(node, yaml.ScalarNode):
            self._characters += len(node.value)
            return
        for inner in chain(*node.value) if isinstance(node, yaml.MappingNode) else node.value:
            self._count(inner, alias, depth + 1)


def _data(node: Any, path: tuple[str, ...], lines: dict[str, int], line_depth: int) -> Any:
    if node.tag is not None and node.tag not in _TEXT_TAGS and node.tag not in _TAGS:
        problem = f"the YAML tag {quoted(node.tag)} is not supported"
        raise _error(node, problem, "Remove it, or quote text that starts with `!`.")
    if isinstance(node, yaml.ScalarNode):
        return _scalar(node)
    is_list = isinstance(node, yaml.SequenceNode)
    data: dict[str, Any] = {}
    key_lines: dict[str, int] = {}
    for index, item in enumerate(node.value):
        start, value = (item, item) if is_list else item
        key = str(index) if is_list else start.value
        if not isinstance(key, str):
            fix = 'If this is a template, put it in quotes: "{{ input }}".'
            raise _error(start, "a key must be text", fix)
        if key in key_lines:
            raise repeated_key(key, ".".join([*path, key]), _line(start), key_lines[key])
        key_lines[key] = _line(start)
        if len(path) < line_depth:
            lines[".".join([*path, key])] = key_lines[key]
        data[key] = _data(value, (*path, key), lines, line_depth)
        if key == "<<":
            merged = data.pop(key)
            for source in merged if isinstance(merged, list) else [merged]:
                if not isinstance(source, dict):
                    raise _error(start, "`<<` merges mappings only", "Name a mapping's anchor.")
                data |= {name: each for name, each in source.items() if name not in data}
    return list(data.values()) if is_list else data


def _scalar(node: yaml.ScalarNode) -> Any:
    text = node.value
    if node.tag in _TEXT_TAGS or (node.tag is None and node.style):
        return text
    if text in _WORDS:
        return _WORDS[text]
    if _INTEGER.fullmatch(text):
        return int(text) if str(int(text)) == text else spelled(text, int(text))
    return read_float(text) if _FLOAT.fullmatch(text) else text


def _syntax_error(error: yaml.MarkedYAMLError, text: str) -> InputError:
    mark, start = error.problem_mark, error.context_mark
    line = mark.line + 1 if mark else 1
    if "nesting depth" in str(error.problem):  # libyaml reads ahead, and has a limit of its own.
        return too_deep(line)
    problem = f"this is not valid YAML: {error.problem}"
    if error.context and start:
        problem += f" ({error.context} from line {start.line + 1})"
    fix = "Indent with spaces, close brackets, and quote text that holds `: `, `#`, `*` or `{`."
    if "\xa0" in "".join(text.split("\n", line)[max(line - 2, 0) : line]):
        fix = "Replace the no-break space on or before this line with an ordinary one."
    return InputError(problem, place=f"line {line}", fix=fix)


def _line(node: Any) -> int:
    return int(node.start_mark.line) + 1


def _error(node: Any, problem: str, fix: str) -> InputError:
    return InputError(problem, place=f"line {_line(node)}", fix=fix)
