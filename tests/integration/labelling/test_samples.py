"""Drawing a sample, and what its labels do to a run's figures as the run changes."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

import fairsweep
from fairsweep.labelling.drawing import chosen_check
from fairsweep.labelling.sheet import import_sheet
from fairsweep.ledger.database import latest_format
from fairsweep.ledger.labels import read_items
from fairsweep.ledger.reader import Ledger
from fairsweep.statistics.inference import clopper_pearson
from fairsweep_definitions.errors import InputError
from tests.support import cli, stored_format
from tests.support.cli import wait_until
from tests.support.labelled_runs import (
    KindlyJudged,
    draw_rows,
    kind_judge,
    labelled,
    write_rows,
)
from tests.support.provider import last_user_text
from tests.support.reported_runs import NO_FLOOR, rendered


@pytest.fixture
def sweep(tmp_path, provider):
    return KindlyJudged(tmp_path, provider)


def test_a_sheet_is_blind_seeded_and_shows_what_the_judge_saw(sweep, provider):
    rows = sweep.run().draw(30)
    assert list(rows[0]) == ["item", "input", "output", "expected", "criteria", "label"]
    assert {(row["criteria"], row["label"]) for row in rows} == {("It is true.", "")}
    assert not any(word in sweep.sheet.read_text() for word in ("terse", "verbose", "reads well"))
    asked = [last_user_text(request["body"]) for request in provider.requests]
    for row in rows:
        shown = [row["input"], row["output"], row["expected"]]
        assert any(all(f">\n{text}\n<" in question for text in shown) for question in asked)

    assert sweep.draw(30) == rows and sweep.draw(8) == rows[:8]
    items = read_items(sweep.out)
    assert [item.case for item in items[::2]] == [item.case for item in items[1::2]]
    assert [item.case for item in items[::2]] != [f"q{n}" for n in range(15)]
    assert {item.arm for item in items[::2]} == {"terse", "verbose"}
    assert sweep.corrected() == {"terse": None, "verbose": None}


def test_labels_take_away_a_lead_that_only_the_judge_saw(tmp_path, provider):
    sweep = KindlyJudged(tmp_path, provider, cases=100).run()
    rows = sweep.label(80)
    result, corrected = sweep.result, sweep.corrected()
    assert [score["pass_rate"] for score in result["scores"]] == [0.5, 0.9]
    for figures in corrected.values():
        low, high = figures["interval"]
        assert low < 0.5 < high < 0.75 and figures["labels"] == 40
    (pair,) = result["pairs"]
    assert (pair["outcome"], pair["corrected"]["labels"]) == ("better", 80)
    assert pair["corrected"]["delta"] == 0
    assert "Corrected by 80 labels, the pass rates differ by +0.0" in result["conclusions"][0]
    assert "Corrected by 40 labels, it is " in result["conclusions"][1]
    assert [row["could_be_best"] for row in result["overall"]] == [True, True]
    assert any("do not confirm that verbose is better" in text for text in result["warnings"])

    fooled = {row["item"] for row in rows if row["output"].startswith("Plausible")}
    sample = sweep.sample
    assert {found["item"] for found in sample["disagreements"]} == fooled
    assert sample["agreement"] == (80 - len(fooled)) / 80
    assert [arm["false_approvals"] for arm in sample["arms"]] == [0, len(fooled)]
    assert sample["labellers"] == {"first": 80}
    for form in ("text", "md", "html"):
        report = rendered(sweep.out, form).decode()
        assert f"{corrected['verbose']['pass_rate']:.1%}" in report
        assert "first said fail; the check said pass" in report
    assert rendered(sweep.out, "pdf").startswith(b"%PDF")

    more = sweep.label(500)
    assert len(more) == 120 and not {row["item"] for row in more} & {row["item"] for row in rows}
    assert sweep.corrected()["verbose"] == {
        "pass_rate": 0.5,
        "interval": pytest.approx(clopper_pearson(50, 100)),
        "labels": 100,
    }


def test_labels_survive_rescoring_and_lapse_with_their_answers(sweep):
    sweep.run().label(40)
    sweep.definition["judge"] = "strict"
    sweep.definition["checks"]["good"]["criteria"] = "It is wholly true."
    sweep.definition["cases"][0]["expected"] = "Another gold."
    assert (sweep.run().sample["labels"], sweep.sample["agreement"]) == (40, 1)

    was, sweep.answers["terse"]["q3"] = sweep.answers["terse"]["q3"], "Wrong answer, now."
    sweep.definition["cases"][4]["input"] = "Another question?"
    sample = sweep.run(redo_changed=True).sample
    assert (sample["labels"], sample["lapsed"]) == (37, 3)
    assert [arm["undrawn"] for arm in sample["arms"]] == [2, 1]
    assert "3 labels on good lapsed" in " ".join(sweep.result["warnings"])
    redrawn = sorted(row["input"] for row in sweep.draw(40))
    assert redrawn == ["Another question?", "Another question?", "Question 3?"]

    sweep.answers["terse"]["q3"] = was
    assert sweep.run().sample["labels"] == 38


def test_cases_added_after_the_draw_are_missed_and_drawn_next(tmp_path, provider):
    KindlyJudged(tmp_path, provider, cases=20).run().label(20)
    sweep = KindlyJudged(tmp_path, provider, cases=40).run()
    undrawn = sum(arm["undrawn"] for arm in sweep.sample["arms"])
    assert undrawn and f"lacks {undrawn} answers" in sweep.sample["warnings"][-1]
    assert all(int(row["input"][9:-1]) >= 20 for row in sweep.label(undrawn))
    assert [arm["undrawn"] for arm in sweep.sample["arms"]] == [0, 0]


def test_a_skipped_item_is_reported_with_what_it_could_change(sweep):
    rows = labelled(sweep.run().draw(20, arms=["verbose"]))
    hard = [row | {"label": ""} if "Plausible" in row["output"] else row for row in rows]
    imported = sweep.hand_in(hard)
    assert (imported.labels, imported.skipped, sweep.sample["skipped"]) == (12, 8, 8)
    assert sweep.sample["arms"][1]["pass_rate_range"] == pytest.approx([0.5, 0.9])
    assert "skipped 8 answers of verbose" in " ".join(sweep.result["warnings"])
    assert sweep.corrected()["terse"] is sweep.result["pairs"][0]["corrected"] is None

    sweep.hand_in(rows)
    assert (sweep.sample["skipped"], sweep.sample["warnings"]) == (0, [])


def test_answers_that_no_check_read_are_not_drawn_and_keep_their_results(sweep):
    sweep.definition["reps"] = 2
    sweep.answers["verbose"] |= {"q0": "", "q1": ""}
    del sweep.answers["verbose"]["q9"]
    rows = sweep.run().label(1000)
    assert len(rows) == 80 - 6 and all(row["output"] for row in rows)
    assert len({row["input"] for row in rows[:37]}) == 20
    assert sweep.corrected()["verbose"]["pass_rate"] == pytest.approx(8 / 19)
    assert sweep.result["pairs"][0]["corrected"]["delta"] == pytest.approx(-2 / 19)


def test_a_composite_and_each_of_its_parts_can_be_labelled(sweep):
    parts = {
        "true": {"type": "rubric", "criteria": "It is true.", "floor": NO_FLOOR},
        "relevance": {},
    }
    sweep.definition["composites"] = {"both": {"parts": parts}}
    sweep.definition["checks"] = {"good": {"type": "both"}}
    assert len(sweep.run().label(4)[0]["criteria"].splitlines()) == 2
    assert sweep.label(6, "good/true")[0]["criteria"] == "It is true."
    assert sweep.corrected()["terse"]["labels"] == 2
    assert sweep.corrected("good/true")["terse"]["labels"] == 3
    assert sweep.corrected("good/relevance")["terse"] is None


def test_a_preference_cannot_be_labelled_and_takes_no_labels_from_its_name(sweep, provider):
    sweep.run().label(10)
    provider.script = lambda _: '{"explanation": "Alike.", "winner": "tie"}'
    sweep.definition["checks"]["good"] = {"type": "preference", "criteria": "The truer."}
    assert sweep.run().result["labelling"]["checks"] == []
    with Ledger.open(sweep.out) as ledger, pytest.raises(InputError, match="none can be labelled"):
        chosen_check(ledger.plan, "good")


def test_labelling_goes_on_while_the_run_does(tmp_path, provider):
    sweep, released = KindlyJudged(tmp_path, provider), Event()

    async def holding_one(body):
        while "Question 7?" in last_user_text(body) and not released.is_set():
            await asyncio.sleep(0.02)
        return kind_judge(body)

    def done():
        try:
            with Ledger.open(sweep.out) as ledger:
                return ledger.tasks()["done"] == 38
        except InputError:
            return False

    def label_and_release():
        try:
            wait_until(done, "all but one case are scored")
            sweep.label(100)
            return sweep.result
        finally:
            released.set()

    provider.script = holding_one
    with ThreadPoolExecutor() as pool:
        meanwhile = pool.submit(label_and_release)
        sweep.run()
    interim = meanwhile.result()
    assert (interim["status"], interim["scores"][0]["corrected"]["labels"]) == ("running", 19)
    assert '"labels": 38' in (sweep.out / "result.json").read_text()
    assert [row["input"] for row in sweep.draw(100)] == ["Question 7?"] * 2


def test_a_run_of_format_1_is_labelled_as_it_is_and_keeps_its_labels(tmp_path, provider):
    fixture = stored_format.FIXTURES / "format_1"
    run, sheet = stored_format.restore(fixture, tmp_path, "budget", provider), tmp_path / "s.csv"
    before = (run / "ledger.sqlite").read_bytes()
    rows = [row | {"label": "pass"} for row in draw_rows(run, sheet, "sound", 100)]
    write_rows(sheet, rows)
    with Ledger.open(run) as ledger:
        import_sheet(ledger, sheet, "first", None)
    labelling = fairsweep.open_run(run).result["labelling"]
    assert labelling["checks"][0]["labels"] == len(rows) > 0
    assert (run / "ledger.sqlite").read_bytes() == before

    env = provider.environment | {"TMPDIR": str(tmp_path)}
    done = cli.fairsweep("resume", run, "--budget", 5, "--json", cwd=tmp_path, env=env)
    assert done.returncode == 0, done.stderr
    assert stored_format.query(run, "PRAGMA user_version") == [(latest_format(),)]
    assert cli.document(done)["labelling"]["checks"][0]["labels"] == len(rows)
