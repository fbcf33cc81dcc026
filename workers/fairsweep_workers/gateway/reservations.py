"""The most tokens that a request can be billed for, with what providers are known to hide."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from fairsweep_definitions.data.encoding import dumps
from fairsweep_definitions.schema.plan import PlannedModel
from fairsweep_workers.gateway.protocols.base import Attachment, Json, Protocol

_UNKNOWN_CONTEXT_WINDOW = 1_048_576
_BYTES_IN_A_TOKEN = 4
_USUAL_IMAGE_TOKENS = 1_500
# Only a request that holds one of these is searched for attachments.
_MAY_ATTACH = re.compile(rb'"(?:image|input_|file|inline|document|item_ref|computer_screenshot)')
# An hour's cache is written at twice the input rate, which is above the rate that is reserved.
_LONG_CACHE = b'"ttl":"1h"'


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
    """The bounds of one model's requests."""

    def __init__(self, model: PlannedModel) -> None:
        described = f"{model.protocol} {model.base_url} {model.model}".lower()
        self._hidden = [hidden for hidden in _HIDDEN if hidden.name.search(described)]
        self._window = model.context_window or _UNKNOWN_CONTEXT_WINDOW

    def bounds(self, protocol: Protocol, request: Json, body: bytes, cap: int) -> Bounds:
        """Text is at most a token a byte. Input that cannot be measured may fill the window."""
        if protocol.is_free:
            return Bounds(0, 0, 0)
        attached = list(_attachments(protocol, request)) if _MAY_ATTACH.search(body) else []
        images, text_bytes = 0, len(body)
        for kind, part in attached:
            images += kind == "image"
            text_bytes -= len(dumps(part))
        most_input, most_output = text_bytes + images * protocol.image_tokens, cap
        most_input += protocol.hidden_input(request, most_input)
        for hidden in self._hidden:
            most_input += hidden.input + images * hidden.for_image
            most_input += hidden.with_tools if request.get("tools") else 0
            most_output += hidden.output
        if len(attached) > images or any(map(request.get, protocol.stored_input)):
            most_input = self._window
        if _LONG_CACHE in body:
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
