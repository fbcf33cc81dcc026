"""A case's calls without what each request repeats, so a conversation is printed once."""

from collections.abc import Iterator
from typing import Any

from fairsweep.reducer.cases.view import CaseView

SAME = "$same"
_SHORTEST_TEXT = 256


def without_repeats(view: CaseView) -> CaseView:
    """In a call that has a `base`, `{"$same": [start, end]}` stands for that slice of its."""
    arms = [
        arm | {"reps": [rep | {"calls": list(_calls(rep["calls"]))} for rep in arm["reps"]]}
        for arm in view["arms"]
    ]
    return view | {"arms": arms}


def _calls(calls: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    requests = {call["number"]: call["request"] for call in calls}
    for call in calls:
        yield call | {"request": _beyond(requests.get(call["base"]), call["request"])}


def _beyond(old: Any, new: Any) -> Any:
    if isinstance(old, dict) and isinstance(new, dict):
        return {name: _beyond(old.get(name), part) for name, part in new.items()}
    if isinstance(old, list) and isinstance(new, list):
        return _items_beyond(old, new)
    is_long_text = isinstance(old, str) and isinstance(new, str) and len(old) >= _SHORTEST_TEXT
    if is_long_text and new.startswith(old):
        return {SAME: [0, len(old)], "then": new[len(old) :]}
    return new


def _items_beyond(old: list[Any], new: list[Any]) -> list[Any]:
    """Messages are looked for anywhere, since an agent may drop its oldest."""
    items: list[Any] = []
    run: list[int] = []
    for index, item in enumerate(new):
        if run and old[run[1] : run[1] + 1] == [item]:
            run[1] += 1
        elif isinstance(item, dict) and item in old:
            start = old.index(item)
            run = [start, start + 1]
            items.append({SAME: run})
        else:
            run = []
            items.append(_beyond(old[index] if index < len(old) else None, item))
    return items
