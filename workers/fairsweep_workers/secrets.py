"""Keeping keys out of all that is stored or logged, even when a provider or agent echoes one."""

import os
from collections.abc import Iterable
from typing import TypeVar

from fairsweep_definitions.encoding import dumps, loads
from fairsweep_definitions.plan import PlannedModel
from fairsweep_workers.fleet.broker import BROKER_VARIABLE, PASSWORD_VARIABLE
from fairsweep_workers.gateway.providers import KEY_VARIABLES

T = TypeVar("T")

# Anything shorter is a placeholder such as "none", and hiding it would garble answers.
_SHORTEST_KEY = 10
_MASK = b"[key hidden]"


class Secrets:
    def __init__(self, models: Iterable[PlannedModel]) -> None:
        named = {model.key_env for model in models if model.key_env}
        self.variables = named | KEY_VARIABLES | {BROKER_VARIABLE, PASSWORD_VARIABLE}
        values = {os.environ.get(name, "").strip() for name in self.variables}
        self._keys = [os.fsencode(value) for value in values if len(value) >= _SHORTEST_KEY]

    def hide(self, content: bytes) -> bytes:
        for key in self._keys:
            content = content.replace(key, _MASK)
        return content

    def hide_in_data(self, data: T) -> T:
        if not self._keys:
            return data
        content = dumps(data)
        hidden = self.hide(content)
        return data if hidden == content else loads(hidden)
