"""The tokens that a reply says it used. What cannot be read is unknown, never free."""

from typing import Any, NamedTuple

# A larger figure is junk, and would overflow the ledger's integers.
MOST_DOLLARS = 10**6
_MOST_TOKENS = 10**10
# A batch's discount is the batch's to apply, since most providers' rows do not mention it.
_STANDARD_TIERS = ("auto", "default", "standard", "standard_only", "on_demand", "batch")
STANDARD = "standard"


class Usage(NamedTuple):
    """Tokens by kind, for one reply.

    `cached` and `cache_written` are parts of `input`, `written_for_an_hour`, or longer, is a part
    of `cache_written`, and reasoning and `output_image` are parts of `output`. `steps` divides the
    whole by model, where a provider made several passes; a step with no name is the reply's own
    model's. `markup` multiplies every rate.
    """

    input: int
    output: int
    cached: int = 0
    cache_written: int = 0
    written_for_an_hour: int = 0
    reported_usd: float | None = None
    tier: str | None = None
    steps: "tuple[tuple[str | None, Usage], ...]" = ()
    output_image: int = 0
    markup: float = 1


def as_mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def mappings_in(value: object) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def amount(value: object, most: int = _MOST_TOKENS) -> float | None:
    """A figure of a provider's, or None if it is absent or junk."""
    if value is None or isinstance(value, bool) or not isinstance(value, (int, float)):
        return None
    return value if 0 <= value < most else None


def tokens(value: object) -> int:
    return int(amount(value) or 0) if value else 0


def tier_named(name: object) -> str | None:
    """A service tier, with one spelling for the ordinary one."""
    if not isinstance(name, str) or not name:
        return None
    return STANDARD if name.lower() in _STANDARD_TIERS else name.lower()[:40]
