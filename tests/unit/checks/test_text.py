"""Numbers, words and data are read as they were meant, or are not measured."""

from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairsweep_definitions.checks.matchers.numbers import last_number
from fairsweep_definitions.errors import InputError
from tests.support.checking import FLOOR, ScriptedJudge, case_of, plan_of, result

EN_DASH, MINUS, TIMES = "\u2013", "\u2212", "\u00d7"


def check(kind, output, expected, **options):
    return result({"type": kind, **FLOOR, **options}, output, case={"expected": expected})


@pytest.mark.parametrize(
    ("text", "value"),
    [
        *[(text, "3/4") for text in ("3/4", r"$\frac{3}{4}$", r"\dfrac34", "¾", "3 / 4", "0,75")],
        *[(text, "3/2") for text in ("1 1/2 cups", r"1\frac{1}{2}", "1½", "15e-1")],
        *[(text, 1234) for text in ("1 234", "1{,}234", r"1\,234", "1'234", "1\u202f234", "1,234")],
        *[(text, -5) for text in (f"{EN_DASH}5", f"{MINUS}5", "-₹5", "-$5", "$-5", "-R$ 5")],
        *[(text, -5) for text in (r"-\$5", "-USD 5", "It is negative 5.", "**-5**", "x = -5")],
        *[(text, 5) for text in ("pages 3-5", "- 5", "5!", "$5/hour", "3%-5%", r"\boxed{5}")],
        *[(text, 5) for text in ("2 + 3 = 5", "5 m^2", r"5^\circ", "<a>5</a>", "Step 1 **5**")],
        *[(text, 5) for text in ("It is 5 a day", "Answer:5", "_5_", "1, 3, 5", "It is\u20145")],
        ("1.234,5", "1234.5"),
        ("1.234.567", 1234567),
        ("12,34,567", 1234567),
        (r"-\frac{1}{2}", "-1/2"),
        (rf"1.5 {TIMES} 10^{{-3}}", "0.0015"),
        ("\uff11\uff12", 12),
    ],
)
def test_a_number_is_read_whole(text, value):
    assert last_number(text).values == (Fraction(value),)


@pytest.mark.parametrize(
    "text",
    [
        r"\sqrt{2}", "sqrt(2)", "√2", "3^2", "x^{2}", "2^n", "2²", r"2\pi", "2π", "2x",
        "x + 2", "x-2",
        "5 - 2", "3*2", "2 + x", r"\frac{\pi}{2}", r"\frac{2}{x}", "pi/2", "1:2", "(1, 2)", "1.0.2",
        "2024-01-02", "1/1/2", "2/0", r"2.\overline{x}", r"\log_2", "5 ± 2", "x > 2", "1e2222",
        r"[2,\infty)", "2" * 5000, "2t", "2e", "3e - 1", "2x + 1", "3xy", r"2\theta", "2θ", "5M",
        r"4\sqrt(3)", "4:30", "6 squared", "3 and a half", "the square root of 2", "3 over 4",
    ],
    ids=lambda text: text[:20],
)  # fmt: skip
def test_a_piece_of_an_expression_is_never_the_number(text):
    assert last_number(text).values == ()


@pytest.mark.parametrize(
    ("output", "expected", "passed"),
    [
        ("1/4", r"\frac{3}{4}", False),
        ("1/4", "3/4", False),
        ("3/4", "0.75", True),
        ("1 234", "234", False),
        ("Rooms 1 234", "234", None),
        ("Rooms 1 234", "7", False),
        ("3,14", "14", None),
        ("5 million", "5", None),
        (r"5 \text{ million}", "5", None),
        ("2 dozen", "2", None),
        (f"9.1 {TIMES} 10⁻³¹ kg", "9.1e-31", True),
        (f"9.2 {TIMES} 10⁻³¹ kg", "9.1e-31", False),
        ("It took 5s, for 3kg on the 2nd", "2", True),
        ("5 million", "5 million", True),
        (r"\sqrt{2}", "2", None),
        ("2", r"\sqrt{2}", None),
        ("2", [r"\sqrt{2}", "2"], True),
    ],
)
def test_number_gives_a_verdict_only_when_every_reading_agrees(output, expected, passed):
    negated = None if passed is None else not passed
    assert check("number", output, expected).passed is passed
    assert check("number", output, expected, negate=True).passed is negated


def test_a_gold_that_is_an_expression_is_pointed_out_before_the_run():
    plan = plan_of({"it": {"type": "number", **FLOOR}}, [case_of(expected=r"2\pi")])
    assert "type: math" in plan.warnings[0]


@settings(derandomize=True, max_examples=200)
@given(st.text(rf"0123 .,/-+^e{{}}()\frac½x'{MINUS}", max_size=12))
def test_any_text_with_a_digit_gives_a_numeral(text):
    assert (last_number(text) is None) == set(text).isdisjoint("0123½")


CITY = '{"city": "Zürich", "big": true}'


@pytest.mark.parametrize(
    ("kind", "options", "output", "expected", "passes"),
    [
        ("exact", {}, "Zu\u0308rich", "Zürich", True),
        ("exact", {"extract": "(Zü.+)"}, "In Zu\u0308rich", "Zu\u0308rich", True),
        ("exact", {}, "x²", "x2", False),
        ("contains", {}, "In Zürich.", "Zu\u0308rich", True),
        ("contains", {}, "Zu\u0308rich", "Zu", False),
        ("regex", {"pattern": "^Zü"}, "Zu\u0308rich", "", True),
        ("exact", {}, '{"big":true,\n"city":"Z\\u00fcrich"}', CITY, True),
        ("exact", {}, '{"big": 1, "city": "Zürich"}', CITY, False),
        ("exact", {}, f"{CITY} or not", CITY, False),
        ("exact", {}, "[2, 1]", "[1, 2]", False),
        ("contains", {}, 'So {"a": {"big":true,"city":"Zürich"}}.', CITY, True),
        ("exact", {"normalize": "squad"}, "The  Eiffel Tower!", "eiffel tower", True),
        ("exact", {"normalize": "squad"}, "Eiffel Tower, Paris", "eiffel tower", False),
        ("exact", {"normalize": "squad"}, "the", "A", False),
        ("exact", {"normalize": "squad"}, "a.", "A", True),
        ("contains", {"normalize": "squad"}, "Anything", "%", False),
        ("contains", {"whole_word": True}, "I do not know.", "no", False),
        ("contains", {"whole_word": True}, "I know: no.", "no", True),
        ("contains", {"whole_word": True}, "14, 4.5, 0.4, 3/4, 4,000 or -4", "4", False),
        ("contains", {"whole_word": True}, "It has 4.", "4", True),
        ("contains", {"whole_word": True}, "I can't.", "can", False),
        ("contains", {"whole_word": True}, "In C++, yes.", "C++", True),
        ("contains", {"whole_word": True}, "首都是北京市", "北京", True),
        ("exact", {}, "Bombay", ["Mumbai", "Bombay"], True),
        ("exact", {}, "Pune", ["Mumbai", "Bombay"], False),
        ("exact", {"negate": True}, "Bombay", ["Mumbai", "Bombay"], False),
        ("exact", {"extract_expected": "# (.+)"}, "b", ["x", "1 # a", "2 # b"], True),
        ("contains", {}, "Pune", ["Mumbai", " "], False),
        ("contains", {}, "It is Bombay.", ["Mumbai", "Bombay"], True),
    ],
)
def test_words_and_data_are_compared_as_meant(kind, options, output, expected, passes):
    assert check(kind, output, expected, **options).passed is passes


@pytest.mark.parametrize(
    ("output", "expected", "options", "score"),
    [
        ("商店在早上九点开门", "商店早上九点开门", {}, 16 / 17),
        ("店は朝の九時に開きます。", "店は朝九時に開きます", {}, 20 / 21),
        ("用Python写", "Python", {}, 1 / 2),
        ("का", "की", {}, 0),
        ("Zu\u0308rich", "Zürich", {}, 1),
        ("%", "%", {}, 1),
        ("&", "%", {}, 0),
        ("the", "the pump", {}, 2 / 3),
        ("the", "the pump", {"normalize": "squad"}, 0),
        ("A", "A", {"normalize": "squad"}, 1),
        ("old pump", ["valve", "pump"], {}, 2 / 3),
    ],
)
def test_f1_counts_the_tokens_of_any_script(output, expected, options, score):
    assert check("f1_score", output, expected, **options).score == pytest.approx(score)


@pytest.mark.parametrize(
    "settings",
    [
        {"type": "contains", "value": ""},
        {"type": "regex", "pattern": ""},
        {"type": "exact", "extract": ""},
        {"type": "forbidden_tools", "names": [""]},
    ],
)
def test_an_empty_option_is_refused(settings):
    with pytest.raises(InputError, match=rf"checks\.it\.{list(settings)[1]}: an? (empty|blank)"):
        plan_of({"it": settings | FLOOR}, [case_of(expected="Oslo")])


def test_the_judge_is_told_that_any_one_gold_is_enough():
    judge = ScriptedJudge()
    for expected in (["Mumbai", "Bombay"], ["Mumbai"], "Mumbai"):
        result({"type": "similarity"}, "Bombay", judge, case={"expected": expected})
    several, one, plain = judge.questions
    assert "any one of them is enough.\n- Mumbai\n- Bombay" in several.user
    assert one == plain
