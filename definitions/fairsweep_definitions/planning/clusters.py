"""`cluster`: the group that each case belongs to."""

import json
from collections.abc import Sequence

from fairsweep_definitions.data.cases import Case
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.errors.mistakes import quoted, suggest
from fairsweep_definitions.schema.definition import Definition

_METADATA = "metadata."


def metadata_key(cluster: str | None) -> str | None:
    return cluster.removeprefix(_METADATA) if cluster and cluster.startswith(_METADATA) else None


def group_of(case: Case, cluster: str) -> str | None:
    """None if the case names no group. 7 and "7" are one, as files write them either way."""
    key = metadata_key(cluster)
    value = case.category if key is None else case.metadata.get(key)
    if value is None:
        return None
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return (value if isinstance(value, str) else json.dumps(value, sort_keys=True)).strip() or None


def check_cluster(definition: Definition, cases: Sequence[Case]) -> None:
    cluster = definition.cluster
    if cluster is None:
        return
    key = metadata_key(cluster)
    if cluster != "category" and not key:
        fix = "Write `category`, or `metadata.KEY` with a key of the cases' metadata."
        raise InputError(f"{quoted(cluster)} names no group", place="cluster", fix=fix)
    if definition.stop_early:
        problem = "`stop_early` takes each case as new evidence, which cases of one group are not"
        raise InputError(problem, place="cluster", fix="Remove `stop_early`, or `cluster`.")
    groups = [group_of(case, cluster) for case in cases]
    if None in groups:
        problem = f"case {quoted(cases[groups.index(None)].id)} has no `{cluster}`"
        fix = "Give every case one. A case that is like no other can have its own."
        keys = {name for case in cases for name in case.metadata}
        if key and key not in keys:
            fix = f"{suggest(key, sorted(keys))} {fix}".strip()
        raise InputError(problem, place="cluster", fix=fix)
    if len(set(groups)) < 2:
        problem = f"every case has the same `{cluster}`, so nothing shows how groups differ"
        raise InputError(problem, place="cluster", fix="Add other groups, or remove `cluster`.")
