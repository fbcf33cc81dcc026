"""The providers' own SDKs drive the stand-in's batches, so it speaks as they expect."""

import json

import pytest

ASKED = [{"role": "user", "content": "What is 1 + 2?"}]


@pytest.fixture(autouse=True)
def no_certificates(monkeypatch, tmp_path):
    """The SDKs refuse the empty file of certificates that the other tests are given."""
    monkeypatch.delenv("SSL_CERT_FILE")
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))


def test_openais_sdk(provider):
    import openai

    client = openai.OpenAI(base_url=provider.url, api_key="none")
    endpoint = "/v1/chat/completions"
    row = {"method": "POST", "url": endpoint, "body": {"model": "adder", "messages": ASKED}}
    rows = "\n".join(json.dumps(row | {"custom_id": name}) for name in "ab").encode()
    file = client.files.create(file=("rows.jsonl", rows), purpose="batch")
    settings = {"input_file_id": file.id, "endpoint": endpoint, "completion_window": "24h"}
    made = [client.batches.create(**settings, metadata={"n": name}) for name in "xyz"]
    provider.batches.finishes = lambda job: 1

    assert client.batches.cancel(made[0].id).status == "cancelling"
    batch = client.batches.retrieve(made[0].id)
    openai.types.Batch.model_validate(batch.to_dict())
    assert (batch.status, batch.request_counts.completed) == ("cancelled", 1)
    reply = client.files.content(batch.output_file_id).json()["response"]["body"]
    assert reply["choices"][0]["message"]["content"] == "3"
    assert client.files.content(batch.error_file_id).json()["custom_id"] == "b"
    assert [each.metadata["n"] for each in client.batches.list()] == ["z", "y", "x"]
    assert [each.id for each in client.files.list(purpose="batch")] == [file.id]
    assert client.files.delete(file.id).deleted


def test_anthropics_sdk(provider):
    import anthropic

    client = anthropic.Anthropic(base_url=provider.url.removesuffix("/v1"), api_key="none")
    batches, params = client.messages.batches, {"model": "adder", "messages": ASKED}
    rows = [{"custom_id": "a", "params": params | {"max_tokens": 9}}]
    rows += [{"custom_id": name, "params": params} for name in "bc"]
    made = [batches.create(requests=rows).id for _ in range(3)]
    provider.batches.finishes = lambda job: 2

    assert batches.cancel(made[0]).processing_status == "canceling"
    batch = batches.retrieve(made[0])
    type(batch).model_validate(batch.to_dict())
    results = {row.custom_id: row.result for row in batches.results(made[0])}
    assert results["a"].message.content[0].text == "3"
    assert results["b"].error.error.type == "invalid_request_error"
    assert results["c"].type == "canceled"
    assert [each.id for each in batches.list()] == made[::-1]


def test_googles_sdk(provider):
    from google import genai

    options = {"base_url": provider.url.removesuffix("/v1")}
    client = genai.Client(api_key="none", http_options=options)
    rows = [{"contents": "What is 1 + 2?", "metadata": {"key": "a"}}]
    made = [
        client.batches.create(model="adder", src=rows, config={"display_name": name}).name
        for name in "xyz"
    ]

    client.batches.cancel(name=made[1])
    assert client.batches.get(name=made[1]).state == "JOB_STATE_CANCELLED"
    batch = client.batches.get(name=made[0])
    [row] = batch.dest.inlined_responses
    assert (batch.state, row.response.text) == ("JOB_STATE_SUCCEEDED", "3")
    assert row.metadata == {"key": "a"}
    assert [each.display_name for each in client.batches.list()] == ["z", "y", "x"]
