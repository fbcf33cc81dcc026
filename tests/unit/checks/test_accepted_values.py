"""Expected arguments with several accepted values, in the plain form and in BFCL's."""

from itertools import permutations

import pytest

from fairsweep.reports.sections.conversation import against_expected
from fairsweep_definitions.data.cases import ExpectedTool
from tests.unit.checks.test_basic import basic

UNIT = {"$one_of": ["km", "mi"], "$optional": True}
PLAIN = {"name": "f", "arguments": {"legs": [{"to": {"$one_of": ["Rome", "Roma"]}, "unit": UNIT}]}}
BFCL = {"f": {"legs": [[{"to": ["Rome", "Roma"], "unit": ["km", "mi", ""]}]]}}


def passes(expected, *arguments, tools=(), **options):
    answer = {
        "output": "Done.",
        "tool_calls": [{"name": "f", "arguments": each} for each in arguments],
    }
    case = {"expected_tools": expected, "tools": list(tools)}
    return basic("tools", answer, case, **options).passed


@pytest.mark.parametrize("gold", [PLAIN, BFCL])
@pytest.mark.parametrize(
    ("legs", "is_right"),
    [
        ([{"to": "Roma"}], True),
        ([{"to": "Rome", "unit": "mi"}], True),
        ([{"to": "Bern"}], False),
        ([{"to": "Rome", "unit": "ft"}], False),
        ([{"unit": "km"}], False),
        ([{"to": "Rome", "by": "air"}], False),
        ([{"to": "Rome"}] * 2, False),
        ([{"to": UNIT}], False),
    ],
)
def test_choices_hold_at_any_depth_and_the_sheet_agrees(gold, legs, is_right):
    assert passes([gold], {"legs": legs}) is is_right
    stored = [ExpectedTool.model_validate(gold).model_dump()]
    table = against_expected(stored, [{"name": "f", "arguments": {"legs": legs}}], [], str)
    assert ("as expected" in repr(vars(table.rows[0]))) is is_right


def test_only_bfcl_reads_text_loosely():
    assert [passes([gold], {"legs": [{"to": "ROME."}]}) for gold in (PLAIN, BFCL)] == [False, True]


def test_a_default_stands_for_a_missing_argument_except_in_bfcl():
    tools = [{"name": "f", "parameters": {"properties": {"n": {"default": 1}}}}]
    for accepted, is_right in (([2, 1], True), ([2, 3], False)):
        gold = {"name": "f", "arguments": {"n": {"$one_of": accepted}}}
        assert passes([gold], {}, tools=tools) is passes([gold], {"n": 1}, tools=tools) is is_right
    assert not passes([{"f": {"n": [2, 1]}}], {}, tools=tools)


def test_calls_are_paired_so_that_every_expected_one_is_met():
    golds = [{"f": {"n": accepted}} for accepted in ([1, 2, 3], [1, 2], [1])]
    for order in permutations([1, 2, 3]):
        assert passes(golds, *({"n": n} for n in order), extra_calls=False)
    assert not passes(golds, {"n": 1}, {"n": 3}, {"n": 3})


def test_extra_calls_can_be_forbidden():
    gold = [{"name": "f", "arguments": {"n": 1}}]
    assert passes(gold, {"n": 1}, {"n": 2}, only=True)
    assert not passes(gold, {"n": 1}, {"n": 1}, extra_calls=False)
    assert (passes([], extra_calls=False), passes([], {}, extra_calls=False)) == (True, False)


@pytest.mark.parametrize("choice", [{"$one_of": []}, {"$optional": "km"}, UNIT | {"other": 1}])
def test_a_choice_that_is_written_wrongly_is_refused(choice):
    with pytest.raises(ValueError, match=r"\$one_of"):
        ExpectedTool(name="f", arguments={"deep": [choice]})
