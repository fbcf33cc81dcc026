"""The program that compares mathematical answers: a line of JSON in, and a line out.

SymPy can compute for ever with no way to stop it from another thread, so it gets a process. The
limit is on processor time, which a busy machine does not use up, and the kernel ends the process.
"""

import json
import logging
import resource
import signal
import sys
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import islice, product, starmap
from typing import Any

import sympy  # type: ignore[import-untyped]
from math_verify import LatexExtractionConfig, grader, parse, verify

from fairsweep_definitions.checks.matchers.final_answers import final_answer, is_marked_up
from fairsweep_definitions.checks.matchers.formulas import Formula, formula_of

MOST_BYTES = 4 * 1024**3
_PLACES = 6
# Below this, six places would keep too few digits, so six significant digits are compared.
_SMALL = 1e-3
_library_equal = grader.sympy_numeric_eq


def _exact(value: Any) -> Any:
    decimals = {each: sympy.Rational(str(each)) for each in value.atoms(sympy.Float)}
    return value.xreplace(decimals).doit()


def _numerically_equal(first: Any, second: Any, *precision: int) -> bool:
    """Stands in for math-verify's own, to which all numbers near 0 are equal."""
    if not all(isinstance(each, sympy.Expr) and not each.is_Matrix for each in (first, second)):
        return bool(_library_equal(first, second, *precision))
    is_rounded = first.has(sympy.Float) or second.has(sympy.Float)
    if not is_rounded and sympy.UnevaluatedExpr in map(type, (*first.args, *second.args)):
        return bool(_library_equal(first, second, *precision))  # It takes 9% for 9.
    first, second = _exact(first), _exact(second)
    difference = first - second
    if not (difference.is_number and difference.is_finite):
        return bool(first == second or (is_rounded and difference.expand() == 0))
    if difference.is_Rational and not is_rounded:
        return bool(difference == 0)
    gap = abs(difference.evalf(maxn=300))
    size = max(abs(first.evalf()), abs(second.evalf()))
    if not is_rounded or gap == 0:
        return bool(gap <= size * 1e-100)
    last_place = -_PLACES if size >= _SMALL else sympy.floor(sympy.log(size, 10)) + 1 - _PLACES
    return bool(gap <= sympy.Integer(10) ** last_place / 2)


@lru_cache(maxsize=256)
def _parsed(latex: str) -> list[Any]:
    """All of the formula or none of it, and then its text. Units are already gone."""
    whole = replace(LatexExtractionConfig().normalization_config, units=False, boxed="none")
    config = LatexExtractionConfig(normalization_config=whole)
    return list(parse(f"$${latex}$$", [config], "first_match", "first_match", None))


def _same(gold: str, given: str) -> bool:
    return bool(verify(_parsed(gold), _parsed(given), timeout_seconds=None))


def _equal(gold: Formula, given: Formula) -> bool | None:
    """None if it depends on how one of them is read."""
    if gold.times and given.times:
        return bool(gold.times & given.times)
    if any(a and b and a != b for a, b in ((gold.unit, given.unit), (gold.base, given.base))):
        return False
    if _same(gold.latex, given.latex):
        return True
    readings = product((gold.latex, *gold.otherwise), (given.latex, *given.otherwise))
    return None if any(starmap(_same, islice(readings, 1, None))) else False


def compare(golds: list[str], answer: str) -> dict[str, Any]:
    given = final_answer(answer)
    wanted = [(final_answer(gold) if is_marked_up(gold) else None) or gold for gold in golds]
    formulas = [formula_of(gold) for gold in wanted]
    verdicts = [_equal(gold, formula_of(given)) for gold in formulas] if given else []
    parsed = [_parsed(gold.latex) for gold in formulas]
    return {
        "equal": answer.strip() in golds or True in verdicts,
        "unclear": None in verdicts,
        "given": given,
        "wanted": wanted,
        "gold_parsed": all(each and not isinstance(each[0], str) for each in parsed),
    }


def main() -> None:
    replies, sys.stdout = sys.stdout, sys.stderr
    logging.disable()
    grader.sympy_numeric_eq = _numerically_equal
    with suppress(ValueError, OSError):  # macOS has no such limit.
        resource.setrlimit(resource.RLIMIT_AS, (MOST_BYTES, MOST_BYTES))
    compare(["1/2"], "$0.5$")  # The parser's first use is no answer's time.
    for line in sys.stdin:
        golds, answer, seconds = json.loads(line)
        signal.setitimer(signal.ITIMER_PROF, seconds)
        reply = json.dumps(compare(golds, answer))
        signal.setitimer(signal.ITIMER_PROF, 0)
        print(reply, file=replies, flush=True)


if __name__ == "__main__":
    main()
