"""The batch API that goes with each protocol."""

from fairsweep_workers.gateway.batches.anthropic import AnthropicBatches
from fairsweep_workers.gateway.batches.base import BatchApi
from fairsweep_workers.gateway.batches.gemini import GeminiBatches
from fairsweep_workers.gateway.batches.openai import OpenAiBatches

BATCH_APIS: dict[str, type[BatchApi]] = {
    "chat": OpenAiBatches,
    "responses": OpenAiBatches,
    "messages": AnthropicBatches,
    "gemini": GeminiBatches,
}
