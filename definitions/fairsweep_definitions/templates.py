"""Prompt and oracle templates: sandboxed Jinja, in which an unknown name is an error."""

from collections.abc import Mapping
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jinja2 import Environment, Template


def render(template: str, values: Mapping[str, Any]) -> str:
    """Raises ValueError if the template is wrong, or wrong for these values."""
    try:
        return _compiled(template).render(values)
    except Exception as error:  # An expression in a template can raise anything.
        raise ValueError(f"the template cannot be rendered: {error}") from error


def names_in(template: str) -> set[str]:
    """The variables that a template reads. Raises ValueError if it does not parse."""
    from jinja2 import TemplateSyntaxError, meta

    try:
        return meta.find_undeclared_variables(_environment().parse(template))
    except TemplateSyntaxError as error:
        raise ValueError(f"line {error.lineno} of the template: {error.message}") from error
    except (RecursionError, SyntaxError) as error:
        raise ValueError("the template is nested too deeply") from error


@lru_cache(maxsize=1024)
def _compiled(template: str) -> "Template":
    return _environment().from_string(template)


@cache
def _environment() -> "Environment":
    from jinja2 import StrictUndefined
    from jinja2.sandbox import ImmutableSandboxedEnvironment

    return ImmutableSandboxedEnvironment(undefined=StrictUndefined, keep_trailing_newline=True)
