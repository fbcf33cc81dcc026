"""`show --json` prints a conversation once, and each request can be made whole again."""

import json
import random

import pytest

from fairsweep.reducer.cases.repeats import without_repeats


def whole(base, part):
    """As the manual describes it."""
    if isinstance(part, dict) and "then" in part:
        return base[slice(*part["$same"])] + part["then"]
    if isinstance(part, dict) and isinstance(base, dict):
        return {name: whole(base.get(name), each) for name, each in part.items()}
    if not (isinstance(part, list) and isinstance(base, list)):
        return part
    items = []
    for each in part:
        is_slice = isinstance(each, dict) and list(each) == ["$same"]
        old = base[len(items)] if len(items) < len(base) else None
        items += base[slice(*each["$same"])] if is_slice else [whole(old, each)]
    return items


SHAPES = {
    "growing": lambda said: said,
    "sliding": lambda said: [said[0], *said[1:][-20:]],
    "one text": lambda said: [{"role": "user", "content": "".join(m["content"] for m in said)}],
}


@pytest.mark.parametrize("shape", SHAPES)
def test_the_size_is_that_of_the_conversation_and_nothing_is_lost(shape):
    draw = random.Random(0)
    said = [{"role": "user", "content": draw.randbytes(200).hex()} for _ in range(60)]
    said[30] = said[10]
    sent = [{"model": "m", "messages": SHAPES[shape](said[:count])} for count in range(1, 61)]
    calls = [{"number": n + 1, "base": n or None, "request": it} for n, it in enumerate(sent)]
    printed = json.dumps(without_repeats({"arms": [{"reps": [{"calls": calls}]}]}))
    assert len(printed) < 1.5 * len(json.dumps(said))
    made = {}
    for call in json.loads(printed)["arms"][0]["reps"][0]["calls"]:
        made[call["number"]] = whole(made.get(call["base"]), call["request"])
    assert list(made.values()) == sent
