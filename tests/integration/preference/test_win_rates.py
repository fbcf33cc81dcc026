"""What a preference check concludes, from a judge on a socket."""

import json

import pytest

from tests.support.preferences import Contest, answers_in


def warnings_of(contest, word):
    return [text for text in contest.run.result["warnings"] if text.startswith(word)]


def test_a_judge_that_always_says_a_gives_even_odds_and_a_warning(contest):
    contest.models(incumbent="m1", challenger="m2")
    contest["checks"]["better"]["gate"] = {"above_floor": True}
    contest.choose = lambda *_: "A"

    assert contest.buy() == {"m1": 8, "m2": 8, "judge": 16}
    score = contest.score("better", "challenger")
    assert (score["mean"], score["floor"]["value"], score["floor"]["above"]) == (0.5, 0.5, False)
    assert (contest.pair("challenger")["ties"], contest.pair("challenger")["delta"]) == (8, 0)
    assert contest.preference["orders_disagreed"] == 1
    assert "disagreed in 100.0% of 8" in warnings_of(contest, "Position")[0]
    assert contest.run.result["verdict"] == "FAIL"
    assert [row["arm"] for row in contest.run.result["scores"]] == ["challenger"]
    sent = [each["body"] for each in contest.provider.requests if answers_in(each["body"])]
    assert {tuple(answers_in(body)) for body in sent} == {
        ("worth 1", "worth 2"),
        ("worth 2", "worth 1"),
    }
    assert "incumbent" not in json.dumps(sent)
    assert "challenger" not in json.dumps(sent)


def test_known_preferences_give_their_win_rate_exactly(tmp_path, provider):
    contest = Contest(tmp_path, provider, cases=20)
    contest.replay("old", [5] * 20)
    contest.replay("new", [9] * 14 + [5] * 3 + [1] * 3)
    contest["checks"]["better"]["gate"] = {"above_floor": True, "no_regression": True}
    contest.buy()

    score, pair = contest.score("better", "new"), contest.pair("new")
    assert (score["mean"], score["pass_rate"], score["against"]) == (15.5 / 20, 14 / 20, "old")
    assert (pair["wins"], pair["losses"], pair["ties"], pair["outcome"]) == (14, 3, 3, "better")
    assert pair["p"] == pytest.approx(2 * (1 + 17 + 136 + 680) / 2**17)
    assert [end - 0.5 for end in score["mean_interval"]] == pytest.approx(pair["interval"])
    assert (contest.preference["orders_disagreed"], contest.preference["warnings"]) == (0, [])
    assert contest.run.result["verdict"] == "PASS"


@pytest.mark.parametrize(("wins_when_shorter", "warns"), [(False, True), (True, False)])
def test_length_is_blamed_only_when_it_explains_the_verdict(
    tmp_path, provider, wins_when_shorter, warns
):
    contest = Contest(tmp_path, provider, cases=14)
    contest.replay("old", ["worth 5, and some words"] * 14)
    short = "worth 9" if wins_when_shorter else "worth 1"
    contest.replay("new", ["worth 9, and a great many more words than that"] * 12 + [short] * 2)
    contest.buy()

    assert contest.preference["longer_won"] == (12 / 14 if wins_when_shorter else 1)
    assert bool(warnings_of(contest, "Length")) == warns


def test_an_absence_on_either_side_is_no_score_and_a_failure_is_a_loss(contest):
    (contest.folder / "moody.py").write_text(
        "def answer(request):\n"
        "    said = request.params['said'][int(request.id[1:])]\n"
        "    if said == '?':\n"
        "        import fairsweep\n"
        "        raise fairsweep.Retry('down')\n"
        "    assert said != '!'\n"
        "    return '' if said == '_' else f'worth {said}'\n"
    )
    for arm, said in (("old", "5!!?!5_5"), ("new", "!9!9?395")):
        contest["arms"][arm] = {"python": "moody:answer", "params": {"said": said}}
    contest["limits"] = {"attempts": 1}

    def scores():
        rows = (row for row in contest.run.rows() if row["arm"] == "new")
        return [row["score"] for row in sorted(rows, key=lambda row: row["case"])]

    assert contest.buy() == {"judge": 2}
    assert scores() == [0, 1, 0.5, None, None, 0, 1, 0.5]
    (pair,) = contest.preference["head_to_head"]
    assert (pair["judged"], pair["identical"], pair["forfeits"]) == (1, 1, 4)
    assert contest.score("better", "new")["mean_range"] == [3 / 8, 5 / 8]
    assert warnings_of(contest, "Failures")

    contest["on_agent_error"] = "exclude"
    assert contest.buy() == {}
    assert scores() == [None, None, None, None, None, 0, 1, 0.5]


def test_one_unreadable_order_leaves_no_score_and_a_retry_buys_only_it(contest):
    contest.replay("old", [1] * 8)
    contest.replay("new", [2] * 8)
    contest["limits"] = {"attempts": 1}
    contest.choose = lambda first, _: "A" if "worth 2" in first else "both"
    contest.buy()
    assert (contest.score("better", "new")["mean"], contest.pair("new")["excluded"]) == (None, 8)

    contest.choose = lambda *_: "B"
    assert contest.buy(retry_errors=True) == {"judge": 8}
    assert contest.score("better", "new")["mean"] == 1


def test_all_ranks_the_arms_and_each_rep_meets_the_same_rep(contest):
    contest.models(middle="m2", strong="m3", frail="m1")
    contest["reps"], contest["checks"]["better"]["against"] = 2, "all"

    assert contest.buy()["judge"] == 8 * 2 * 3 * 2
    means = {row["arm"]: row["mean"] for row in contest.run.result["scores"]}
    assert means == {"middle": 0.5, "strong": 1, "frail": 0}
    assert [row["arm"] for row in contest.preference["ranking"]] == ["strong", "middle", "frail"]
    assert [row["win_rate"] for row in contest.preference["head_to_head"]] == [1, 1, 1]
    assert (contest.pair("frail")["losses"], contest.pair("strong")["wins"]) == (8, 8)


def test_a_ranked_arm_s_missing_answer_costs_the_others_only_their_comparison_with_it(contest):
    contest.replay("a", [3] * 8)
    contest.replay("b", [2] * 6 + [None] * 2)
    contest.replay("c", [1] * 8)
    contest["checks"]["better"]["against"] = "all"
    contest.buy()

    pairs = contest.preference["head_to_head"]
    assert {row["arm"] + row["against"]: row["measured"] for row in pairs} == {
        "ab": 6,
        "ac": 8,
        "bc": 6,
    }
    assert [row["measured"] for row in contest.run.result["scores"]] == [6, 6, 6]


@pytest.mark.parametrize(("choose", "verdict"), [(None, "MEASURED"), (lambda *_: "A", "VOID")])
def test_a_control_that_must_lose_vouches_for_the_judge_before_the_rest_is_bought(
    tmp_path, provider, choose, verdict
):
    contest = Contest(tmp_path, provider, cases=10)
    contest.models(new="m3", old="m2")
    contest["checks"]["better"]["against"] = "old"
    contest["arms"]["junk"] = {"constant": "worth 0", "control": {"must": "lose", "sample": 8}}
    contest.choose = choose or contest.choose
    bought = contest.buy()

    assert contest.run.result["verdict"] == verdict
    assert bought["m2"] == (8 if choose else 10)


def test_a_run_stops_early_on_a_win_rate(tmp_path, provider):
    contest = Contest(tmp_path, provider, cases=200)
    contest.models(old="m1", new="m2")
    contest["stop_early"] = {"goal": "pairs"}
    contest["checks"]["better"]["gate"] = {"no_regression": True}

    assert contest.buy()["judge"] < 160
    result = contest.run.result
    assert (result["status"], result["verdict"]) == ("finished", "PASS")
    assert (contest.pair("new")["outcome"], contest.pair("new")["anytime"]) == ("better", True)


def test_the_reference_can_be_gated_against_another_arm(contest):
    contest.models(first="m1", rival="m2")
    gate = {"arms": ["first"], "no_regression": True, "min_measured": 1}
    contest["checks"]["better"] |= {"against": "rival", "gate": gate}
    contest.buy()

    assert (contest.pair("first")["reference"], contest.run.result["verdict"]) == ("rival", "FAIL")


def test_a_perturbed_arm_is_judged_on_the_input_as_it_was_written(contest):
    contest["arms"]["bot"] = {"matrix": {"perturb": ["none", "casing"]}, "python": "echo:answer"}
    (contest.folder / "echo.py").write_text("def answer(request):\n    return request.input\n")
    contest.choose = lambda first, _: "A" if first.startswith("Question") else "B"
    contest.buy()

    assert contest.score("better", "bot-casing")["mean"] == 0
    prompts = [each["body"]["messages"][-1]["content"] for each in contest.provider.requests]
    assert all('name="input">\nQuestion' in prompt for prompt in prompts)
