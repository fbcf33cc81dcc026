"""Anthropic's Messages."""

from fairsweep_definitions.data.encoding import loads_or_none
from fairsweep_definitions.schema.plan import PlannedModel
from fairsweep_workers.gateway.protocols.base import (
    Attachment,
    Json,
    Protocol,
    TokenCount,
    ToolResult,
    as_text,
    calls_of,
    count_of,
    image_address,
    inline_image,
    parts_of,
    system_text,
    turns_of,
)
from fairsweep_workers.gateway.replies import UNFINISHED, Reply, ToolUse, events_in, text_of
from fairsweep_workers.gateway.usage import (
    Usage,
    amount,
    as_mapping,
    mappings_in,
    tier_named,
    tokens,
)

_ENDINGS = {
    "end_turn": "stop",
    "stop_sequence": "stop",
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "pause_turn": UNFINISHED,
    "compaction": UNFINISHED,
    "tool_use": "tool_calls",
    "refusal": "content_filter",
    "schema_enforcement_failed": "bad_generation",
}
# Anthropic describes these tools to the model, and the agent runs them.
_DESCRIBED_TOOLS = ("bash_", "text_editor_", "computer_", "memory_", "browser_")
_DESCRIBED_TOOL_TOKENS = 5_000
# Offering any tool adds a system prompt: 351 bytes have been billed as 655 tokens.
_TOOL_PROMPT_TOKENS = 1_000
# Anthropic asks for a stream above this cap, since networks drop a connection that idles so long.
_LONGEST_UNSTREAMED = 21_333
# Inference that is kept within the United States costs this many times as much.
_US_MARKUP = 1.1
_DELTA_FIELDS = ("text", "thinking", "signature", "partial_json")


class Messages(Protocol):
    name = "messages"
    family = "anthropic"
    endings = ("messages",)
    cap_names = ("max_tokens",)
    image_tokens = 5_000
    keep_alive = b'event: ping\ndata: {"type": "ping"}\n\n'

    def write(self, neutral: Json) -> Json:
        request: Json = {"messages": turns_of(neutral, "assistant", "content", _blocks)}
        if system := system_text(neutral["messages"]):
            request["system"] = system
        if neutral.get("tools"):
            request["tools"] = [_tool(tool) for tool in neutral["tools"]]
        return request

    def loop_options(self, model: PlannedModel) -> Json:
        return {"cache_control": {"type": "ephemeral"}}

    def write_back(self, document: Json, results: list[ToolResult]) -> list[Json]:
        blocks = [_block_again(block) for block in mappings_in(document.get("content"))]
        blocks = [block for block in blocks if block.get("text", "-").strip()]
        uses = [block for block in blocks if block.get("type") == "tool_use"]
        answers = [
            {"type": "tool_result", "tool_use_id": use.get("id"), "content": text, "is_error": bad}
            for use, (text, bad) in zip(uses, results, strict=True)
        ]
        return [{"role": "assistant", "native": blocks}, {"role": "tool", "native": answers}]

    def finish(self, request: Json, *, own: bool) -> None:
        if own:
            return
        if count_of(request.get("max_tokens")) > _LONGEST_UNSTREAMED:
            request["stream"] = True
        if request.get("cache_control") and isinstance(request.get("system"), str):
            # Alone it marks only the last block, and no two cases end alike.
            mark = request["cache_control"]
            request["system"] = [{"type": "text", "text": request["system"], "cache_control": mark}]

    def thinking_budget(self, request: Json) -> int:
        return count_of(as_mapping(request.get("thinking")).get("budget_tokens"))

    def replies_wanted(self, request: Json) -> int:
        """Compacting the context is a pass of its own."""
        return 2 if _may_compact(request) else 1

    def hidden_input(self, request: Json, tokens: int) -> int:
        tools = mappings_in(request.get("tools"))
        described = sum(str(tool.get("type")).startswith(_DESCRIBED_TOOLS) for tool in tools)
        hidden = described * _DESCRIBED_TOOL_TOKENS
        if tools or as_mapping(request.get("output_config")).get("format"):
            hidden += _TOOL_PROMPT_TOKENS
        return hidden + (tokens if _may_compact(request) else 0)

    def markup(self, settings: Json) -> float:
        return _US_MARKUP if settings.get("inference_geo") == "us" else 1

    def has_stored_input(self, request: Json) -> bool:
        return as_mapping(request.get("thread")).get("type") == "continue"

    def attachment(self, part: Json) -> Attachment | None:
        if part.get("type") == "image":
            return "image"
        is_text = as_mapping(part.get("source")).get("type") in ("text", "content")
        return "file" if part.get("type") == "document" and not is_text else None

    def hosted_tool(self, request: Json) -> str | None:
        if request.get("mcp_servers"):
            return "mcp_servers"
        kinds = (str(tool.get("type") or "custom") for tool in mappings_in(request.get("tools")))
        hosted = (kind for kind in kinds if not kind.startswith(("custom", *_DESCRIBED_TOOLS)))
        return next(hosted, None)

    def system_prompt(self, request: Json) -> str | None:
        return text_of(request.get("system")) or None

    def join_stream(self, body: bytes) -> Json:
        whole: Json = {}
        usage: Json = {}
        blocks: dict[str, Json] = {}
        for _, event in events_in(body):
            kind, index = event.get("type"), str(event.get("index"))
            if kind == "message_start":
                whole = dict(as_mapping(event.get("message")))
                usage = as_mapping(whole.pop("usage", None))
            elif kind == "content_block_start":
                blocks[index] = dict(as_mapping(event.get("content_block")))
            elif kind == "content_block_delta" and index in blocks:
                _extend(blocks[index], as_mapping(event.get("delta")))
            elif kind == "message_delta":
                # Its counts replace the opening ones, which alone would understate the bill.
                counts = as_mapping(event.get("usage")).items()
                usage |= {name: count for name, count in counts if count is not None}
                whole |= {**as_mapping(event.get("delta")), "usage": usage}
            elif event.get("error"):
                whole["error"] = event["error"]
        return whole | {"content": list(blocks.values()) if whole.get("stop_reason") else None}

    def read_usage(self, document: Json) -> Usage | None:
        usage = as_mapping(document.get("usage"))
        if amount(usage.get("input_tokens")) is None or amount(usage.get("output_tokens")) is None:
            return None
        # The top level leaves out compaction, and advisors, which are other models.
        passes = mappings_in(usage.get("iterations"))
        steps = tuple((text_of(step.get("model")) or None, _counts(step)) for step in passes)
        counted = [step for _, step in steps] or [_counts(usage)]
        whole = Usage(
            sum(step.input for step in counted),
            sum(step.output for step in counted),
            sum(step.cached for step in counted),
            sum(step.cache_written for step in counted),
            sum(step.written_for_an_hour for step in counted),
            # Its `service_tier` is bought ahead, and does not change a token's price.
            tier=tier_named(usage.get("speed")),
            steps=steps,
            markup=self.markup(usage),
        )
        return whole if whole.input or whole.output else None

    def read_result(self, document: Json, reply: Reply) -> bool:
        if not isinstance(document.get("content"), list):
            return False
        blocks = mappings_in(document["content"])
        texts = (text_of(block.get("text")) for block in blocks if block.get("type") == "text")
        # A blank block may come before the thinking.
        reply.text = "".join(texts).lstrip("\n")
        reply.reasoning = "".join(text_of(block.get("thinking")) for block in blocks)
        reply.tool_calls = [
            ToolUse(str(block.get("name")), block.get("partial_json") or block.get("input"))
            for block in blocks
            if block.get("type") == "tool_use"
        ]
        reason = text_of(document.get("stop_reason"))
        reply.finish_reason = _ENDINGS.get(reason, reason or None)
        return True


class MessagesCount(TokenCount):
    name = "messages_count"
    family = "anthropic"
    endings = ("messages/count_tokens",)
    count_field = "input_tokens"


def _may_compact(request: Json) -> bool:
    """The edits that clear old thinking or tool results only take input away."""
    edits = mappings_in(as_mapping(request.get("context_management")).get("edits"))
    return any(not str(edit.get("type")).startswith("clear_") for edit in edits)


def _blocks(message: Json) -> list[Json]:
    if message.get("role") == "tool":
        call_id, result = message.get("tool_call_id"), as_text(message.get("content"))
        return [{"type": "tool_result", "tool_use_id": call_id, "content": result}]
    uses = [
        {"type": "tool_use", "id": call_id, "name": name, "input": arguments}
        for call_id, name, arguments in calls_of(message)
    ]
    return [*map(_block, parts_of(message)), *uses]


def _block_again(block: Json) -> Json:
    """A stream gives a call's input as pieces of text."""
    if pieces := block.pop("partial_json", None):
        block["input"] = as_mapping(loads_or_none(pieces))
    return block


def _block(part: Json) -> Json:
    if part.get("type") != "image_url":
        return part
    url = image_address(part)
    source = {"type": "url", "url": url}
    if inline := inline_image(url):
        source = {"type": "base64", "media_type": inline[0], "data": inline[1]}
    return {"type": "image", "source": source}


def _tool(tool: Json) -> Json:
    if "function" not in tool:
        return tool
    function = dict(as_mapping(tool["function"]))
    schema = as_mapping(function.pop("parameters", None))
    return {**function, "input_schema": {"type": "object", **schema}}


def _extend(block: Json, delta: Json) -> None:
    for name in _DELTA_FIELDS:
        if name in delta:
            block[name] = text_of(block.get(name)) + text_of(delta[name])


def _counts(usage: Json) -> Usage:
    """Anthropic's `input_tokens` are only those that the cache had no part in."""
    cached = tokens(usage.get("cache_read_input_tokens"))
    written = tokens(usage.get("cache_creation_input_tokens"))
    for_an_hour = tokens(as_mapping(usage.get("cache_creation")).get("ephemeral_1h_input_tokens"))
    whole_input = tokens(usage.get("input_tokens")) + cached + written
    return Usage(whole_input, tokens(usage.get("output_tokens")), cached, written, for_an_hour)
