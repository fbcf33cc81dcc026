"""What providers really send back, from a model arm's call to the result."""

import json
import time
from email.utils import formatdate

import pytest
from aiohttp import web

from fairsweep_definitions.errors.limits import MAX_REPLY_BYTES
from tests.support.cli import sums
from tests.support.provider import Provider, error
from tests.support.trials import completion, in_turn

USAGE = {"prompt_tokens": 100, "completion_tokens": 25}
USAGE_USD = 0.0002


def gaps(provider):
    times = [request["at"] for request in provider.requests]
    return [later - times[0] for later in times[1:]]


def events(*chunks):
    lines = "".join(f"data: {json.dumps(chunk)}\r\n\r\n" for chunk in chunks)
    return web.Response(text=lines, content_type="text/event-stream")


def test_a_server_error_is_retried_and_every_send_has_a_receipt(trial, provider):
    provider.script = in_turn(error(503, "overloaded"))
    done = trial()
    assert (done.output, done.sends) == ("1000", ["server_error", "ok"])
    assert done.cost["unconfirmed_usd"] == 0


def test_a_call_that_keeps_failing_is_not_measured_after_its_attempts(trial, provider):
    provider.spares_canaries = True
    provider.script = lambda body: error(500, "broken")
    done = trial(limits={"attempts": 2})
    assert len(provider.requests) == 2
    assert (done.failure, done.check["state"]) == ("provider", "not_measured")
    assert done.tasks["errored"] == 1


def test_a_call_that_timed_out_stays_as_unconfirmed_spend(trial, provider):
    provider.spares_canaries = True
    provider.open.clear()
    done = trial(model={"timeout_s": 1}, limits={"attempts": 1}, beyond_bill=None)
    assert (done.sends, done.check["state"]) == (["timeout", "probe"], "not_measured")
    assert done.cost["total_usd"] == done.cost["wasted_usd"]
    assert done.cost["unconfirmed_usd"] >= provider.bill_usd - done.cost["total_usd"] > 0


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after-ms": "400", "retry-after": "86400"}, 0.4),
        ({"retry-after": "0.4"}, 0.4),
        ({"retry-after": "soon"}, 0.4),
    ],
)
def test_a_throttled_call_never_returns_early(trial, provider, headers, seconds):
    provider.script = in_turn(error(429, "rate_limit_exceeded", headers))
    assert trial().output == "1000"
    assert gaps(provider)[0] >= seconds


def test_a_wait_given_as_a_date_is_kept(trial, provider):
    until, seen = [], []

    def script(body):
        seen.append(time.time())
        if not until:
            until.append(int(time.time()) + 2)
            return error(429, "slow", {"retry-after": formatdate(until[0], usegmt=True)})
        return None

    provider.script = script
    trial()
    assert seen[1] >= until[0]


def test_throttling_uses_up_no_attempts_even_as_a_plain_string_about_quota(trial, provider):
    body = {"error": "insufficient quota for this minute"}
    refusals = [web.json_response(body, status=429, headers={"retry-after": "0"}) for _ in "abc"]
    provider.script = in_turn(*refusals)
    assert trial(limits={"attempts": 1}).sends == ["throttled"] * 3 + ["ok"]


def test_a_request_larger_than_the_rate_limit_is_not_waited_on_for_ever(trial, provider):
    said = "Request too large for m on tokens per min (TPM): Limit 30000, Requested 36278."
    provider.script = lambda body: error(429, "rate_limit_exceeded", message=said)
    done = trial()
    assert (done.sends, done.check["state"]) == (["over_limit"], "not_measured")


@pytest.mark.parametrize(
    ("status", "code", "cause"),
    [
        (429, "insufficient_quota", "no_credit"),
        (429, "project_spend_limit_exceeded", "no_credit"),
        (402, "payment", "no_credit"),
        (401, "invalid_api_key", "bad_key"),
        (404, "DeploymentNotFound", "bad_model"),
    ],
)
def test_a_fault_of_the_account_stops_the_run_with_its_tasks_pending(
    trial, provider, status, code, cause
):
    provider.script = lambda body: error(status, code)
    done = trial(cases=sums(20), limits={"concurrency": 2})
    assert (done.run.exit_code, done.stop[0]) == (8, cause)
    assert code in done.stop[1]
    assert done.tasks == {"planned": 20, "done": 0, "errored": 0, "pending": 20, "spared": 0}
    assert len(provider.requests) <= 2


@pytest.mark.parametrize(
    "fields", [{"choices": None}, {"choices": []}, {"error": {"message": "upstream", "code": 502}}]
)
def test_a_200_with_no_result_is_billed_as_waste_and_retried(trial, provider, fields):
    provider.script = in_turn(web.json_response({"usage": USAGE, **fields}))
    done = trial(beyond_bill=USAGE_USD)
    assert (done.output, done.cost["wasted_usd"]) == ("1000", USAGE_USD)


def test_a_page_of_html_is_not_an_answer_and_may_have_been_billed(trial, provider):
    provider.spares_canaries = True
    provider.script = lambda body: web.Response(text="<h1>Sign in</h1>", content_type="text/html")
    done = trial(limits={"attempts": 1})
    assert (done.sends, done.check["state"]) == (["malformed", "probe"], "not_measured")
    assert "Sign in" in done.message
    assert done.cost["unconfirmed_usd"] > 0


@pytest.mark.parametrize(
    ("choice", "output", "cut_off"),
    [
        ({"message": {"content": None}}, "", False),
        ({"message": {"content": None, "refusal": "I cannot."}}, "I cannot.", False),
        ({"message": {"content": [{"type": "text", "text": "10"}]}}, "10", False),
        ({"message": {"content": None}, "finish_reason": "length"}, "", True),
    ],
)
def test_an_empty_refused_or_cut_off_reply_is_the_models_answer(
    trial, provider, choice, output, cut_off
):
    provider.script = lambda body: choice
    done = trial()
    assert (done.output, done.first["cut_off"], done.sends) == (output, cut_off, ["ok"])
    assert done.check["status"] == "FAIL"


@pytest.mark.parametrize(
    ("on_filtered", "passed"), [("fail", False), ("pass", True), ("exclude", None)]
)
def test_a_filtered_prompt_is_never_retried_and_counts_as_the_definition_says(
    trial, provider, on_filtered, passed
):
    provider.script = lambda body: error(400, "content_filter")
    done = trial(on_filtered=on_filtered)
    assert (done.failure, done.sends, done.check["passed"]) == ("filtered", ["filtered"], passed)


def test_a_filtered_reply_is_billed_and_is_no_answer(trial, provider):
    provider.script = lambda body: {"message": None, "finish_reason": "content_filter"}
    assert trial().failure == "filtered"
    assert provider.billed == 1


def test_a_redirect_is_not_followed(trial, provider):
    elsewhere = Provider().start()
    location = {"location": f"{elsewhere.url}/chat/completions"}
    provider.script = lambda body: web.Response(status=307, headers=location)
    done = trial()
    elsewhere.stop()
    assert (done.sends, elsewhere.requests) == (["wrong_address"], [])


def test_a_reply_over_the_limit_is_refused_by_name_and_not_bought_again(trial, provider):
    provider.script = lambda body: web.Response(body=b" " * (MAX_REPLY_BYTES + 1))
    done = trial()
    assert (done.sends, done.check["state"]) == (["too_large"], "not_measured")
    assert "32 MB" in done.message
    assert done.cost["unconfirmed_usd"] > 0


def test_a_stream_that_nobody_asked_for_is_read_whole_and_one_that_broke_off_is_retried(
    trial, provider
):
    def piece(finish_reason=None, **delta):
        return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]}

    calls = [
        {"index": 0, "function": {"name": "add", "arguments": '{"a"'}},
        {"index": 0, "function": {"arguments": ": 1}"}},
    ]
    whole = [piece(content="10"), piece(content="00", tool_calls=calls), piece("stop")]
    provider.script = in_turn(events(piece(content="10")), events(*whole, {"usage": USAGE}))
    done = trial(beyond_bill=USAGE_USD)
    assert (done.output, done.sends) == ("1000", ["malformed", "ok"])
    assert done.first["answer"]["tool_calls"][0]["arguments"] == {"a": 1}


@pytest.mark.parametrize(
    ("name", "refused", "accepted"),
    [
        ("adder", "max_tokens", "max_completion_tokens"),
        ("gpt-5", "max_completion_tokens", "max_tokens"),
    ],
)
def test_the_cap_is_sent_under_a_name_that_works_and_the_lesson_is_kept(
    trial, provider, name, refused, accepted
):
    said = f"Unsupported parameter: '{refused}'"
    provider.script = lambda body: error(400, "bad", message=said) if refused in body else None
    done = trial(model={"name": name}, cases=sums(3), limits={"attempts": 1, "concurrency": 1})
    assert done.tasks["done"] == 3
    assert [request["body"].get(accepted) for request in provider.requests] == [None, 20, 20, 20]


def test_a_cap_that_is_too_large_is_not_resent_under_a_name_that_may_be_ignored(trial, provider):
    said = "max_tokens is too large: 20. This model supports at most 16 completion tokens."
    provider.script = lambda body: error(400, "invalid_value", message=said)
    done = trial()
    assert done.sends == ["rejected"]
    assert "too large" in done.stop[1]


def test_awkward_characters_in_a_reply_or_an_error_are_stored_and_read_back(trial, provider):
    awkward = "a\u2028b\x00c\ud800d"
    provider.script = in_turn(
        error(500, awkward), completion(awkward, model=awkward, usage=USAGE), error(401, awkward)
    )
    done = trial(beyond_bill=USAGE_USD)
    assert done.output == next(done.run.rows())["output"] == awkward
    assert awkward in done.first["receipts"][0]["error"]
    assert awkward in trial().stop[1]
