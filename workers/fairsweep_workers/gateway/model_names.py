"""Whether the model that answered is the one that was asked for."""

import functools
import re

from fairsweep_definitions.schema.plan import PlannedModel

# A snapshot's date or number, a router's variant, a revision, and words for "the current one".
_DECORATION = re.compile(
    r"[:@][a-z]+$|\.gguf$|-\d{4}-\d\d-\d\d|(-preview|-exp)(-\d\d-\d{2,4})?|-latest|[-@]\d{3,}\b"
)


def is_same_model(model: PlannedModel, served: str) -> bool:
    return served == model.sent_as or _essence(served) in map(
        _essence, (model.model, model.sent_as)
    )


@functools.lru_cache(maxsize=1024)
def _essence(name: str) -> tuple[frozenset[str], tuple[str, ...]]:
    """Its words and its numbers: routers turn `claude-sonnet-4-6` into `claude-4.6-sonnet`."""
    bare = _DECORATION.sub("", name.lower().rpartition("/")[2])
    # The alias of `claude-sonnet-4-20250514` is `claude-sonnet-4-0`.
    bare = re.sub(r"(?<=\d)[-.]0\b", "", bare)
    return frozenset(re.findall(r"[a-z]+", bare)), tuple(re.findall(r"\d+", bare))
