"""Finding a card by its key: among those shipped, a definition's own, or a plug-in's."""

from functools import cache, cached_property
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from typing import Any

from fairsweep_definitions.checks import builtin
from fairsweep_definitions.checks.builtin.judged import Judged
from fairsweep_definitions.checks.builtin.supplied import Plugin
from fairsweep_definitions.checks.core.card import Card, UsersCard
from fairsweep_definitions.checks.core.check import CARDS, CLASSES, Check
from fairsweep_definitions.checks.core.plugins import plugin_card, plugin_keys
from fairsweep_definitions.checks.core.subject import MISSING
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.errors.mistakes import unknown, validated
from fairsweep_definitions.schema.definition import Definition

COMPOSITES = Path(__file__).parent / "composites.yaml"
RUBRICS = Path(__file__).parents[2] / "rubrics"
PRESETS = Path(__file__).parents[2] / "presets"
# Before a key, it asks for the shipped check even where a user's own has that name.
SHIPPED = "shipped:"

# Importing a module registers its checks. Listings follow this order, and then the alphabet's.
_FIRST_MODULES = (
    "text", "choice", "math", "tools", "supplied", "judged", "matching", "telemetry",
    "judge_quality",
)  # fmt: skip

JUDGEABLE_INPUTS = ("input", "output", *MISSING)
DESCRIPTIVE_KEYS = {"key", "version", "title", "summary", "category", "recommendation"}
OWN_KEYS = {
    "rubrics": DESCRIPTIVE_KEYS
    | {"rubric", "inputs", "optional_inputs", "threshold", "review", "tier", "severity", "floor"},
    "composites": DESCRIPTIVE_KEYS | {"parts", "threshold", "caps"},
}
OWN_DEFAULTS: dict[str, dict[str, Any]] = {
    "rubrics": {
        "kind": "judged",
        "inputs": ["input", "output"],
        "tier": "low",
        "floor": "A judge's score of free text has no model of chance.",
    },
    "composites": {"kind": "composite"},
}


def _read(path: Path) -> Any:
    import yaml

    return yaml.load(path.read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))


@cache
def _built_in() -> dict[str, Card]:
    """The cards of the checks that are written in Python."""
    modules = [*_FIRST_MODULES, *(module.name for module in iter_modules(builtin.__path__))]
    names = [import_module(f"{builtin.__name__}.{module}").__name__ for module in modules]
    return dict(sorted(CARDS.items(), key=lambda item: names.index(CLASSES[item[0]].__module__)))


@cache
def _composites() -> dict[str, Card]:
    cards = _read(COMPOSITES)
    return {key: Card(key=key, kind="composite", **cards[key]) for key in cards}


def implementation_of(card: Card) -> type[Check]:
    """The class behind a card. Most rubrics need no code of their own."""
    _built_in()
    built_in = None if isinstance(card, UsersCard) else CLASSES.get(card.key)
    return built_in or (Judged if card.rubric else Plugin)


@cache
def _files_in(folder: Path) -> dict[str, Path]:
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


@cache
def _shipped(key: str) -> Card | None:
    """Reads no more files than it must, as every worker does this for every run."""
    if key in _built_in():
        return CARDS[key]
    if path := _files_in(RUBRICS).get(key):
        implementation = CLASSES.get(key, Judged)
        kind = "hybrid" if implementation.code_first else "judged"
        written = {"kind": kind} | _read(path)
        if implementation.free_as_a_rule:
            written["tier"] = "trivial"
        return Card.model_validate(written)
    if path := _files_in(PRESETS).get(key):
        return Card.model_validate({"key": key, "kind": "preset"} | _read(path))
    return _composites().get(key)


def _shipped_keys() -> list[str]:
    return [*_built_in(), *_composites(), *_files_in(RUBRICS), *_files_in(PRESETS)]


def _own_card(section: str, key: str, written: object) -> Card:
    place = f"{section}.{key}"
    needed = "rubric" if section == "rubrics" else "parts"
    if not isinstance(written, dict):
        raise InputError("this must be a mapping", place=place, fix=f"Give it `{needed}`.")
    for name in written:
        if name not in OWN_KEYS[section]:
            raise unknown("key", str(name), sorted(OWN_KEYS[section]), f"{place}.{name}")
    if not written.get(needed):
        raise InputError(f"{needed!r} is missing", place=place, fix=f"Add `{needed}`.")
    card = validated(UsersCard, OWN_DEFAULTS[section] | written | {"key": key}, place)
    for name in (*card.inputs, *card.optional_inputs):
        if name not in JUDGEABLE_INPUTS:
            raise unknown("input", name, JUDGEABLE_INPUTS, f"{place}.inputs")
    return card


class Catalogue:
    """Every type of check that a definition can name. A user's own name wins over a shipped one.

    `frozen` is a plan's `cards`, which outrank those installed. `used` collects them for a plan.
    """

    def __init__(
        self, definition: Definition | None = None, frozen: dict[str, Any] | None = None
    ) -> None:
        self._frozen = frozen or {}
        self.used: dict[str, Any] = {}
        self.own: dict[str, Card] = {}
        for section in OWN_KEYS:
            for key, written in getattr(definition, section, {}).items():
                if key in self.own:
                    problem = f"{key!r} is also the name of a rubric"
                    raise InputError(problem, place=f"{section}.{key}", fix="Rename one of them.")
                self.own[key] = _own_card(section, key, written)

    def card(self, key: str, place: str = "") -> Card:
        if key in self.own:
            return self.own[key]
        # A plan marks its plug-ins, as a preset of its may hold a shipped part of the same name.
        mark = f"plug-in:{key}"
        is_shipped = key in self._frozen or key.startswith(SHIPPED)
        if mark in self._frozen or (not is_shipped and key in self._plugins):
            self.used[mark] = True
            return plugin_card(key)
        key = key.removeprefix(SHIPPED)
        if card := Card.model_validate(self._frozen[key]) if key in self._frozen else _shipped(key):
            self.used[key] = card.model_dump(mode="json")
            return card
        raise unknown("check or preset", key, [*self.own, *_shipped_keys(), *self._plugins], place)

    @cached_property
    def _plugins(self) -> list[str]:
        return plugin_keys()

    def shipped(self) -> list[Card]:
        return [card for key in _shipped_keys() if (card := _shipped(key))]
