"""The seam between the gateway and a wire protocol.

A neutral request has the shape of a stored transcript: `messages` and `tools` as OpenAI's Chat
Completions spells them, with pictures as `image_url` parts. A neutral reply is a `Reply`.
A message with `native` holds parts in one protocol's own form, which are sent as they are.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from typing import Any, ClassVar, Literal, NamedTuple

from fairsweep_definitions.data.encoding import dumps, loads, loads_or_none
from fairsweep_definitions.schema.plan import PlannedModel
from fairsweep_workers.gateway.faults import classify, excerpt, retry_after, retry_delay
from fairsweep_workers.gateway.replies import Reply, is_stream, text_of
from fairsweep_workers.gateway.usage import Usage, as_mapping, mappings_in

Json = dict[str, Any]
# The protocols of one family share an address, a key and an SDK.
Family = Literal["openai", "anthropic", "gemini"]
Attachment = Literal["image", "file"]

SYSTEM_ROLES = ("system", "developer")

_NAME_LENGTH = 200
# No model writes more, and "no limit" is often spelled as the largest integer.
_LARGEST_COUNT = 2**21
_FINISH_OF_STATUS = {"filtered": "content_filter", "bad_generation": "bad_generation"}


class ToolResult(NamedTuple):
    text: str
    is_error: bool


class Protocol(ABC):
    """One way of asking a model: how its requests are written and its replies are read."""

    name: ClassVar[str]
    family: ClassVar[Family]
    # How the paths of its requests end.
    endings: ClassVar[tuple[str, ...]]
    # The fields that cap a reply, with the usual one first.
    cap_names: ClassVar[tuple[str, ...]] = ()
    # The most that a reply with no cap can hold, if that is less than the context window.
    longest_reply: ClassVar[int | None] = None
    # The most that it writes, if it takes no cap at all.
    uncapped_output: ClassVar[int] = 0
    # The most tokens that one picture becomes.
    image_tokens: ClassVar[int] = 16_384
    # The fields that point to input which the provider holds.
    stored_input: ClassVar[tuple[str, ...]] = ()
    model_field: ClassVar[str] = "model"
    usage_field: ClassVar[str] = "usage"
    # Bytes that a client of a stream passes over.
    keep_alive: ClassVar[bytes] = b": waiting\n\n"
    # What comes before an error's JSON in a stream.
    error_event: ClassVar[bytes] = b"event: error\ndata: "
    is_free: ClassVar[bool] = False

    def write(self, neutral: Json) -> Json:
        """A neutral request in this protocol's shape."""
        return neutral

    def loop_options(self, model: PlannedModel) -> Json:
        """The options of a conversation that will be sent again with each tool's result."""
        return {}

    def carried_on(self, reply: Reply, results: list[ToolResult]) -> list[Json]:
        """The messages that give a reply back as it was written, and then its calls' results."""
        document = self._document(reply.body, streamed=is_stream(reply.content_type))
        return self.write_back(document, results)

    def write_back(self, document: Json, results: list[ToolResult]) -> list[Json]:
        raise NotImplementedError

    def with_options(self, request: Json, options: Json) -> Json:
        """A copy of the request, with the model's options wherever it is silent."""
        return {**options, **request}

    def address(self, request: Json, model: PlannedModel, ending: str | None) -> str:
        """Make the request name the model, and return its path. `ending` is an agent's own."""
        request["model"] = model.sent_as
        return self.endings[0]

    def finish(self, request: Json, *, own: bool) -> None:
        """Make the last changes to a request that has its cap. `own` is an agent's."""
        return

    def model_named(self, url_path: str, request: Json) -> object:
        return request.get("model")

    def wants_stream(self, ending: str, request: Json) -> bool:
        return bool(request.get("stream"))

    def setting(self, request: Json, name: str) -> object:
        """A setting of the generation, such as its temperature or its cap."""
        return request.get(name)

    def change_setting(self, request: Json, name: str, value: object) -> None:
        request[name] = value

    def thinking_budget(self, request: Json) -> int:
        """The tokens that the request sets aside for thinking, which its cap must exceed."""
        return 0

    def replies_wanted(self, request: Json) -> int:
        return 1

    def hidden_input(self, request: Json, tokens: int) -> int:
        """What the provider may bill on top of the `tokens` that the request holds."""
        return 0

    def has_stored_input(self, request: Json) -> bool:
        return any(map(request.get, self.stored_input))

    def markup(self, settings: Json) -> float:
        """What a request's settings multiply every rate by."""
        return 1

    def attachment(self, part: Json) -> Attachment | None:
        """Whether an object, found anywhere in a request, is input that is not text."""
        return None

    def hosted_tool(self, request: Json) -> str | None:
        """A tool that the provider runs and bills apart from tokens, if the request has one."""
        return None

    def system_prompt(self, request: Json) -> str | None:
        return None

    def for_agent(self, request: Json, reply: Reply) -> bytes:
        """The reply's body, less anything that only the gateway asked for."""
        return reply.body

    def join_stream(self, body: bytes) -> Json:
        """A stream shaped like a reply that was not streamed. One that broke off has no result."""
        return {}

    @abstractmethod
    def read_usage(self, document: Json) -> Usage | None:
        """None if the reply does not say what it used."""

    @abstractmethod
    def read_result(self, document: Json, reply: Reply) -> bool:
        """Fill in what the model said, and why it ended. False if the document holds no result."""

    def join_list(self, documents: list[Json]) -> Json:
        """Some servers wrap a reply or an error in a list."""
        return documents[0] if documents else {}

    def error_in(self, document: Json) -> Json | None:
        """The part of a 200 that holds an `error`, if it failed."""
        return document if document.get("error") else None

    def read_reply(self, http_status: int, headers: Mapping[str, str], body: bytes) -> Reply:
        """Read what a provider sent back: its usage first, and then whether it holds a result."""
        content_type = headers.get("content-type", "application/json")
        streamed = is_stream(content_type) and http_status < 300
        document = self._document(body, streamed=streamed)
        reply = Reply("ok", "", True, http_status, content_type, body)
        reply.usage, reply.raw_usage = self.read_usage(document), document.get(self.usage_field)
        if isinstance(name := document.get(self.model_field), str):
            reply.answered_by = name[:_NAME_LENGTH]
        failed = document if http_status >= 300 else self.error_in(document)
        if failed is not None:
            reply.status, reply.message, reply.is_recognised = classify(http_status, failed, body)
            reply.finish_reason = _FINISH_OF_STATUS.get(reply.status)
            # A stream that fails part of the way has already produced tokens.
            reply.maybe_billed = streamed
            waits = (retry_after(headers), retry_delay(failed))
            reply.retry_after_s = next((wait for wait in waits if wait is not None), None)
        elif not self.read_result(document, reply):
            reply.status = "malformed"
            reply.message = f"the reply holds no usable result: {excerpt(body)}"
        return reply

    def _document(self, body: bytes, *, streamed: bool) -> Json:
        try:
            value = self.join_stream(body) if streamed else loads(body)
        except (ValueError, RecursionError):
            return {}
        return self.join_list(mappings_in(value)) if isinstance(value, list) else as_mapping(value)


class TokenCount(Protocol):
    """A request that asks how long a prompt is. It is free, so it has no cap and no options."""

    is_free = True
    count_field: ClassVar[str]

    def read_usage(self, document: Json) -> Usage:
        return Usage(0, 0, reported_usd=0)

    def read_result(self, document: Json, reply: Reply) -> bool:
        return self.count_field in document


def count_of(value: object) -> int:
    """A number that a request asks for, or 0."""
    return int(min(value, _LARGEST_COUNT)) if isinstance(value, int | float) and value > 0 else 0


def system_text(messages: object) -> str | None:
    said = mappings_in(messages)
    texts = [text_of(each.get("content")) for each in said if each.get("role") in SYSTEM_ROLES]
    return "\n\n".join(texts) if texts else None


def turns_of(
    neutral: Json, assistant: str, key: str, write: Callable[[Json], list[Json]]
) -> list[Json]:
    """The messages as turns that alternate, with the parts of each under `key`."""
    turns: list[Json] = []
    for message in neutral["messages"]:
        role = assistant if message.get("role") == "assistant" else "user"
        parts = list(message["native"]) if "native" in message else write(message)
        if message.get("role") in SYSTEM_ROLES or not parts:
            continue
        if turns and turns[-1]["role"] == role:
            turns[-1][key] += parts
        else:
            turns.append({"role": role, key: parts})
    return turns


def parts_of(message: Json) -> list[Json]:
    """A neutral message's content as parts. Providers refuse an empty text, so none is kept."""
    content = message.get("content")
    if isinstance(content, list):
        return [part for part in mappings_in(content) if part.get("text") != ""]
    text = as_text(content)
    return [{"type": "text", "text": text}] if text else []


def as_text(content: object) -> str:
    """A tool's result may be any data."""
    if content is None or isinstance(content, str):
        return content or ""
    return text_of(content) or dumps(content).decode()


def image_address(part: Json) -> str:
    image = part.get("image_url")
    return str(image.get("url") if isinstance(image, dict) else image)


def inline_image(url: str) -> tuple[str, str] | None:
    """The media type and the base64 of a data URL."""
    if not url.startswith("data:"):
        return None
    head, _, data = url.partition(",")
    return head.removeprefix("data:").partition(";")[0], data


def calls_of(message: Json) -> Iterator[tuple[str, str, Json]]:
    """The id, name and arguments of each call in a neutral message."""
    for call in mappings_in(message.get("tool_calls")):
        function = as_mapping(call.get("function")) or call
        arguments = function.get("arguments")
        arguments = loads_or_none(arguments) if isinstance(arguments, str) else arguments
        yield str(call.get("id")), str(function.get("name")), as_mapping(arguments)
