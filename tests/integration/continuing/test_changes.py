"""Old and new answers never mix, and paid ones are never dropped without a word."""

import pytest

from fairsweep import InputError
from tests.support.cli import fairsweep, sums
from tests.support.sweeps import EXACT, all_done

CHATTING = """
async def answer(request):
    said = [{"role": "user", "content": request.input}]
    reply = await request.client("user").chat.completions.create(model="user", messages=said)
    return reply.choices[0].message.content
"""

CHANGES = {
    "arm solver (model; 2 answers)": lambda sweep: sweep["arms"]["solver"].update(model="wrong"),
    "arm solver (system;": lambda sweep: sweep["arms"]["solver"].update(system="Be brief."),
    "arm solver (prompt;": lambda sweep: sweep["arms"]["solver"].update(prompt="Q: {{ input }}"),
    "arm solver (model;": lambda sweep: sweep["models"]["adder"].update(options={"top_p": 0.5}),
    "case sum-1 (input; 1 answer)": lambda sweep: sweep["cases"][1].update(input="1 + 1?"),
    "case sum-0 (context;": lambda sweep: sweep["cases"][0].update(context=["Carry the one."]),
}


@pytest.mark.parametrize("named", CHANGES)
def test_a_change_is_refused_by_name_and_leaves_the_run_untouched(sweep, named):
    sweep.buy()
    stored, requests = sweep.stored(), len(sweep.provider.requests)
    CHANGES[named](sweep)
    sweep["reps"] = 2
    with pytest.raises(InputError) as refusal:
        sweep.buy(retry_errors=True)
    assert named in str(refusal.value)
    assert (sweep.stored(), len(sweep.provider.requests)) == (stored, requests)


def test_the_command_refuses_with_exit_2_and_both_ways_on(sweep):
    sweep["cases"] = sums(8)
    sweep.buy()
    for case in sweep["cases"]:
        case["input"] += " Think."
    refused = fairsweep("run", sweep.write(), "--out", "run", "--json", cwd=sweep.folder)
    assert (refused.returncode, refused.stdout) == (2, "")
    for words in ("case sum-0", "and 3 more", "--redo-changed", "--keep-answers"):
        assert words in refused.stderr


def test_redoing_an_arm_keeps_its_old_answers_for_when_the_change_is_reverted(sweep):
    sweep["arms"]["steady"] = {"model": "adder", "system": "Add."}
    sweep.buy()
    sweep["arms"]["solver"]["model"] = "wrong"
    assert sweep.buy(redo_changed=True) == {"wrong": 2, "judge": 2}
    assert sweep.outputs() == {"sum-0": "1001", "sum-1": "1002"}
    assert sweep.buy() == {}
    sweep["arms"]["solver"]["model"] = "adder"
    assert sweep.buy(redo_changed=True) == {}
    assert sweep.outputs() == {"sum-0": "1000", "sum-1": "1001"}
    assert sweep.run.result["cost"]["total_usd"] == pytest.approx(sweep.provider.bill_usd)


def test_redoing_a_case_buys_that_case_alone_and_reverting_it_nothing(sweep):
    sweep.buy()
    sweep["cases"][1]["input"] = "What is 2 + 2?"
    assert sweep.buy(redo_changed=True) == {"adder": 1, "judge": 1}
    assert sweep.outputs()["sum-1"] == "4"
    sweep["cases"] = sums(2)
    assert (sweep.buy(redo_changed=True), sweep.outputs()["sum-1"]) == ({}, "1001")


def test_kept_answers_are_recorded_in_every_later_result(sweep):
    del sweep["checks"]["sound"]
    sweep.buy()
    sweep["arms"]["solver"]["system"] = "Add."
    sweep["cases"][0]["input"] += " "
    assert sweep.buy(keep_answers=True) == {}
    sweep["cases"].append(sums(3)[2])
    assert sweep.buy() == {"adder": 1}
    (note,) = (text for text in sweep.run.result["warnings"] if "--keep-answers" in text)
    assert "arm solver (system; 2 answers), case sum-0 (input; 1 answer)" in note


def test_keeping_a_reverted_case_is_asked_for_only_once(sweep):
    del sweep["checks"]["sound"]
    for text, flag in (("A", "redo_changed"), ("B", "redo_changed"), ("A", "redo_changed")):
        sweep["cases"][0]["input"] = text
        sweep.buy(**{flag: True})
    sweep["cases"][0]["input"] = "B"
    assert (sweep.buy(keep_answers=True), sweep.buy()) == ({}, {})
    assert sweep.outputs()["sum-0"] == "A"


def test_answers_cannot_be_kept_for_an_arm_that_no_longer_buys_any(sweep):
    sweep.buy()
    sweep["arms"]["solver"] = {"constant": "7"}
    with pytest.raises(InputError, match="arm solver"):
        sweep.buy(keep_answers=True)


def test_a_change_to_a_file_that_the_agent_imports_is_named(sweep):
    (sweep.folder / "agent.py").write_text("import words\ndef answer(_): return words.REPLY")
    (sweep.folder / "words.py").write_text("REPLY = 'old'")
    sweep["arms"]["solver"] = {"python": "agent:answer"}
    sweep.buy()
    (sweep.folder / "unrelated.py").write_text("")
    assert sweep.buy() == {}
    (sweep.folder / "words.py").write_text("REPLY = 'new'")
    with pytest.raises(InputError, match=r"arm solver \(the code in words.py;"):
        sweep.buy()
    sweep.buy(redo_changed=True)
    assert set(sweep.outputs().values()) == {"new"}


def test_a_simulated_users_model_shapes_the_answers_of_the_agent_that_called_it(sweep):
    (sweep.folder / "agent.py").write_text(CHATTING)
    sweep["cases"] = sums(3)
    sweep["models"]["user"] = sweep.provider.model("echo")
    sweep["arms"]["chat"] = {"python": "agent:answer"}
    sweep["arms"]["mixed"] = {"shuffle": "chat", "control": {"must": "fail", "rate": 0.5}}
    sweep["checks"] = {"correct": EXACT}
    sweep.buy()
    sweep["models"]["wrong"]["model"] = "never-called"
    sweep["models"]["user"]["model"] = "adder"
    assert sweep.buy(only="solver") == {}
    with pytest.raises(InputError, match=r"Changed: arm chat \(the model user; 3 answers\)\n"):
        sweep.buy()
    assert sweep.buy(redo_changed=True) == {"adder": 3}
    assert set(sweep.outputs("mixed").values()) == {"1000", "1001", "1002"}
    sweep["models"]["user"]["model"] = "echo"
    assert sweep.buy(redo_changed=True) == {}
    assert sweep.outputs("chat")["sum-0"] == "What is 0 + 1000?"


def test_continuing_warns_of_the_changes_that_it_could_not_see(sweep, capsys):
    sweep["arms"]["script"] = {"command": ["echo", "1000"]}
    sweep.buy()
    assert "unseen" not in capsys.readouterr().err
    sweep["models"]["adder"]["base_url"] += "/elsewhere"
    assert (sweep.buy(), sweep.run.result["tasks"]) == ({}, all_done(4))
    said = capsys.readouterr().err
    assert "arm script has no version and no sources" in said
    assert "adder has moved" in said
