"""A `python` arm: a function in the worker's own process."""

import inspect

from fairsweep_definitions.data.answers import Answer
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.errors.mistakes import quoted
from fairsweep_definitions.runtime.user_code import load_function
from fairsweep_definitions.schema.kinds.kind import Agent, Draft, Turn


class PythonArm(Agent):
    runs_code = finds_own_sources = reaches_environment = True

    def declare(self) -> None:
        self.function, self.is_metered = self.value, self.arm.model is not None

    def check(self, draft: Draft) -> None:
        function = load_function(self.value, draft.folder)
        try:
            inspect.signature(function).bind("request")
        except TypeError:
            problem = f"{quoted(self.value)} cannot be called with one argument"
            raise InputError(problem, fix="Write it as `def answer(request): ...`.") from None
        except ValueError:
            return  # Some compiled functions do not publish a signature.

    async def answer(self, turn: Turn) -> Answer:
        return await turn.call_function(self.value)
