"""A call to a provider: its request, with an output cap, and the most that it can use."""

import re
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from fairsweep_definitions.encoding import dumps
from fairsweep_definitions.plan import PlannedModel
from fairsweep_workers.gateway.usage import as_mapping

Path = Literal["chat/completions", "responses", "embeddings"]
PATHS: tuple[Path, ...] = ("chat/completions", "responses", "embeddings")

_CHAT_CAPS = ("max_completion_tokens", "max_tokens")
_REASONING_MODEL = re.compile(r"(^|/)(o\d|gpt-[5-9])")
_DEFAULT_CAP = 4_096
_DEFAULT_REASONING_CAP = 16_384
_UNKNOWN_CONTEXT_WINDOW = 1_048_576
# No model writes more, and "no limit" is often spelled as the largest integer.
_LARGEST_COUNT = 2**21
_OWN_TOOLS = ("function", "custom", "namespace", "local_shell", "apply_patch", "computer")
_NAME_REFUSED = re.compile(
    r"unsupported|unknown|unrecogni|unexpected|extra|instead"
    r"|not (support|allow|permit|recogni|a valid)",
    re.IGNORECASE,
)
_STORED_INPUT = ("previous_response_id", "conversation", "prompt")
_LINKED_INPUT = re.compile(
    rb'"type":"(image_url|input_image|input_audio|input_file|file|item_reference)"'
)


@dataclass
class ModelQuirks:
    """What this process has learned that a model refuses."""

    cap_name: str
    takes_temperature: bool = True

    @classmethod
    def of(cls, model: PlannedModel) -> "ModelQuirks":
        # A compatible server may ignore a name that it does not know, so it gets the older one.
        newer = model.key_header == "api-key" or "//api.openai.com/" in model.base_url
        return cls(_CHAT_CAPS[0] if newer or _REASONING_MODEL.search(model.model) else "max_tokens")


class Payload(NamedTuple):
    body: bytes
    most_input: int
    most_output: int
    cap_name: str | None  # set when the gateway, and not the caller, chose it
    has_temperature: bool


@dataclass
class Call:
    """`alias` is the model's name in the definition. `own` marks a request that an agent wrote."""

    alias: str
    model: PlannedModel
    purpose: Literal["agent", "judge"]
    request: dict[str, Any]
    path: Path = "chat/completions"
    own: bool = False

    def payload(self, quirks: ModelQuirks) -> Payload:
        is_chat = self.path == "chat/completions"
        request = {**self._options(), **self.request, "model": self.model.sent_as}
        wants_temperature = self.purpose == "judge" and "temperature" not in request
        has_temperature = wants_temperature and quirks.takes_temperature
        if has_temperature:
            request["temperature"] = 0
        if is_chat and request.get("stream"):
            asked = as_mapping(request.get("stream_options"))
            request["stream_options"] = {**asked, "include_usage": True}
        most_output, cap_name = self._cap(request, quirks)
        body = dumps(request)
        most_input = len(body)
        if any(request.get(key) for key in _STORED_INPUT) or _LINKED_INPUT.search(body):
            most_input = self.model.context_window or _UNKNOWN_CONTEXT_WINDOW
        most_output *= _count(request.get("n")) or 1
        return Payload(body, most_input, most_output, cap_name, has_temperature)

    def _options(self) -> dict[str, Any]:
        """Options are spelled for Chat. Responses shares the tier, which the price depends on."""
        options = self.model.options
        if self.path == "chat/completions":
            return options
        shared = ("service_tier",) if self.path == "responses" else ()
        return {name: options[name] for name in shared if name in options}

    def _cap(self, request: dict[str, Any], quirks: ModelQuirks) -> tuple[int, str | None]:
        if self.path == "embeddings":
            return 0, None
        names = _CHAT_CAPS if self.path == "chat/completions" else ("max_output_tokens",)
        if asked := max(_count(request.get(name)) for name in names):
            return asked, None
        if self.own and not self.model.max_output_tokens and self.model.context_window:
            return self.model.context_window, None
        for name in names:
            request.pop(name, None)
        name = quirks.cap_name if self.path == "chat/completions" else names[0]
        request[name] = output_cap(self.model)
        return request[name], name

    def hosted_tool(self) -> str | None:
        """A tool that the provider runs and bills apart from tokens, if the request has one."""
        request = {**self._options(), **self.request}
        if request.get("web_search_options") is not None:
            return "web_search"
        tools = request.get("tools")
        for tool in tools if isinstance(tools, list) else ():
            if isinstance(tool, dict) and tool.get("type", "function") not in _OWN_TOOLS:
                return str(tool["type"])
        return None


def output_cap(model: PlannedModel) -> int:
    if model.max_output_tokens:
        return model.max_output_tokens
    return _DEFAULT_REASONING_CAP if _REASONING_MODEL.search(model.model) else _DEFAULT_CAP


def cap_setting(model: PlannedModel) -> str:
    """The setting of the definition that caps the model's replies."""
    in_options = (f"options.{name}" for name in _CHAT_CAPS if model.options.get(name))
    return next(in_options, "max_output_tokens")


def learn_from_refusal(
    quirks: ModelQuirks, payload: Payload, message: str, tried: set[str]
) -> bool:
    """Change a setting of the gateway's that the provider named. True if it is worth a resend."""
    if payload.has_temperature and "temperature" in message:
        quirks.takes_temperature = False
        return True
    if payload.cap_name in _CHAT_CAPS and payload.cap_name in message:
        tried.add(payload.cap_name)
        untried = [name for name in _CHAT_CAPS if name not in tried]
        # "Too large" is about the value, and the other name might be ignored.
        if untried and _NAME_REFUSED.search(message):
            quirks.cap_name = untried[0]
            return True
    return False


def _count(value: object) -> int:
    return int(min(value, _LARGEST_COUNT)) if isinstance(value, int | float) and value > 0 else 0
