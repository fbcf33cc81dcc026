"""Prompt and oracle templates: sandboxed Jinja, in which an unknown name is an error."""

from collections.abc import Mapping
from typing import Any


def render(template: str, values: Mapping[str, Any]) -> str:
    """Raises ValueError if the template is wrong, wrong for these values, or past a limit."""
    from fairsweep_definitions.templates.bounded import render_bounded

    try:
        return render_bounded(template, values)
    except Exception as error:  # An expression in a template can raise anything.
        raise ValueError(f"the template cannot be rendered: {str(error) or repr(error)}") from error


def is_template(word: str) -> bool:
    """Whether a word of a command is one. A shell's `${#name}` would open a Jinja comment."""
    return "{{" in word or "{%" in word


def names_in(template: str) -> set[str]:
    """The variables that a template reads. Raises ValueError if it does not parse."""
    from jinja2 import TemplateSyntaxError, meta

    from fairsweep_definitions.templates.bounded import ENVIRONMENT

    try:
        return meta.find_undeclared_variables(ENVIRONMENT.parse(template))
    except TemplateSyntaxError as error:
        raise ValueError(f"line {error.lineno} of the template: {error.message}") from error
    except (RecursionError, SyntaxError) as error:
        raise ValueError("the template is nested too deeply") from error
