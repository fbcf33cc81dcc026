"""The kinds of arm. Each is one module here, named for its key in the definition."""

from importlib import import_module
from pkgutil import iter_modules

from fairsweep_definitions.schema.definition import Arm
from fairsweep_definitions.schema.kinds.kind import Kind
from fairsweep_definitions.schema.kinds.shell import SHELL, ShellArm

_MODULES = {module.name for module in iter_modules(__path__)}
KINDS: dict[str, type[Kind]] = {
    key: getattr(import_module(f"{__name__}.{key}"), f"{key.title()}Arm")
    for key in Arm.model_fields
    if key in _MODULES
}


def keys_set(arm: Arm) -> list[str]:
    """The kinds that the arm names. Beside another kind, `model` is only the model of its agent."""
    return [key for key in KINDS if key != "model" and getattr(arm, key) is not None]


def kind_of(arm: Arm) -> Kind:
    key = next(iter(keys_set(arm)), "model")
    kind = ShellArm if key == "agent" and arm.agent == SHELL else KINDS[key]
    return kind(key, arm)
