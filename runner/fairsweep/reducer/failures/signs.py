"""The signs that one task shows, in its results and its tool calls. Each is a group's label."""

import re
from collections.abc import Iterator
from typing import Any

from fairsweep.ledger.reader import Ledger
from fairsweep.ledger.records import CaseRecord, FinishedTask
from fairsweep.ledger.search import outcomes_at
from fairsweep.reducer.counting.completion import StoredResult
from fairsweep_definitions.checks.core.wording import clipped
from fairsweep_definitions.checks.matchers.expected_calls import CallMatch
from fairsweep_definitions.checks.matchers.tool_calls import ending_of
from fairsweep_definitions.data.answers import ToolCall
from fairsweep_definitions.data.cases import Case
from fairsweep_definitions.schema.plan import Plan

# How a call can depart from the gold. The tool's name follows.
WRONG, MISSING, EXTRA = DEPARTURES = ("wrong argument to ", "missing call to ", "extra call to ")

_NO_ANSWER = "no final answer"
_CAUSES = {
    "empty": _NO_ANSWER,
    "no_choice": _NO_ANSWER,
    "several_choices": "several options chosen",
    "timeout": "time limit",
    "limit": "task limit",
    "filtered": "filtered by the provider",
}
_REASONS = {
    "`extract` found nothing": _NO_ANSWER,
    "The output holds no final answer.": _NO_ANSWER,
    "The output holds no number.": _NO_ANSWER,
    "The expected calls were made in another order.": "calls in another order",
}
_FORBIDDEN = "Forbidden tools were called: "
_EXCEPTION = r"\b(?:[A-Z]\w{0,60})?(?:Error|Exception)\b"
_RAISED = re.compile(_EXCEPTION)
_TRACEBACK_END = re.compile(rf"^(?:E +)?(?:\w+\.)*({_EXCEPTION})(?::|$)", re.MULTILINE)
# As pytest, unittest and Go name one.
_FAILED_TEST = re.compile(r"^(?:FAILED \S+?::|FAIL: |ERROR: (?=test)|--- FAIL: )([\w:/]+)", re.M)
_ERROR_RESULT = re.compile(r"\s*error\b", re.IGNORECASE)
_LONGEST_LABEL = 100


class CaseSigns:
    """The signs of one case's tasks. An answer is read once, whichever checks ask about it."""

    def __init__(self, ledger: Ledger, record: CaseRecord) -> None:
        self._plan, self._record = ledger.plan, record
        self._of_calls = {
            (arm, rep): set(_in_calls(record.case, outcome.get("answer") or {}))
            for arm, rep, outcome in outcomes_at(ledger, record.position, record.finished_tasks)
        }

    def of(self, arm: str, rep: int, check: str) -> frozenset[str]:
        if (task := self._record.finished_tasks[arm].get(rep)) is None:
            return frozenset()
        signs = [*_in_task(self._plan, task, check), *self._of_calls.get((arm, rep), ())]
        return frozenset(clipped(" ".join(sign.split()), _LONGEST_LABEL) for sign in signs)


def _in_task(plan: Plan, task: FinishedTask, check: str) -> Iterator[str]:
    if task.cut_off:
        yield "cut off at the output cap"
    for name, result in task.results.items():
        is_part = name.startswith(f"{check}/")
        if name not in plan.checks or not (is_part or name == check):
            continue
        details = result.get("details", {})
        for assertion, held in details.get("assertions", {}).items():
            if not held:
                yield f"failed assertion {assertion}"
        if result["status"] not in ("FAIL", "WARN") or plan.checks[name].composite:
            continue
        yield from _in_failure(result)
        # With no answer every part fails, which says nothing of any one.
        if is_part and not task.failure and details.get("cause") not in ("empty", "needs"):
            yield f"fell short on {name.removeprefix(f'{check}/')}"


def _in_failure(result: StoredResult) -> Iterator[str]:
    details, reason = result.get("details", {}), result.get("reason", "")
    cause = details.get("cause")
    if cause in _CAUSES:
        yield _CAUSES[cause]
    elif cause == "needs":
        yield reason.removeprefix("Not run, because ").removesuffix(".")
    elif cause == "agent_error" and "(limits." in reason:
        yield _CAUSES["limit"]
    elif cause == "agent_error":
        raised = _RAISED.search(reason)
        yield f"exception {raised[0]}" if raised else "error in the agent"
    elif "exit_code" in details or "rewards" in details:
        yield from _in_test_output(reason)
    elif reason.startswith(_FORBIDDEN):
        names = re.sub(r"( and \d+ more)?\.$", "", reason.removeprefix(_FORBIDDEN))
        yield from (f"forbidden call to {name}" for name in names.split(", "))
    else:
        yield from (label for start, label in _REASONS.items() if reason.startswith(start))


def _in_test_output(output: str) -> Iterator[str]:
    if output.startswith("The command ") and not output.startswith("The command exited"):
        yield output.partition("\n")[0].removeprefix("The ").removesuffix(".")
    tests = _FAILED_TEST.findall(output)
    yield from (f"failed test {name}" for name in tests)
    for raised in _TRACEBACK_END.findall(output)[-1:]:
        if raised != "AssertionError":
            yield f"exception {raised}"
        elif not tests:
            yield "failed assertion"


def _in_calls(case: Case, answer: dict[str, Any]) -> Iterator[str]:
    """Calls that are unknown show nothing, least of all that one is missing."""
    if answer.get("tool_calls") is None:
        return
    calls = [ToolCall.model_validate(call) for call in answer["tool_calls"]]
    yield from (f"error from {call.name}" for call in calls if _has_failed(call))
    if case.expected_tools is None:
        return
    match = CallMatch(case.expected_tools, calls, [*(answer.get("tools") or ()), *case.tools])
    # A call that failed changed nothing, so it is not extra. It may still be a wrong try.
    unused = [call.name for call in match.extra if not _has_failed(call)]
    tried = {call.name for call in match.extra if _has_failed(call)}
    for tool in match.missing:
        yield (WRONG if tool.name in unused or tool.name in tried else MISSING) + tool.name
        if tool.name in unused:
            unused.remove(tool.name)
    yield from (EXTRA + name for name in unused)


def _has_failed(call: ToolCall) -> bool:
    """OpenAI's transcripts have no flag for an error, so tools say it in their result."""
    says_so = isinstance(call.result, str) and _ERROR_RESULT.match(call.result)
    return bool(says_so) or ending_of(call) == "failed"
