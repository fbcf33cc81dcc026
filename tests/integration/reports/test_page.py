"""The HTML report in a real browser."""

import pytest

from tests.support.reported_runs import rendered, result

OPEN_EVERYTHING = "document.querySelectorAll('details').forEach(fold => fold.open = true)"


def test_the_page_loads_nothing_and_suits_any_screen(judged_run, page, tmp_path):
    file = tmp_path / "report.html"
    file.write_bytes(rendered(judged_run, "html"))
    requested, complaints = [], []
    page.on("request", lambda request: requested.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.goto(file.as_uri())
    assert (requested, complaints) == ([file.as_uri()], [])

    old, new = (page.locator(".side-by-side:has(.quote) > section").nth(arm) for arm in (0, 1))
    assert old.bounding_box()["y"] == new.bounding_box()["y"]
    page.set_viewport_size({"width": 375, "height": 700})
    page.evaluate(OPEN_EVERYTHING)
    assert old.bounding_box()["y"] < new.bounding_box()["y"]
    assert page.evaluate("document.documentElement.scrollWidth") == 375

    background = "getComputedStyle(document.body).backgroundColor"
    light = page.evaluate(background)
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(background) != light


def test_the_charts_draw_the_documents_figures(judged_run, page):
    def position(shape, attribute):
        return float(shape.get_attribute(attribute).rstrip("%")) / 100

    page.set_content(rendered(judged_run, "html").decode())
    score = next(s for s in result(judged_run).scores if (s.arm, s.check) == ("new", "correct"))
    row = page.locator("table.plotted").first.locator("tr", has_text="new")
    assert position(row.locator(".floor"), "x1") == pytest.approx(score.floor.value)
    assert position(row.locator(".estimate line"), "x1") == pytest.approx(score.interval[0], 1e-3)

    pair = page.locator("tr", has_text="20-0-0").first
    assert position(pair.locator("circle"), "cx") > position(pair.locator(".origin"), "x1")

    cheap, dear = page.locator(".scatter").first.locator(".wide circle").all()
    assert position(cheap, "cx") < position(dear, "cx")
    assert (position(cheap, "cy"), position(dear, "cy")) == (1, 0)
