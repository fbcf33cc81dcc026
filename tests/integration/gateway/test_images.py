"""A case's images, on their way to arms, judges and workers."""

import json

import pytest
from playwright.sync_api import expect

import fairsweep
from tests.support.cli import sums, write_definition
from tests.support.loading import PNG, PNG_URL, lines, write
from tests.support.sweeps import EXACT, RUBRIC
from tests.support.watching import Site, wait_for_status

DATA = PNG_URL.partition(",")[2]
CASES = {"path": "cases.jsonl", "fields": {"images": "picture"}}
PROTOCOLS = {
    "chat": ({}, {"type": "image_url", "image_url": {"url": PNG_URL}}),
    "responses": (
        {"api": "responses"},
        {"type": "input_image", "image_url": PNG_URL, "detail": "auto"},
    ),
    "messages": (
        {"provider": "anthropic"},
        {"type": "base64", "media_type": "image/png", "data": DATA},
    ),
    "gemini": ({"provider": "gemini"}, {"mimeType": "image/png", "data": DATA}),
}


@pytest.fixture(autouse=True)
def cases(tmp_path):
    write(tmp_path / "dot.png", PNG)
    write(tmp_path / "cases.jsonl", lines(sums(1)[0] | {"picture": "dot.png"}))


@pytest.mark.parametrize(("model", "part"), PROTOCOLS.values(), ids=PROTOCOLS)
def test_the_arm_and_the_judge_get_the_picture_and_a_new_one_outdates_both(
    tmp_path, provider, model, part
):
    definition = write_definition(
        tmp_path,
        cases=CASES,
        models={"adder": provider.model(**model), "grader": provider.model("judge", **model)},
        judge="grader",
        arms={"solver": {"model": "adder"}},
        checks={"sound": RUBRIC},
        limits={"budget_usd": 5},
    )
    run = fairsweep.run(definition, out=tmp_path / "out")
    assert run.result["tasks"]["done"] == 1
    assert [json.dumps(part) in json.dumps(sent["body"]) for sent in provider.requests] == [
        True
    ] * 2
    write(tmp_path / "dot.png", PNG + b"\0")
    with pytest.raises(fairsweep.InputError, match=r"discard paid answers.*images"):
        fairsweep.run(definition, out=tmp_path / "out")


def test_workers_get_the_picture_from_the_run_and_its_page_shows_it(
    tmp_path, redis_server, spawn, page
):
    write(tmp_path / "agent.py", "def answer(request):\n    return request.images[0]\n")
    arms = {"looks": {"python": "agent:answer"}}
    definition = write_definition(tmp_path, cases=CASES, arms=arms, checks={"right": EXACT})
    scheduler = spawn("run", definition, "--out", "out", "--broker", redis_server.url)
    run = wait_for_status(tmp_path / "out", status="running")["run"]
    (tmp_path / "dot.png").unlink()
    spawn("worker", "--broker", redis_server.url, "--processes", 1)
    assert scheduler.wait() == 0
    site = Site(spawn("dashboard", "out", "--port", 0))
    page.goto(f"http://127.0.0.1:{site.port}/runs/{run}/case?id=sum-0")
    expect(page.get_by_role("img", name="Image 1: PNG")).to_have_js_property("naturalWidth", 1)
    expect(page.locator("figure", has_text="Answer")).to_contain_text(PNG_URL)
