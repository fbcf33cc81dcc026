"""The decorators that make a class a type of check. Its docstring is the card's summary."""

from collections.abc import Callable
from typing import Any, TypeVar

from fairsweep_definitions.checks.core.card import Card
from fairsweep_definitions.checks.core.check import Check

C = TypeVar("C", bound=type[Check])

CARDS: dict[str, Card] = {}
CLASSES: dict[str, type[Check]] = {}

# Reasons that several cards give for having no floor.
SPENT = "Time, tokens and money are spent, not guessed."
FAULTS = "Faults come from the system, and no draw models them."


def basic_check(key: str, **card: Any) -> Callable[[C], C]:
    """A check whose floor the definition must give. The keywords are fields of `Card`."""
    usual = {"kind": "basic", "category": "basic", "inputs": ["output"], "threshold": 1}
    return _register(key, card=usual | card)


def code_check(key: str, **card: Any) -> Callable[[C], C]:
    """An evaluator of the catalogue that needs no judge. The keywords are fields of `Card`."""
    return _register(key, card={"kind": "code", "title": key.replace("_", " ").capitalize()} | card)


def serves_rubrics(*keys: str) -> Callable[[C], C]:
    """Code for these files in `rubrics/`, which hold their own cards."""
    return _register(*keys, card=None)


def _register(*keys: str, card: dict[str, Any] | None) -> Callable[[C], C]:
    def register(check: C) -> C:
        for key in keys:
            if CLASSES.setdefault(key, check) is not check:
                raise ValueError(f"two classes are the check {key!r}")
            if card is not None:
                summary = " ".join((check.__doc__ or "").partition("\n\n")[0].split())
                CARDS[key] = Card(key=key, summary=summary, **card)
        return check

    return register
