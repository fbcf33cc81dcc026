"""Expected arguments that accept several values, or may be left out, at any depth.

Such a value is `{$one_of: [...], $optional: true}`, with either key or both.
"""

from typing import Any

ONE_OF, OPTIONAL = "$one_of", "$optional"
# In the shapes of a call that providers use, these are never the name of a function.
_NOT_NAMES = {"name", "arguments", "args", "input"}


def is_choice(expected: Any) -> bool:
    return isinstance(expected, dict) and (ONE_OF in expected or OPTIONAL in expected)


def is_optional(expected: Any) -> bool:
    return isinstance(expected, dict) and expected.get(OPTIONAL) is True


def check_choices(expected: Any) -> None:
    """Raises ValueError for a choice that is written wrongly, which no call would ever meet."""
    if is_choice(expected):
        if others := sorted(expected.keys() - {ONE_OF, OPTIONAL}):
            raise ValueError(f"only `{ONE_OF}` and `{OPTIONAL}` go together, not `{others[0]}`")
        if expected.get(OPTIONAL, True) is not True:
            raise ValueError(f"write `{OPTIONAL}: true`, with the accepted values in `{ONE_OF}`")
        if ONE_OF in expected and not (isinstance(expected[ONE_OF], list) and expected[ONE_OF]):
            raise ValueError(f"`{ONE_OF}` takes a list of one or more accepted values")
    if isinstance(expected, dict | list):
        for inner in expected.values() if isinstance(expected, dict) else expected:
            check_choices(inner)


def example_of(expected: Any) -> Any:
    """One accepted value: the first of each choice, without the arguments that may be left out."""
    if is_choice(expected):
        return example_of(expected.get(ONE_OF, [None])[0])
    if isinstance(expected, dict):
        return {key: example_of(each) for key, each in expected.items() if not is_optional(each)}
    return list(map(example_of, expected)) if isinstance(expected, list) else expected


def from_bfcl(call: Any) -> dict[str, Any] | None:
    """The fields of a call that is written as `{function: {argument: [accepted values]}}`."""
    if not isinstance(call, dict) or len(call) != 1:
        return None
    [(name, arguments)] = call.items()
    if name in _NOT_NAMES or not isinstance(arguments, dict):
        return None
    if not all(isinstance(values, list) for values in arguments.values()):
        return None
    return {"name": name, "arguments": _with_choices(arguments), "rules": "bfcl"}


def _with_choices(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _choice(accepted) for key, accepted in value.items()}
    return list(map(_with_choices, value)) if isinstance(value, list) else value


def _choice(accepted: Any) -> Any:
    values = _with_choices(accepted)
    if not isinstance(values, list) or not values:
        return values
    if "" in values:
        return {ONE_OF: values, OPTIONAL: True}
    return {ONE_OF: values} if values[1:] else values[0]
