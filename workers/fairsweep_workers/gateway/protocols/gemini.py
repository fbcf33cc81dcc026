"""Google's generateContent. It takes each field's name in camelCase or in snake_case."""

import mimetypes
import re
from urllib.parse import quote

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
from fairsweep_workers.gateway.usage import Usage, as_mapping, mappings_in, tier_named, tokens

_FILTERED = (
    "SAFETY", "RECITATION", "LANGUAGE", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "IMAGE_SAFETY",
    "IMAGE_PROHIBITED_CONTENT", "IMAGE_RECITATION", "ESCALATION", "MODEL_ARMOR",
)  # fmt: skip
_BADLY_MADE = (
    "MALFORMED_FUNCTION_CALL", "UNEXPECTED_TOOL_CALL", "TOO_MANY_TOOL_CALLS", "MALFORMED_RESPONSE",
)  # fmt: skip
_ENDINGS = {
    "STOP": "stop",
    "MAX_TOKENS": "length",
    "CONTINUATION": UNFINISHED,
    **dict.fromkeys(_FILTERED, "content_filter"),
    **dict.fromkeys(_BADLY_MADE, "bad_generation"),
}
# Endings that say nothing about the model's work, with the status of the error that each is.
_FAILED = {"OTHER": 502, "MISSING_THOUGHT_SIGNATURE": 400, "PUP_LIMITED_DISABLED": 401}
_OWN_TOOLS = ("functionDeclarations", "computerUse")
_CONFIG = "generationConfig"
_OUTSIDE_CONFIG = (
    "tools", "toolConfig", "safetySettings", "systemInstruction", "cachedContent", "serviceTier",
    "store", "labels",
)  # fmt: skip
_MODEL_IN_PATH = re.compile(r"/models/(.+):\w+$")


class _ModelInPath(Protocol):
    """Google names the model in a request's path, and not in its body."""

    family = "gemini"

    def address(self, request: Json, model: PlannedModel, ending: str | None) -> str:
        name = quote(model.sent_as.removeprefix("models/"), safe="")
        return f"models/{name}{ending or self.endings[0]}"

    def model_named(self, url_path: str, request: Json) -> object:
        found = _MODEL_IN_PATH.search(url_path)
        return found[1] if found else None


class Gemini(_ModelInPath):
    name = "gemini"
    endings = (":generateContent", ":streamGenerateContent")
    cap_names = ("maxOutputTokens",)
    longest_reply = 65_536
    image_tokens = 5_000
    stored_input = ("cachedContent", "cached_content", "continuationToken", "continuation_token")
    model_field = "modelVersion"
    usage_field = "usageMetadata"
    # Google's SDK takes a comment for the start of an error.
    keep_alive = b"\r\n"
    error_event = b"data: "

    def write(self, neutral: Json) -> Json:
        names: dict[str, str] = {}
        turns = turns_of(neutral, "model", "parts", lambda message: _parts(message, names))
        request: Json = {"contents": turns}
        if system := system_text(neutral["messages"]):
            request["systemInstruction"] = {"parts": [{"text": system}]}
        if neutral.get("tools"):
            request["tools"] = _tools(neutral["tools"])
        return request

    def write_back(self, document: Json, results: list[ToolResult]) -> list[Json]:
        parts = [part for part in _parts_in(_candidate(document)) if part != {"text": ""}]
        calls = mappings_in([part.get("functionCall") for part in parts])
        answers = []
        for call, (text, is_error) in zip(calls, results, strict=True):
            named = {key: call[key] for key in ("id", "name") if key in call}
            response = {"error" if is_error else "output": text}
            answers.append({"functionResponse": named | {"response": response}})
        return [{"role": "assistant", "native": parts}, {"role": "tool", "native": answers}]

    def with_options(self, request: Json, options: Json) -> Json:
        """As in Google's SDK, an option such as `temperature` may stand outside its section."""
        options, request = _camel_keys(options), _camel_keys(request)
        outer = {name: options.pop(name) for name in _OUTSIDE_CONFIG if name in options}
        inner = _camel_keys(options.pop(_CONFIG, None))
        config = options | inner | _camel_keys(request.get(_CONFIG))
        return outer | request | ({_CONFIG: config} if config else {})

    def wants_stream(self, ending: str, request: Json) -> bool:
        return "alt=sse" in ending

    def setting(self, request: Json, name: str) -> object:
        return as_mapping(request.get(_CONFIG)).get(name)

    def change_setting(self, request: Json, name: str, value: object) -> None:
        request[_CONFIG] = {**as_mapping(request.get(_CONFIG)), name: value}

    def thinking_budget(self, request: Json) -> int:
        return count_of(_camel_keys(self.setting(request, "thinkingConfig")).get("thinkingBudget"))

    def replies_wanted(self, request: Json) -> int:
        return count_of(self.setting(request, "candidateCount")) or 1

    def attachment(self, part: Json) -> Attachment | None:
        for name in ("inlineData", "inline_data", "fileData", "file_data"):
            if name in part:
                media_type = str(_camel_keys(part[name]).get("mimeType"))
                return "image" if media_type.startswith("image/") else "file"
        return None

    def hosted_tool(self, request: Json) -> str | None:
        kinds = (kind for tool in mappings_in(request.get("tools")) for kind in _camel_keys(tool))
        return next((kind for kind in kinds if kind not in _OWN_TOOLS), None)

    def system_prompt(self, request: Json) -> str | None:
        instruction = as_mapping(_camel_keys(request).get("systemInstruction"))
        return text_of(instruction.get("parts")) or None

    def join_stream(self, body: bytes) -> Json:
        return self.join_list([chunk for _, chunk in events_in(body)])

    def join_list(self, documents: list[Json]) -> Json:
        whole: Json = {}
        pieces: list[Json] = []
        for chunk in documents:
            whole |= chunk
            pieces += [
                each for each in mappings_in(chunk.get("candidates")) if not each.get("index")
            ]
        reasons = [piece["finishReason"] for piece in pieces if piece.get("finishReason")]
        if not reasons and not _block_reason(whole):
            # It broke off, and only a last chunk's usage is right.
            return {"error": whole.get("error"), self.model_field: whole.get(self.model_field)}
        parts = [part for piece in pieces for part in _parts_in(piece)]
        ending = {"finishReason": reasons[-1]} if reasons else {}
        return whole | {"candidates": [{"content": {"parts": parts}, **ending}]}

    def error_in(self, document: Json) -> Json | None:
        reason = text_of(_candidate(document).get("finishReason"))
        if reason in _FAILED:
            return {"error": {"code": _FAILED[reason], "message": f"the reply ended with {reason}"}}
        return super().error_in(document)

    def read_usage(self, document: Json) -> Usage | None:
        """A count of zero is left out."""
        usage = as_mapping(document.get(self.usage_field))
        written = mappings_in(usage.get("candidatesTokensDetails"))
        images = (each for each in written if each.get("modality") == "IMAGE")
        whole = Usage(
            tokens(usage.get("promptTokenCount")) + tokens(usage.get("toolUsePromptTokenCount")),
            tokens(usage.get("candidatesTokenCount")) + tokens(usage.get("thoughtsTokenCount")),
            tokens(usage.get("cachedContentTokenCount")),
            tier=tier_named(usage.get("serviceTier")),
            output_image=sum(tokens(each.get("tokenCount")) for each in images),
        )
        return whole if whole.input else None

    def read_result(self, document: Json, reply: Reply) -> bool:
        if _block_reason(document):
            reply.finish_reason = "content_filter"
            return True
        candidate = _candidate(document)
        parts, reason = _parts_in(candidate), text_of(candidate.get("finishReason"))
        reply.text = text_of([part for part in parts if not part.get("thought")])
        reply.reasoning = text_of([part for part in parts if part.get("thought")])
        calls = mappings_in([part.get("functionCall") for part in parts])
        reply.tool_calls = [ToolUse(str(call.get("name")), call.get("args")) for call in calls]
        ending = _ENDINGS.get(reason, reason.lower() or None)
        reply.finish_reason = "tool_calls" if calls and ending == "stop" else ending
        return bool(parts or reason)


class GeminiCount(_ModelInPath, TokenCount):
    name = "gemini_count"
    endings = (":countTokens",)
    count_field = "totalTokens"

    def address(self, request: Json, model: PlannedModel, ending: str | None) -> str:
        return super().address(request, model, None)


def _camel_keys(value: object) -> Json:
    return {
        re.sub(r"_(\w)", lambda found: found[1].upper(), name) if "_" in name else name: item
        for name, item in as_mapping(value).items()
    }


def _parts(message: Json, names: dict[str, str]) -> list[Json]:
    """A result names its function, where the neutral form has the call's id: `names` maps them."""
    if message.get("role") == "tool":
        name = message.get("name") or names.get(str(message.get("tool_call_id")))
        response = {"output": as_text(message.get("content"))}
        return [{"functionResponse": {"name": name, "response": response}}]
    parts = [_part(part) for part in parts_of(message)]
    for call_id, name, arguments in calls_of(message):
        names[call_id] = name
        parts.append({"functionCall": {"name": name, "args": arguments}})
    return parts


def _part(part: Json) -> Json:
    if part.get("type") != "image_url":
        return {"text": part["text"]} if "text" in part else part
    url = image_address(part)
    if inline := inline_image(url):
        return {"inlineData": {"mimeType": inline[0], "data": inline[1]}}
    return {"fileData": {"mimeType": mimetypes.guess_type(url)[0] or "image/jpeg", "fileUri": url}}


def _tools(tools: list[Json]) -> list[Json]:
    declared = [_declaration(as_mapping(tool["function"])) for tool in tools if "function" in tool]
    others = [
        {name: value for name, value in tool.items() if name != "type"}
        for tool in tools
        if "function" not in tool
    ]
    return [{"functionDeclarations": declared}, *others] if declared else others


def _declaration(function: Json) -> Json:
    """`parameters` takes only a part of JSON Schema, and refuses `additionalProperties`."""
    declared: Json = {key: function[key] for key in ("name", "description") if key in function}
    if function.get("parameters"):
        declared["parametersJsonSchema"] = function["parameters"]
    return declared


def _candidate(document: Json) -> Json:
    return next(iter(mappings_in(document.get("candidates"))), {})


def _parts_in(candidate: Json) -> list[Json]:
    return mappings_in(as_mapping(candidate.get("content")).get("parts"))


def _block_reason(document: Json) -> object:
    return as_mapping(document.get("promptFeedback")).get("blockReason")
