"""`grade` and `calibrate` share a scorer, which waits for a judge that is down."""

import asyncio

import pytest

from fairsweep.judging import standalone_judge
from fairsweep_definitions.checks.core.judging import Question
from fairsweep_definitions.errors import SetupError
from fairsweep_definitions.schema.definition import Definition
from tests.support.provider import error, is_canary


def rulings_from(provider, count, **limits):
    models = {"judge": provider.model("judge")}
    definition = Definition(
        name="d", cases=[], arms={}, checks={}, models=models, judge="judge", limits=limits
    )

    async def ask():
        async with standalone_judge(definition=definition) as scorer:
            questions = [Question(check="c", system="Judge.", user=str(n)) for n in range(count)]
            return await asyncio.gather(*map(scorer.ask, questions))

    return asyncio.run(ask())


def test_an_outage_longer_than_the_attempts_is_waited_out(provider):
    def is_over():
        canaries = [sent for sent in provider.requests if is_canary(sent["body"])]
        return canaries and provider.requests[-1] is not canaries[0]

    provider.script = lambda body: None if is_over() else error(503, "server_error")
    assert [ruling.fault for ruling in rulings_from(provider, 3, attempts=1)] == [None] * 3
    assert provider.billed == 3


def test_an_outage_that_outlasts_its_limit_is_an_error_and_no_ruling(provider):
    provider.script = lambda body: error(503, "server_error")
    with pytest.raises(SetupError, match="was down for"):
        rulings_from(provider, 1, attempts=1, outage_s=1)
