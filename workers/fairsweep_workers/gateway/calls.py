"""A call to a provider: its request, with an output cap, and the most that it can use."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from fairsweep_definitions.data.encoding import dumps
from fairsweep_definitions.schema.plan import PlannedModel
from fairsweep_workers.coordinator.events import Purpose
from fairsweep_workers.gateway.allowance import Allowance
from fairsweep_workers.gateway.protocols.base import (
    Attachment,
    Json,
    Protocol,
    count_of,
    system_text,
)
from fairsweep_workers.gateway.protocols.chat import Chat
from fairsweep_workers.gateway.protocols.openai_shapes import REASONING_MODEL
from fairsweep_workers.gateway.protocols.registry import PROTOCOLS
from fairsweep_workers.gateway.replies import UNFINISHED, Reply

_DEFAULT_CAP = 4_096
_DEFAULT_REASONING_CAP = 16_384
_NAME_REFUSED = re.compile(
    r"unsupported|unknown|unrecogni|unexpected|extra|instead"
    r"|not (support|allow|permit|recogni|a valid)",
    re.IGNORECASE,
)
_UNKNOWN_CONTEXT_WINDOW = 1_048_576
_BYTES_IN_A_TOKEN = 4
_USUAL_IMAGE_TOKENS = 1_500
# Only a request that holds one of these is searched for attachments.
_MAY_ATTACH = re.compile(rb'"(?:image|input_|file|inline|document|item_ref|computer_screenshot)')
# A long cache is written at twice the input rate, which is above the rate that is reserved.
_LONG_CACHE = re.compile(rb'"ttl":"(?:1|12)h"')


class _Hidden(NamedTuple):
    """Tokens that some models add to each request, picture or reply. `name` matches the model's."""

    name: re.Pattern[str]
    input: int = 0
    with_tools: int = 0
    for_image: int = 0
    output: int = 0


_HIDDEN = (
    # A system prompt of the provider's own: 193 bytes have been billed as 687 tokens.
    _Hidden(re.compile(r"grok|//api\.groq\.com"), input=1_000),
    # Its cap may apply to the answer alone, and not to the reasoning before it.
    _Hidden(re.compile(r"grok(?!.*non-reasoning)"), output=16_384),
    # Claude behind another protocol has the same prompt for tools as it has on its own.
    _Hidden(re.compile(r"^chat .*claude"), with_tools=1_000),
    # These search unasked: 235 bytes have been billed as 115,886 tokens.
    _Hidden(re.compile(r"compound|sonar|:online|-search-"), input=131_072),
    _Hidden(re.compile(r"gpt-4o-mini"), for_image=32_768),
)


class Bounds(NamedTuple):
    """The most tokens that a call can use, and the input that a rate limit is likely to count."""

    most_input: int
    most_output: int
    likely_input: int


class Reservations:
    """The bounds of one model's requests, with what its provider is known to hide."""

    def __init__(self, model: PlannedModel) -> None:
        described = f"{model.protocol} {model.base_url} {model.model}".lower()
        self._hidden = [hidden for hidden in _HIDDEN if hidden.name.search(described)]
        self._window = model.context_window or _UNKNOWN_CONTEXT_WINDOW

    def bounds(
        self, protocol: Protocol, request: Json, body: bytes, cap: int, most_text: int | None = None
    ) -> Bounds:
        """Text is at most a token a byte. Input that cannot be measured may fill the window."""
        if protocol.is_free:
            return Bounds(0, 0, 0)
        attached = list(_attachments(protocol, request)) if _MAY_ATTACH.search(body) else []
        images, text_bytes = 0, len(body)
        for kind, part in attached:
            images += kind == "image"
            text_bytes -= len(dumps(part))
        text_tokens = min(text_bytes, most_text or text_bytes)
        most_input, most_output = text_tokens + images * protocol.image_tokens, cap
        most_input += protocol.hidden_input(request, most_input)
        for hidden in self._hidden:
            most_input += hidden.input + images * hidden.for_image
            most_input += hidden.with_tools if request.get("tools") else 0
            most_output += hidden.output
        most_output += protocol.uncapped_output
        if len(attached) > images or protocol.has_stored_input(request):
            most_input = self._window
        if _LONG_CACHE.search(body):
            most_input *= 2
        likely_input = text_bytes // _BYTES_IN_A_TOKEN + images * _USUAL_IMAGE_TOKENS
        return Bounds(most_input, most_output * protocol.replies_wanted(request), likely_input)


def _attachments(protocol: Protocol, request: Json) -> Iterator[tuple[Attachment, Json]]:
    values: list[object] = [request]
    while values:
        value = values.pop()
        if isinstance(value, list):
            values += value
        elif isinstance(value, dict):
            if kind := protocol.attachment(value):
                yield kind, value
            else:
                values += value.values()


@dataclass
class ModelQuirks:
    """What this process knows of a model: what it refuses, and what it adds to a bill."""

    chat_cap_name: str
    reservations: Reservations
    takes_temperature: bool = True
    longest_cap: int = 65_536  # for a request that had none; halved when the model refuses it

    @classmethod
    def of(cls, model: PlannedModel) -> "ModelQuirks":
        # A compatible server may ignore a name that it does not know, so it gets the older one.
        newer = model.key_header == "api-key" or "//api.openai.com/" in model.base_url
        name = Chat.cap_names[0] if newer or REASONING_MODEL.search(model.model) else "max_tokens"
        return cls(name, Reservations(model))


class Route(NamedTuple):
    """How an agent sent a request of its own: the end of its path, its headers and its bytes."""

    protocol: Protocol
    ending: str
    headers: Mapping[str, str]
    content: bytes


class Payload(NamedTuple):
    """One send. `path` follows the model's address."""

    protocol: Protocol
    path: str
    headers: Mapping[str, str]
    body: bytes
    most_input: int
    most_output: int
    likely_input: int
    cap_name: str | None  # set when the gateway, and not the caller, chose it
    has_temperature: bool
    cap: int = 0  # the most tokens in each of its `replies`
    replies: int = 1
    is_uncapped: bool = False  # `cap` is not in the request: no reply can be longer
    markup: float = 1  # of every rate


@dataclass(slots=True)
class Call:
    """One request to a model. `alias` is the model's name in the definition.

    `request` is neutral, unless an agent wrote it: then it has a `route`, and is not translated.
    """

    alias: str
    model: PlannedModel
    purpose: Purpose
    request: Json
    route: Route | None = None
    check: str = ""  # the check or part that a judge's call is for
    ruling: str = ""  # the key of its ruling, or of a rephrasing
    protocol: Protocol = field(init=False)
    delayed_by: str = field(init=False, default="")  # why the gateway kept its reply waiting
    most_text: int | None = field(init=False, default=None)  # by an earlier call's count
    allowance: Allowance | None = field(init=False, default=None)  # of its task's limits
    native: Json = field(init=False, repr=False)
    _snapshot: bytes = field(init=False, repr=False, default=b"")
    unpriced: str | None = field(init=False)  # the model, or a hosted tool, with no known price

    def __post_init__(self) -> None:
        self.protocol = self.route.protocol if self.route else PROTOCOLS[self.model.protocol]
        written = self.request if self.route else self.protocol.write(self.request)
        self.native = self.protocol.with_options(written, self._options())
        model = self.model
        self.unpriced = self.protocol.hosted_tool(self.native) if model.rates else model.model

    @property
    def own(self) -> bool:
        return self.route is not None

    @property
    def snapshot(self) -> bytes:
        """The native request as bytes, since the caller may go on to change its messages."""
        self._snapshot = self._snapshot or dumps(self.native)
        return self._snapshot

    def payload(
        self, quirks: ModelQuirks, lowered_cap: int | None = None, most_text: int | None = None
    ) -> Payload:
        protocol, route, request = self.protocol, self.route, dict(self.native)
        path = protocol.address(request, self.model, route.ending if route else None)
        has_temperature = (
            self.purpose in ("judge", "rephraser")
            and quirks.takes_temperature
            and "temperature" not in request
            and protocol.setting(request, "temperature") is None
        )
        if has_temperature:
            protocol.change_setting(request, "temperature", 0)
        cap, cap_name = self._cap(request, quirks, lowered_cap)
        is_uncapped = not any(protocol.setting(request, name) for name in protocol.cap_names)
        protocol.finish(request, own=self.own)
        body = dumps(request)
        bounds = quirks.reservations.bounds(protocol, request, body, cap, most_text)
        if route and request == self.request:
            body = route.content
        headers = route.headers if route else {}
        return Payload(
            protocol,
            path,
            headers,
            body,
            *bounds,
            cap_name,
            has_temperature,
            cap,
            protocol.replies_wanted(request),
            is_uncapped,
            protocol.markup(request),
        )

    def system_prompt(self) -> str | None:
        if self.route:
            return self.protocol.system_prompt(self.request)
        return system_text(self.request["messages"])

    def _options(self) -> Json:
        """Options are spelled for the model's own protocol. The price depends on the tier."""
        options = self.model.options
        if self.protocol.name == self.model.protocol:
            return options
        shared = ("service_tier",) if self.protocol.cap_names else ()
        return {name: options[name] for name in shared if name in options}

    def _cap(
        self, request: Json, quirks: ModelQuirks, lowered: int | None
    ) -> tuple[int, str | None]:
        protocol, model, names = self.protocol, self.model, self.protocol.cap_names
        if not names:
            return 0, None
        caps = {name: count_of(protocol.setting(request, name)) for name in names}
        if asked := max(caps.values()):
            cap = min(asked, lowered or self._most_for_an_agent(request) or asked)
            for name in names:
                if caps[name] > cap:
                    protocol.change_setting(request, name, cap)
            return cap, None
        longest = protocol.longest_reply or model.context_window
        if self.own and longest and not (model.max_output_tokens or lowered):
            return longest, None
        for name in names:
            request.pop(name, None)
        name = quirks.chat_cap_name if isinstance(protocol, Chat) else names[0]
        cap = model.max_output_tokens or output_cap(model) + protocol.thinking_budget(request)
        protocol.change_setting(request, name, lowered or cap)
        return lowered or cap, name

    def _most_for_an_agent(self, request: Json) -> int | None:
        """Providers refuse a cap within the thinking that a request asks for, so it goes on top."""
        most, thinking = self.model.max_output_tokens, self.protocol.thinking_budget(request)
        if not (self.own and most):
            return None
        return most if most > thinking else most + thinking


def output_cap(model: PlannedModel) -> int:
    if model.max_output_tokens:
        return model.max_output_tokens
    thinks = model.protocol != "chat" or REASONING_MODEL.search(model.model)
    return _DEFAULT_REASONING_CAP if thinks else _DEFAULT_CAP


def cap_setting(model: PlannedModel) -> str:
    """The setting of the definition that caps the model's replies."""
    protocol = PROTOCOLS[model.protocol]
    options = protocol.with_options({}, model.options)
    named = (f"options.{name}" for name in protocol.cap_names if protocol.setting(options, name))
    return next(named, "max_output_tokens")


def failure_of(reply: Reply, call: Call) -> str | None:
    """Why a call gave no whole text, if it is for a cause that asking again would not mend."""
    if reply.finish_reason == "content_filter":
        return f"the provider filtered its call. {reply.message}".strip()
    if reply.status != "ok":
        return f"its call failed: {reply.message}"
    if reply.finish_reason == UNFINISHED:
        return "the provider left its reply unfinished"
    if reply.finish_reason == "length":
        return f"its reply was cut off: raise {cap_setting(call.model)} of that model"
    return None


def learn_from_refusal(
    quirks: ModelQuirks, payload: Payload, message: str, tried: set[str]
) -> bool:
    """Change a setting of the gateway's that the provider named. True if it is worth a resend."""
    if payload.has_temperature and "temperature" in message:
        quirks.takes_temperature = False
        return True
    if payload.cap_name and payload.cap_name in message:
        tried.add(payload.cap_name)
        untried = [name for name in payload.protocol.cap_names if name not in tried]
        # "Too large" is about the value, and the other name might be ignored.
        if untried and _NAME_REFUSED.search(message):
            quirks.chat_cap_name = untried[0]
            return True
    return False
