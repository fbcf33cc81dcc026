"""Checking a definition's models and URLs. A run stores its definition, so it may hold no key."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from fairsweep_definitions.errors import InputError
from fairsweep_definitions.errors.mistakes import quoted, suggest
from fairsweep_definitions.errors.origin import at
from fairsweep_definitions.schema.definition import Definition
from fairsweep_definitions.schema.models import Model

_SECRET_NAME = re.compile(
    r"(.*[-_])?(api[-_]?key|password|passwd|secret|authorization)|(access|auth|api)[-_]?token",
    re.IGNORECASE,
)
_SECRET_IN_QUERY = ("key", "token", "sig", "signature", "auth", "subscription-key")
_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_SET_BY_FAIRSWEEP = ("model", "messages", "input", "contents", "stream")


def check_models(definition: Definition) -> None:
    for name, model in definition.models.items():
        with at(f"models.{name}"):
            _check_model(model)
    check_model_name(definition.judge, definition, "judge")
    for name, check in definition.checks.items():
        check_model_name(check.judge, definition, f"checks.{name}.judge")


def check_model_name(name: str | None, definition: Definition, place: str) -> None:
    if name is None or name in definition.models:
        return
    fix = f"Declare it: `models: {{{name}: {{model: NAME AT THE PROVIDER}}}}`."
    if definition.models:
        fix = f"{suggest(name, definition.models)} Models are declared under `models`."
    raise InputError(f"unknown model {quoted(name)}", place=place, fix=fix)


def check_url(url: str, place: str) -> None:
    """No message repeats the URL, in case it holds a secret."""
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or re.search(r"[\s\x00-\x1f]", url):
        fix = "Write it as http://HOST:PORT/PATH or https://HOST/PATH."
        raise InputError("this is not an HTTP URL", place=place, fix=fix)
    names = [name.lower() for name, _ in parse_qsl(parts.query)]
    if "@" in parts.netloc or any(
        n in _SECRET_IN_QUERY or _SECRET_NAME.fullmatch(n) for n in names
    ):
        raise InputError(
            "the URL holds credentials, which would be stored with the run",
            place=place,
            fix="Put the key in an environment variable, and name that with `api_key_env`.",
        )


def is_secret_variable(name: str) -> bool:
    return bool(_SECRET_NAME.fullmatch(name)) or name.upper().endswith(("_KEY", "_TOKEN"))


def check_key_variable(name: str | None) -> None:
    if name is not None and not _VARIABLE.fullmatch(name):
        raise InputError(
            "this is not the name of an environment variable",
            place="api_key_env",
            fix="Write the variable's name, such as MY_API_KEY, and never the key itself.",
        )


def _check_model(model: Model) -> None:
    if model.base_url is not None:
        check_url(model.base_url, "base_url")
    check_key_variable(model.api_key_env)
    for key in _SET_BY_FAIRSWEEP:
        if model.options.get(key):
            problem = f"`{key}` is decided for each request, and cannot be an option"
            raise InputError(problem, place=f"options.{key}", fix="Remove it.")
    _refuse_secrets(model.options, "options")


def _refuse_secrets(options: Mapping[str, Any], place: str) -> None:
    for key, value in options.items():
        if key in ("headers", "extra_headers") and isinstance(value, Mapping):
            _refuse_secrets(value, f"{place}.{key}")
        elif _SECRET_NAME.fullmatch(key):
            raise InputError(
                "this looks like a credential, which would be stored with the run",
                place=f"{place}.{key}",
                fix="Put it in an environment variable, and name that with `api_key_env`.",
            )
