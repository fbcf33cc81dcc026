"""Jinja's sandbox, with the limits on time and size that it lacks."""

import json
import re
import time
from collections.abc import Iterable, Iterator, Mapping, Sized
from contextvars import ContextVar
from functools import lru_cache
from typing import Any

from jinja2 import StrictUndefined, Template, nodes
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.visitor import NodeTransformer

from fairsweep_definitions.errors.limits import MAX_CASE_BYTES, MAX_TEMPLATE_SECONDS, megabytes

_MOST_BITS = 100_000

# On the thread's CPU clock, so that a busy machine does not fail a sound template.
_deadline: ContextVar[float] = ContextVar("deadline", default=float("inf"))


class TemplateLimitError(Exception):
    """A template that takes too long or makes too much."""


def render_bounded(template: str, values: Mapping[str, Any]) -> str:
    compiled = _compiled(template)
    _deadline.set(time.thread_time() + MAX_TEMPLATE_SECONDS)
    pieces, length = [], 0
    for piece in compiled.generate(values):
        pieces.append(piece)
        length += len(piece)
        _check_size(length)
    return "".join(pieces)


def _check_time() -> None:
    if time.thread_time() > _deadline.get():
        raise TemplateLimitError(f"its loops pass the limit of {MAX_TEMPLATE_SECONDS:g} s")


def _check_size(size: int) -> None:
    if size > MAX_CASE_BYTES:
        raise TemplateLimitError(f"what it makes passes the limit of {megabytes(MAX_CASE_BYTES)}")


def _timed(items: Iterable[Any]) -> Iterator[Any]:
    for item in items:
        _check_time()
        yield item


def _sized(value: Any) -> Any:
    _check_size(len(value) if isinstance(value, Sized) else 0)
    return value


class _Environment(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset(("*", "**", "+"))

    def call(self, context: Context, function: Any, /, *arguments: Any, **options: Any) -> Any:
        _check_time()
        return _sized(super().call(context, function, *arguments, **options))

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if isinstance(left, int) and isinstance(right, int):
            times = right if operator == "**" else 1
            if left.bit_length() * times > _MOST_BITS:
                raise TemplateLimitError(f"a number in it passes the limit of {_MOST_BITS:,} bits")
        elif operator == "*":
            for items, times in ((left, right), (right, left)):
                if isinstance(items, Sized) and isinstance(times, int):
                    _check_size(len(items) * times)
        return _sized(super().call_binop(context, operator, left, right))


class _Limiter(NodeTransformer):
    """A rewriter that passes each loop's items and each `~` through a limit."""

    def visit_For(self, node: nodes.For) -> nodes.Node:
        self.generic_visit(node)
        node.iter = _filtered(node.iter, "_timed")
        return node

    def visit_Concat(self, node: nodes.Concat) -> nodes.Node:
        self.generic_visit(node)
        return _filtered(node, "_sized")


def _filtered(node: nodes.Node, name: str) -> nodes.Node:
    return nodes.Filter(node, name, [], [], None, None, lineno=node.lineno)


def _quoted(text: str) -> str:
    """A string for JSON, TOML or YAML. `tojson` writes an emoji as a pair that only JSON reads."""
    plain = json.dumps(str(text), ensure_ascii=False)
    return re.sub(r"[\x7f-\x9f\u2028\u2029\ufffe\uffff]", lambda c: f"\\u{ord(c[0]):04x}", plain)


ENVIRONMENT = _Environment(undefined=StrictUndefined, keep_trailing_newline=True, optimized=False)
ENVIRONMENT.filters |= {"_timed": _timed, "_sized": _sized, "quoted": _quoted}


@lru_cache(maxsize=1024)
def _compiled(template: str) -> Template:
    tree = _Limiter().visit(ENVIRONMENT.parse(template))
    return ENVIRONMENT.from_string(tree.set_environment(ENVIRONMENT))
