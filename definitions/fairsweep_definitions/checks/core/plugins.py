"""Checks that other packages offer, through the `fairsweep.checks` entry points."""

import inspect
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any

from fairsweep_definitions.checks.core.card import Card, UsersCard
from fairsweep_definitions.errors import InputError

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

GROUP = "fairsweep.checks"


def _offers() -> list["EntryPoint"]:
    from importlib.metadata import entry_points

    return list(entry_points(group=GROUP))


def plugin_keys() -> list[str]:
    return sorted({offer.name for offer in _offers()})


def _offer(key: str) -> "EntryPoint":
    offers = {offer.value: offer for offer in _offers() if offer.name == key}
    if len(offers) != 1:
        raise InputError(
            f"{len(offers)} installed packages offer the check {key!r}",
            fix="Keep exactly one of them installed, on every worker too.",
        )
    return next(iter(offers.values()))


@cache
def load_plugin(key: str) -> Callable[..., Any]:
    offer = _offer(key)
    try:
        function: Callable[..., Any] = offer.load()
        inspect.signature(function)
    except Exception as error:
        raise InputError(
            f"the check {key!r} cannot be loaded from {offer.value}: {error!r}",
            fix="Reinstall the package that offers it.",
        ) from None
    return function


def plugin_card(key: str) -> Card:
    package = _offer(key).dist
    return UsersCard(
        key=key,
        kind="basic",
        version=package.version if package else "1",
        category="plug-in",
        summary=(inspect.getdoc(load_plugin(key)) or "").partition("\n")[0],
        threshold=1,
    )


def plugin_options(key: str) -> list[str] | None:
    """The parameters after the case and the answer; None when it takes any."""
    parameters = list(inspect.signature(load_plugin(key)).parameters.values())
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
        return None
    return [parameter.name for parameter in parameters[2:]]
