"""A call means the same with or without the defaults that its tool declares."""

import pytest

from fairsweep.reports.sections.conversation import against_expected
from tests.support.checking import result

SEAT = {"properties": {"aisle": {"default": False}, "next": {"$ref": "#/$defs/Seat"}}}
SCHEMA = {
    "$defs": {"Seat": SEAT},
    "required": ["city"],
    "properties": {
        "city": {"default": "Oslo"},
        "bags": {"default": 1},
        "note": {"default": None},
        "seats": {"anyOf": [{"items": {"$ref": "#/$defs/Seat"}}, {"type": "null"}]},
    },
}
CHECK = {"type": "tools", "order": True, "floor": {"not_derivable": "Any call."}}


def passes(expected, given, **answer):
    case = {
        "tools": [{"name": "book", "input_schema": SCHEMA}],
        "expected_tools": [{"name": "book", "arguments": expected}],
    }
    calls = [{"name": "book", "arguments": given}]
    return result(CHECK, {"tool_calls": calls, **answer}, case=case).passed


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ({}, {"bags": 1.0, "note": None}, True),
        ({"seats": [{"next": {}}]}, {"seats": [{"aisle": False, "next": {"aisle": False}}]}, True),
        ({}, {"bags": 2}, False),
        ({}, {"bags": True}, False),
        ({}, {"bags": None}, False),
        ({}, {"city": "Oslo"}, False),
        ({"seats": [{}]}, {"seats": [{"aisle": True}]}, False),
    ],
)
def test_only_an_optional_parameters_default_may_be_left_out(one, other, same):
    assert passes(one, other) is passes(other, one) is same


def test_an_answer_cannot_declare_another_default_than_the_case():
    own = [{"name": "book", "parameters": {"properties": {"bags": {"default": 2}}}}]
    assert not passes({"bags": 2}, {}, tools=own)


def test_a_cases_page_agrees_with_the_check():
    expected, made = (
        [{"name": "book", "arguments": {}}],
        [{"name": "book", "arguments": {"bags": 1}}],
    )
    table = against_expected(expected, made, [{"name": "book", "parameters": SCHEMA}], str)
    assert "as expected" in repr(table.rows[0].cells)
