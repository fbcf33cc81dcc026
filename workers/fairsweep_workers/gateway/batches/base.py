"""The seam between the scheduler and a provider's batch API."""

import io
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Collection, Iterator, Sequence
from contextlib import asynccontextmanager, suppress
from datetime import datetime
from email.utils import parsedate_to_datetime
from typing import IO, Any, ClassVar, NamedTuple
from urllib.parse import quote

import aiohttp

from fairsweep_definitions.data.encoding import dumps, loads
from fairsweep_definitions.errors.limits import MEGABYTE
from fairsweep_definitions.schema.plan import PlannedModel
from fairsweep_workers.gateway.protocols.base import Json
from fairsweep_workers.gateway.protocols.registry import PROTOCOLS
from fairsweep_workers.gateway.providers import proxy_for
from fairsweep_workers.gateway.replies import Reply
from fairsweep_workers.gateway.secrets import Secrets
from fairsweep_workers.gateway.transport import CONNECT_SECONDS, key_headers
from fairsweep_workers.gateway.usage import as_mapping, mappings_in

LONGEST_REQUEST_S = 3600
_TIMEOUT = aiohttp.ClientTimeout(total=LONGEST_REQUEST_S, connect=CONNECT_SECONDS, sock_read=300)
# How far a batch's time of creation may lie from the time at which it was sent.
_EARLIER_S, _LATER_S = 600, 2 * 3600


class BatchError(Exception):
    """A request about a batch that failed. With `reply.maybe_billed`, it may have taken effect."""

    def __init__(self, reply: Reply) -> None:
        super().__init__(reply.message)
        self.reply = reply


class Row(NamedTuple):
    """One request of a batch."""

    custom_id: str
    body: bytes


class RowResult(NamedTuple):
    """What came of a row, as a direct call would have had it. No status means that it never ran."""

    custom_id: str
    http_status: int | None = None
    body: object = None


class Snapshot(NamedTuple):
    """A batch as its provider describes it. `state` is the provider's own word."""

    id: str
    state: str
    has_ended: bool
    rows: int
    succeeded: int
    failed: int
    created_at: float
    label: str | None = None
    files: Sequence[str] = ()  # those that hold its results
    inline: Sequence[Json] = ()  # or the results themselves
    refusal: Reply | None = None  # why it was turned down whole, after it had been taken
    keeps_results: bool = True


class Search(NamedTuple):
    """The batch that was looked for, or else the `suspects` that may yet prove to be it."""

    id: str | None = None
    suspects: Sequence[str] = ()


class BatchApi(ABC):
    """One model's batch API. Any request can raise BatchError, and none is repeated here."""

    # Well below the providers' limits, since a batch is put together in memory.
    most_rows: ClassVar[int] = 10_000
    most_bytes: ClassVar[int] = 50 * MEGABYTE
    collection: ClassVar[str] = "batches"
    cancel_ending: ClassVar[str] = "/cancel"
    after_field: ClassVar[str] = "after"  # in the query for a list's next page

    def __init__(
        self, session: aiohttp.ClientSession, model: PlannedModel, secrets: Secrets
    ) -> None:
        self._session, self._model, self._secrets = session, model, secrets
        self._protocol = PROTOCOLS[model.protocol]
        self._clock_lead_s = 0.0  # of the provider's clock over ours

    async def upload(self, label: str, rows: Sequence[Row]) -> list[str]:
        """Store the files that the batch needs, and return their ids. This buys nothing."""
        return []

    @abstractmethod
    async def create(self, label: str, rows: Sequence[Row], files: Sequence[str]) -> str:
        """Buy the batch, and return its id. No provider notices a repeat."""

    @abstractmethod
    def read_batch(self, document: Json) -> Snapshot: ...

    @abstractmethod
    def read_row(self, document: Json) -> RowResult: ...

    @abstractmethod
    async def download(self, batch: Snapshot, file: IO[bytes]) -> None:
        """Write an ended batch's results as JSON Lines."""

    async def delete_files(self, label: str, files: Sequence[str]) -> None:
        """With no ids, delete whatever was uploaded under the label."""
        return

    async def poll(self, batch_id: str) -> Snapshot:
        batch = self.read_batch(await self._json("GET", self._path(batch_id)))
        if not batch.state:
            raise BatchError(Reply("malformed", "the reply does not say how the batch stands"))
        return batch

    async def cancel(self, batch_id: str) -> None:
        await self._json("POST", self._path(batch_id) + self.cancel_ending, b"{}")

    async def find(self, label: str, rows: int, sent_at: float, others: Collection[str]) -> Search:
        """Look for a batch whose creation got no answer. `others` are known not to be it."""
        async for batch in self._created_around(sent_at):
            if batch.label == label:
                return Search(batch.id)
        return Search()

    def results(self, file: IO[bytes]) -> Iterator[RowResult]:
        """The rows of a download. A line that cannot be read is left out."""
        file.seek(0)
        for line in file:
            with suppress(ValueError, RecursionError):
                yield self.read_row(as_mapping(loads(self._secrets.hide(line))))

    def reply_of(self, http_status: int, body: object) -> Reply:
        return self._protocol.read_reply(http_status, {}, dumps(body))

    async def _created_around(self, sent_at: float) -> AsyncIterator[Snapshot]:
        async for document in self._listed(self.collection, {}):
            batch = self.read_batch(document)
            later_s = batch.created_at - self._clock_lead_s - sent_at if batch.created_at else 0
            if later_s < -_EARLIER_S:
                return
            if later_s < _LATER_S:
                yield batch

    async def _listed(self, path: str, query: dict[str, str]) -> AsyncIterator[Json]:
        """Every item of a list that comes in pages, newest first."""
        query = query | {"limit": "100"}
        while True:
            page = await self._json("GET", path, query=query)
            if not isinstance(page.get("data"), list):
                raise BatchError(Reply("wrong_address", f"the reply to GET {path} is not a list"))
            for item in (items := mappings_in(page["data"])):
                yield item
            if not (items and page.get("has_more")):
                return
            query[self.after_field] = str(items[-1].get("id"))

    def _path(self, batch_id: str) -> str:
        return f"{self.collection}/{quote(batch_id, safe='')}"

    async def _created(self, path: str, body: object, field: str = "id") -> str:
        if not isinstance(name := (await self._json("POST", path, body)).get(field), str):
            raise BatchError(Reply("malformed", f"the reply has no {field}", maybe_billed=True))
        return name

    async def _json(
        self, method: str, path: str, body: object = None, query: dict[str, str] | None = None
    ) -> Json:
        async with self._request(method, path, body, query) as response:
            content = self._secrets.hide(await response.read())
        try:
            return as_mapping(loads(content or b"{}"))
        except (ValueError, RecursionError):
            message = f"the reply to {method} {path} is not JSON"
            raise BatchError(Reply("malformed", message, maybe_billed=True)) from None

    async def _copy(self, path: str, file: IO[bytes]) -> None:
        async with self._request("GET", path) as response:
            async for chunk in response.content.iter_any():
                file.write(chunk)
        file.write(b"\n")

    @asynccontextmanager
    async def _request(
        self, method: str, path: str, body: Any = None, query: dict[str, str] | None = None
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """`body` is JSON as bytes, or a form."""
        headers, base_url = key_headers(self._model), self._model.base_url
        if isinstance(body, bytes):
            body = aiohttp.BytesIOPayload(io.BytesIO(body), content_type="application/json")
        try:
            async with self._session.request(
                method,
                f"{base_url}/{path}",
                params=query,
                data=body,
                headers=headers,
                timeout=_TIMEOUT,
                proxy=proxy_for(base_url),
                allow_redirects=False,  # a redirect would carry the key elsewhere
            ) as response:
                with suppress(ValueError):
                    theirs = parsedate_to_datetime(response.headers.get("date", ""))
                    self._clock_lead_s = theirs.timestamp() - time.time()
                if response.status >= 300:
                    content = self._secrets.hide(await response.read())
                    reply = self._protocol.read_reply(response.status, response.headers, content)
                    reply.maybe_billed = reply.status == "server_error"
                    raise BatchError(reply)
                yield response
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
            raise BatchError(Reply("network", f"cannot connect: {error}")) from None
        except (aiohttp.ClientError, TimeoutError, ConnectionError) as error:
            said = self._secrets.hide_in_data(f"{type(error).__name__}: {error}")
            reply = Reply("network", f"the connection broke: {said}", maybe_billed=True)
            raise BatchError(reply) from None
        except ValueError:
            message = "the key holds characters that cannot go in a header"
            raise BatchError(Reply("bad_key", message)) from None


def with_body(fields: Json, name: str, body: bytes) -> bytes:
    """A JSON object of the fields and of one more, whose value is already JSON."""
    return b'%s,"%s":%s}' % (dumps(fields)[:-1], name.encode(), body)


def whole_number(value: object) -> int:
    """A count, which Google sends as text and leaves out when it is 0."""
    return int(str(value)) if str(value).isdecimal() else 0


def seconds_of(moment: object) -> float:
    """A time in seconds since 1970 or in ISO 8601, or 0 if it is neither."""
    if isinstance(moment, int | float):
        return moment
    with suppress(ValueError):
        return datetime.fromisoformat(str(moment)).timestamp()
    return 0
