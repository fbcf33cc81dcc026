"""One HTTP exchange with a provider."""

import contextlib
import os
import socket
import time
from dataclasses import dataclass

import aiohttp

from fairsweep_definitions.errors.limits import MAX_REPLY_BYTES
from fairsweep_definitions.runtime.timing.stopwatch import TimeLimit
from fairsweep_definitions.schema.plan import PlannedModel
from fairsweep_workers.gateway.calls import Payload
from fairsweep_workers.gateway.providers import proxy_for
from fairsweep_workers.gateway.replies import Reply, TooLarge
from fairsweep_workers.gateway.secrets import Secrets

CONNECT_SECONDS = 10
_CONNECT_ONLY = aiohttp.ClientTimeout(total=None, connect=CONNECT_SECONDS)
# A peer that vanishes without a word, as after a laptop's sleep, is given up in about 30 s.
_DEAD_PEER = {
    "TCP_KEEPIDLE": 15,
    "TCP_KEEPALIVE": 15,  # macOS's name for it
    "TCP_KEEPINTVL": 5,
    "TCP_KEEPCNT": 3,
    "TCP_USER_TIMEOUT": 30_000,
}
_ANTHROPIC_VERSION = "2023-06-01"

# The request never left, so nothing can have been billed.
_NEVER_SENT = (
    aiohttp.ClientConnectorError,
    aiohttp.ClientHttpProxyError,
    aiohttp.ConnectionTimeoutError,
    aiohttp.InvalidURL,
)


def _new_socket(address: aiohttp.AddrInfoType) -> socket.socket:
    connection = socket.socket(*address[:3])
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for name, value in _DEAD_PEER.items():
        with contextlib.suppress(AttributeError, OSError):
            connection.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
    return connection


def new_session() -> aiohttp.ClientSession:
    # Common servers close an idle connection after 5 s, and a send on one that is closing would
    # have to count as unconfirmed spend.
    connector = aiohttp.TCPConnector(limit=0, keepalive_timeout=4, socket_factory=_new_socket)
    return aiohttp.ClientSession(connector=connector, cookie_jar=aiohttp.DummyCookieJar())


def key_headers(model: PlannedModel) -> dict[str, str]:
    """The headers without which the model's provider refuses any request."""
    headers = {"anthropic-version": _ANTHROPIC_VERSION} if model.protocol == "messages" else {}
    if key := os.environ.get(model.key_env or "", "").strip():
        headers[model.key_header] = f"Bearer {key}" if model.key_header == "authorization" else key
    return headers


async def read_bounded(stream: aiohttp.StreamReader) -> bytes:
    chunks, size = [], 0
    while chunk := await stream.readany():
        size += len(chunk)
        if size > MAX_REPLY_BYTES:
            raise TooLarge
        chunks.append(chunk)
    return b"".join(chunks)


@dataclass
class Transport:
    """The connection to one model."""

    session: aiohttp.ClientSession
    model: PlannedModel
    timeout_s: float
    secrets: Secrets

    def __post_init__(self) -> None:
        self._headers = {"content-type": "application/json", **key_headers(self.model)}
        self._sent_at: dict[TimeLimit, float] = {}

    @property
    def longest_wait_s(self) -> float:
        """How long the oldest send in flight has waited, or 0. Any thread may ask."""
        now = time.monotonic()
        return now - min(self._sent_at.copy().values(), default=now)

    async def post(self, payload: Payload) -> Reply:
        limit = TimeLimit(self.timeout_s)
        self._sent_at[limit] = time.monotonic()
        try:
            reply = await self._exchange(payload, limit)
        finally:
            del self._sent_at[limit]
        reply.sent, reply.latency_s = payload.body, limit.stopwatch.seconds
        return reply

    async def _exchange(self, payload: Payload, limit: TimeLimit) -> Reply:
        try:
            async with (
                limit,
                self.session.post(
                    f"{self.model.base_url}/{payload.path}",
                    data=payload.body,
                    headers={**self._headers, **payload.headers},
                    timeout=_CONNECT_ONLY,
                    proxy=proxy_for(self.model.base_url),
                    allow_redirects=False,  # a redirect would carry the key elsewhere
                ) as response,
            ):
                content = await read_bounded(response.content)
        except _NEVER_SENT as error:
            return Reply("network", f"cannot connect: {error}")
        except TimeoutError:
            return Reply("timeout", f"no reply in {self.timeout_s:g} s", maybe_billed=True)
        except TooLarge as error:
            return Reply("too_large", str(error), maybe_billed=True)
        except (aiohttp.ClientError, OSError) as error:
            message = f"the connection broke: {type(error).__name__}: {error}"
            return Reply("network", self.secrets.hide_in_data(message), maybe_billed=True)
        except ValueError:
            return Reply("bad_key", "the key holds characters that cannot go in a header")
        content = self.secrets.hide(content)
        return payload.protocol.read_reply(response.status, response.headers, content)
