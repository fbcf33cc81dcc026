"""Reading what an agent outside this process wrote back."""

from fairsweep_definitions.data.answers import Answer, to_answer
from fairsweep_definitions.data.encoding import loads_or_none

_ANSWER_KEYS = ("output", "messages", "tool_calls")


def read_answer(body: bytes) -> Answer:
    """An answer object or a JSON string. Anything else, other JSON too, is the output as text."""
    value = loads_or_none(body)
    is_answer = isinstance(value, dict) and any(key in value for key in _ANSWER_KEYS)
    if is_answer or isinstance(value, str):
        return to_answer(value)
    return to_answer(body.decode(errors="replace"))
