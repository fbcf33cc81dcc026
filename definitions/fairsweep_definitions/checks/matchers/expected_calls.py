"""Deciding which of an answer's calls stands for each expected call."""

from collections.abc import Iterator, Sequence
from typing import Any

from fairsweep_definitions.checks.matchers.tool_calls import (
    Difference,
    arguments_of,
    differences,
    schemas_of,
    without_defaults,
)
from fairsweep_definitions.data.answers import ToolCall
from fairsweep_definitions.data.cases import ExpectedTool


class CallMatch:
    """As many pairs as can be made, when each real call stands for at most one expected call.

    Of two `tools` with one name, the later has the word on defaults.
    """

    def __init__(
        self,
        expected: Sequence[ExpectedTool],
        calls: Sequence[ToolCall],
        tools: list[dict[str, Any]],
    ) -> None:
        self._schemas = schemas_of(tools)
        self._fitting = [
            [number for number, call in enumerate(calls) if self._fulfils(call, tool)]
            for tool in expected
        ]
        self._stands_for: dict[int, int] = {}
        # Those with arguments choose first, as any call of that name will do for the others.
        for index in sorted(range(len(expected)), key=lambda i: expected[i].arguments is None):
            self._place(index, set())
        # The number of the real call, by that of the expected one.
        self.pairs = {index: number for number, index in self._stands_for.items()}
        self.missing = [tool for index, tool in enumerate(expected) if index not in self.pairs]
        self.extra = [call for number, call in enumerate(calls) if number not in self._stands_for]

    @property
    def is_in_order(self) -> bool:
        remaining = iter(sorted({number for each in self._fitting for number in each}))
        return all(any(number in each for number in remaining) for each in self._fitting)

    def differences(self, call: ToolCall, tool: ExpectedTool) -> Iterator[Difference]:
        wanted, given, is_bfcl = tool.arguments, arguments_of(call), tool.rules == "bfcl"
        if wanted is None:
            return
        if not is_bfcl and (schema := self._schemas.get(tool.name)):
            wanted, given = without_defaults(wanted, schema), without_defaults(given, schema)
        yield from differences(wanted, given, is_bfcl)

    def _fulfils(self, call: ToolCall, tool: ExpectedTool) -> bool:
        return call.name == tool.name and not any(self.differences(call, tool))

    def _place(self, index: int, tried: set[int]) -> bool:
        """Take a free call, or else one whose holder can move to another."""
        for number in sorted(self._fitting[index], key=self._stands_for.__contains__):
            if number not in tried:
                tried.add(number)
                if number not in self._stands_for or self._place(self._stands_for[number], tried):
                    self._stands_for[number] = index
                    return True
        return False
