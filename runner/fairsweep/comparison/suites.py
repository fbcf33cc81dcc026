"""Comparing two runs that may be suites: each benchmark is set beside its namesake."""

from collections.abc import Iterable
from pathlib import Path

from fairsweep.comparison.compare import EXIT_INCOMPARABLE
from fairsweep.ledger.reader import Ledger
from fairsweep.reducer.decisions.verdict import EXIT_CODES
from fairsweep_definitions.errors import InputError

_WORST_FIRST = (EXIT_INCOMPARABLE, EXIT_CODES["FAIL"], EXIT_CODES["INDETERMINATE"], 0)


def pair_benchmarks(before: str, after: str) -> tuple[dict[str, tuple[str, str]], list[str]]:
    """The two sides of each shared benchmark, and the benchmarks that the second run removed.

    Unless both are suites, there is one pair, whose name is empty.
    """
    old, new = _benchmarks(before), _benchmarks(after)
    if not (old and new):
        return {"": (before, after)}, []
    sides = {name: (f"{before}/{name}", f"{after}/{name}") for name in new if name in old}
    if not sides:
        fix = f"Name one of each, as in {before}/{old[0]} {after}/{new[0]}."
        raise InputError("the suites have no benchmark in common", fix=fix)
    return sides, [name for name in old if name not in new]


def worst_code(codes: Iterable[int]) -> int:
    return min(codes, key=_WORST_FIRST.index)


def _benchmarks(run_or_file: str) -> list[str]:
    if Path(run_or_file).is_file():
        return []
    with Ledger.open(run_or_file) as ledger:
        return ledger.benchmarks
