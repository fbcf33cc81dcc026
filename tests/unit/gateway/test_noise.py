"""Which differences between two tries' requests are noise, and which replies use them."""

import json
import random
import time

import pytest

from fairsweep_workers.gateway.replies import Reply, ToolUse
from fairsweep_workers.journal.noise import Noise, outline_of, turns_in

NOW = int(time.time())


def chat(result, call="a", answered=None, arguments="{}"):
    asking = {"id": call, "function": {"name": "run", "arguments": arguments}}
    told = {"role": "tool", "tool_call_id": answered or call, "content": result}
    return {"messages": [{"role": "assistant", "tool_calls": [asking]}, told]}


def messages(result, call="a"):
    told = {"type": "tool_result", "tool_use_id": call, "content": [{"text": result}]}
    return {"messages": [{"role": "user", "content": [told]}]}


def responses(result, call="a"):
    told = {"type": "function_call_output", "id": f"fco_{call}", "call_id": "c", "output": result}
    return {"input": [told], "client_metadata": {"session_id": call}}


def gemini(result, call="a"):
    told = {"functionResponse": {"id": call, "name": "run", "response": {"output": result}}}
    return {"contents": [{"role": "user", "parts": [told]}]}


def as_json(result, call="a"):
    return chat(json.dumps({"output": f"first\n{result}\n"}), call)


def is_noise(old, new):
    alike = Noise(old, new).quiet == old
    assert not alike or outline_of(turns_in(old)) == outline_of(turns_in(new))
    return alike


@pytest.mark.parametrize("shape", [chat, messages, responses, gemini, as_json])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("== 3 passed in 0.52s ==", "== 3 passed in 1.07s =="),
        ("Chunk ID: 94a47e\nWall time: 0.0000 seconds", "Chunk ID: 126284\nWall time: 0.3 seconds"),
        ("Process Group PGID: 18", "Process Group PGID: 121"),
        ("real\t0m0.003s", "real\t0m0.011s"),
        ("✓ adds (3 ms)", "✓ adds (12 ms)"),
        ("Done in 980ms", "Done in 2s"),
        ('{"duration_ms": 41}', '{"duration_ms": 97}'),
        ("2027-01-02T23:59:07.123Z started", "2027-01-03T08:00:41.9Z started"),
        ("Sat Jan  2 09:23:10 UTC 2027", "Sun Jan  3 10:01:00 UTC 2027"),
        ("-rw-r--r-- 1 me me 32 Jan  2 09:23 a.py", "-rw-r--r-- 1 me me 32 Jan 12 11:40 a.py"),
        pytest.param(f"at {NOW - 900}.25", f"at {NOW}.5", id="seconds since 1970"),
        ("/tmp/tmpab_d12xz/a.py", "/tmp/tmpqwertyui/a.py"),
        ("/tmp/tmp.Ab3dEf9hIj", "/tmp/tmp.zzzzzYYYYY"),
        ("/tmp/pytest-of-me/pytest-3/a", "/tmp/pytest-of-me/pytest-14/a"),
        ("/tmp/build-x7k2p9/out", "/tmp/build-3fq0aa/out"),
        ("<Cart object at 0x7f3a2c1d9e50>", "<Cart object at 0x7f11aa00bb10>"),
    ],
)
def test_noise_in_a_tools_result(shape, old, new):
    assert is_noise(shape(old), shape(new, "b"))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("3 passed in 0.52s", "2 passed in 0.61s"),
        ("3 passed in 0.52s", "3 passed in 95.10s"),
        ("timeout = 3s", "timeout = 5s"),
        ("balance: 10.52", "balance: 10.61"),
        ("departs 10:30", "departs 11:45"),
        ("departs 2027-03-05T10:30:00", "departs 2027-03-05T11:45:00"),
        ("due 2027-03-05", "due 2027-03-06"),
        ("account 1234567890", "account 1234567891"),
        ("/tmp/report-passed", "/tmp/report-failed"),
        ("order id: 94a47e", "order id: 6825f7"),
        ("-rw-r--r-- 1 me me 32 Jan  2 09:23 a", "-rw-r--r-- 1 me me 33 Jan  2 09:24 a"),
        ("ok", "ok\nand more"),
        ("ok\nand more", "ok"),
    ],
)
def test_a_difference_that_could_matter(old, new):
    assert not is_noise(chat(old), chat(new))


def test_a_number_in_a_result_is_noise_only_by_its_name():
    assert is_noise(gemini({"elapsed": 0.25}), gemini({"elapsed": 0.5}))
    assert not is_noise(gemini({"price": 0.25}), gemini({"price": 0.5}))


def test_prompts_arguments_and_what_an_id_points_to_are_never_noise():
    def saying(part):
        return {"input": [part]}

    for part in (
        lambda n: {"role": "user", "content": f"It took 0.{n}s."},
        lambda n: {"type": "tool_use", "id": "a", "input": {"id": str(n), "kind": "order"}},
        lambda n: {"type": "item_reference", "id": f"msg_{n}"},
    ):
        assert not is_noise(saying(part(1)), saying(part(2)))
    assert not is_noise(chat("ok"), chat("ok", "b", answered="c"))


@pytest.mark.parametrize(
    ("old", "new", "using", "other"),
    [
        ("in 0.52s", "in 0.61s", "It took 0.52.", "It has 10.52 or 0.521."),
        ("in 0.52s", "in 0.61s", "About 500 ms.", "Wait 30 s."),
        ("/tmp/tmpab_d12xz/a", "/tmp/tmpqwertyui/a", "cd /tmp/tmpab_d12xz", "cd /tmp"),
        ("2027-01-02 09:23:10", "2027-01-02 09:41:55", "At 9:23.", "On 2027-01-02."),
        ("2027-01-02 09:23:10", "2027-01-03 09:23:10", "On 2027-01-02.", "At 09:23."),
        ("PGID: 18", "PGID: 21", "kill -- -18", "head -n 18"),
    ],
)
def test_a_reply_that_uses_what_changed(old, new, using, other):
    noise = Noise(chat(old), chat(new))
    assert noise.quiet == chat(old)
    assert noise.used_by(Reply("ok", text=using))
    assert noise.used_by(Reply("ok", tool_calls=[ToolUse("run", {"command": using})]))
    assert not noise.used_by(Reply("ok", tool_calls=[ToolUse("run", {"command": other})]))


def test_no_noise_hides_a_changed_word():
    draw = random.Random(22)

    def line(word):
        noise = [
            f"in {draw.random():.3f}s",
            f"/tmp/tmp{draw.getrandbits(32):08x}",
            f"09:{draw.randint(10, 59)}:{draw.randint(10, 59)}",
            f"PID {draw.randint(1, 999)}",
        ]
        return " ".join([*noise[:place], word, *noise[place:]])

    for place in [0, 1, 2, 3, 4] * 40:
        assert is_noise(chat(line("passed")), chat(line("passed")))
        assert not is_noise(chat(line("passed")), chat(line(f"failed{place}")))
