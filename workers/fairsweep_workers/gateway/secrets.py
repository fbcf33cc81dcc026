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
# With one of these set, an SDK goes to a cloud's own endpoint, and not to the proxy.
BYPASS_VARIABLES = frozenset(
    {
        "GOOGLE_GENAI_USE_VERTEXAI",
        "GOOGLE_GENAI_USE_ENTERPRISE",
        "CLAUDE_CODE_USE_BEDROCK",
        "CLAUDE_CODE_USE_VERTEX",
        "CLAUDE_CODE_USE_FOUNDRY",
        "CLAUDE_CODE_USE_MANTLE",
        "CLAUDE_CODE_USE_ANTHROPIC_AWS",
        "GOOGLE_GENAI_USE_GCA",
    }
)

# A shorter one is a placeholder such as "none" or "anything", and hiding it would garble answers.
_SHORTEST_KEY = 8
_SHORTEST_PLAIN_KEY = 16
MASK = b"[key hidden]"


class Secrets:
    """The keys to hide. `variables` name all that may hold a provider's key, or the broker's."""

    def __init__(self, models: Iterable[PlannedModel]) -> None:
        named = {model.key_env for model in models if model.key_env}
        self.variables = named | KEY_VARIABLES | BROKER_VARIABLES
        self.keys: dict[str, str] = {}  # by variable
        self._spellings: list[bytes] = []
        for variable in self.variables:
            self.read(variable)

    def read(self, variable: str) -> str:
        """The key in a variable, which is hidden from now on."""
        key = os.environ.get(variable, "").strip()
        if _is_key(key) and self.keys.get(variable) != key:
            self.keys[variable] = key
            texts = [each for each in spellings_of(key).values() if b"\0" not in each]
            # A text that holds JSON is escaped once more when it is stored.
            stored = (dumps(os.fsdecode(text))[1:-1] for text in texts)
            spellings = {*self._spellings, *texts, *stored}
            # The longest goes first, since one key may hold another.
            self._spellings = sorted(spellings, key=len, reverse=True)
        return key

    def hide(self, content: bytes) -> bytes:
        for spelling in self._spellings:
            content = content.replace(spelling, MASK)
        return content

    def hide_by_line(self, diff: str) -> str:
        """A diff breaks up a key of several lines, and may show only some of them."""
        lines = (line for key in self.keys.values() if "\n" in key for line in key.splitlines())
        for line in filter(_is_key, lines):
            diff = diff.replace(line, MASK.decode())
        return diff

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


def spellings_of(key: str) -> dict[str, bytes]:
    """As it is, as JSON encoders write it, and as Windows saves it. Stored runs hold the names."""
    escaped = dumps(key)[1:-1]
    return {
        "plain": os.fsencode(key),
        "json": escaped,
        "json-slashes": escaped.replace(b"/", b"\\/"),
        **{name: key.encode(name, errors="replace") for name in ("utf-16-le", "utf-16-be")},
    }
