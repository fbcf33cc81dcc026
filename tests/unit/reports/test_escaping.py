from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from fairsweep.reports.writers.escaping import many_lines, markdown, one_line

PIECES = [*"\\`*_[]()<>|~$#-+=!&;:@. \n\ta1", "http://", "www.", "&amp;", "1. ", "![", "\x1b", "\0"]
syntax = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)
any_text = st.text(st.characters(exclude_categories=()))
seeded = settings(derandomize=True, max_examples=200, deadline=None)


@seeded
@given(syntax)
@pytest.mark.parametrize("frame", ["{}", "- {}", "### {}", "> {}", "| h |\n| --- |\n| {} |"])
def test_markdown_shows_any_text_as_itself_wherever_it_is_put(frame, text):
    shown = one_line(text).strip()
    if not shown:
        return
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    tokens = parser.parse(frame.format(markdown(text)))
    assert [token.type for token in tokens] == [t.type for t in parser.parse(frame.format("x"))]
    inline = [token for token in tokens if token.type == "inline"][-1].children
    assert {child.type for child in inline} == {"text"}
    assert "".join(child.content for child in inline).replace("\u200b", "") == shown


@pytest.mark.parametrize(
    ("text", "escaped"),
    [
        ("@everyone", "@&#8203;everyone"),
        ("a@b.org", "a@&#8203;b.org"),
        ("fixes #12", "fixes #&#8203;12"),
        ("https://example.com", r"https\://example.com"),
        ("www.example.com", r"www\.example.com"),
        ("$x$", r"\$x\$"),
    ],
)
def test_markdown_triggers_none_of_githubs_extensions(text, escaped):
    assert markdown(text) == escaped


def test_ordinary_names_and_prices_are_left_readable_in_markdown():
    text = "+23.6 points (17.2 to 30.0) of pass@4 for grid-small_v2, at $1.20"
    assert markdown(text) == text


@seeded
@given(any_text)
def test_any_text_survives_as_xml_and_as_utf8(text):
    element = ElementTree.Element("text")
    element.text = many_lines(text)
    read_back = ElementTree.fromstring(ElementTree.tostring(element, encoding="utf-8"))
    assert (read_back.text or "") == many_lines(text)


@seeded
@given(any_text)
def test_one_line_never_breaks_a_line(text):
    assert len(one_line(text).splitlines()) <= 1
