"""Who may use the dashboard: the Host header, the token and the origin of an action."""

import hashlib
import hmac
import ipaddress
from dataclasses import dataclass
from urllib.parse import unquote

from aiohttp import web
from aiohttp.typedefs import Handler

HEALTH_PATH = "/healthz"
# These hold nothing of any run, and the page that asks for the token needs them.
_OPEN_PATHS = (HEALTH_PATH, "/dashboard.css", "/icon.svg")

_RESPONSE_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:;"
        " connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


@dataclass(frozen=True)
class Access:
    """The access rules. `names` are the lower-case host names to answer to, beside addresses."""

    loopback: bool
    names: frozenset[str]
    token: str | None

    @web.middleware
    async def guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        if not self._answers_to(request):
            raise web.HTTPForbidden(
                text="The dashboard does not answer to this host name. Add it with --allow-host.\n"
            )
        if request.method not in ("GET", "HEAD") and _is_cross_site(request):
            raise web.HTTPForbidden(text="The dashboard takes actions from its own pages only.\n")
        if self.token is None or request.path in _OPEN_PATHS:
            return await handler(request)
        return await _with_token(self.token, request, handler)

    def _answers_to(self, request: web.Request) -> bool:
        """A foreign site can point its own name at this server, but cannot borrow an address."""
        try:
            host = request.url.host or ""
        except ValueError:
            return False
        try:
            address = ipaddress.ip_address(host)
        except ValueError:
            return host in self.names
        return address.is_loopback or not self.loopback


async def add_safety_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_RESPONSE_HEADERS)


def _is_cross_site(request: web.Request) -> bool:
    """Browsers say where a request comes from. A client that says nothing is not a browser."""
    if request.headers.get("Sec-Fetch-Site", "same-origin") != "same-origin":
        return True
    origin = request.headers.get("Origin")
    return origin is not None and origin.partition("://")[2] != request.host


async def _with_token(token: str, request: web.Request, handler: Handler) -> web.StreamResponse:
    expected = _digest(token)
    # Cookies are shared between ports, so each dashboard on a machine needs its own.
    cookie = f"fairsweep-{request.url.port}"
    offered = (
        _digest(request.headers.get("Authorization", "").removeprefix("Bearer ")),
        *map(_digest, _tokens_in_address(request)),
        request.cookies.get(cookie, ""),
    )
    if not any(each.isascii() and hmac.compare_digest(each, expected) for each in offered):
        was_given = "token" in request.query or "Authorization" in request.headers
        problem = "The dashboard needs its token."
        if was_given or cookie in request.cookies:
            problem = "That token is not this dashboard's, which may have restarted with a new one."
        raise web.HTTPUnauthorized(
            text=f"{problem} Open the address that it printed, or add ?token=TOKEN to this one.\n",
            headers={"WWW-Authenticate": "Bearer"},
        )
    response = await handler(request)
    if "token" in request.query:
        response.set_cookie(cookie, expected, httponly=True, samesite="Lax")
    return response


def _tokens_in_address(request: web.Request) -> list[str]:
    """A form encodes a token. One pasted into an address keeps its `+`, which would be a space."""
    options = request.rel_url.raw_query_string.split("&")
    pasted = [unquote(each.removeprefix("token=")) for each in options if each.startswith("token=")]
    return [request.query.get("token", ""), *pasted]


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()
