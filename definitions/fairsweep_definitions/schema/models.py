"""A definition's models, and their prices."""

from typing import Literal

from pydantic import (
    Field,
)

from fairsweep_definitions.data.values import Record, Text
from fairsweep_definitions.schema.fields import (
    Count,
    Dollars,
    Rate,
    Seconds,
    Settings,
    about,
)

Provider = Literal[
    "azure", "bitdeer", "openai", "foundry", "openai-compatible", "anthropic", "gemini",
]  # fmt: skip


class Price(Settings):
    """US dollars for a million tokens."""

    input: Dollars = Field(description="US dollars for a million input tokens.")
    output: Dollars = Field(description="For output tokens, reasoning included.")
    cached_input: Dollars | None = about("For cached input tokens. Default: as `input`.")
    cache_write: Dollars | None = about(
        "For cache writes. Default: as `input`, or 1.25 times that on Anthropic."
    )
    batch_discount: Rate = about("The share that a batch takes off.", 0.5)


class Model(Settings):
    """A model and the way to reach it."""

    model: Text | None = about("Its name at the provider. Default: from the environment.")
    provider: Provider | None = about("Who serves it. Default: from the environment.")
    api: Literal["chat", "responses"] | None = about(
        "Which API of OpenAI's: `chat` (the default) or `responses`."
    )
    deployment: Text | None = about("The Azure deployment to call; it is priced as `model`.")
    base_url: str | None = about("Its address. With no `provider`, it is OpenAI-compatible.")
    api_key_env: str | None = about("The environment variable that holds the key.")
    allow_http: bool = about("Send the key over plain HTTP beyond loopback.", False)
    price: Price | None = about("Replaces the price table's.")
    max_output_tokens: Count | None = about("The most tokens in one reply.")
    context_window: Count | None = about("The most input tokens in one call.")
    rpm: Count | None = about("Requests a minute, for all workers together.")
    tpm: Count | None = about("Tokens a minute, likewise.")
    timeout_s: Seconds | None = about("How long one send may take. Default: `limits.timeout_s`.")
    options: Record = about("Fields that go into every request.", dict)
    batch: bool = about("Use batches, which cost less and can take a day.", False)
