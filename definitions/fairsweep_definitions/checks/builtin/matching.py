"""The catalogue's code checks that set an answer against its gold or its tools' definitions."""

from collections import Counter
from typing import Any

from fairsweep_definitions.checks.core.check import Check, Reading, Setup, code_check
from fairsweep_definitions.checks.core.subject import Subject
from fairsweep_definitions.checks.core.wording import listed
from fairsweep_definitions.checks.matchers.tool_calls import arguments_of, schemas_of
from fairsweep_definitions.checks.matchers.words import Normalize, canonical, squad, tokens
from fairsweep_definitions.data.answers import ToolCall
from fairsweep_definitions.runtime.threads import in_thread

F1_HIGH_BELOW = 0.25


@code_check(
    "f1_score",
    category="rag",
    inputs=["output", "expected"],
    threshold=0.5,
    floor="The overlap of unrelated texts depends on their language and length.",
    recommendation="Compare a few failed answers with their references. A sound paraphrase scores "
    "low here, so read `similarity` beside it.",
)
class F1Score(Check):
    """Twice the shared tokens over the tokens of the output and the reference together."""

    normalize: Normalize = None

    async def measure(self, subject: Subject, setup: Setup) -> Reading:
        readings = (self._against(gold, subject.output) for gold in subject.case.golds)
        return max(readings, key=lambda reading: reading.score)

    def _against(self, gold: str, output: str) -> Reading:
        output, gold = canonical(output).lower(), canonical(gold).lower()
        if self.normalize:
            output, gold = squad(output, gold)
        # A reference of signs alone, such as "%", has no word.
        split = tokens if tokens(gold) else str.split
        given, wanted = Counter(split(output)), Counter(split(gold))
        shared = (given & wanted).total()
        score = 2 * shared / (given.total() + wanted.total()) if shared else 0
        reason = f"Tokens: {given.total()} given, {wanted.total()} expected, {shared} shared."
        return Reading(score, reason, "high" if score < F1_HIGH_BELOW else "medium")


@code_check(
    "task_navigation_efficiency_sequence",
    title="Call sequence",
    category="agentic",
    part=True,
    inputs=["tool_calls", "expected_tools"],
    threshold=0.7,
    floor="The number of calls is unbounded.",
    recommendation="Look for repeated and needless calls, and state the usual order of steps in "
    "the prompt.",
)
class CallSequence(Check):
    """1 less the edit distance between the called and the expected tools, over the longer
    length."""

    async def measure(self, subject: Subject, setup: Setup) -> Reading:
        from rapidfuzz.distance import Levenshtein

        called = [call.name for call in subject.tool_calls or []]
        expected = [tool.name for tool in subject.case.expected_tools or []]
        edits = Levenshtein.distance(called, expected)
        if not edits:
            return Reading(1)
        reason = (
            f"Calls: {len(called)} made, {len(expected)} expected; edits between them: {edits}."
        )
        return Reading(1 - edits / max(len(called), len(expected)), reason)


def _invalid_calls(calls: list[ToolCall], schemas: dict[str, Any]) -> list[str]:
    from fairsweep_definitions.checks.matchers.schemas import violation

    invalid = []
    for call in calls:
        arguments = arguments_of(call)
        if call.name not in schemas:
            invalid.append(f"{call.name} is not defined")
        elif not isinstance(arguments, dict):
            invalid.append(f"{call.name} was not given a JSON object")
        elif problem := violation(schemas[call.name], arguments):
            invalid.append(f"{call.name} at {problem}")
    return invalid


@code_check(
    "tool_input_accuracy_schema",
    title="Valid arguments",
    category="tools",
    part=True,
    inputs=["tool_calls", "tool_definitions"],
    threshold=0.7,
    floor="Arguments are unbounded.",
    recommendation="Turn on the provider's strict tool schemas, and describe each parameter's "
    "format.",
)
class ValidArguments(Check):
    """The share of calls that are valid under their tool's JSON Schema."""

    examines_calls = True

    async def measure(self, subject: Subject, setup: Setup) -> Reading:
        calls = subject.tool_calls or []
        invalid = await in_thread(_invalid_calls, calls, schemas_of(subject.tool_definitions or []))
        reason = f"Invalid calls: {listed(invalid)}." if invalid else ""
        return Reading(1 - len(invalid) / len(calls), reason)
