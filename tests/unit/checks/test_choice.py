import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairsweep_definitions.checks.matchers.choices import Choices
from fairsweep_definitions.errors import InputError
from tests.support.checking import case_of, plan_of, result

METALS = ["wood", "iron", "iron oxide", "a glass pane"]
FROM_CASE = {"type": "choice", "options": "$case.metadata.choices"}


def chosen(answer, texts=METALS):
    return "".join(sorted("ABCD"[i] for i in Choices(tuple("ABCD"), tuple(texts)).chosen(answer)))


@pytest.mark.parametrize(
    "answer",
    [
        "B", "b", "(B)", "B.", "**B**", "B) iron", "B. Iron", "Iron.", "It is iron.", "Option B",
        "Answer: B", "answer: b", "**Answer:**\n\nB", r"So $\boxed{\text{B}}$.",
        "<answer>B</answer>",
        '{"answer": "B"}', "The answer is (B) because wood is no metal.", "I think B.",
        "A metal conducts, so the answer is B.", "The answer is A. No, wait: the answer is B.",
        "A. wood burns\nB. iron rusts\n\nThe correct option is B", "It is not A, it is B.",
        "B\n\nWhy:\nA. Wood is no metal.", "B. Iron is a metal, whereas wood is not.",
        "It is iron, not wood.", "A is wrong. B is right.", "The answer is B, wood floats.",
        "The answer is iron, as vitamin C shows.", "答案是B", "The answer is B, A is a trap.",
    ],
)  # fmt: skip
def test_one_choice_is_found_however_it_is_put(answer):
    assert chosen(answer) == "B"


@pytest.mark.parametrize(
    ("answer", "letters"),
    [
        ("A", "A"),
        ("The answer is A because it floats.", "A"),
        ("It is iron oxide.", "C"),
        ("The answer is a glass pane.", "D"),
        ("A glass pane", "D"),
        ("A hard question.", ""),
        ("The answer is a mystery.", ""),
        ("I do not know.", ""),
        ("The environment is Cold.", ""),
        ("E", ""),
        ("The answer is not B.", ""),
        ("A or B", "AB"),
        ("The answer is A, B and C.", "ABC"),
        ("Answer: (A) wood or (B) iron", "AB"),
        ("Answer: B/C", "BC"),
        ("Either wood or iron.", "AB"),
        ("A. iron", "AB"),
        ("A. wood\nB. iron\nC. iron oxide\nD. a glass pane", "ABCD"),
    ],
)
def test_an_answer_can_choose_none_or_several(answer, letters):
    assert chosen(answer) == letters


@pytest.mark.parametrize(
    "answer",
    [
        "Answer: B. A tempting answer is D.", "Answer: B\nSome might think the answer is A.",
        "Answer: B\nIf it had to float, the answer would be A.", "B\n\nThe wrong answer is D.",
        "It is B. A popular choice is D.", "Answer: B. Option A is wrong. D is right, for windows.",
        "Answer: A. That is wrong, the answer is B.", "Answer: A\nWait, actually it's B.",
        "Answer: D. Hmm, I change my answer to B.", "If it rusts, the answer would be B.",
        "Option A burns. Option D breaks. Option B is the best choice.",
        "(A) burns. (C) is rust. (D) breaks. That leaves (B).",
        "A is correct. C is correct. Therefore B is the answer.",
        "Option A burns.\n\n## Answer\n\n> B. iron\n\nGood luck!",
        "Answer:\nA. It burns.\nB. It holds.\nC. It crumbles.\nSo, B.",
        "None of the options is exact, but the closest is B.", "It is B. None of the others fit.",
        "B. Iron is the one that we get from the", "Option A burns.\nAnswer B",
        "Answer: «B»", "The answer is \u2018B\u2019.", "Answer: *B*", "_B_", "Answer \u2014 B",
        "Answer: <b>B</b>", "Answer: 【B】", "Answer\uff1a\uff22", "**Answer** - _iron_",
    ],
)  # fmt: skip
def test_a_remark_a_review_or_a_wrapping_does_not_hide_the_choice(answer):
    assert chosen(answer) == "B"


@pytest.mark.parametrize(
    "answer",
    [
        "الإجابة: B", "الإجابة الصحيحة هي: ب", "উত্তরঃ B", "উত্তর: খ", "Antwort: B",
        "Die richtige Antwort ist B.", "Respuesta: B", "La respuesta correcta es la B.",
        "Réponse\u00a0: B", "उत्तर: B", "Jawaban: B", "Jawabannya adalah B.", "Risposta: B",
        "答え\uff1aB", "正解はBです。", "정답: B", "정답은 B입니다.", "Resposta: B", "Jibu: B",
        "Ìdáhùn: B", "答案\uff1aB", "答\uff1a\uff22",
    ],
)  # fmt: skip
def test_the_answer_words_of_other_languages_are_read(answer):
    assert chosen(f"(A), (C), (D)?\n{answer}") == "B"


@pytest.mark.parametrize(
    ("answer", "letters"),
    [
        ("The capacitance is $C = Q/V$.", ""),
        ("With $D_1$ known, the drag is D and then we", ""),
        ("The mass is 30 g, which we divide by", ""),
        ("I get 20 g at first, then 25. None of these match.", ""),
        ("It is between 5 g and 40 g.", ""),
        ("Antwort: B oder C", "BC"),
        ("Answer: “A” or “D”", "AD"),
        ("A is correct. D is correct.", "AD"),
    ],
)
def test_a_mention_or_a_hedge_is_not_one_choice(answer, letters):
    assert chosen(answer, ["10 g", "20 g", "30 g", "40 g"]) == letters


def test_rejecting_the_options_can_be_an_option():
    assert chosen("It is 7, so none of the above.", ["5", "6", "None of the above"]) == "C"


def test_options_can_be_numbers_or_differ_only_in_capitals():
    assert chosen("The answer is 4.5.", ["4", "5", "4.5", "-4"]) == "C"
    assert chosen("It comes to -4", ["4", "5", "4.5", "-4"]) == "D"
    assert chosen("Answer: Tt", ["TT", "Tt", "tt", "none"]) == "B"


@settings(derandomize=True, max_examples=100)
@given(st.text("ABab().,\n ironwd*", max_size=30), st.sampled_from("ABCD"))
def test_a_closing_statement_outranks_all_before_it(before, letter):
    assert chosen(f"{before}\nAnswer: {letter}") == letter


def scored(answer, expected, choices=METALS, **options):
    case = {"expected": expected, "metadata": {"choices": choices}}
    return result(FROM_CASE | options, answer, case=case)


@pytest.mark.parametrize(
    ("expected", "choices", "options"),
    [
        ("B", METALS, {}),
        ("(b)", 4, {}),
        ("B", "4", {}),
        ("Iron", METALS, {}),
        ("B. iron", METALS, {}),
        ("iron", ["A. wood", "B. iron"], {}),
        ("iron", "['wood' 'iron']", {}),
        ("iron", {"A": "wood", "B": "iron"}, {}),
        ("B", {"label": ["A", "B"], "text": ["wood", "iron"]}, {}),
        ("B", [{"label": "A", "text": "wood"}, {"label": "B", "text": "iron"}], {}),
        ("iron", [{"text": "wood"}, {"text": "iron"}], {}),
        ("1", [0, 4, 1], {"first_index": 0}),
        ("2", METALS, {"first_index": 1}),
        ("2", ["wood", "iron"], {}),
        ("15", [12, 15], {}),
        ("1", [2, 1, 3], {"expected_is": "text"}),
        (["C", "B"], METALS, {}),
    ],
)
def test_the_gold_is_a_letter_a_text_or_an_index(expected, choices, options):
    assert scored("B", expected, choices, **options).passed
    assert scored("A", expected, choices, **options).details == {"cause": "wrong_choice"}


@pytest.mark.parametrize(
    ("expected", "choices", "options", "message"),
    [
        ("1", METALS, {}, "`first_index: 0` or `first_index: 1`"),
        ("A", ["B", "A"], {}, "`expected_is: letter` or `expected_is: text`"),
        ("0", METALS, {"first_index": 1}, "none of the 4 options"),
        ("tin", METALS, {}, "none of the 4 options"),
        ("A", "wood, iron", {}, "2 to 26 options"),
    ],
)
def test_a_gold_that_names_no_one_option_is_refused(expected, choices, options, message):
    with pytest.raises(InputError, match="for case 'one'") as refused:
        scored("B", expected, choices, **options)
    assert message in str(refused.value)


@pytest.mark.parametrize(
    ("options", "choices", "expected", "floor"),
    [
        (5, None, "B", 1 / 5),
        (["$case.metadata.choices", "iron"], "wood", "B", 1 / 2),
        ("$case.metadata.choices", METALS, "B", 1 / 4),
        ("$case.metadata.choices", METALS, ["B", "C"], 1 / 2),
        ("$case.metadata.choices.all", {"all": [{"text": t} for t in METALS]}, "B", 1 / 4),
        ("$case.metadata.choices.count", '{"count": 5}', "B", 1 / 5),
        ("$case.metadata.choices", "['a' 'b' 'c']", "B", 1 / 3),
        ("$case.metadata.choices", {"label": list("ABC"), "text": list("xyz")}, "B", 1 / 3),
    ],
)
def test_it_derives_its_floor(options, choices, expected, floor):
    case = case_of(expected=expected, metadata={"choices": choices})
    plan = plan_of({"it": {"type": "choice", "options": options}}, [case])
    assert plan.checks["it"].floor.chance(case) == floor


def test_a_dotted_path_reaches_the_options():
    choices = {"of": [{"name": "wood"}, {"name": "iron"}]}
    assert scored("Iron", "B", choices, options="$case.metadata.choices.of.name").passed
    with pytest.raises(InputError, match=r"Did you mean `choices\.of`"):
        scored("Iron", "B", choices, options="$case.metadata.choices.off")
