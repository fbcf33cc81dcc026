"""A check as a tree: a composite's parts grown from the cards, then changed by the definition."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from fairsweep_definitions.checks.builtin.supplied import Plugin
from fairsweep_definitions.checks.catalogue.lookup import SHIPPED, Catalogue, implementation_of
from fairsweep_definitions.checks.catalogue.options import Options, option_names
from fairsweep_definitions.checks.core.card import Card, Effect, Part, UsersCard
from fairsweep_definitions.checks.core.check import Check, JudgeUse, Setup
from fairsweep_definitions.checks.core.plugins import plugin_options
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.errors.mistakes import unknown, validated
from fairsweep_definitions.schema.definition import CheckSettings
from fairsweep_definitions.schema.floors import Floor

MAX_DEPTH = 16
MAX_PARTS = 1000


@dataclass
class Node:
    """A check or a part of one. `place` is where the definition last spoke of it."""

    name: str
    card: Card
    place: str
    threshold: float
    parts: list["Node"] = field(default_factory=list)
    values: dict[str, Any] = field(default_factory=dict)
    weight: float = 1
    effect: Effect = "F"
    optional: bool = False
    skip: str | None = None
    judge: str | None = None
    votes: int | None = None
    floor: Floor | None = None
    code_only: bool = False
    dropped: list["Node"] = field(default_factory=list)

    @cached_property
    def kind(self) -> type[Check]:
        return implementation_of(self.card)

    @property
    def asks_judge(self) -> JudgeUse:
        if self.skip or self.code_only:
            return "never"
        return "if_any" if self.values.get("classifier") else self.kind.asks_judge

    @cached_property
    def options(self) -> Options:
        return Options(self.kind, self.values, self.place)

    @cached_property
    def setup(self) -> Setup:
        votes = self.votes or 1
        return Setup(
            self.card, self.threshold, self.judge, votes, code_only=self.code_only, name=self.name
        )

    def walk(self) -> Iterator["Node"]:
        """This node and all below it, each composite before its parts."""
        yield self
        for part in self.parts:
            yield from part.walk()

    def leaves(self) -> list["Node"]:
        return [node for node in self.walk() if not node.parts]

    def option_names(self) -> list[str]:
        offered = plugin_options(self.card.key) if self.kind is Plugin else None
        return option_names(self.kind) + (offered or [])

    def takes(self, option: str) -> bool:
        if self.kind is Plugin and plugin_options(self.card.key) is None:
            return True
        return option in self.option_names()


def grow_check(name: str, settings: CheckSettings, catalogue: Catalogue) -> Node:
    """The tree of one top-level check."""
    place = f"checks.{name}"
    _check_name(name, place)
    key = settings.type or settings.preset
    options = dict(settings.model_extra or {})
    if key is None or (settings.type and settings.preset):
        raise InputError(
            "a check needs either `type` or `preset`",
            place=place,
            fix="Give exactly one of them; `fairsweep checks` lists the choices.",
        )
    card = catalogue.card(key, f"{place}.{'type' if settings.type else 'preset'}")
    if settings.preset and not card.parts:
        problem = f"{key!r} is a single check, not a preset"
        raise InputError(problem, place=f"{place}.preset", fix=f"Write `type: {key}`.")
    node = _grow(name, card, place, catalogue, ())
    # A plug-in can have an option of either name.
    for option in ("version", "sources"):
        value = getattr(settings, option)
        if value is not None and node.kind is Plugin and option in node.option_names():
            options[option] = value
    shared = {
        "threshold": settings.threshold,
        "judge": settings.judge,
        "votes": settings.votes if settings.votes > 1 else None,
        "floor": settings.floor,
        "floors": settings.floors,
        "parts": options.pop("parts", None),
    }
    _configure(node, validated(Part, shared, place), options, place, CheckSettings.model_fields)
    return node


def _check_name(name: str, place: str) -> None:
    if "/" in name or not name.strip():
        problem = "a check's name cannot be blank or hold /, which stands before a part's name"
        raise InputError(problem, place=place, fix="Rename it.")
    if any("\ud800" <= char <= "\udfff" for char in name):
        problem = "a check's name cannot hold half of a surrogate pair"
        raise InputError(problem, place=place, fix="Rename it.")


def _grow(name: str, card: Card, place: str, catalogue: Catalogue, above: tuple[Card, ...]) -> Node:
    if card in above or len(above) > MAX_DEPTH:
        path = " > ".join(each.key for each in (*above, card))
        problem = f"composites hold themselves, or nest more than {MAX_DEPTH} deep: {path}"
        raise InputError(problem, place=place, fix="Remove a part from this chain.")
    node = Node(name, card, place, card.threshold)
    is_own = isinstance(card, UsersCard)
    for key, part in card.parts.items():
        inner = f"composites.{card.key}.parts.{key}" if is_own else place
        _check_name(key, inner)
        part_card = catalogue.card(("" if is_own else SHIPPED) + (part.type or key), inner)
        child = _grow(f"{name}/{key}", part_card, inner, catalogue, (*above, card))
        _configure(child, part, part.model_extra or {}, inner, Part.model_fields)
        node.parts.append(child)
    if sum(1 for _ in node.walk()) > MAX_PARTS:
        problem = f"{card.key} has more than {MAX_PARTS:,} parts in all"
        raise InputError(problem, place=place, fix="Split it into several checks.")
    return node


def _configure(
    node: Node, part: Part, options: Mapping[str, Any], place: str, shared: Mapping[str, Any]
) -> None:
    """Apply the settings written at `place`. `shared` holds the other keys allowed there."""
    node.place = place
    for name in ("weight", "effect", "optional", "threshold", "judge", "votes"):
        if (value := getattr(part, name)) is not None:
            setattr(node, name, value)
    for inner in node.walk():
        inner.skip = part.skip or inner.skip
        inner.judge = inner.judge or node.judge
        inner.votes = inner.votes or node.votes
    if part.floor is not None:
        _set_floor(node, part.floor, f"{place}.floor")
    for name, value in options.items():
        _set_option(node, name, value, f"{place}.{name}", shared)
    for key, floor in (part.floors or {}).items():
        for found in _find(node, key, f"{place}.floors.{key}"):
            _set_floor(found, floor, f"{place}.floors.{key}")
    for key, written in (part.parts or {}).items():
        _change_part(node, key, written, f"{place}.parts.{key}")


def _change_part(node: Node, key: str, written: Mapping[str, Any], place: str) -> None:
    change = validated(Part, written, place)
    if change.type is not None:
        fix = "Define a composite of your own under `composites`."
        raise InputError("a part's type cannot be changed", place=f"{place}.type", fix=fix)
    for found in _find(node, key, place):
        _configure(found, change, change.model_extra or {}, place, Part.model_fields)


def _set_floor(node: Node, floor: Floor, place: str) -> None:
    if node.parts:
        raise InputError(
            f"{node.card.key} is a composite, and one floor cannot stand for all of its parts",
            place=place,
            fix="Give its leaves their floors under `floors:`, or leave them their own.",
        )
    node.floor = floor


def _set_option(node: Node, name: str, value: Any, place: str, shared: Mapping[str, Any]) -> None:
    """An option on a composite goes to each leaf that takes it."""
    takers = [leaf for leaf in node.leaves() if leaf.takes(name)]
    if not takers:
        own = [option for leaf in node.leaves() for option in leaf.option_names()]
        raise unknown("key", name, dict.fromkeys([*own, *shared, "parts"]), place)
    for leaf in takers:
        leaf.values[name] = value


def _find(node: Node, key: str, place: str) -> list[Node]:
    """The part at this path, or else each one at any depth whose path ends so."""
    below = list(node.walk())[1:]
    found = [part for part in below if part.name == f"{node.name}/{key}"]
    found = found or [part for part in below if part.name.endswith(f"/{key}")]
    if not found:
        raise unknown("part", key, (part.name.rpartition("/")[2] for part in below), place)
    return found
