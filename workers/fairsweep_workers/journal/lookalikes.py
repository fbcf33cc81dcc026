"""Finding the stored call whose request differs from a new one only in noise."""

from collections.abc import Iterable
from dataclasses import replace

from fairsweep_definitions.data.encoding import loads_or_none
from fairsweep_workers.coordinator.events import Entry
from fairsweep_workers.gateway.calls import Call
from fairsweep_workers.gateway.protocols.base import Json
from fairsweep_workers.gateway.usage import as_mapping
from fairsweep_workers.journal.noise import Noise, outline_of, turns_in
from fairsweep_workers.journal.packing import Unpacker
from fairsweep_workers.journal.replay import stored_reply
from fairsweep_workers.journal.requests import has_one_reply, key_of


class Lookalikes:
    """All the work is done when an answer starts again, so buying a call stores nothing for it."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        self._requests = Unpacker(entries)
        self._outlines: dict[str, int] = {}

    def find(self, call: Call, key: str, unasked: Iterable[Entry]) -> Entry | None:
        """The first whose reply uses nothing that has changed. Equal requests go by their turn."""
        outline = outline_of(turns_in(call.request))
        for entry in unasked:
            facts, name = entry["facts"], entry["id"]
            is_other = facts["key"] == key or facts["protocol"] != call.protocol.name
            if is_other or self._outlines.get(name, outline) != outline:
                continue
            sent = as_mapping(loads_or_none(self._requests.request(name) or b""))
            if name not in self._outlines:
                self._outlines[name] = outline_of(turns_in(sent))
            if self._outlines[name] == outline and _may_serve(entry, sent, call):
                return entry
        return None


def _may_serve(entry: Entry, sent: Json, call: Call) -> bool:
    """With its old noise put back, the request must have the stored key.

    That holds the model, the headers and every setting equal, whatever cap the gateway then sent.
    """
    noise = Noise(sent, call.request)
    if key_of(replace(call, request=noise.quiet)) != entry["facts"]["key"]:
        return False
    reply = stored_reply(entry)
    return reply is not None and has_one_reply(call) and not noise.used_by(reply)
