"""A command that tests an answer as Python: the code goes in its file, and a harness runs it."""

import posixpath
import re
from collections.abc import Callable
from dataclasses import replace
from importlib.resources import files
from typing import NamedTuple

from fairsweep_definitions.checks.core.commands import CheckCommand
from fairsweep_definitions.checks.matchers.python_code import code_in, stands_as_code

# Stands for the output while its place in the files is looked for.
MARK = "fairsweep_output_mark"
_HARNESS = "_fairsweep_harness.py"
# Words are joined by NUL, so this also finds a command in a shell's line.
_PYTHON_SCRIPT = re.compile(r"\bpython[\d.]*(?:[\0 ]+-[bBdEIOqsSu]+)*[\0 ]+([\w./-]+\.py)(?![\w.])")
_LINE_END = re.compile(r"\r\n?|\n")


class Slot(NamedTuple):
    """The Python file in which the output stands as code, and the text around it."""

    path: str
    before: str
    after: str


def slot_in(marked: CheckCommand) -> Slot | None:
    for path, text in marked.files.items():
        if path.endswith(".py") and text.count(MARK) == 1 and stands_as_code(MARK, text):
            return Slot(path, *text.split(MARK))
    return None


def testing(
    output: str, slot: Slot, marked: CheckCommand, command_for: Callable[[str], CheckCommand]
) -> CheckCommand:
    """The command, with the output's code in the slot. Other files get the whole output."""
    others = [text for path, text in marked.files.items() if path != slot.path]
    code = code_in(output, slot.before, "\n".join([slot.after, *others]))
    command = command_for(output)
    source = command_for(code).files[slot.path]
    return _harnessed(replace(command, files=command.files | {slot.path: source}), slot)


def _harnessed(command: CheckCommand, slot: Slot) -> CheckCommand:
    line = "\0".join(command.words)
    found = _PYTHON_SCRIPT.search(line)
    if not found or line.count("\0") >= len(command.words):
        return command
    script = posixpath.normpath(found[1])
    # With no tests after it, the answer is the program, and its exit code is the verdict.
    if script.startswith(("/", "..")) or (script == slot.path and not slot.after.strip()):
        return command
    if script not in command.files and not command.copy:
        return command
    folder, name = posixpath.split(script)
    through_answer = command.files[slot.path].removesuffix(slot.after).rstrip()
    first, last = (len(_LINE_END.findall(text)) + 1 for text in (slot.before, through_answer))
    call = f"main({name!r}, {posixpath.relpath(slot.path, folder or '.')!r}, {first}, {last})\n"
    harness = posixpath.join(folder, _HARNESS)
    text = files(__package__).joinpath("python_harness.py").read_text("utf-8")
    return replace(
        command,
        words=(line[: found.start(1)] + harness + line[found.end(1) :]).split("\0"),
        files=command.files | {harness: text + call},
    )
