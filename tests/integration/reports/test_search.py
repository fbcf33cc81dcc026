"""The search of cases: its words, and that its lists are the ones that the reducer counts."""

import random

import pytest

from fairsweep.ledger.reader import Ledger
from fairsweep.reducer.cases.search import CaseQuery, CaseSearch
from fairsweep.reducer.cases.view import case_view
from tests.support.cli import sums
from tests.support.preferences import judging
from tests.support.reported_runs import NO_FLOOR, replay, run
from tests.support.scored_runs import reduced, scored_run
from tests.support.stored_format import FIXTURES, restore


def found(folder, *query, **named):
    with Ledger.open(folder) as ledger:
        search = CaseSearch(ledger, CaseQuery(*query, **named))
        blocks = search.blocks(0, ledger.case_count())
        return [ledger.case_id_at(position) for block in blocks for position in block]


def test_words_match_in_any_script_and_only_where_they_are_said(tmp_path):
    inputs = {"a": "Где ЖЮЛЬ? 東京", "b": 'Say "100%" \\ twice', "c": "1000 a_b", "d": "lone"}
    answers = {"a": "Éclair", "b": "axb", "c": "two\nlines", "d": "\ud800 日本語"}
    rows = [{"case": id, "output": text, "reasoning": "unsaid"} for id, text in answers.items()]
    folder = run(
        tmp_path,
        cases=[{"id": id, "input": text, "expected": "gold"} for id, text in inputs.items()],
        arms={"one": replay(tmp_path, "rows.jsonl", rows), "other": {"constant": "Same."}},
        # Reasons are searched too, and this check's quote no answer.
        checks={"ok": {"type": "recorded", "field": "score", "floor": NO_FLOOR}},
    )
    searches = {"жюль": "a", "éCLAIR где": "a", "100%": "b", "a_b": "c", "日本": "d"}
    searches |= {"東京": "a", "京都": ""}
    searches |= {'"\\ twice"': "b", "same éclair где": "a", "éclair axb": ""}
    searches |= {"lines two": "c", '"twice say"': "", "output": "", "unsaid": "", "same": "abcd"}
    assert {words: "".join(found(folder, q=words)) for words in searches} == searches
    assert found(folder, arm="one", q="same") == []


@pytest.mark.parametrize("collapse", ["mean", "majority"])
def test_each_list_holds_the_cases_that_the_result_counts(tmp_path, collapse):
    draw = random.Random(collapse)
    scores = {
        arm: [draw.choices([None, 0, 0.3, 0.8, 1], [1, 5, 5, 5, 5], k=3) for _ in range(18)]
        for arm in "abcxyz"
    }
    controls = {"x": {"must": "fail"}, "y": {"must": "pass"}, "z": {"must": "lose"}}
    controls = {arm: claim | {"gating": False} for arm, claim in controls.items()}
    check = {"collapse": collapse, "threshold": 0.5}
    folder = scored_run(tmp_path, scores, controls=controls, check=check, pairs=[["c", "b"]])
    document = reduced(folder)
    lists = [(("leaked", "ok", row.arm), row.leaks) for row in document.controls]
    for pair in filter(lambda pair: pair.live, document.pairs):
        lists.append((("regressed", "ok", pair.arm, pair.reference), pair.lost))
        lists.append((("improved", "ok", pair.arm, pair.reference), pair.won))
    for row in filter(lambda row: row.filter, document.findings):
        lists.append(((row.filter, row.check, row.arm, row.reference), row.cases))
    assert len({query[0] for query, cases in lists if cases.count}) == 6
    for query, cases in lists:
        assert sorted(found(folder, *query)) == sorted(cases.ids), query


def test_a_run_of_format_1_is_searched_and_its_receipts_give_their_tokens(tmp_path):
    folder = restore(FIXTURES / "format_1", tmp_path)
    with Ledger.open(folder) as ledger:
        case = next(ledger.records()).case
        view = case_view(ledger, case.id)
    assert case.id in found(folder, q=f'"{case.input.upper()}"')
    receipts = [each for arm in view["arms"] for rep in arm["reps"] for each in rep["receipts"]]
    judged = [each for each in receipts if each["purpose"] == "judge"]
    assert judged and all(each["input_tokens"] and each["output_tokens"] for each in judged)


@pytest.mark.parametrize("against", ["old", "all"])
def test_a_preferences_wins_and_losses_are_listed_for_each_rival(tmp_path, provider, against):
    provider.script = judging(lambda first, second: "A" if first > second else "B")
    draw, cases = random.Random(1), sums(6)
    arms = {
        arm: replay(
            tmp_path,
            f"{arm}.jsonl",
            [{"case": case["id"], "output": draw.choice("xyz")} for case in cases],
        )
        for arm in ("old", "new", "third")
    }
    folder = run(
        tmp_path,
        cases=cases,
        models={"grader": provider.model("judge")},
        judge="grader",
        arms=arms,
        checks={"better": {"type": "preference", "criteria": "The later.", "against": against}},
    )
    pairs = reduced(folder).pairs
    assert any(pair.wins for pair in pairs) and any(pair.losses for pair in pairs)
    for pair in pairs:
        for outcome, listed in (("regressed", pair.lost), ("improved", pair.won)):
            assert found(folder, outcome, "better", pair.arm, pair.reference) == sorted(listed.ids)
