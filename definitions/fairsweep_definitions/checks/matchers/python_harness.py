"""Runs a script that tests an answer's code, and exits with 0 only if the tests reach their end.

This file is copied into the sandbox, with a call of `main` after it. It runs on whichever Python 3
is there, so it imports only the standard library and keeps to old syntax.
"""

import ast
import mmap
import os
import re
import sys
import traceback
import types

CUT_SHORT = "The answer's code ended the program before the tests had finished."


def main(script_name: str, answer_path: str, first: int, last: int) -> None:
    """The answer is lines `first` to `last` of a file. Both paths start from this file's folder."""
    folder = os.path.dirname(os.path.abspath(sys.argv[0]))  # noqa: PTH100, PTH120
    script = sys.argv[0] = os.path.join(folder, script_name)  # noqa: PTH118
    answer = os.path.normpath(os.path.join(folder, answer_path))  # noqa: PTH118
    # Only another process can see that this one left by `os._exit`.
    finished = mmap.mmap(-1, 1)
    child = os.fork()
    if not child:
        _run(script, answer, range(first, last + 1))
        finished[0] = 1
        return
    status = os.waitpid(child, 0)[1]
    if os.WIFSIGNALED(status):
        _die_of(os.WTERMSIG(status))
    sys.exit(os.WEXITSTATUS(status) or (0 if finished[0] else CUT_SHORT))


def _die_of(number: int) -> None:
    import signal

    if number != signal.SIGKILL:
        signal.signal(number, signal.SIG_DFL)
    os.kill(os.getpid(), number)


def _run(script: str, answer: str, lines: range) -> None:
    """Returns if the script ran to its end, or if the tests themselves exited with 0."""
    module = sys.modules["__main__"] = types.ModuleType("__main__")
    module.__file__ = script
    try:
        with open(script, "rb") as file:  # noqa: PTH123
            source = file.read()
        tree = ast.parse(source, script)
        if script == answer:
            _tame(tree, lines, source)
        exec(compile(tree, script, "exec"), vars(module))
    except SystemExit as ending:
        if ending.code not in (0, None):
            raise
        frames = traceback.extract_tb(ending.__traceback__)
        if any(frame.filename == answer and frame.lineno in lines for frame in frames):
            sys.exit(CUT_SHORT)
    except Exception as error:
        frame = error.__traceback__
        while frame and frame.tb_frame.f_code.co_filename != script:
            frame = frame.tb_next
        traceback.print_exception(type(error), error, frame)
        sys.exit(1)


def _tame(tree: ast.Module, lines: range, source: bytes) -> None:
    """Let the tests run after the answer, as if they had imported it."""
    tests = b"\n".join(source.splitlines()[lines.stop - 1 :]).decode(errors="replace")
    words = set(re.findall(r"\w+", tests))
    # Tests that name nothing in the answer are looking at what it does as a script.
    is_library = any(
        getattr(each, "name", None) in words and _end(each) in lines for each in tree.body
    )
    for place, statement in enumerate(tree.body):
        if statement.lineno not in lines or _end(statement) not in lines or _is_future(statement):
            continue
        if is_library and isinstance(statement, ast.If):
            for node in ast.walk(statement.test):
                if isinstance(node, ast.Name) and node.id == "__name__":
                    node.id = "__file__"  # Any text but "__main__" will do.
        guard = ast.parse("try: pass\nexcept SystemExit: pass").body[0]
        assert isinstance(guard, ast.Try)
        guard.body = [statement]
        tree.body[place] = guard
    tree.body.sort(key=lambda statement: not _is_future(statement))


def _end(statement: ast.stmt) -> int:
    return max(getattr(node, "lineno", 0) for node in ast.walk(statement))


def _is_future(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.ImportFrom) and statement.module == "__future__"
