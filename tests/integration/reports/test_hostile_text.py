"""Names, ids and answers that look like markup, commands or paths stay text everywhere."""

import io
import json
import re
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt
from pypdf import PdfReader
from rich.console import Console

from fairsweep.ledger.reader import Ledger
from fairsweep.reports.render import render
from fairsweep.reports.writers import pdf_canvas
from fairsweep.reports.writers.printing import print_summary
from tests.support.cli import document, fairsweep
from tests.support.reported_runs import HOSTILE, HOSTILE_ANSWER, HOSTILE_NAME, rendered, result

CONTROL_CHARACTER = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028]")


def assert_is_text(shown, spelled=(r"\x1b[2J", r"\x00", r"\ud800")):
    assert not CONTROL_CHARACTER.search(shown)
    # Wrapping may break a line anywhere.
    unbroken = "".join(shown.split())
    for text in (*HOSTILE, *spelled):
        assert text in unbroken


def quoting_the_answer(folder):
    """The run's document, with the hostile answer wherever a message may quote one."""
    found = result(folder)
    finding = found.findings[0].model_copy(update={"example": HOSTILE_ANSWER})
    return found.model_copy(update={"findings": [finding], "warnings": [HOSTILE_ANSWER]})


def report(folder, format_name):
    with Ledger.open(folder) as ledger:
        return render(ledger, quoting_the_answer(folder), format_name)


def test_in_the_text_report(hostile_run):
    assert_is_text(report(hostile_run, "text").decode())


def test_in_the_summary_on_a_colour_terminal(hostile_run):
    screen = io.StringIO()
    console = Console(file=screen, force_terminal=True, color_system="standard", width=80)
    print_summary(quoting_the_answer(hostile_run), console)
    assert_is_text(re.sub("\x1b\\[[0-9;]*m", "", screen.getvalue()))


def test_in_json(hostile_run):
    content = report(hostile_run, "json").decode("ascii")
    assert not CONTROL_CHARACTER.search(content)
    assert json.loads(content)["warnings"] == [HOSTILE_ANSWER]
    assert json.loads(content)["pairs"][0]["arm"] == HOSTILE_NAME


def test_in_markdown(hostile_run):
    page = MarkdownIt("commonmark").enable("table").render(report(hostile_run, "md").decode())
    root = ElementTree.fromstring(f"<page>{page}</page>")
    assert_is_text("".join(root.itertext()).replace("\u200b", ""))
    assert not {element.tag for element in root.iter()} & {"script", "img", "a", "h1", "div"}
    arm = root.find(".//tbody/tr[2]/td")
    assert_is_text(arm.text.replace("\u200b", ""), spelled=[])


def test_in_junit(hostile_run):
    root = ElementTree.fromstring(report(hostile_run, "junit"))
    assert_is_text(root.find("testsuite/system-out").text)
    assert_is_text(root.find("testsuite").get("name"), spelled=[r"\x1b[2J"])


@pytest.mark.parametrize("has_font", [True, False])
def test_in_the_pdf_with_and_without_an_installed_font(hostile_run, monkeypatch, has_font):
    if not has_font:
        monkeypatch.setattr(pdf_canvas, "installed_font", lambda: None)
    pages = PdfReader(io.BytesIO(report(hostile_run, "pdf"))).pages
    cyrillic = "Привет" if pdf_canvas.installed_font() else r"\u041f\u0440"
    spelled = [r"\x1b[2J", r"\x00", r"\ud800", r"\u65e5\u672c", cyrillic]
    assert_is_text("\n".join(page.extract_text() for page in pages), spelled)
    assert not any(page.annotations for page in pages)


def test_in_the_page(hostile_run, page):
    page.set_content(rendered(hostile_run, "html").decode())
    assert page.locator("script, img, a:not(nav a), [onerror]").count() == 0
    assert_is_text(page.locator("h1").inner_text(), spelled=[r"\x1b[2J"])
    assert_is_text(page.locator(".side-by-side").last.text_content())


def test_in_show(hostile_run):
    done = fairsweep("show", hostile_run, HOSTILE_NAME, cwd=hostile_run)
    assert done.returncode == 0
    assert_is_text(done.stdout)
    assert "| # Heading" in done.stdout


def test_in_show_as_json(hostile_run):
    done = fairsweep("show", hostile_run, HOSTILE_NAME, "--json", cwd=hostile_run)
    assert not CONTROL_CHARACTER.search(done.stdout)
    assert document(done)["arms"][1]["reps"][0]["answer"]["output"] == HOSTILE_ANSWER


def test_in_show_on_a_terminal_that_knows_only_ascii(hostile_run):
    ascii_only = {"PYTHONIOENCODING": "ascii"}
    done = fairsweep("show", hostile_run, "plain", cwd=hostile_run, env=ascii_only)
    assert_is_text(done.stdout, spelled=[r"\u65e5\u672c"])
