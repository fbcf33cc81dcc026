"""Starting the dashboard on an address."""

import os
import secrets
import socket
from collections.abc import Callable, Sequence
from ipaddress import ip_address
from urllib.parse import urlencode

from aiohttp import web

from fairsweep.dashboard.access import Access
from fairsweep.dashboard.routes import application
from fairsweep.dashboard.runs import Runs
from fairsweep_definitions.errors import SetupError

TOKEN_VARIABLE = "FAIRSWEEP_DASHBOARD_TOKEN"


def serve(
    runs: Runs, host: str, port: int, allowed_hosts: Sequence[str], announce: Callable[[str], None]
) -> None:
    """Serve until SIGINT or SIGTERM. `announce` is given the URL once requests are answered."""
    listener = _listen(host, port)
    bound, port = listener.getsockname()[:2]
    address = ip_address(bound)
    names = {"localhost", host, *allowed_hosts}
    if not address.is_loopback:
        names.add(socket.gethostname())

    # Taken out of the environment, which the agents of a resumed run would inherit.
    token = os.environ.pop(TOKEN_VARIABLE, "") or None
    query = ""
    # Another name for a loopback address means a proxy, which lets other machines in.
    if token is None and (allowed_hosts or not address.is_loopback):
        token = secrets.token_urlsafe(24)
        query = f"?{urlencode({'token': token})}"

    url = f"http://{_url_host(bound)}:{port}/{query}"
    access = Access(address.is_loopback, frozenset(name.lower() for name in names), token)
    web.run_app(
        application(runs, access),
        sock=listener,
        print=lambda _: announce(url),
        access_log=None,
        shutdown_timeout=2,
    )


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:
        raise SetupError(
            f"the dashboard cannot listen on {host} port {port}: {error}",
            fix="Choose another --host or --port. With --port 0 it takes any free port.",
        ) from None


def _url_host(bound: str) -> str:
    """A browser cannot open the address that stands for all of them, so loopback is given."""
    address = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(bound, bound)
    return f"[{address}]" if ":" in address else address
