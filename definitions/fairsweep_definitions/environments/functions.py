"""Plain functions as an environment: each is a tool, whose schema comes from its signature."""

import copy
import inspect
from collections.abc import Callable
from typing import Any

from pydantic import ConfigDict, Field, PydanticUserError, ValidationError, create_model

from fairsweep_definitions.data.cases import Case
from fairsweep_definitions.environments.base import ToolError
from fairsweep_definitions.errors import InputError

# A parameter of this name is given the try's own data, and the model does not see it.
STATE = "state"


class FunctionTool:
    def __init__(self, name: str, function: Callable[..., Any]) -> None:
        self.name, self._function = name, function
        try:
            parameters = dict(inspect.signature(function, eval_str=True).parameters)
            first = next(iter(parameters), None)
            # Further on, it is an argument like any other, as in `weather(city, state)`.
            self.takes_state = first == STATE and parameters[STATE].annotation is not str
            if self.takes_state:
                del parameters[STATE]
            self._names = {f"field_{number}": name for number, name in enumerate(parameters)}
            fields = {key: _field(parameters[name]) for key, name in self._names.items()}
            self._model = create_model(name, __config__=ConfigDict(extra="forbid"), **fields)
            schema = self._model.model_json_schema()
        except (NameError, TypeError, ValueError, PydanticUserError) as error:
            problem = f"the parameters of {name} have no schema: {str(error).splitlines()[0]}"
            fix = "Give it named parameters, with types that JSON can hold."
            raise InputError(problem, fix=fix) from None
        for each in (schema, *schema["properties"].values()):
            each.pop("title", None)
        about = inspect.getdoc(function) or name
        self.definition = {"name": name, "description": about, "parameters": schema}

    def call(self, arguments: dict[str, Any], state: Any) -> Any:
        try:
            read = self._model.model_validate(arguments)
        except ValidationError as error:
            wrong = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
            raise ToolError(f"bad arguments. {'; '.join(wrong)}") from None
        values = {name: getattr(read, key) for key, name in self._names.items()}
        return self._function(**values, **({STATE: state} if self.takes_state else {}))


def _field(parameter: inspect.Parameter) -> Any:
    """Under an alias, since pydantic keeps names such as `schema` and `_id` for itself."""
    if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
        raise TypeError(f"`{parameter}` cannot be passed by its name")
    kind = Any if parameter.annotation is parameter.empty else parameter.annotation
    default = ... if parameter.default is parameter.empty else parameter.default
    return kind, Field(default, alias=parameter.name)


class FunctionSet:
    """What a user's class would be. Its state starts as the case's `metadata.state`."""

    def __init__(self, tools: dict[str, FunctionTool], case: Case) -> None:
        self._tools, self._state = tools, copy.deepcopy(case.metadata.get(STATE, {}))
        self.tools = [tool.definition for tool in tools.values()]

    def call(self, name: str, arguments: dict[str, Any]) -> Any:
        return self._tools[name].call(arguments, self._state)

    def state(self) -> Any:
        return self._state if any(tool.takes_state for tool in self._tools.values()) else None
