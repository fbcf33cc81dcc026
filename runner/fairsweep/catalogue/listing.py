"""The catalogue as JSON data, which the terminal and the reference page are both drawn from."""

from decimal import Decimal
from typing import Any

from fairsweep_definitions.checks.catalogue.lookup import Catalogue, implementation_of
from fairsweep_definitions.checks.core.card import Card
from fairsweep_definitions.checks.core.plugins import plugin_card, plugin_keys
from fairsweep_definitions.checks.core.versions import version_of
from fairsweep_definitions.checks.judge.prompt import rubric_hash
from fairsweep_definitions.errors import InputError

Entry = dict[str, Any]


def listing() -> dict[str, list[Entry]]:
    cards = [card for card in Catalogue().shipped() if not card.part]
    evaluators = [card for card in cards if card.kind not in ("basic", "preset")]
    evaluators.sort(key=lambda card: (card.category, card.key))
    return {
        "checks": [entry(card) for card in evaluators],
        "presets": [entry(card) for card in cards if card.kind == "preset"],
        "basic": [entry(card) for card in cards if card.kind == "basic"],
        "plugins": [_plugin(key) for key in plugin_keys()],
    }


def explanation(key: str) -> Entry:
    """One entry, with its rubric's text."""
    card = Catalogue().card(key)
    return entry(card) | {"rubric": card.rubric}


def entry(card: Card) -> Entry:
    described = card.model_dump(mode="json", exclude={"rubric", "parts", "part", "caps"})
    described["version"] = version_of(card)
    if card.kind == "preset":
        described = {"name": card.key} | described
    if not card.parts:
        hashed = rubric_hash(card) if card.rubric else None
        return described | {"rubric_hash": hashed, "options": _options(card)}
    for of_a_leaf in ("inputs", "optional_inputs", "review", "severity", "floor"):
        del described[of_a_leaf]
    if card.kind == "preset":
        del described["tier"]
    parts = [
        {"name": name, "type": part.type or name, "weight": part.weight, "effect": part.effect}
        for name, part in card.parts.items()
    ]
    return described | {"caps": card.caps, "parts": parts}


def _options(card: Card) -> list[Entry]:
    return [
        {
            "name": field.alias or name,
            "required": field.is_required(),
            "default": None if field.is_required() else _plain(field.default),
            "description": field.description or "",
        }
        for name, field in implementation_of(card).model_fields.items()
    ]


def _plain(default: object) -> object:
    return float(default) if isinstance(default, Decimal) else default


def _plugin(key: str) -> Entry:
    """One package's broken plug-in must not hide the rest of the list."""
    try:
        return entry(plugin_card(key))
    except InputError as error:
        return {"key": key, "summary": f"Unusable: {error.problem}"}
