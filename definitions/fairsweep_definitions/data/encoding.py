"""JSON that survives any text, and the digests that identify things."""

import hashlib
import json
import re
from typing import Any

import orjson

_CANONICAL = json.JSONEncoder(sort_keys=True, separators=(",", ":"))
# Digits become zeros, and all else but a decimal point becomes a space.
_SHAPES = bytes(48 if 48 <= byte <= 57 else 46 if byte == 46 else 32 for byte in range(256))
_LONG_INTEGER = b" " + b"0" * 19
_PAST_64_BITS = re.compile(rb"[0-9]{20}|-9[2-9][0-9]{17}")


def dumps(value: object) -> bytes:
    try:
        return orjson.dumps(value)
    except TypeError:
        # orjson refuses lone surrogates and integers past 64 bits; answers can hold both.
        return json.dumps(value, separators=(",", ":")).encode()


def loads(text: bytes | str) -> Any:
    data = text.encode(errors="surrogatepass") if isinstance(text, str) else text
    # orjson rounds an integer past 64 bits to a float. `rfind` rules that out ten times as fast.
    if (b" " + data).translate(_SHAPES).rfind(_LONG_INTEGER) >= 0 and _PAST_64_BITS.search(data):
        return json.loads(text)
    return loads_roughly(text)


def loads_roughly(text: bytes | str) -> Any:
    """Several times quicker, for a reader to whom the last digits of a huge integer are nothing."""
    try:
        return orjson.loads(text)
    except ValueError:
        return json.loads(text)


def loads_or_none(text: bytes | str) -> Any:
    """For what a provider or an agent wrote, which need not be JSON."""
    try:
        return loads(text)
    except (ValueError, RecursionError):
        return None


def digest(*parts: object, **added: object) -> str:
    """A short hash of JSON data that ignores the order of keys. Stored runs depend on it.

    What a later release adds to a digest goes by keyword, and counts only if it is not empty.
    """
    if in_use := {key: value for key, value in added.items() if value not in (None, "", [], {})}:
        parts += (in_use,)
    return hashlib.sha256(_CANONICAL.encode(parts).encode()).hexdigest()[:20]
