"""Storing each request as what it adds to an earlier one, so a conversation is stored once."""

from binascii import a2b_base64, b2a_base64
from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

import zstandard

from fairsweep_workers.coordinator.events import Entry, PackedRequest

# How many conversations of one task can take turns and each find its own last request.
_CONVERSATIONS = 16
# Fewer bytes than this save less than it costs to look through them.
_WORTH_MATCHING = 256
# An older request that shares only this many more bytes is no better a base than a newer one.
_BY_CHANCE = 16
_LEVEL = 3
# Below this size, compressing costs more time than a few hundred bytes are worth.
_SHORT = 2048
_SMALLEST_LOG, _LARGEST_LOG = 10, 27


class _Base(NamedTuple):
    id: str
    content: bytes


class Compressor:
    """A Zstandard context, which is too dear to make for each call. Use it on one thread."""

    def __init__(self) -> None:
        self._usual = zstandard.ZstdCompressor(level=_LEVEL)

    def pack(self, content: bytes, known: bytes = b"") -> str:
        """What the content has in common with the `known` bytes takes next to no room."""
        if len(known) >= _WORTH_MATCHING:
            content = _compressor_knowing(known, len(content)).compress(content)
        elif len(content) >= _SHORT or content.startswith(zstandard.FRAME_HEADER):
            content = self._usual.compress(content)
        return b2a_base64(content, newline=False).decode()


class Packer:
    """The packer of one task's requests. It keeps each conversation's last request."""

    def __init__(self, compressor: Compressor) -> None:
        self._compressor = compressor
        self._bases: deque[_Base] = deque(maxlen=_CONVERSATIONS)

    def request(self, call_id: str, content: bytes) -> PackedRequest:
        """The start that it shares with a base is counted, and the rest compressed against it."""
        shared, base = 0, None
        for earlier in self._bases:
            if (length := shared_length(earlier.content, content)) + _BY_CHANCE >= shared:
                shared, base = length, earlier
        rest = self._compressor.pack(content[shared:], base.content[shared:] if base else b"")
        # A request that costs no more than it grew by continues its base, and takes its place.
        if base and len(rest) * 3 // 4 <= len(content) - len(base.content) + _WORTH_MATCHING:
            self._bases.remove(base)
        self.remember(call_id, content)
        return {"base": base and base.id, "shared": shared, "rest": rest}

    def remember(self, call_id: str, content: bytes) -> None:
        if len(content) >= _WORTH_MATCHING:
            self._bases.append(_Base(call_id, content))


class Unpacker:
    """The requests of one task's entries. Reading them in order costs one step for each."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        self._packed = {entry["id"]: entry["request"] for entry in entries}
        self._read: dict[str, bytes] = {}

    def request(self, call_id: str) -> bytes | None:
        """None if it builds on a request that never reached the ledger."""
        chain: list[PackedRequest] = []
        base: str | None = call_id
        while base is not None and base not in self._read:
            if base not in self._packed:
                return None
            chain.append(self._packed[base])
            base = chain[-1]["base"]
        content = b"" if base is None else self._read.pop(base)
        for packed in reversed(chain):
            shared = packed["shared"]
            content = content[:shared] + unpack(packed["rest"], content[shared:])
        self._read[call_id] = content
        return content


def unpack(packed: str, known: bytes = b"") -> bytes:
    content = a2b_base64(packed)
    if not content.startswith(zstandard.FRAME_HEADER):
        return content
    dictionary = _dictionary(known) if len(known) >= _WORTH_MATCHING else None
    return zstandard.ZstdDecompressor(dictionary).decompress(content)


def shared_length(first: bytes, second: bytes) -> int:
    """The length of the start that both have."""
    view, low, high = memoryview(first), 0, min(len(first), len(second))
    while low < high:
        middle = (low + high + 1) // 2
        if second.startswith(view[low:middle], low):
            low = middle
        else:
            high = middle - 1
    return low


def _dictionary(known: bytes) -> zstandard.ZstdCompressionDict:
    return zstandard.ZstdCompressionDict(known, zstandard.DICT_TYPE_RAWCONTENT)


def _compressor_knowing(known: bytes, size: int) -> zstandard.ZstdCompressor:
    """A level's own tables are too small to find the start of a long conversation."""
    window = min(max((len(known) + size).bit_length(), _SMALLEST_LOG), _LARGEST_LOG)
    settings = zstandard.ZstdCompressionParameters.from_level(
        _LEVEL, window_log=window, hash_log=window - 3, chain_log=window - 3
    )
    return zstandard.ZstdCompressor(dict_data=_dictionary(known), compression_params=settings)
