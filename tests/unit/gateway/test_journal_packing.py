import json
import random

import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st

from fairsweep_workers.journal.packing import Compressor, Packer, Unpacker
from fairsweep_workers.journal.requests import first_difference


def packed(requests):
    packer = Packer(Compressor())
    return [
        {"id": str(number), "request": packer.request(str(number), content)}
        for number, content in enumerate(requests)
    ]


def chat(messages, system="Be brief."):
    return json.dumps({"system": system, "messages": messages, "model": "m"}).encode()


SHAPES = {
    "growing": lambda said, n: chat(said[:n]),
    "in one string": lambda said, n: chat(["\n".join(said[:n])]),
    "with a clock": lambda said, n: chat(said[:n], f"It is {n * 7919}."),
    "a sliding window": lambda said, n: chat(said[max(n - 20, 0) : n]),
    "old turns cut short": lambda said, n: chat([s[:9] for s in said[:n][:-5]] + said[:n][-5:]),
    "four at once": lambda said, n: chat(said[(n - 1) % 4 : n : 4]),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_storage_grows_with_what_was_said(shape):
    words = random.Random(0)
    said = [words.randbytes(10_000).hex() for _ in range(80)]
    requests = [SHAPES[shape](said, number) for number in range(1, 81)]
    entries = packed(requests)
    assert sum(len(entry["request"]["rest"]) for entry in entries) < sum(map(len, said))
    unpacker = Unpacker(entries)
    assert [unpacker.request(entry["id"]) for entry in entries] == requests


PIECES = [random.Random(size).randbytes(size) for size in (0, 1, 100, 255, 256, 300, 2000)]
PIECES.append(zstandard.FRAME_HEADER)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=5).map(b"".join)), st.randoms())
def test_any_requests_come_back_whole_in_any_order(requests, order):
    unpacker = Unpacker(packed(requests))
    for number in order.sample(range(len(requests)), len(requests)):
        assert unpacker.request(str(number)) == requests[number]


def test_a_request_whose_base_was_lost_is_unknown():
    assert Unpacker(packed([b"a" * 999, b"a" * 1000])[1:]).request("1") is None


@pytest.mark.parametrize(
    ("before", "now", "said"),
    [
        ({"seed": 1, "user": "a"}, {"user": "b", "seed": 2}, "seed was 1 and then 2"),
        ({"tools": ["a"]}, {"tools": ["a", "b"]}, 'tools[1] was absent and then "b"'),
        (
            {"input": "x" * 99 + "1"},
            {"input": "x" * 99 + "2"},
            f'input was "...{"x" * 30}1" and then "...{"x" * 30}2"',
        ),
    ],
)
def test_the_first_difference_is_named_by_its_place(before, now, said):
    assert first_difference(json.dumps(before).encode(), json.dumps(now).encode(), None) == said
