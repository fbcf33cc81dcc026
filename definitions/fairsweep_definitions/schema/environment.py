"""The settings of the environment that each task gets."""

from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, model_validator

from fairsweep_definitions.data.values import Text, one_or_more
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.schema.fields import Command, Function, Names, Variables, about


class EnvironmentSettings(BaseModel):
    """Tools that are really run, made afresh for each try."""

    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)

    python: Function | None = about("`module:name` of a class with `tools`, `call` and `state`.")
    functions: Annotated[list[Function], BeforeValidator(one_or_more)] = about(
        "`module:name` of functions, each of which is a tool.", list
    )
    mcp: Command | None = about("An MCP server's program and arguments, each a template.")
    env: Variables = about("For `mcp`: variables to pass, by name or with values.", dict)
    sources: Names = about("Further files or glob patterns that shape it, such as data.", list)
    version: Text | None = about("Change it when the environment changes in any other way.")

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if sum(map(bool, (self.python, self.functions, self.mcp))) != 1:
            fix = 'Write "module:Class", {functions: [...]} or {mcp: [PROGRAM, ...]}.'
            raise InputError("an environment is one class, functions or an MCP server", fix=fix)
        if self.env and not self.mcp:
            raise InputError("only an MCP server is given `env`", fix="Remove it.")
        return self

    @property
    def references(self) -> list[str]:
        return [self.python] if self.python else self.functions


def _in_full(value: Any) -> Any:
    return {"python": value} if isinstance(value, str) or callable(value) else value


EnvironmentKey = Annotated[
    EnvironmentSettings | None,
    BeforeValidator(_in_full, json_schema_input_type=str | EnvironmentSettings | None),
]
