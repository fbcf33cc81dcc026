"""The `math` check, and the process that math-verify runs in for it."""

import atexit
import json
import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from fairsweep_definitions.checks import matchers
from fairsweep_definitions.checks.builtin.text import GoldCheck, Undecided
from fairsweep_definitions.checks.core.check import basic_check
from fairsweep_definitions.checks.core.wording import any_of, quoted
from fairsweep_definitions.data.cases import Case
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.errors.limits import MAX_MATH_SECONDS
from fairsweep_definitions.runtime.threads import in_thread

_PROGRAM = Path(matchers.__file__).with_name("math_process.py")
_INSTALL = "Run `pip install 'fairsweep[math]'`, on every worker too."


@cache
def _is_installed() -> bool:
    return find_spec("math_verify") is not None


class _Verifier:
    """The process that compares answers, one at a time. It is started again if one ends it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        atexit.register(self._end)

    def compare(self, golds: list[str], answer: str) -> dict[str, Any]:
        with self._lock:
            if self._process is None or self._process.poll() is not None:
                self._end()
                self._process = subprocess.Popen(
                    [sys.executable, "-P", _PROGRAM],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                    start_new_session=True,
                )
            process = self._process
            assert process.stdin and process.stdout
            with suppress(BrokenPipeError):
                process.stdin.write(json.dumps([golds, answer, MAX_MATH_SECONDS]).encode() + b"\n")
                process.stdin.flush()
            if line := process.stdout.readline():
                return dict(json.loads(line))
            code = process.wait()
        if code == -signal.SIGPROF:
            reason = f"The comparison passed its time limit of {MAX_MATH_SECONDS:g} s."
            raise Undecided(reason, error="math_timeout")
        raise Undecided(f"math-verify ended with code {code}.", error="check_error")

    def _end(self) -> None:
        if self._process is not None:
            with suppress(BrokenPipeError), self._process as process:
                process.kill()


@cache
def _verifier(pid: int) -> _Verifier:
    """By process id, so that a fork does not share its parent's pipes."""
    return _Verifier()


@basic_check(
    "math",
    recommendation="Read the failed answers. If they are right, tell the arm to put its final "
    "answer in \\boxed{}.",
)
class Math(GoldCheck):
    """The output's final answer is mathematically equal to `value`, in LaTeX or plain text."""

    def validate_for(self, case: Case) -> None:
        super().validate_for(case)
        if not _is_installed():
            raise InputError("the `math` check needs math-verify", fix=_INSTALL)

    async def holds(self, output: str, case: Case) -> tuple[bool, str]:
        if not _is_installed():
            raise Undecided(f"math-verify is not installed. {_INSTALL}", error="check_error")
        found = await in_thread(_verifier(os.getpid()).compare, self.golds(case), output)
        wanted = any_of(found["wanted"])
        if found["equal"]:
            return True, f"The final answer equals {wanted}."
        if found["given"] is None:
            return False, "The output holds no final answer."
        if not found["gold_parsed"]:
            raise Undecided(f"The expected answer, {wanted}, cannot be read as mathematics.")
        if found["unclear"]:
            given = quoted(found["given"])
            raise Undecided(f"Whether {given} equals {wanted} depends on how they are read.")
        return False, f"Expected {wanted}, got {quoted(found['given'])}."
