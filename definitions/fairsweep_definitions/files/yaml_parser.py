"""Parsing YAML so that text stays text, no key repeats and no alias blows up.

PyYAML's own constructor reads `no` as false and `007` as seven, keeps the last of two equal keys
and recurses without limit, so the data is built here from its parser's events.
"""

import re
from dataclasses import dataclass, field
from typing import Any

import yaml

from fairsweep_definitions.errors import InputError
from fairsweep_definitions.files.parsed import Parsed, repeated_key, too_deep
from fairsweep_definitions.limits import MAX_ALIAS_BYTES, MAX_ALIAS_VALUES, MAX_NESTING, megabytes
from fairsweep_definitions.mistakes import quoted
from fairsweep_definitions.values import as_text, read_float, spelled

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_STANDARD = "tag:yaml.org,2002:"
_TEXT_TAGS = {"!", _STANDARD + "str", _STANDARD + "timestamp"}
_OTHER_TAGS = {_STANDARD + name for name in ("int", "float", "bool", "null", "map", "seq")}
_INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]{0,99})")
_FLOAT = re.compile(r"[-+]?((0|[1-9][0-9]{0,99})(\.[0-9]*|(?=[eE]))|\.[0-9]+)([eE][-+]?[0-9]+)?")
_WORDS: dict[str, Any] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **{word: spelled(word, True) for word in ("True", "TRUE")},
    **{word: spelled(word, False) for word in ("False", "FALSE")},
    "true": True,
    "false": False,
}
_MERGE = "<<"


@dataclass(slots=True)
class _Node:
    """A value, with its size once every alias in it is written out."""

    value: Any
    count: int = 1
    length: int = 0
    height: int = 0


@dataclass(slots=True)
class _Open:
    """A list or mapping that has not ended yet."""

    node: _Node
    path: str
    anchor: str | None
    key: str | None = None
    key_lines: dict[str, int] = field(default_factory=dict)


def parse_yaml(text: str, line_depth: int = MAX_NESTING) -> Parsed:
    builder = _Builder(line_depth)
    try:
        for event in yaml.parse(text, Loader=_LOADER):
            builder.take(event)
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error, text) from None
    except yaml.YAMLError:
        found = yaml.reader.Reader.NON_PRINTABLE.search(text)
        line = text.count("\n", 0, found.start() if found else 0) + 1
        raise InputError(
            "YAML does not allow a raw control character",
            place=f"line {line}",
            fix='Remove it, or write it as an escape in double quotes, such as "\\e".',
        ) from None
    return Parsed(builder.root, builder.lines)


def _syntax_error(error: yaml.MarkedYAMLError, text: str) -> InputError:
    mark, start = error.problem_mark, error.context_mark
    line = mark.line + 1 if mark else 1
    if "nesting depth" in str(error.problem):  # libyaml reads ahead, and has a limit of its own.
        return too_deep(line)
    problem = f"this is not valid YAML: {error.problem}"
    if error.context and start:
        problem += f" ({error.context} from line {start.line + 1})"
    fix = "Indent with spaces, close brackets, and quote text that holds `: `, `#` or `{`."
    if "\xa0" in "".join(text.split("\n", line)[max(line - 2, 0) : line]):
        fix = "Replace the no-break space on or before this line with an ordinary one."
    return InputError(problem, place=f"line {line}", fix=fix)


def _scalar(event: yaml.ScalarEvent) -> Any:
    text = event.value
    if event.tag in _TEXT_TAGS or (event.tag is None and event.style):
        return text
    if text in _WORDS:
        return _WORDS[text]
    if _INTEGER.fullmatch(text):
        return int(text) if str(int(text)) == text else spelled(text, int(text))
    return read_float(text) if _FLOAT.fullmatch(text) else text


class _Builder:
    def __init__(self, line_depth: int) -> None:
        self.root: Any = None
        self.lines: dict[str, int] = {}
        self._line_depth = line_depth
        self._line = 1
        self._open: list[_Open] = []
        self._anchors: dict[str, _Node] = {}
        self._aliased = _Node(None, count=0)

    def take(self, event: Any) -> None:
        self._line = event.start_mark.line + 1
        if isinstance(event, yaml.CollectionEndEvent):
            ended = self._open.pop()
            self._add(ended.node, ended.anchor)
        elif isinstance(event, yaml.NodeEvent):
            self._take_node(event)

    def _take_node(self, event: Any) -> None:
        tag = getattr(event, "tag", None)
        if tag is not None and tag not in _TEXT_TAGS and tag not in _OTHER_TAGS:
            problem = f"the YAML tag {quoted(tag)} is not supported"
            raise self._error(problem, "Remove it, or quote text that starts with `!`.")
        parent = self._open[-1] if self._open else None
        if parent and isinstance(parent.node.value, dict) and parent.key is None:
            self._take_key(parent, event)
            return
        path = self._begin_value(parent, event)
        if isinstance(event, yaml.ScalarEvent):
            self._add(_Node(_scalar(event), length=len(event.value)), event.anchor)
        elif isinstance(event, yaml.AliasEvent):
            self._add(self._resolve(event.anchor), None)
        elif len(self._open) >= MAX_NESTING:
            raise too_deep(self._line)
        else:
            empty: Any = {} if isinstance(event, yaml.MappingStartEvent) else []
            self._open.append(_Open(_Node(empty, height=1), path, event.anchor))

    def _take_key(self, parent: _Open, event: Any) -> None:
        key = getattr(event, "value", None)
        if isinstance(event, yaml.AliasEvent):
            key = as_text(self._resolve(event.anchor).value)
        elif key is not None and event.anchor:
            self._anchors[event.anchor] = _Node(key, length=len(key))
        if not isinstance(key, str):
            fix = 'If this is a template, put it in quotes: "{{ input }}".'
            raise self._error("a key must be text", fix)
        if key in parent.key_lines:
            raise repeated_key(key, _join(parent.path, key), self._line, parent.key_lines[key])
        parent.key, parent.key_lines[key] = key, self._line
        parent.node.length += len(key)

    def _begin_value(self, parent: _Open | None, event: Any) -> str:
        """Note the line of the value that starts here, and return its path."""
        if parent is None:
            if self.root is not None and getattr(event, "value", None) != "":
                raise self._error("a second YAML document starts here", "Keep one in each file.")
            return ""
        if parent.key is None:
            path, line = _join(parent.path, str(len(parent.node.value))), self._line
        else:
            path, line = _join(parent.path, parent.key), parent.key_lines[parent.key]
        if len(self._open) <= self._line_depth:
            self.lines[path] = line
        return path

    def _resolve(self, anchor: str | None) -> _Node:
        if anchor not in self._anchors:
            problem = f"the alias {quoted(f'*{anchor}')} has no finished anchor before it"
            raise self._error(problem, "Define the anchor first, or quote text that starts `*`.")
        node = self._anchors[anchor]
        self._aliased.count += node.count
        self._aliased.length += node.length
        if self._aliased.count > MAX_ALIAS_VALUES or self._aliased.length > MAX_ALIAS_BYTES:
            limit = f"{MAX_ALIAS_VALUES:,} values or {megabytes(MAX_ALIAS_BYTES)}"
            problem = f"YAML aliases expand past the limit of {limit}"
            raise self._error(problem, "Use fewer aliases, above all inside other anchors.")
        if len(self._open) + node.height > MAX_NESTING:
            raise too_deep(self._line)
        return node

    def _add(self, node: _Node, anchor: str | None) -> None:
        if anchor:
            self._anchors[anchor] = node
        if not self._open:
            self.root = self.root if node.value is None else node.value
            return
        parent = self._open[-1]
        whole = parent.node
        whole.count += node.count
        whole.length += node.length
        whole.height = max(whole.height, node.height + 1)
        if parent.key is None:
            whole.value.append(node.value)
        elif parent.key == _MERGE:
            self._merge(whole.value, node.value)
        else:
            whole.value[parent.key] = node.value
        parent.key = None

    def _merge(self, mapping: dict[str, Any], merged: Any) -> None:
        for source in merged if isinstance(merged, list) else [merged]:
            if not isinstance(source, dict):
                raise self._error("`<<` merges mappings only", "Point it at a mapping's anchor.")
            for key, value in source.items():
                mapping.setdefault(key, value)

    def _error(self, problem: str, fix: str) -> InputError:
        return InputError(problem, place=f"line {self._line}", fix=fix)


def _join(path: str, key: str) -> str:
    return f"{path}.{key}" if path else key
