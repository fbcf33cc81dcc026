"""The sheet as spreadsheets save it, the command, and calibrating on a run's labels."""

import getpass
import json

import openpyxl
import pytest

from fairsweep.calibration.calibrate import Choices, calibrate, keep
from fairsweep.labelling.sheet import import_sheet
from fairsweep.ledger.drawn import answer_digest
from fairsweep.ledger.labels import read_items
from fairsweep.ledger.reader import Ledger
from fairsweep_definitions.data.cases import Case
from fairsweep_definitions.data.outcomes import Outcome
from fairsweep_definitions.errors import InputError
from tests.support.cli import document, fairsweep
from tests.support.labelled_runs import KindlyJudged, labelled, read_rows, write_rows
from tests.support.provider import last_user_text
from tests.support.reported_runs import HOSTILE_ANSWER, NO_FLOOR, rendered


@pytest.fixture
def sweep(tmp_path, provider):
    return KindlyJudged(tmp_path, provider, cases=10)


def respelled(rows, passed, failed):
    return [row | {"label": passed if row["label"] == "pass" else failed} for row in rows]


def test_a_sheet_gives_the_same_labels_however_it_was_saved(sweep):
    sweep.answers["terse"]["q0"] += '\nIt costs "5 €"; no more, café.'
    rows = labelled(sweep.run().draw(20))
    assert sweep.sheet.read_bytes().startswith(b"\xef\xbb\xbfitem,")
    files = [sweep.folder / name for name in ("a.csv", "b.txt", "c.csv", "d.xlsx")]
    write_rows(files[0], respelled(rows, "PASS ", "Fail."), "cp1252", delimiter=";")
    write_rows(files[1], respelled(rows[::-1], "1.0", "0E+00"), "utf-16", delimiter="\t")
    lines = [f"{row['label']},{row['item'].upper()},seen" for row in respelled(rows, "y", "n")]
    files[2].write_text("\n".join(["Labels,,", ",,", "Label,Item,Notes", *lines, ",,", ",done,"]))
    book = openpyxl.Workbook()
    for cells in [["item", "label"], *([row["item"], row["label"] == "pass"] for row in rows)]:
        book.active.append(cells)
    book.save(files[3])

    with Ledger.open(sweep.out) as ledger:
        for file in files:
            assert import_sheet(ledger, file, file.name, None).labels == 20
        assert import_sheet(ledger, files[0], files[0].name, None).known == 20
    found = {item.id: [label.value for label in item.history] for item in read_items(sweep.out)}
    assert found == {row["item"]: [row["label"]] * 4 for row in rows}


def test_a_wrong_sheet_is_refused_whole_and_says_where(sweep):
    rows = labelled(sweep.run().draw(4))
    other = "fail" if rows[0]["label"] == "pass" else "pass"
    wrong = {
        "line 5: the label `maybe` is neither": [*rows[:3], rows[3] | {"label": "maybe"}],
        "line 6: `my-own` is not an item that was drawn": [*rows, rows[0] | {"item": "my-own"}],
        f"line 6: .* is labelled {other} here and .* line 2": [*rows, rows[0] | {"label": other}],
        "no column `label`": [{"item": row["item"], "verdict": "pass"} for row in rows],
        "the sheet has no labels": [row | {"label": ""} for row in rows],
    }
    for message, sheet in wrong.items():
        with pytest.raises(InputError, match=f"sheet.csv: .*{message}"):
            sweep.hand_in(sheet)
    assert not any(item.history for item in read_items(sweep.out))


def test_a_draw_never_overwrites_labels_that_were_not_imported(sweep):
    rows = labelled(sweep.run().draw(4))
    write_rows(sweep.sheet, rows)
    with pytest.raises(InputError, match="labels that have not been imported"):
        sweep.draw(4)
    assert read_rows(sweep.sheet) == rows


def test_labels_keep_who_gave_them_and_the_latest_counts(sweep):
    rows = labelled(sweep.run().draw(4))
    sweep.hand_in([row | {"Labelled by": "second" if row is rows[1] else ""} for row in rows])
    assert sweep.sample["labellers"] == {"first": 3, "second": 1}
    flipped = respelled(rows[:1], "fail", "pass") + respelled(rows[1:], "", "")
    assert sweep.hand_in(flipped, by="third").changed == 1
    sample = sweep.sample
    assert sample["labellers"] == {"first": 2, "second": 1, "third": 1}
    assert (sample["contested"], sample["skipped"]) == (1, 0)


def test_any_answer_stays_text_in_one_cell(sweep):
    outputs = [f"=1+1 {HOSTILE_ANSWER}", "\U0001f600" * 20_000]
    sweep.answers = {"only": dict(zip(["q0", "q1"], outputs, strict=True))}
    rows = sorted(sweep.run().draw(5), key=lambda row: row["input"])
    assert rows[0]["output"].startswith("'=1+1 ") and "\x1b" not in rows[0]["output"]
    assert rows[1]["output"].endswith("[... 4,000 more characters]")
    assert sweep.hand_in(labelled(rows)).labels == 2


def test_the_command_draws_imports_and_shows(sweep):
    sweep.definition["checks"]["same"] = {"type": "exact", "floor": NO_FLOOR}
    sweep.run()

    def label(*arguments):
        return fairsweep("label", "run", *arguments, cwd=sweep.folder)

    for arguments, message in {
        ("--check", "god", "--draw", 5): "unknown check `god`",
        ("--output", "sheet.csv"): "--output: it goes with --draw",
    }.items():
        refused = label(*arguments)
        assert refused.returncode == 2 and message in refused.stderr
    assert "--import sheet.csv" in label("--draw", 20, "--output", "sheet.csv").stderr
    write_rows(sweep.sheet, labelled(read_rows(sweep.sheet)))
    done = label("--import", "sheet.csv")
    assert "Imported 20 labels." in done.stderr
    assert f"20 labels, by {getpass.getuser()} (20). The check agrees with 80.0%" in done.stdout
    stored = json.loads((sweep.out / "result.json").read_text())
    assert stored == document(label("--json")) and stored["labelling"]["checks"][0]["labels"] == 20
    summary = fairsweep("resume", "run", cwd=sweep.folder).stdout
    assert "good, by labels" in summary and "verbose vs terse" in summary


def test_calibrate_uses_a_runs_labels_with_each_whole_case(sweep, provider, monkeypatch):
    monkeypatch.chdir(sweep.folder)
    sweep.definition["cases"][0] |= {"context": ["A passage."], "criteria": "It is short."}
    sweep.run()
    with pytest.raises(InputError, match="the run has no labels"):
        calibrate(Choices(file=sweep.out))
    sweep.label(20)

    def asked_of(model):
        bodies = [each["body"] for each in provider.requests if each["body"]["model"] == model]
        return {(body["messages"][0]["content"], last_user_text(body)) for body in bodies}

    billed = provider.billed
    recorded, verdicts = calibrate(Choices(file=sweep.out))
    (judge,) = recorded.judges
    assert (judge.accuracy, judge.false_approvals, provider.billed) == (0.8, 4, billed)
    assert judge.kappa == sweep.sample["kappa"]
    keep(recorded, verdicts, sweep.folder)
    assert "failed calibration" in rendered(sweep.out, "md").decode()

    strict, _ = calibrate(Choices(file=sweep.out, judges=["strict"]))
    assert strict.passed and strict.judges[0].accuracy == 1
    assert asked_of("strict-judge") == asked_of("judge")
    assert all('name="expected">\nGold' in user for _, user in asked_of("strict-judge"))


def test_calibrate_keeps_the_gold_of_a_file_or_says_that_it_is_gone(sweep, provider):
    sweep.run()
    definition = sweep.folder / "benchmark.yaml"
    rows = labelled(sweep.draw(20))
    nested = [
        {key: row[key] for key in ("output", "expected", "label")}
        | {"case": json.dumps({"input": row["input"]})}
        for row in rows
    ]
    for sheet in (rows, nested):
        write_rows(sweep.sheet, sheet)
        provider.requests.clear()
        assert calibrate(Choices(file=sweep.sheet, definition=definition))[0].warnings == []
        asked = [last_user_text(request["body"]) for request in provider.requests]
        assert asked and all('name="expected">\nGold' in user for user in asked)

    fairsweep("export", "run", "-o", "all.csv", cwd=sweep.folder)
    write_rows(sweep.sheet, labelled(read_rows(sweep.folder / "all.csv")))
    (warning,) = calibrate(Choices(file=sweep.sheet, definition=definition))[0].warnings
    assert "lack each case's `context` and `history`." in warning


def test_calibrate_tries_an_edited_part_on_the_labels_of_a_run(sweep, provider):
    part = {"type": "rubric", "criteria": "It is true.", "floor": NO_FLOOR}
    sweep.definition["composites"] = {"both": {"parts": {"true": part, "relevance": {}}}}
    sweep.definition["checks"] = {"good": {"type": "both"}}
    sweep.run().label(20, "good/true")
    edited = sweep.folder / "edited.yaml"
    written = (sweep.folder / "benchmark.yaml").read_text()
    edited.write_text(written.replace("It is true.", "It is wholly so."))
    provider.requests.clear()
    (judge,) = calibrate(Choices(file=sweep.out, definition=edited))[0].judges
    assert [(check.check, check.accuracy) for check in judge.checks] == [("good/true", 0.8)]
    prompts = {request["body"]["messages"][0]["content"] for request in provider.requests}
    assert len(prompts) == 1 and "It is wholly so." in prompts.pop()


def test_the_digest_that_stored_labels_rest_on_never_changes():
    def digest_of(case, **answer):
        calls = [{"name": "add", "arguments": {"a": 1}, "result": 2, **answer.pop("call", {})}]
        return answer_digest(case, Outcome(answer={"output": "2", "tool_calls": calls, **answer}))

    case = Case(id="a", input="1 + 1?", context=["Sums."])
    assert digest_of(case) == "e8e41f68a7445ef7646a"
    with_gold = case.model_copy(update={"expected": "2", "tags": ["easy"]})
    assert digest_of(with_gold, latency_ms=5, call={"duration_ms": 3}) == digest_of(case)
    assert digest_of(case, call={"result": 3}) != digest_of(case)
