"""When two requests are the same, and where two that are not first differ."""

import hashlib
import json
from itertools import zip_longest
from typing import Any

import orjson

from fairsweep_definitions.data.encoding import loads
from fairsweep_workers.gateway.calls import Call
from fairsweep_workers.gateway.replies import Reply
from fairsweep_workers.journal.noise import Noise

# These label a request for the provider's records, and often hold a session's random name.
_LABELS = frozenset({"user", "metadata", "safety_identifier", "prompt_cache_key"})
_CHOICES = ("n", "candidateCount")
_ABSENT = object()
_BEFORE, _SHOWN = 30, 80


def key_of(call: Call) -> str:
    """A digest of all that shapes the call's reply. The order of keys is no part of that."""
    if call.ruling:
        return call.ruling
    model, route, request = call.model, call.route, call.request
    parts = (
        call.purpose,
        (model.identity, model.sent_as, model.max_output_tokens),
        route and (route.ending, dict(route.headers)),
        request if _LABELS.isdisjoint(request) else _unlabelled(request),
    )
    try:
        content = orjson.dumps(parts, option=orjson.OPT_SORT_KEYS)
    except TypeError:
        content = json.dumps(parts, sort_keys=True).encode()
    return hashlib.sha256(content).hexdigest()[:20]


def has_one_reply(call: Call) -> bool:
    """Only the first of several choices is read, and the agent may act on another."""
    return all(call.protocol.setting(call.native, name) in (None, 1) for name in _CHOICES)


def first_difference(before: bytes, now: bytes, reply: Reply | None) -> str:
    """Where two requests part, noise aside, with a little of each. `reply` was to the first."""
    place, old = "", _unlabelled(loads(before))
    noise = Noise(old, _unlabelled(loads(now)))
    new: Any = noise.quiet
    if old == new:
        if used := reply and noise.used_by(reply):
            return f"the stored reply uses {_excerpt(used, 0)}, which has changed"
        return "the same request went to another model or endpoint, or with other headers"
    while step := _unequal_part(old, new):
        name, old, new = step
        place += name
    start = 0
    if isinstance(old, str) and isinstance(new, str):
        pairs = enumerate(zip_longest(old, new))
        start = max(next(index for index, (was, is_) in pairs if was != is_) - _BEFORE, 0)
    return f"{place.removeprefix('.')} was {_excerpt(old, start)} and then {_excerpt(new, start)}"


def _unlabelled(request: dict[str, Any]) -> Any:
    return {name: value for name, value in request.items() if name not in _LABELS}


def _unequal_part(old: object, new: object) -> tuple[str, Any, Any] | None:
    parts: list[tuple[str, Any, Any]] = []
    if isinstance(old, dict) and isinstance(new, dict):
        parts = [(f".{key}", old.get(key, _ABSENT), new.get(key, _ABSENT)) for key in old | new]
    elif isinstance(old, list) and isinstance(new, list):
        pairs = enumerate(zip_longest(old, new, fillvalue=_ABSENT))
        parts = [(f"[{index}]", first, second) for index, (first, second) in pairs]
    return next((part for part in parts if part[1] != part[2]), None)


def _excerpt(value: object, start: int) -> str:
    if value is _ABSENT:
        return "absent"
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    end = start + _SHOWN
    shown = "..." * (start > 0) + text[start:end] + "..." * (len(text) > end)
    return json.dumps(shown, ensure_ascii=False) if isinstance(value, str) else shown
