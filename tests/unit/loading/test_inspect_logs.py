"""Inspect's `.eval` logs as replays. The samples have the shape that inspect-ai 0.3.299 writes."""

import json
import zipfile
import zlib

import pytest
import zstandard

from fairsweep_definitions.errors import InputError
from fairsweep_definitions.loading.replays import Replay

CALL = {"id": "c1", "function": "add", "arguments": {"x": 2}, "type": "function"}
REPLY = [{"type": "reasoning", "reasoning": "hmm"}, {"type": "text", "text": "attachment://a8"}]
ANSWERED = {
    "id": 1,
    "epoch": 2,
    "target": "3",
    "messages": [
        {"role": "user", "content": "2+1", "source": "input"},
        {"role": "assistant", "content": "", "tool_calls": [CALL]},
        {"role": "tool", "content": "", "tool_call_id": "c1", "error": {"message": "no twos"}},
        {"role": "assistant", "content": REPLY},
    ],
    "output": {"completion": "It is 3"},
    "scores": {"match": {"value": "C"}, "odd": {"value": float("nan")}},
    "attachments": {"a8": "It is 3"},
}
ERRORED = ANSWERED | {"epoch": 1, "output": {"completion": ""}, "error": {"message": "503"}}


def write_log(file, samples, *, zstd):
    """Python cannot write zip's Zstandard method, so stored members are relabelled."""
    with zipfile.ZipFile(file, "w") as archive:
        for sample in samples:
            name, text = f"samples/1_epoch_{sample.get('epoch')}.json", json.dumps(sample).encode()
            if not zstd:
                archive.writestr(name, text, zipfile.ZIP_DEFLATED)
                continue
            archive.writestr(name, zstandard.compress(text[:40]) + zstandard.compress(text[40:]))
            member = archive.getinfo(name)
            member.compress_type, member.file_size, member.CRC = 93, len(text), zlib.crc32(text)


def answers(file, warn=print):
    replay = Replay(file.name, file.parent, {"1"}, 2, warn)
    rows = (row for chunk in replay.chunks() for row in zip(*chunk, strict=True))
    return {(case, rep): json.loads(body) for case, rep, body in rows}


@pytest.mark.parametrize("zstd", [True, False])
def test_epochs_are_reps_and_an_error_is_no_answer(tmp_path, zstd):
    write_log(file := tmp_path / "log.eval", [ERRORED, ANSWERED], zstd=zstd)
    warnings = []
    ((key, answer),) = answers(file, warnings.append).items()
    assert (key, answer["output"], answer["reasoning"]) == (("1", 2), "It is 3", "hmm")
    assert answer["messages"][-1]["content"] == "It is 3"
    (call,) = answer["tool_calls"]
    assert (call["name"], call["arguments"], call["error"]) == ("add", {"x": 2}, "no twos")
    assert answer["metadata"] == {"match": 1, "odd": None}
    assert "ended in an error" in warnings[0]


def test_a_damaged_log_is_refused_by_name_and_never_misread(tmp_path):
    write_log(file := tmp_path / "log.eval", [ANSWERED], zstd=True)
    whole, right = file.read_bytes(), answers(file)
    for at in range(0, len(whole), 3):
        file.write_bytes(whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :])
        try:
            found = answers(file)
        except InputError as error:
            found = right if "log.eval" in str(error) else error
        assert found == right
    write_log(file, [{"id": 1}], zstd=False)
    with pytest.raises(InputError, match="not a sample as Inspect writes one"):
        answers(file)
