"""JSON that survives any text, and the digests that identify things."""

import hashlib
import json
from typing import Any

import orjson

_CANONICAL = json.JSONEncoder(sort_keys=True, separators=(",", ":"))


def dumps(value: object) -> bytes:
    try:
        return orjson.dumps(value)
    except TypeError:
        # orjson refuses lone surrogates and integers past 64 bits; answers can hold both.
        return json.dumps(value, separators=(",", ":")).encode()


def loads(text: bytes | str) -> Any:
    try:
        return orjson.loads(text)
    except ValueError:
        return json.loads(text)


def digest(*parts: object, **added: object) -> str:
    """A short hash of JSON data that ignores the order of keys. Stored runs depend on it.

    What a later release adds to a digest goes by keyword, and counts only if it is not empty.
    """
    if in_use := {key: value for key, value in added.items() if value not in (None, "", [], {})}:
        parts += (in_use,)
    return hashlib.sha256(_CANONICAL.encode(parts).encode()).hexdigest()[:20]
