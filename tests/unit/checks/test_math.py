import pytest

from fairsweep_definitions.checks.builtin import math
from fairsweep_definitions.errors import InputError
from tests.support.checking import FLOOR, result

MATH = {"type": "math", **FLOOR}


def scored(output, expected):
    return result(MATH, output, case={"expected": expected})


@pytest.mark.parametrize(
    ("output", "expected", "passes"),
    [
        ("1/4", r"\frac{3}{4}", False),
        ("0.75", "3/4", True),
        (r"First $\frac14$, and so \(\boxed{\dfrac{6}{8}}\).", r"\frac{3}{4}", True),
        (r"\frac{1}{\sqrt{2}}", "sqrt(2)/2", True),
        ("The answer is 2*sqrt(3).", r"\sqrt{12}", True),
        ("So it comes to 2x + 1.", "1+2x", True),
        ("So it comes to 2x + 1.", "1", False),
        ("It is 2 pi", "2", False),
        ("x**2 - 1", "(x-1)(x+1)", True),
        ("She has 3 bags, so she makes $1,200 a day.", "1200", True),
        ("Answer: 18 dollars, from 9 eggs", "18", True),
        (r"$\boxed{(1, 2)}$", "(2, 1)", False),
        (r"$\boxed{7}$", r"Add $3$ and $4$ to get $\boxed{7}$.", True),
        (r"$\boxed{\text{east}}$", r"\text{east}", True),
        ("-2", ["2", "-2"], True),
        ("I cannot say.", "2", False),
    ],
)
def test_the_final_answer_is_compared_as_mathematics(output, expected, passes):
    assert scored(output, expected).passed is passes


def test_a_gold_that_is_no_mathematics_fails_no_answer():
    assert scored("2", r"\frac{1}{").state == "not_measured"


def test_an_endless_comparison_is_not_measured_and_the_next_one_is(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(math, "MAX_MATH_SECONDS", 0.3)
        found = scored(r"$\boxed{9^{9^{9^{9}}}}$", "2")
    assert (found.status, found.details) == ("ERROR", {"cause": "math_timeout"})
    assert scored("2", "2.0").passed


def test_without_the_extra_it_is_refused_before_the_run(monkeypatch):
    monkeypatch.setattr(math, "_is_installed", lambda: False)
    with pytest.raises(InputError, match=r"fairsweep\[math\]"):
        scored("2", "2")
