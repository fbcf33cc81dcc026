"""What OpenAI's protocols share: their usage, their attachments and their kinds of tool."""

import re

from fairsweep_workers.gateway.protocols.base import Attachment, Json, Protocol
from fairsweep_workers.gateway.usage import (
    MOST_DOLLARS,
    Usage,
    amount,
    as_mapping,
    mappings_in,
    tier_named,
    tokens,
)

REASONING_MODEL = re.compile(r"(^|/)(o\d|gpt-[5-9])")
_OWN_TOOLS = (
    "function", "custom", "namespace", "local_shell", "apply_patch", "computer",
    "computer_use_preview",
)  # fmt: skip
_IMAGES = ("image_url", "input_image", "computer_screenshot")
_FILES = ("input_audio", "input_file", "file", "item_reference")
_TICKS_IN_A_DOLLAR = 10**10


class OpenAIProtocol(Protocol):
    """A protocol of OpenAI's, or of the many servers that imitate it."""

    family = "openai"
    has_output = True

    def attachment(self, part: Json) -> Attachment | None:
        if part.get("type") in _IMAGES:
            return "image"
        return "file" if part.get("type") in _FILES else None

    def hosted_tool(self, request: Json) -> str | None:
        if request.get("web_search_options") is not None:
            return "web_search"
        if "tools" not in request and "input" not in request:
            return None
        # An item of the input, such as `additional_tools`, can offer tools too.
        offers = (request, *mappings_in(request.get("input")))
        tools = (tool for offer in offers for tool in mappings_in(offer.get("tools")))
        return next((str(tool["type"]) for tool in tools if not _runs_on_client(tool)), None)

    def read_usage(self, document: Json) -> Usage | None:
        usage = as_mapping(document.get("usage"))
        tokens_in = amount(usage.get("prompt_tokens", usage.get("input_tokens")))
        tokens_out = amount(usage.get("completion_tokens", usage.get("output_tokens")))
        if not self.has_output:
            tokens_out = 0
        reported_usd = _reported_cost(usage)
        # Servers that do not count fill in zeros.
        if tokens_in is None or tokens_out is None or not (tokens_in or tokens_out):
            return None if reported_usd is None else Usage(0, 0, reported_usd=reported_usd)
        details = as_mapping(
            usage.get("prompt_tokens_details") or usage.get("input_tokens_details")
        )
        by_lifetime = as_mapping(details.get("cache_write_tokens_details"))
        return Usage(
            int(tokens_in),
            _whole_output(usage, int(tokens_in), int(tokens_out)),
            tokens(details.get("cached_tokens") or usage.get("prompt_cache_hit_tokens")),
            tokens(details.get("cache_write_tokens") or usage.get("cache_creation_input_tokens")),
            tokens(by_lifetime.get("ttl_12h_tokens")),
            reported_usd=reported_usd,
            tier=tier_named(document.get("service_tier") or usage.get("service_tier")),
        )


def _runs_on_client(tool: Json) -> bool:
    kind = tool.get("type", "function")
    if kind == "shell":
        return bool(as_mapping(tool.get("environment")).get("type", "local") == "local")
    return kind in _OWN_TOOLS or tool.get("execution") == "client"


def _whole_output(usage: Json, tokens_in: int, tokens_out: int) -> int:
    """xAI and Gemini bill reasoning as output, but leave it out of the completion's count."""
    if total := tokens(usage.get("total_tokens")):
        return max(tokens_out, total - tokens_in)
    reasoning = tokens(as_mapping(usage.get("completion_tokens_details")).get("reasoning_tokens"))
    return tokens_out + reasoning if reasoning > tokens_out else tokens_out


def _reported_cost(usage: Json) -> float | None:
    if "cost_in_usd_ticks" in usage:
        ticks = amount(usage["cost_in_usd_ticks"], MOST_DOLLARS * _TICKS_IN_A_DOLLAR)
        return None if ticks is None else ticks / _TICKS_IN_A_DOLLAR
    cost = amount(usage.get("cost"), MOST_DOLLARS)
    if cost is None or not usage.get("is_byok"):
        return cost
    # With the user's own key behind it, a router's `cost` is only its fee.
    details = as_mapping(usage.get("cost_details"))
    upstream = amount(details.get("upstream_inference_cost"), MOST_DOLLARS)
    return None if upstream is None else cost + upstream
