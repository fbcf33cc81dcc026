"""Keeping keys out of all that is stored or logged, even when a provider or agent echoes one."""

import os
from collections.abc import Iterable
from typing import TypeVar

from fairsweep_definitions.data.encoding import dumps, loads
from fairsweep_definitions.schema.plan import PlannedModel
from fairsweep_workers.coordinator.broker import BROKER_VARIABLE, PASSWORD_VARIABLE
from fairsweep_workers.gateway.providers import KEY_VARIABLES

T = TypeVar("T")

BROKER_VARIABLES = frozenset({BROKER_VARIABLE, PASSWORD_VARIABLE})

# A shorter one is a placeholder such as "none" or "anything", and hiding it would garble answers.
_SHORTEST_KEY = 8
_SHORTEST_PLAIN_KEY = 16
_MASK = b"[key hidden]"


class Secrets:
    """The keys to hide. `variables` name all that may hold a provider's key, or the broker's."""

    def __init__(self, models: Iterable[PlannedModel]) -> None:
        named = {model.key_env for model in models if model.key_env}
        self.variables = named | KEY_VARIABLES | BROKER_VARIABLES
        self._spellings: list[bytes] = []
        for variable in self.variables:
            self.read(variable)

    def read(self, variable: str) -> str:
        """The key in a variable, which is hidden from now on."""
        key = os.environ.get(variable, "").strip()
        if _is_key(key):
            # The longest goes first, since one key may hold another.
            self._spellings = sorted({*self._spellings, *_spellings(key)}, key=len, reverse=True)
        return key

    def hide(self, content: bytes) -> bytes:
        for spelling in self._spellings:
            content = content.replace(spelling, _MASK)
        return content

    def hide_in_data(self, data: T) -> T:
        """The same object if it holds no key. Do this before cutting a text short."""
        if not self._spellings:
            return data
        content = dumps(data)
        hidden = self.hide(content)
        return data if hidden == content else loads(hidden)


def _is_key(value: str) -> bool:
    is_plain = value.isalpha() or value.isdigit()
    return len(value) >= (_SHORTEST_PLAIN_KEY if is_plain else _SHORTEST_KEY)


def _spellings(key: str) -> set[bytes]:
    """As it is, and as JSON encoders write it."""
    escaped = dumps(key)[1:-1]
    return {os.fsencode(key), escaped, escaped.replace(b"/", b"\\/")}
