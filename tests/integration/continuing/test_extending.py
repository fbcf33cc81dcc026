"""A run that is continued buys only what it lacks, by the provider's own bill."""

import json

import pytest

import fairsweep
from fairsweep.export import write_export
from fairsweep.ledger.reader import Ledger
from tests.support.cli import sums
from tests.support.provider import error, last_user_text
from tests.support.sweeps import EXACT, RUBRIC, all_done


def reversed_keys(value):
    if isinstance(value, dict):
        return {key: reversed_keys(value[key]) for key in reversed(value)}
    return [reversed_keys(item) for item in value] if isinstance(value, list) else value


def test_prose_order_prices_limits_and_gates_buy_nothing(sweep):
    sweep["arms"]["solver"]["params"] = {"a": 1, "b": 2}
    assert sweep.buy() == {"adder": 2, "judge": 2}
    sweep.definition = reversed_keys(sweep.definition)
    sweep.definition |= {"name": "renamed", "description": "Sums.", "collapse": "all", "seed": 4}
    sweep["cases"].reverse()
    sweep["limits"] = {"concurrency": 2, "attempts": 2, "timeout_s": 5, "budget_usd": 3}
    sweep["models"]["small"] = sweep["models"].pop("adder") | {"rpm": 600}
    sweep["models"]["small"]["price"] = {"input": 9, "output": 9}
    sweep["arms"]["solver"]["model"] = "small"
    sweep["checks"]["correct"]["gate"] = {"min_pass_rate": 1}
    assert sweep.buy() == {}
    assert sweep.run.verdict == "PASS"
    assert sweep.run.result["cost"]["total_usd"] == pytest.approx(sweep.provider.bill_usd)


def test_more_cases_and_reps_buy_exactly_the_missing_tasks_and_say_so_first(sweep, capsys):
    sweep["arms"]["other"] = {"model": "wrong"}
    sweep.buy()
    sweep.definition |= {"cases": sums(3), "reps": 3}
    said = []
    sweep.provider.script = lambda _: said.append(capsys.readouterr().err)
    assert sweep.buy() == {"adder": 7, "wrong": 7, "judge": 14}
    assert "reuse 4 paid answers and buy 14" in said[0]
    assert sweep.run.result["tasks"] == all_done(18)


def test_five_reps_of_one_case_are_five_calls(sweep):
    sweep.definition |= {"cases": sums(1), "reps": 5}
    assert sweep.buy() == {"adder": 5, "judge": 5}


def test_an_arm_that_leaves_and_returns_is_bought_once(sweep, capsys):
    sweep.buy()
    sweep["arms"] = {"other": {"model": "wrong"}}
    assert sweep.buy() == {"wrong": 2, "judge": 2}
    assert "keeps 2 paid answers that this plan does not use" in capsys.readouterr().err
    sweep["arms"]["solver"] = {"model": "adder"}
    assert sweep.buy() == {}
    assert sweep.run.result["tasks"] == all_done(4)


def untimed(rows):
    return [row | {"latency_ms": None} for row in rows]


def test_cuts_are_reused_by_the_full_run_which_equals_an_uncut_one(sweep):
    sweep.definition |= {"cases": sums(8), "reps": 2}
    sweep["cases"][3]["tags"] = ["hard"]
    sweep["arms"]["other"] = {"model": "wrong"}
    sweep["checks"]["sound"]["sample"] = 5
    for cut in ({"tags": "hard"}, {"limit": 2}, {"only": "other"}, {"reps": 1}, {}):
        sweep.buy(**cut)
    assert sweep.provider.by_model == {"adder": 16, "wrong": 16, "judge": 20}
    pieced = untimed(sweep.run.rows())
    assert sweep.buy(limit=1) == {}
    assert sweep.run.result["tasks"] == all_done(4)
    sweep.buy(out=sweep.folder / "uncut")
    assert pieced == untimed(sweep.run.rows())


def test_new_and_changed_checks_buy_only_new_questions(sweep, capsys):
    sweep.provider.script = lambda body: (
        '{"explanation": "Fair.", "score": 0.8}' if "judge" in body["model"] else None
    )
    sweep.buy()
    sweep["checks"]["short"] = EXACT | {"type": "regex", "pattern": r"^\d{4}$"}
    sweep["checks"]["sound"]["threshold"] = 0.9
    assert sweep.buy() == {}
    assert "new or changed: sound, short" in capsys.readouterr().err
    assert (sweep.score("short")["pass_rate"], sweep.score("sound")["pass_rate"]) == (1, 0)
    sweep["checks"]["polite"] = RUBRIC | {"criteria": "It is polite."}
    assert sweep.buy() == {"judge": 2}
    sweep["checks"]["sound"]["criteria"] = "The working is shown."
    assert sweep.buy() == {"judge": 2}


def test_another_judge_rescores_and_the_first_is_remembered(sweep):
    sweep.buy()
    sweep["models"]["judge"]["model"] = "stern-judge"
    sweep.provider.script = lambda _: '{"explanation": "No.", "score": 0}'
    assert (sweep.buy(), sweep.score("sound")["mean"]) == ({"stern-judge": 2}, 0)
    sweep["models"]["judge"]["model"] = "judge"
    assert (sweep.buy(), sweep.score("sound")["mean"]) == ({}, 1)


def test_corrected_gold_rescores_its_case_alone(sweep):
    sweep["cases"][0]["expected"] = "a typo"
    sweep.buy()
    assert sweep.score("correct")["pass_rate"] == 0.5
    sweep["cases"] = sums(2)
    assert sweep.buy() == {"judge": 1}
    assert sweep.score("correct")["pass_rate"] == 1


def test_an_edited_check_function_rescores_with_the_agents_server_gone(sweep):
    sweep["checks"] = {"mine": EXACT | {"type": "python", "function": "rules:accept"}}
    (sweep.folder / "rules.py").write_text("def accept(case, answer): return True")
    sweep.buy()
    sweep.provider.stop()
    (sweep.folder / "rules.py").write_text("def accept(case, answer): return False")
    try:
        assert (sweep.buy(), sweep.score("mine")["pass_rate"]) == ({}, 0)
    finally:
        sweep.provider.start()


def test_an_edited_replay_file_is_read_again_and_only_its_new_answers_are_judged(sweep):
    sweep["arms"] = {"solver": {"replay": "answers.jsonl"}}
    for second, judged, rate in (("7", 2, 0.5), ("1001", 1, 1)):
        rows = [{"case": "sum-0", "output": "1000"}, {"case": "sum-1", "output": second}]
        (sweep.folder / "answers.jsonl").write_text("\n".join(map(json.dumps, rows)))
        assert (sweep.buy(), sweep.score("correct")["pass_rate"]) == ({"judge": judged}, rate)


def test_retrying_errors_buys_the_failed_stages_and_gives_a_wrong_answer_no_second_chance(
    sweep, capsys
):
    def faults(body):
        said = last_user_text(body)
        if "judge" in body["model"]:
            return error(504, "timeout") if "What is 3 +" in said else None
        return {"What is 1 + 1000?": "no idea", "What is 2 + 1000?": error(504, "late")}.get(said)

    sweep.definition |= {"cases": sums(4), "limits": {"attempts": 1}}
    sweep.provider.script = faults
    sweep.buy()
    assert sweep.run.result["tasks"]["errored"] == 2
    sweep.provider.script = None
    assert sweep.buy() == {}
    assert "leaves 2 errored tasks" in capsys.readouterr().err
    assert sweep.buy(retry_errors=True) == {"adder": 1, "judge": 2}
    assert "reuse 3 paid answers and buy 1" in capsys.readouterr().err
    assert (sweep.run.result["tasks"], sweep.score("correct")["pass_rate"]) == (all_done(4), 0.75)


def test_the_total_is_the_bill_when_an_agent_spends_and_raises_and_a_judge_sends_junk(sweep):
    (sweep.folder / "agent.py").write_text(
        "async def answer(request):\n"
        "    said = [{'role': 'user', 'content': request.input}]\n"
        "    await request.openai.chat.completions.create(model=request.model, messages=said)\n"
        "    return {'sum-0': '1000'}[request.id]\n"
    )
    sweep["arms"]["solver"]["python"] = "agent:answer"
    junk = iter(["Looks fine.", "Really fine."])
    sweep.provider.script = lambda body: next(junk, None) if "judge" in body["model"] else None
    assert sweep.buy() == {"adder": 2, "judge": 3}
    cost = sweep.run.result["cost"]
    assert cost["total_usd"] == pytest.approx(sweep.provider.bill_usd)
    assert 0 < cost["wasted_usd"] < cost["judge_usd"]
    assert sweep.buy(retry_errors=True) == {}


def test_an_arm_that_gives_one_answer_to_everything_earns_a_warning(sweep):
    sweep.definition |= {"cases": sums(12), "checks": {"correct": EXACT}}
    sweep.provider.script = lambda _: "Service unavailable"
    sweep.buy()
    assert any("same answer" in warning for warning in sweep.run.result["warnings"])


class Tally:
    """A stream that checks each exported row in place of keeping it."""

    def __init__(self, expected):
        self.expected, self.rows = expected, 0

    def write(self, line):
        row = json.loads(line)
        assert row["output"] == self.expected(row["case"])
        self.rows += 1


def test_500_awkward_answers_of_100_kb_are_stored_exported_and_read_back(sweep):
    (sweep.folder / "agent.py").write_text(
        "async def answer(request):\n"
        "    awkward = '\\u2028\\x00\\ud800' if request.id.endswith('00') else ''\n"
        "    return request.id + awkward + 'x' * 100_000\n"
    )
    sweep.definition |= {"cases": sums(500), "models": {}, "judge": None}
    sweep["arms"] = {"solver": {"python": "agent:answer"}}
    sweep["checks"] = {"long": EXACT | {"type": "contains", "value": "xxx"}}
    file = sweep.folder / "benchmark.json"
    file.write_text(json.dumps(sweep.definition))
    run = fairsweep.run(file, out=sweep.out)
    tally = Tally(lambda case: case + "\u2028\x00\ud800" * case.endswith("00") + "x" * 100_000)
    with Ledger.open(sweep.out) as ledger:
        write_export(ledger, tally, form="jsonl", failed=False)
    (sweep.out / "ledger.sqlite").unlink()
    assert (run.result["tasks"], tally.rows) == (all_done(500), 500)
