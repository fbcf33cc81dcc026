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


SMALL = [
    (r"4.1 \times 10^{-21}", r"8.2 \times 10^{-21}", False),
    (r"41 \times 10^{-22}", r"4.1 \cdot 10^{-21}", True),
    (r"\frac{1}{3^{50}}", "3^{-51}", False),
    ("0.0000002", "0.0000001", False),
    ("0.0000002", "0", False),
    (r"(1, 2 \times 10^{-20}, 3)", "(1, 10^{-20}, 3)", False),
    (r"2 \cdot 10^{-30} x", "10^{-30} x", False),
    ("e^{-80}", "e^{-90}", False),
    ("2^{200} + 1", "2^{200}", False),
    ("0.142857", "1/7", True),
    (r"0.\overline{3}", "1/3", True),
    (r"0.\overline{3}", "0", False),
    ("0.3", r"0.\overline{3}", False),
    (r"-2.1\bar6", "-13/6", True),
    (r"0.\dot{1}4285\dot{7}", "1/7", True),
    (r"1.42857 \times 10^{-9}", r"\frac{1}{7 \cdot 10^8}", True),
    ("0.1x + 0.2x", "0.3x", True),
    (r"\sqrt{3 + 2\sqrt{2}}", r"1 + \sqrt{2}", True),
    (r"25\%", "25", True),
    (r"12.5\%", "1/8", True),
    (r"\infty", r"-\infty", False),
    (r"\begin{pmatrix} 0.5 \\ 1 \end{pmatrix}", r"\begin{pmatrix} 1/2 \\ 1 \end{pmatrix}", True),
]
PARTS = [
    ("7", "7t", False),
    ("7d", "7", False),
    ("7 t", "7t", True),
    ("x + 3", "x + 3 m", False),
    ("7", "7m", None),
    ("7 m", "7", True),
    ("7cm", "7", True),
    (r"7 \text{ cm}^2", "7", True),
    (r"9.8 \, \mathrm{m/s^2}", "9.8", True),
    ("7", "7 square feet", True),
    (r"7 \text{ km}", "7 cm", False),
    (r"7\mathrm{i}", "7", False),
    (r"30^\circ", "30", True),
    ("30°", "30", True),
    ("41_6", "41_5", False),
    (r"6\sqrt(5)", "6", False),
    (r"6\sqrt(5)", r"\sqrt{180}", True),
    (r"6 + \frac{1}{2} \nonsense{", "6", False),
    (r"3 \text{ billion dollars}", "3", None),
    ("3 billion", "3,000,000,000", True),
]
NOT_FORMULAS = [
    ("1:20", "2:40", False),
    (r"2:40 \text{ p.m.}", "14:40", True),
    ("2:40 am", "2:40 PM", False),
    ("2:40 pm", "2:40", True),
    ("3/10", "3:10", None),
    ("2:6", "1:3", True),
    ("1:3:2", "1:2:3", False),
    ("2:4:6", "1:2:3", True),
    ("2020-03-04", "2020-04-03", False),
    ("stew", "west", False),
    ("on", "no", False),
    (r"\text{West}", "west", True),
    ("yx", "xy", True),
    ("cba", "abc", True),
    ("-3.75", "-3 3/4", True),
    ("3¾", "15/4", True),
]
E_NOTATION = [
    ("45000", "4.5e4", True),
    ("4.5E+04", "45000", True),
    ("6e-12", "5e-12", False),
    ("0.005", "5e-3", True),
    ("e + e", "2e", True),
    ("-2 + 5e", "5e - 2", True),
    ("0.05", "5e - 2", False),
    ("5e-2", "5e - 2", None),
]


@pytest.mark.parametrize(("box", "expected", "passes"), SMALL + PARTS + NOT_FORMULAS + E_NOTATION)
def test_all_of_an_answer_is_read_as_what_it_is(box, expected, passes):
    assert scored(rf"So it is $\boxed{{{box}}}$.", expected).passed is passes


@pytest.mark.parametrize(
    ("output", "right", "wrong"),
    [
        (r"\boxed{3}, no, \boxed{8}", "8", "3, 8"),
        (r"Half is \boxed{4}, and so all is \boxed{8}.", "8", "4, 8"),
        (r"\boxed{8}. I used \boxed{} as asked.", "8", "3"),
        (r"The final answer is $3$. I hope so. Oops: \boxed{8}", "8", "3"),
        (r"\boxed{3}. Wait, the answer is 8.", "8", "3"),
        (r"\boxed{8}. A common wrong answer is \boxed{3}.", "8", "3"),
        (r"\boxed{8}. This final answer is in line with step 3.", "8", "3"),
        (r"$x = \boxed{3}$ or $x = \boxed{8}$", "8, 3", "8"),
        (r"\boxed{1}, \boxed{3}, and \boxed{8}", "1, 3, 8", "8"),
        (r"The least is \boxed{3} and the most is \boxed{8}.", "3, 8", "8"),
        ("So x = 3 or x = 8.", "3, 8", "8"),
        ("The answer is $3$ and $8$.", "3, 8", "8"),
        (r"It is $6\sqrt(5)$ long.", r"6\sqrt5", "6"),
        ("The answer is 3 thousand people.", "3000", "3"),
        ("The answer is 3 squared.", "9", "3"),
        ("5 + 3\n#### 8", "8", "3"),
        ('{"step": 3, "answer": 8}', "8", "3"),
        ("答案是8。", "8", "3"),
        ("The answer is 8 (since 5 + 3).", "8", "3"),
        (r"The answer is \frac{3}{8} of the pie.", "0.375", "8"),
        ("It is negative 3.", "-3", "3"),
        ("It was $3 and is now $8.", "8", "3"),
        ("The charge is 4.8 \u00d7 10⁻¹⁹ C.", "4.8e-19", "1.6e-19"),
        ("The answer is west.", "west", "stew"),
        ("It leaves at 2:40 p.m. today.", "14:40", "2:40 am"),
    ],
)
def test_the_answer_that_stands_at_the_end_is_the_one_compared(output, right, wrong):
    assert scored(output, right).passed
    assert not scored(output, wrong).passed


def test_a_box_that_was_cut_off_is_no_answer():
    assert scored(r"\boxed{3}. Wait, it is \boxed{3", "3").passed is False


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
