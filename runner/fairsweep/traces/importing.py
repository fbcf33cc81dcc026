"""Writing the traces of some files as a folder of cases and recorded answers."""

import hashlib
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fairsweep.formats import count
from fairsweep.traces.genai import Skip, SkippedError, is_finished, read_trace, uses_a_model
from fairsweep.traces.otlp import Span, read_traces
from fairsweep_definitions.data.encoding import dumps
from fairsweep_definitions.errors import InputError, SetupError
from fairsweep_definitions.files.decoding import Warn

CASES, ANSWERS, SKIPPED = "cases.jsonl", "answers.jsonl", "skipped.jsonl"
_MOST_NAMED = 3


@dataclass
class Import:
    """The counts of one import. `named` has the first few traces skipped for each reason."""

    imported: int = 0
    not_sampled: int = 0
    without_a_model: int = 0
    skipped: Counter[Skip] = field(default_factory=Counter)
    named: dict[Skip, list[str]] = field(default_factory=lambda: defaultdict(list))

    def lines(self) -> Iterator[str]:
        if self.not_sampled:
            yield f"Outside the sample: {count(self.not_sampled, 'trace')}."
        if self.without_a_model:
            yield f"With no GenAI span: {count(self.without_a_model, 'trace')}."
        for reason, number in self.skipped.items():
            ids = ", ".join(self.named[reason]) + ", ..." * (number > _MOST_NAMED)
            yield f"Not scored, {count(number, 'trace')} ({reason}): {ids}"


def import_traces(
    files: Sequence[Path], folder: Path, *, share: float, partial: bool, warn: Warn
) -> Import:
    """An earlier import in the folder is replaced only once this one has succeeded."""
    for name in (CASES, ANSWERS):
        if (folder / name).exists() and not (folder / SKIPPED).exists():
            fix = "Give `--output` another folder."
            raise InputError("this file is not from an import", file=folder / name, fix=fix)
    result = Import()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder) as draft, ExitStack() as stack:
            names = (SKIPPED, ANSWERS, CASES)
            streams = {name: stack.enter_context(Path(draft, name).open("wb")) for name in names}
            for trace, spans in read_traces(files, warn):
                for name, row in _rows(trace, spans, result, share=share, partial=partial):
                    streams[name].write(dumps(row) + b"\n")
            _refuse_nothing(result)
            stack.close()
            for name in names:
                Path(draft, name).replace(folder / name)
    except OSError as error:
        fix = "Give `--output` a folder that you can write to."
        raise SetupError(f"{folder}: it cannot be written: {error.strerror}", fix=fix) from None
    return result


def _rows(
    trace: str, spans: list[Span], result: Import, *, share: float, partial: bool
) -> Iterator[tuple[str, dict[str, Any]]]:
    if not uses_a_model(spans):
        result.without_a_model += 1
        return
    # By the id alone, so a trace never leaves the sample and a larger sample holds a smaller one.
    if int(hashlib.sha256(trace.encode()).hexdigest(), 16) >= share * 2**256:
        result.not_sampled += 1
        return
    try:
        if not (partial or is_finished(spans)):
            raise SkippedError(Skip.UNFINISHED)
        case, answer = read_trace(spans)
    except SkippedError as skipped:
        result.skipped[skipped.reason] += 1
        if result.skipped[skipped.reason] <= _MOST_NAMED:
            result.named[skipped.reason].append(trace)
        yield SKIPPED, {"id": trace, "reason": skipped.reason.value}
        return
    result.imported += 1
    yield CASES, {"id": trace, **case}
    yield ANSWERS, {"case": trace, **answer.model_dump(exclude_defaults=True)}


def _refuse_nothing(result: Import) -> None:
    if result.imported:
        return
    if Skip.UNFINISHED in result.skipped:
        fix = "If the files hold only the GenAI spans of finished traces, add `--partial`."
    elif Skip.UNCLEAR in result.skipped:
        fix = "Record the user's message and the reply on an `invoke_agent` span around the calls."
    elif result.skipped:
        fix = "Have the instrumentation record messages whole, as `gen_ai.input.messages`."
    else:
        fix = "Raise `--sample`." if result.not_sampled else "Give files that hold GenAI spans."
    raise InputError("\n".join(["no trace can be scored.", *result.lines()]), fix=fix)
