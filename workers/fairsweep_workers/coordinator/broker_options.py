"""The options in a broker's URL, read here so that Redis's clients and Celery's get the same."""

from collections.abc import Callable
from typing import Any
from urllib.parse import SplitResult, parse_qsl

from fairsweep_definitions.errors import InputError

DEFAULTS: dict[str, Any] = {
    "socket_connect_timeout": 3,
    "socket_timeout": 5,
    "socket_keepalive": True,
}
TLS_PATHS = ("ssl_ca_certs", "ssl_ca_path", "ssl_certfile", "ssl_keyfile")

_TRUTHS = {
    **dict.fromkeys(("true", "yes", "on", "1"), True),
    **dict.fromkeys(("false", "no", "off", "0"), False),
}


def _seconds(least: int) -> Callable[[str], float | None]:
    return lambda text: float(text) if least <= float(text) <= 3600 else None


def _database(text: str) -> int | None:
    return int(text) if text.isdecimal() else None


def _truth(text: str) -> bool | None:
    return _TRUTHS.get(text.lower())


def _name(text: str) -> str | None:
    return text if text and all("!" <= character <= "~" for character in text) else None


def _demand(text: str) -> str | None:
    word = text.lower().removeprefix("cert_")
    return word if word in ("required", "optional", "none") else None


def _ascii(text: str) -> str | None:
    return text if text and text.isascii() and "\0" not in text else None


# Each option's reader, which gives None or raises ValueError for a wrong value, and what it wants.
# Redis's other options change its replies, or send a step again that may have been carried out.
_OPTIONS: dict[str, tuple[Callable[[str], Any], str]] = {
    "db": (_database, "a database's number"),
    "password": (str, "text"),
    "client_name": (_name, "ASCII text with no spaces"),
    "socket_timeout": (_seconds(1), "a number of seconds from 1 to 3600"),
    "socket_connect_timeout": (_seconds(1), "a number of seconds from 1 to 3600"),
    "health_check_interval": (_seconds(0), "a number of seconds from 0 to 3600"),
    "socket_keepalive": (_truth, "true or false"),
    **dict.fromkeys(TLS_PATHS, (lambda text: text or None, "a path")),
    "ssl_ca_data": (_ascii, "certificates in PEM form"),
    "ssl_cert_reqs": (_demand, "required, optional or none"),
    "ssl_check_hostname": (_truth, "true or false"),
    "ssl_ciphers": (_ascii, "a list of OpenSSL's ciphers"),
    "ssl_password": (str, "text"),
}


def read_options(url: SplitResult) -> dict[str, Any]:
    """The options as Redis's clients take them, `db` always among them and `password` never."""
    options: dict[str, Any] = {}
    for name, text in parse_qsl(url.query, keep_blank_values=True):
        if name in options:
            raise _refusal(f"the URL gives {name} twice", "Keep one.")
        if name not in _OPTIONS:
            raise _unknown(name, url)
        if name.startswith("ssl_") and url.scheme != "rediss":
            raise _refusal(f"{name} needs TLS", "Begin the URL with rediss://, or remove it.")
        options[name] = _value(name, text)
    if "ssl_keyfile" in options and "ssl_certfile" not in options:
        raise _refusal("ssl_keyfile has no certificate", "Add ssl_certfile=FILE.")
    in_path = url.path.lstrip("/")
    database = options.setdefault("db", int(in_path or 0))
    if in_path and int(in_path) != database:
        raise _refusal(f"the URL names databases {in_path} and {database}", "Keep one.")
    options.pop("password", None)
    return options


def _value(name: str, text: str) -> Any:
    read, wanted = _OPTIONS[name]
    try:
        value = read(text)
    except ValueError:
        value = None
    if value is None:
        # The value is not shown, since a slip can put a password in it.
        raise _refusal(f"{name} must be {wanted}", "Correct it in the URL. Put & between options.")
    return value


def _unknown(name: str, url: SplitResult) -> InputError:
    from fairsweep_definitions.errors.mistakes import nearest  # `--help` must not load pydantic

    if "@" in url.query:  # The name may be the part of a password that follows a bare ?.
        return _refusal("the URL has an unknown option", "In a password, percent-encode / ? and #.")
    meant = nearest(name, _OPTIONS, cutoff=0.8)
    fix = f"Did you mean {meant}?" if meant else f"Remove it. A URL takes {', '.join(_OPTIONS)}."
    return _refusal(f"the URL's option {name} is not supported", fix)


def _refusal(problem: str, fix: str) -> InputError:
    return InputError(problem, place="--broker", fix=fix)
