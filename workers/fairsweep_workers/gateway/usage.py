"""Reading the tokens that a reply says it used. What cannot be read is unknown, never free."""

from typing import Any, NamedTuple

# A larger figure is junk, and would overflow the ledger's integers.
MOST_DOLLARS = 10**6
_MOST_TOKENS = 10**10


class Usage(NamedTuple):
    """`cached` and `cache_written` are parts of `input`, as reasoning is a part of `output`."""

    input: int
    output: int
    cached: int
    cache_written: int
    reported_usd: float | None


def as_mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def read_usage(value: object, *, has_output: bool) -> Usage | None:
    """The `usage` of a reply, under Chat's names or those of Responses."""
    usage = as_mapping(value)
    tokens_in = _amount(usage.get("prompt_tokens", usage.get("input_tokens")))
    tokens_out = _amount(usage.get("completion_tokens", usage.get("output_tokens")))
    if not has_output:
        tokens_out = 0
    reported_usd = _reported_cost(usage)
    # Servers that do not count fill in zeros.
    if tokens_in is None or tokens_out is None or not (tokens_in or tokens_out):
        return None if reported_usd is None else Usage(0, 0, 0, 0, reported_usd)
    # Some providers bill thinking as output, but count it only in the total.
    tokens_out = max(tokens_out, (_amount(usage.get("total_tokens")) or 0) - tokens_in)
    details = as_mapping(usage.get("prompt_tokens_details") or usage.get("input_tokens_details"))
    cached = _amount(details.get("cached_tokens")) or 0
    written = _amount(details.get("cache_write_tokens")) or 0
    return Usage(int(tokens_in), int(tokens_out), int(cached), int(written), reported_usd)


def _reported_cost(usage: dict[str, Any]) -> float | None:
    cost = _amount(usage.get("cost"), MOST_DOLLARS)
    if cost is None or not usage.get("is_byok"):
        return cost
    # With the user's own key behind it, a router's `cost` is only its fee.
    details = as_mapping(usage.get("cost_details"))
    upstream = _amount(details.get("upstream_inference_cost"), MOST_DOLLARS)
    return None if upstream is None else cost + upstream


def _amount(value: object, most: int = _MOST_TOKENS) -> float | None:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return value if 0 <= value < most else None
