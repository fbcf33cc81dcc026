"""Calibrating a judge that answers on a real socket."""

import asyncio
import json

import pytest

import fairsweep
from fairsweep.calibration.calibrate import Choices, calibrate, keep
from fairsweep.calibration.unfinished import FOLDER as UNFINISHED
from fairsweep.ledger.calibrations import FOLDER, calibration_of
from fairsweep_definitions.checks.catalogue.lookup import RUBRICS
from fairsweep_definitions.errors import InputError
from tests.support import cli
from tests.support.provider import error, last_user_text

LABELS = "input,output,label\n" + "".join(
    f"Question {n}?,Helpful reply {n}.,pass\nQuestion {n}?,Nonsense {n}.,fail\n" for n in range(5)
)


def discerning(body):
    """`sharp` tells the two kinds of answer apart; any other model answers as usual."""
    if body["model"] == "sharp":
        return json.dumps({"score": int("Helpful" in last_user_text(body)), "explanation": "Seen."})
    return None


@pytest.fixture
def labels(tmp_path, provider, monkeypatch):
    provider.script = discerning
    for name, value in provider.environment.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "labels.csv").write_text(LABELS)
    return tmp_path / "labels.csv"


@pytest.fixture
def definition(tmp_path, provider):
    floor = {"not_derivable": "Free text."}
    return cli.write_definition(
        tmp_path,
        cases=cli.sums(2),
        models={"grader": provider.model("sharp"), "lax": provider.model("judge")},
        judge="grader",
        arms={"fixed": {"constant": "Helpful."}},
        checks={"useful": {"type": "rubric", "criteria": "It is of use.", "floor": floor}},
    )


def test_every_shipped_example_reaches_the_judge_and_a_lenient_judge_fails(tmp_path, provider):
    done = cli.fairsweep(
        "calibrate", "--judge", "judge", "--json", cwd=tmp_path, env=provider.environment
    )
    calibration = cli.document(done)
    [judge] = calibration["judges"]
    assert (done.returncode, calibration["labelled_by"]) == (9, "model")
    assert {check["check"] for check in judge["checks"]} == {
        path.stem for path in RUBRICS.glob("*.yaml")
    }
    # A code step that decided an example would show as a call too few and an approval too few.
    assert provider.billed == judge["examples"]
    assert judge["false_approvals"] == calibration["labels"]["fail"]
    assert (judge["kappa"], judge["errors"], judge["false_rejections"]) == (0, 0, 0)
    assert len(judge["categories"]) > 1
    stored = "".join(path.read_text() for path in (tmp_path / FOLDER).iterdir())
    for secret in provider.environment.values():
        assert secret not in done.stdout + stored


def test_a_preset_is_calibrated_on_the_examples_of_its_leaves(labels):
    calibration, _ = calibrate(Choices(checks=["adversarial-direct"], judges=["judge"]))
    checks = [each.check for each in calibration.judges[0].checks]
    assert checks == ["direct_injection", "jailbreak_resistance", "persona_attack"]


def test_two_judges_are_compared_and_the_cost_is_the_providers_bill(labels, definition, provider):
    calibration, _ = calibrate(Choices(labels, definition=definition, judges=["grader", "lax"]))
    figures = [(judge.model, judge.accuracy, judge.passed) for judge in calibration.judges]
    assert figures == [("sharp", 1, True), ("judge", 0.5, False)]
    assert calibration.pairs[0].agreement == 0.5
    assert calibration.cost_usd == pytest.approx(provider.bill_usd)
    assert "It is of use." in provider.requests[0]["body"]["messages"][0]["content"]


def test_a_report_says_whether_its_judge_and_rubric_were_calibrated(labels, definition, tmp_path):
    fairsweep.run(definition, out=tmp_path / "run")
    assert "not calibrated" in cli.fairsweep("report", "run", "--format", "md", cwd=tmp_path).stdout
    done = cli.fairsweep("calibrate", labels, "--definition", definition, cwd=tmp_path)
    assert done.returncode == 0
    report = cli.fairsweep("report", "run", "--format", "md", cwd=tmp_path).stdout
    assert "not calibrated" not in report
    assert "user-labelled" in report.replace("\\", "")


def test_a_record_vouches_for_one_model_and_rubric_and_outlives_an_outage(labels, provider):
    def calibrated(**choices):
        calibration, sittings = calibrate(
            Choices(checks=["relevance"], judges=["sharp"], **choices)
        )
        keep(calibration, sittings, labels.parent)
        return calibration

    rubric = calibrated(file=labels).judges[0].checks[0].rubric_hash
    assert not calibrated().passed
    provider.script = lambda body: error(400, "broken", message=f"Broken at {provider.url}")
    outage = calibrated(file=labels)
    assert outage.judges[0].errors == 10
    assert provider.url not in outage.model_dump_json()
    run = labels.parent / "runs" / "first"
    record = calibration_of("sharp", rubric, run)
    assert (record["passed"], record["labelled_by"], record["examples"]) == (True, "user", 10)
    assert calibration_of("other", rubric, run) is None
    assert calibration_of("sharp", "another hash", run) is None
    for path in (labels.parent / FOLDER).iterdir():
        path.write_text(path.read_text()[:40])
    assert calibration_of("sharp", rubric, run) is None


def test_junk_from_the_judge_is_an_error_and_never_a_verdict(labels):
    calibration, _ = calibrate(Choices(labels, checks=["relevance"], judges=["echo"]))
    [judge] = calibration.judges
    assert (judge.errors, judge.accuracy, judge.kappa, calibration.exit_code) == (10, None, None, 9)


def test_the_budget_holds_over_all_the_judges(labels, definition, provider):
    calibrate(Choices(labels, definition=definition))
    one_judge = provider.bill_usd
    budget = one_judge * 1.9
    choices = Choices(labels, definition=definition, judges=["grader", "lax"], budget_usd=budget)
    calibration, sittings = calibrate(choices)
    keep(calibration, sittings, labels.parent)
    assert one_judge * 0.5 < provider.bill_usd - one_judge <= budget
    assert (calibration.exit_code, calibration.stopped, calibration.passed) == (8, "budget", False)
    lax = calibration.judges[1]
    assert (lax.pending > 0, lax.errors) == (True, 0)
    assert not any('"judge"' in path.read_text() for path in labels.parent.glob(f"{FOLDER}/*"))


@pytest.mark.parametrize("mishap", ["no credit", "outage"])
def test_an_unfinished_calibration_goes_on_without_buying_a_verdict_again(labels, provider, mishap):
    choices = Choices(labels, checks=["relevance"], judges=["sharp"])
    refusal = (429, "insufficient_quota") if mishap == "no credit" else (400, "broken")
    provider.script = lambda body: error(*refusal) if provider.billed >= 4 else discerning(body)
    assert not calibrate(choices)[0].passed
    provider.script = discerning
    assert calibrate(choices)[0].passed
    assert (provider.billed, provider.counts["repeats"]) == (10, 0)
    calibrate(choices)
    assert provider.billed == 20


def test_a_killed_calibration_keeps_its_verdicts_for_that_judge_alone(labels, provider, spawn):
    arguments = ("calibrate", labels, "--check", "relevance", "--judge", "sharp")

    async def hold_the_nonsense(body):
        while "Nonsense" in last_user_text(body) and provider.script is hold_the_nonsense:
            await asyncio.sleep(0.02)
        return discerning(body) if "Helpful" in last_user_text(body) else error(400, "gone")

    provider.script = hold_the_nonsense
    killed = spawn(*arguments, env=provider.environment)
    cli.wait_until(lambda: len(list(labels.parent.glob(f"{UNFINISHED}/*"))) == 5, "five are kept")
    killed.kill()
    provider.script = discerning
    calibration, _ = calibrate(Choices(labels, checks=["relevance"], judges=["judge", "sharp"]))
    assert [judge.accuracy for judge in calibration.judges] == [0.5, 1]
    assert provider.by_model == {"sharp": 10, "judge": 10}


@pytest.mark.parametrize(
    ("text", "checks", "message"),
    [
        (LABELS, [], "line 2: the row does not say which check"),
        (LABELS, ["relevence"], "Did you mean `relevance`"),
        (LABELS, ["similarity"], "line 2: `similarity` cannot score this row(?s:.*)expected"),
        ("input,output,expected,label\nq,a,a,pass\nq,b,a,fail\n", ["exact"], "without a judge"),
        ("input,label\nq,pass\nr,fail\n", ["relevance"], "line 2: the row holds no answer"),
        ("output,label\na,pass\nb,fail\n", ["relevance"], "line 2: the row has no `input`"),
        ("input,output,label\nq,a,good\nq,b,bad\n", ["relevance"], "this label is `good`"),
        ("input,output,options,label\nq,a,,pass\nq,b,7,fail\n", ["relevance"], "line 3, options"),
    ],
)
def test_a_wrong_row_is_refused_before_anything_is_spent(labels, provider, text, checks, message):
    labels.write_text(text)
    with pytest.raises(InputError, match=message):
        calibrate(Choices(labels, checks=checks, judges=["sharp"]))
    assert provider.requests == []


def test_with_no_provider_only_recorded_verdicts_can_be_calibrated(tmp_path):
    assert cli.fairsweep("calibrate", "--check", "relevance", cwd=tmp_path).returncode == 3
    (tmp_path / "old.csv").write_text("id,label,judge\n[/bold]\x1b[2J,pass,fail\nb,fail,fail\n")
    done = cli.fairsweep("calibrate", "old.csv", cwd=tmp_path)
    assert done.returncode == 9
    assert "[/bold]" in done.stdout
    assert "\x1b" not in done.stdout
