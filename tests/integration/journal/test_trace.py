"""The journal as a trace: `show`, the case's page and `export --format calls`."""

import json
import sqlite3
from base64 import b64encode
from contextlib import closing

import pytest

from fairsweep.ledger.reader import Ledger
from fairsweep.reducer.cases.view import case_view
from fairsweep.reports.writers.html import case_fragment
from fairsweep_workers.journal.packing import unpack
from tests.support.cli import fairsweep, sums
from tests.support.long_agents import LONG_AGENT
from tests.support.sweeps import EXACT, RUBRIC

KEY = "sk-test-0123456789abcdef"


def page_of(sweep):
    with Ledger.open(sweep.out) as ledger:
        return str(case_fragment(case_view(ledger, "sum-0")))


def test_show_and_export_give_each_call_as_it_was_sent_and_what_it_was_for(sweep, provider):
    models = {"adder": provider.model(), "judge": provider.model("judge")}
    cases = [sums(1)[0] | {"input": "<b>Count</b>", "expected": "r1 r2 r3"}]
    checks = {"sound": RUBRIC, "correct": EXACT}
    settings = {"models": models, "judge": "judge", "checks": checks, "cases": cases}
    sweep.go(agent=LONG_AGENT, arm={"params": {"calls": 3}}, **settings)

    exported = fairsweep("export", "out", "--format", "calls", cwd=sweep.folder).stdout
    calls = [json.loads(line) for line in exported.splitlines()]
    assert [call["request"] for call in calls] == [sent["body"] for sent in provider.requests]
    assert [call["check"] for call in calls] == [None, None, None, "sound"]
    assert sum(call["cost_usd"] for call in calls) == pytest.approx(provider.bill_usd)
    assert sum(call["input_tokens"] for call in calls) == provider.counts["input_tokens"]
    assert calls[0]["reply"]["choices"][0]["message"]["content"] == "r1"
    assert not fairsweep("export", "out", "--format", "calls", "--failed", cwd=sweep.folder).stdout

    shown, page = fairsweep("show", "out", "sum-0", cwd=sweep.folder).stdout, page_of(sweep)
    for text in (shown, page):
        assert "4. judge for sound: judge" in text
        assert f"{calls[2]['input_tokens']} tokens in, {calls[2]['output_tokens']} out, $" in text
        assert text.partition("Calls and receipts")[2].count("Step 0.") == 1
    assert "<b>" not in page


def test_a_key_that_an_agent_sends_is_not_stored(sweep, provider, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    agent = """
        async def answer(request):
            request.input = os.environ["OPENAI_API_KEY"]
            await request.openai.chat.completions.create(**chat(request))
            raise ValueError(request.input)
    """
    provider.script = None
    failure = sweep.go(agent=agent).first["failure"]
    assert failure["details"].endswith("ValueError: [key hidden]")
    with closing(sqlite3.connect(sweep.out / "ledger.sqlite")) as ledger:
        (row,) = ledger.execute("SELECT request, reply FROM calls")
    for content in (unpack(b64encode(column).decode()) for column in row):
        assert b"[key hidden]" in content
        assert KEY.encode() not in content


@pytest.mark.parametrize("kind", ["def", "async def"])
def test_a_python_agent_that_raises_leaves_its_own_traceback(sweep, kind):
    agent = f"""
        def divide():
            return 1 / 0
        {kind} answer(request):
            return divide()
    """
    details = sweep.go(agent=agent).first["failure"]["details"]
    files = [line for line in details.splitlines() if line.startswith("  File")]
    assert [line.split()[-1] for line in files] == ["answer", "divide"]
    assert "return 1 / 0" in page_of(sweep)


def test_a_command_that_fails_leaves_its_stderr(sweep):
    arm = sweep.command("import sys; sys.exit('The first line' + '\\nand more' * 500)")
    # With a model, it would be a set-up error to exit before the first call.
    arm["model"] = None
    assert sweep.go(arm=arm).first["failure"]["details"].startswith("The first line\nand more")
    assert "The first line" in page_of(sweep)
