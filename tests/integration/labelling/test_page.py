"""The dashboard's queue, in a real browser."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

import fairsweep
from fairsweep.ledger.labels import read_items
from tests.support.cli import write_definition
from tests.support.labelled_runs import KindlyJudged, truth
from tests.support.processes import wait_until
from tests.support.reported_runs import HOSTILE_ANSWER, NO_FLOOR, replay
from tests.support.watching import Site

FORM = {"Content_Type": "application/x-www-form-urlencoded"}
# Put back in the page, the buttons start their wait anew. It is then held, so load cannot end it.
AS_AFTER_400_MS = """choices => {
    choices.parentNode.append(choices);
    document.getAnimations().forEach(each => { each.pause(); each.currentTime = 400 });
}"""


@pytest.fixture
def sweep(tmp_path, provider):
    sweep = KindlyJudged(tmp_path, provider, cases=5)
    sweep.answers["verbose"]["q0"] = f"Plausible {HOSTILE_ANSWER} {'long' * 200}"
    return sweep


# Playwright holds this thread's event loop, so the run is made in another.
@pytest.fixture
def site(sweep, spawn):
    with ThreadPoolExecutor() as pool:
        pool.submit(sweep.run).result()
    return Site(spawn("dashboard", sweep.out, "--port", 0))


def read_it(page):
    page.evaluate("document.getAnimations().forEach(each => each.finish())")


def press(page, key):
    read_it(page)
    with page.expect_navigation():
        page.keyboard.press(key)


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_the_queue_is_labelled_by_keyboard_and_corrects_the_overview(sweep, site, page):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(site.url)
    expect(page.locator("#results")).to_contain_text("verbose")
    page.get_by_role("link", name="Label", exact=True).click()
    page.get_by_label("Your name").fill("<b>first</b>")
    press(page, "Enter")
    with page.expect_navigation():
        page.get_by_role("button", name="Draw").click()

    def current():
        return page.locator("#item").get_attribute("data-item")

    def label_it():
        shown = page.locator("main").inner_html()
        assert fits(page) and not any(word in shown for word in ("terse", "verbose", "reads well"))
        press(page, truth(page.locator("figure.output div").inner_text())[0])

    skipped = current()
    press(page, "s")
    mistaken = current()
    press(page, "f" if page.get_by_text("Right answer").count() else "p")
    press(page, "b")
    assert current() == mistaken
    expect(page.locator(".choices")).to_contain_text("You chose")
    for _ in range(9):
        label_it()
    expect(page.locator("#label-counts")).to_contain_text("9 of 10 labelled, 1 skipped")
    with page.expect_navigation():
        page.get_by_role("link", name="Look again").click()
    assert current() == skipped
    label_it()
    assert sweep.sample["labellers"] == {"<b>first</b>": 10}
    assert sweep.corrected()["verbose"]["pass_rate"] == 0.8

    page.get_by_role("link", name="The overview").click()
    results = page.locator("#results")
    expect(results).to_contain_text("10 labels, by <b>first</b> (10). The check agrees with 90.0%")
    expect(results).to_contain_text("q0 (verbose): <b>first</b> said fail")
    for width in (390, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        assert fits(page)


@pytest.fixture
def conversations(tmp_path, spawn):
    """A suite's benchmark, whose two checks read only the last message."""
    call = {"id": "c1", "function": {"name": "refund", "arguments": '{"order": "A3"}'}}
    messages = [
        {"role": "user", "content": "Help me."},
        {"role": "assistant", "content": "Which order?"},
        {"role": "user", "content": "The torn atlas."},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c1", "content": "Refunded 12.50"},
        {"role": "assistant", "content": "Done."},
    ]
    ids = [f"c{n}" for n in range(6)]
    rows = [{"benchmark": "shop", "case": case, "messages": messages} for case in ids]
    check = {"type": "regex", "pattern": "Done", "floor": NO_FLOOR}
    shop = {
        "cases": [{"id": case, "input": "Help me."} for case in ids],
        "checks": {"first": check, "second": check},
    }
    arms = {"agent": replay(tmp_path, "agent.jsonl", rows)}
    file = write_definition(tmp_path, benchmarks={"shop": shop}, arms=arms)
    with ThreadPoolExecutor() as pool:
        pool.submit(fairsweep.run, file, out=tmp_path / ".fairsweep/runs/all").result()
    return Site(spawn("dashboard", "--port", 0))


@pytest.mark.parametrize("width", [1280, 390])
def test_each_choice_is_stored_once_where_it_was_meant(tmp_path, conversations, page, width):
    folder, path = tmp_path / ".fairsweep/runs/all/shop", "/runs/all%2Fshop"
    page.set_viewport_size({"width": width, "height": 800})
    page.goto(f"http://127.0.0.1:{conversations.port}{path}/label?by=me")
    with page.expect_navigation():
        page.get_by_label("Check").select_option("second")
    page.get_by_label("Answers").fill("3")
    form = page.evaluate("`${new URLSearchParams(new FormData(document.forms[1]))}`")
    with page.expect_navigation():
        page.get_by_role("button", name="Draw").dblclick()
    assert conversations.request(f"{path}/draw", "POST", form, **FORM).status == 303
    assert [item.check for item in read_items(folder)] == ["second"] * 3

    shown = page.locator("#item").inner_text()
    assert fits(page) and all(
        text in shown for text in ("Which order?", "torn atlas", "refund", "A3", "Refunded 12.50")
    )

    def labelled():
        return [item for item in read_items(folder) if item.label]

    press(page, "p")
    page.locator(".choices").evaluate(AS_AFTER_400_MS)
    page.get_by_role("button", name="Pass").click(force=True)
    page.keyboard.press("p")
    press(page, "b")
    (item,) = labelled()

    def stored(file):
        result = json.loads(file.read_text())
        result = result["benchmarks"][0]["result"] if result.get("benchmarks") else result
        return result.get("labelling") and result["labelling"]["checks"][0]["labellers"]

    for file in (folder / "result.json", folder.parent / "result.json"):
        wait_until(lambda file=file: stored(file) == {"me": 1}, f"{file} has the label")
    case = f"{path}/case?id={item.case}"
    assert "me labelled it pass." in conversations.request(case).text

    press(page, "s")
    expect(page.locator("#label-counts")).to_contain_text("0 of 3 labelled, 1 skipped")
    assert not labelled() and "labelled it" not in conversations.request(case).text


def test_a_wrong_label_is_refused(sweep, site):
    item, path = sweep.draw(1)[0]["item"], f"/runs/{sweep.result['run']}/label"
    for body, status in {
        f"by=a&item={item}&label=maybe": 400,
        f"by=&item={item}&label=pass": 400,
        "by=a&item=mine&label=pass": 400,
    }.items():
        assert site.request(path, "POST", body, **FORM).status == status
    assert read_items(sweep.out)[0].history == []
    assert site.request(path, "POST", f"by=a&item={item}&label=pass", **FORM).status == 303
