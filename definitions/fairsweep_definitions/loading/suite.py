"""Reading a suite, and the definition that each of its benchmarks comes to with its arms."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from fairsweep_definitions.errors import InputError
from fairsweep_definitions.errors.mistakes import describe, quoted, validated
from fairsweep_definitions.errors.origin import Origin, at
from fairsweep_definitions.files.decoding import Warn
from fairsweep_definitions.loading.definition import from_mapping, read_mapping
from fairsweep_definitions.schema.definition import Arm, Definition
from fairsweep_definitions.schema.kinds import kind_of
from fairsweep_definitions.schema.prompts import inlined
from fairsweep_definitions.schema.row_files import RowFile
from fairsweep_definitions.schema.suite import OWN_KEYS, TASK_LIMITS, MemberEntry, SuiteDefinition

KEY = "benchmarks"

_MOST_BENCHMARKS = 100
# A name is also that of a folder, beside the ledger's files.
_NAME = re.compile(r"(?!private-redis$)\w[\w-]{0,63}")
_NOT_DEFAULTS = {"name", "version", "description", "cases", "checks", "arms", "models", "limits"}
_STOPS = "an arm cannot stop early in a suite, whose overall score needs it on every benchmark"


def suite_from(data: Mapping[str, Any], origin: Origin) -> SuiteDefinition:
    rest = {key: value for key, value in data.items() if key != KEY}
    with origin.locating():
        if key := next((key for key in OWN_KEYS if key in rest), None):
            problem = f"each benchmark of a suite has its own `{key}`"
            raise InputError(problem, place=key, fix="Move it into a benchmark.")
        if "stop_early" in rest:
            raise InputError(_STOPS, place="stop_early", fix="Remove it.")
        entries = _entries(data[KEY])
    shared = from_mapping(rest | {"cases": [], "checks": {}}, origin)
    for key in ("system", "prompt"):
        if (text := getattr(shared, key)) is not None:
            with origin.locating(), at(key):
                setattr(shared, key, inlined(text, origin.folder or Path.cwd()))
    return SuiteDefinition(shared, entries)


def _entries(written: Any) -> dict[str, MemberEntry]:
    if not isinstance(written, Mapping) or not 0 < len(written) <= _MOST_BENCHMARKS:
        problem = f"this must name 1 to {_MOST_BENCHMARKS} benchmarks, and is {describe(written)}"
        raise InputError(problem, place=KEY, fix="Write `NAME: FILE` for each.")
    entries: dict[str, MemberEntry] = {}
    for name, value in written.items():
        with at(f"{KEY}.{name}"):
            if not _NAME.fullmatch(str(name)) or str(name).lower() in map(str.lower, entries):
                fix = "Use up to 64 letters, digits, - and _, and differ by more than case."
                raise InputError(f"{quoted(name)} cannot name a benchmark", fix=fix)
            keys = {"path": value} if isinstance(value, str | Path) else value
            entry = entries[str(name)] = validated(MemberEntry, keys)
            if entry.path and (extra := next(iter(entry.model_extra or ()), None)):
                problem = "beside `path` there can only be `weight` and `check`"
                raise InputError(problem, place=extra, fix="Move it into that file.")
    return entries


def own_definition(name: str, entry: MemberEntry, suite: Origin) -> Definition:
    """A benchmark as it is written. A mistake in one that is inline names no file."""
    folder = suite.folder or Path.cwd()
    data, origin = dict(entry.model_extra or {}), Origin(folder=folder)
    if entry.path and (folder / entry.path).is_dir():
        data = {"cases": {"harbor": entry.path}, "checks": {"solved": {"type": "verifier"}}}
    elif entry.path:
        if not (folder / entry.path).is_file():
            problem = f"there is no file or folder {quoted(entry.path)}"
            raise InputError(problem, fix="Give its path from the suite's folder.")
        data, origin = read_mapping((suite.file.parent if suite.file else folder) / entry.path)
    if KEY in data:
        raise InputError("a suite cannot hold a suite", fix="List its benchmarks here.")
    return from_mapping({"name": name, "arms": {}} | data, origin)


def with_suite(name: str, own: Definition, shared: Definition, warn: Warn) -> Definition:
    """The benchmark with the suite's arms before its own controls, and the suite's defaults."""
    controls = {arm: settings for arm, settings in own.arms.items() if settings.control}
    if twice := next((arm for arm in controls if arm in shared.arms), None):
        problem = f"the benchmark {name} has a control of this name"
        raise InputError(problem, place=f"arms.{twice}", fix="Rename one of them.")
    if own.stop_early:
        warn(f"Its stop_early is not used: {_STOPS}.")
    if own.notify and not shared.notify:
        warn("Its notify is not used: a suite is one run, so give the suite a `notify`.")
    if own.limits.budget_usd is not None and shared.limits.budget_usd is None:
        warn("Its budget_usd is not used: a suite has one budget, in its own `limits` or --budget.")
    for alias in sorted(own.models.keys() & shared.models.keys()):
        if own.models[alias] != shared.models[alias]:
            warn(f"The suite's model {quoted(alias)} takes the place of its own.")
    defaults = shared.model_fields_set - own.model_fields_set - _NOT_DEFAULTS
    limits = own.limits.model_dump(include=TASK_LIMITS & own.limits.model_fields_set)
    arms = {arm: _on_benchmark(name, settings) for arm, settings in shared.arms.items()}
    merged = own.model_copy(
        update={key: getattr(shared, key) for key in {*defaults, "reference", "pairs"}}
        | {"name": name, "stop_early": None, "store_calls": shared.store_calls}
        | {"arms": arms | controls, "models": own.models | shared.models}
        | {"limits": shared.limits.model_copy(update=limits)}
    )
    # A mistake can now be in either file, so the planner's caller places it.
    merged._origin = replace(own._origin, file=None, lines={})
    return merged


def _on_benchmark(name: str, arm: Arm) -> Arm:
    """Two benchmarks can have cases of one id, so a recorded answer must name its own."""
    kind = kind_of(arm)
    if (source := kind.recorded) is None:
        return arm
    file = source if isinstance(source, RowFile) else RowFile(path=source)
    where = file.where | {"benchmark": [name]}
    return arm.model_copy(update={kind.key: file.model_copy(update={"where": where})})
