"""Small runs in this process, each of which is checked against the provider's own bill."""

import textwrap
from functools import cached_property

import pytest
from aiohttp import web

import fairsweep
from fairsweep.ledger.reader import Ledger
from fairsweep.reducer.cases.view import case_view
from tests.support.cli import sums, write_definition
from tests.support.sweeps import EXACT, RUBRIC

AGENT_HEAD = "import asyncio, json, os, sys, threading, time\nimport fairsweep\n"
# `chat(request)` is the arguments of the plainest call.
AGENT_HEAD += (
    "def chat(request):\n"
    "    said = [{'role': 'user', 'content': request.input}]\n"
    "    return {'model': request.model, 'messages': said}\n"
)


def in_turn(*replies):
    """A script that gives these replies, and then answers as usual."""
    left = list(replies)
    return lambda body: left.pop(0) if left else None


def completion(text="1000", **fields):
    """A reply that the provider does not bill, so its test says what it must cost."""
    choice = {"message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
    return web.json_response({"choices": [choice], **fields})


class Trial:
    """A finished or stopped run. `first` is the first arm's first rep of the first case."""

    def __init__(self, run, first_case):
        self.run, self.result, self._first_case = run, run.result, first_case
        self.cost, self.tasks = self.result["cost"], self.result["tasks"]

    def reps(self, case_id):
        with Ledger.open(self.run.folder) as ledger:
            return {arm["name"]: arm["reps"] for arm in case_view(ledger, case_id)["arms"]}

    @cached_property
    def first(self):
        return next(iter(self.reps(self._first_case).values()))[0]

    @property
    def output(self):
        assert self.first["answer"], self.first["failure"]
        return self.first["answer"]["output"]

    @property
    def failure(self):
        return self.first["failure"]["kind"]

    @property
    def message(self):
        return self.first["failure"]["message"]

    @property
    def check(self):
        return self.first["results"][0]

    @property
    def sends(self):
        return [receipt["status"] for receipt in self.first["receipts"]]

    @property
    def stop(self):
        with Ledger.open(self.run.folder) as ledger:
            state = ledger.state()
        return state.stop_cause, state.stop_detail


class Trials:
    def __init__(self, folder, provider):
        self.folder, self._provider, self._runs = folder, provider, 0

    def write(self, *, agent=None, arm=None, model=None, judged=False, **definition):
        """One sum for one arm: a model, or a Python agent if `agent` holds its source."""
        settings = {"model": "adder"}
        if agent:
            (self.folder / "agent.py").write_text(AGENT_HEAD + textwrap.dedent(agent))
            settings["python"] = "agent:answer"
        usual = {
            "cases": sums(1),
            "models": {"adder": self._provider.model(**(model or {}))},
            "arms": {"solver": settings | (arm or {})},
            "checks": {"correct": EXACT},
        }
        if judged:
            usual["models"] = {"grader": self._provider.model(**{"name": "judge", **(model or {})})}
            usual["arms"] = {"solver": arm or {"constant": "1000"}}
            usual |= {"judge": "grader", "checks": {"sound": RUBRIC}}
        self._first_case = (usual | definition)["cases"][0]["id"]
        return write_definition(self.folder, **usual | definition)

    def __call__(self, *, beyond_bill=0.0, **settings):
        """`beyond_bill` is what the run must count on top of the provider's bill."""
        self._runs += 1
        billed_before = self._provider.bill_usd
        run = fairsweep.run(self.write(**settings), out=self.folder / f"run-{self._runs}")
        trial = Trial(run, self._first_case)
        if beyond_bill is not None:
            expected = self._provider.bill_usd - billed_before + beyond_bill
            assert trial.cost["total_usd"] == pytest.approx(expected, abs=1e-12)
        return trial
