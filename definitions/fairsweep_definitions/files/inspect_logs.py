"""Reading an Inspect `.eval` log as recorded answers: a row for each sample and epoch."""

import copy
import json
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fairsweep_definitions.errors import InputError
from fairsweep_definitions.errors.limits import MAX_DOCUMENT_BYTES, megabytes
from fairsweep_definitions.files.decoding import open_seekable
from fairsweep_definitions.files.reading import Reading, Row

_ZSTANDARD = 93  # a method of zip's that Python reads only from 3.14
_GRADES = {"C": 1, "P": 0.5, "I": 0, "N": 0}
_ATTACHMENT = "attachment://"
_FIX = "Name a whole log, as Inspect wrote it."


def read_inspect_log(path: Path, reading: Reading) -> Iterator[Row]:
    import zstandard

    place, errored = "", 0
    try:
        with open_seekable(path) as file, zipfile.ZipFile(file) as archive:
            # A sample that was written again is there twice, and the later one counts.
            samples = {
                member.filename: member
                for member in archive.infolist()
                if member.filename.startswith("samples/") and not member.is_dir()
            }
            if not samples:
                fix = "Name a log that Inspect wrote without --no-log-samples."
                raise InputError("this holds no sample of an Inspect log", fix=fix)
            for place, member in samples.items():
                row = _row(json.loads(_unpacked(archive, member), parse_constant=lambda _: None))
                errored += row["output"] is None
                yield place, row
    except (zipfile.BadZipFile, zlib.error, zstandard.ZstdError, EOFError, RuntimeError) as error:
        raise InputError(f"this is not a readable Inspect log: {error}", fix=_FIX) from None
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        problem = f"this is not a sample as Inspect writes one ({type(error).__name__}: {error})"
        raise InputError(problem, place=place, fix=_FIX) from None
    if errored:
        reading.warn(f"{path.name}: samples that ended in an error are no answers ({errored:,}).")


def _unpacked(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    import zstandard

    if member.file_size > MAX_DOCUMENT_BYTES:
        problem = f"the sample is larger than the limit of {megabytes(MAX_DOCUMENT_BYTES)}"
        raise InputError(problem, place=member.filename, fix="Leave it out of the log.")
    if member.compress_type != _ZSTANDARD:
        return archive.read(member)
    # Taken as stored, and with no checksum, a member gives its packed bytes.
    packed = copy.copy(member)
    packed.compress_type, packed.file_size = zipfile.ZIP_STORED, member.compress_size
    del packed.CRC
    with archive.open(packed) as stream:
        reader = zstandard.ZstdDecompressor().stream_reader(stream, read_across_frames=True)
        content = reader.read(member.file_size)
    if zlib.crc32(content) != member.CRC:
        raise zipfile.BadZipFile(f"{member.filename} is damaged")
    return content


def _row(sample: dict[str, Any]) -> dict[str, Any]:
    numbering = {"case": sample["id"], "rep": sample["epoch"]}
    # The log does not say whose fault an error was, so it is not scored as the agent's.
    if sample.get("error") or sample.get("invalidation"):
        return numbering | {"output": None}
    attachments, output = sample.get("attachments") or {}, sample["output"]
    completion = output.get("completion")
    if completion is None and output.get("choices"):  # as in older logs
        completion = _message(output["choices"][0]["message"], attachments)["content"]
    row = numbering | {
        "output": _whole(completion or "", attachments),
        "messages": [_message(message, attachments) for message in sample["messages"]],
        "metadata": (sample.get("metadata") or {}) | dict(_scores(sample.get("scores") or {})),
    }
    # With several models, the log does not say which of them only graded.
    if len(usages := list((sample.get("model_usage") or {}).values())) == 1:
        row["usage"] = usages[0]
    return row


def _message(message: dict[str, Any], attachments: dict[str, str]) -> dict[str, Any]:
    content, texts, thoughts = message["content"], [], []
    for part in [{"type": "text", "text": content}] if isinstance(content, str) else content:
        if part["type"] == "reasoning":
            thought = part.get("summary") if part.get("redacted") else part["reasoning"]
            thoughts.append(_whole(thought or "", attachments))
        else:
            texts.append(_whole(part.get("text", f"[{part['type']}]"), attachments))
    chat: dict[str, Any] = {"role": message["role"], "content": "\n".join(texts)}
    if any(thoughts):
        chat["reasoning_content"] = "\n\n".join(filter(None, thoughts))
    if calls := message.get("tool_calls"):
        chat["tool_calls"] = [_call(call) for call in calls]
    if message["role"] == "tool":
        chat["tool_call_id"] = message.get("tool_call_id")
        if error := message.get("error"):
            chat |= {"content": error["message"], "is_error": True}
    return chat


def _call(call: dict[str, Any]) -> dict[str, Any]:
    arguments = json.dumps(call["arguments"], ensure_ascii=False)
    function = {"name": call["function"], "arguments": arguments}
    return {"id": call["id"], "type": "function", "function": function}


def _whole(text: str, attachments: dict[str, str]) -> str:
    """A long text can be kept once, beside the messages that name it."""
    is_named = text.startswith(_ATTACHMENT)
    return attachments.get(text.removeprefix(_ATTACHMENT), text) if is_named else text


def _scores(scores: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """Each scorer's value under its name, with Inspect's letters as numbers."""
    for scorer, score in scores.items():
        value = score["value"]
        for key, each in value.items() if isinstance(value, dict) else [(None, value)]:
            number = _GRADES.get(each, each) if isinstance(each, str) else each
            yield f"{scorer}_{key}" if key else scorer, number
