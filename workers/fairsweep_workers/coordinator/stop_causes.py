"""Why a run stopped with tasks pending."""

from enum import StrEnum
from typing import Self


class StopCause(StrEnum):
    """A reason to stop. Its value is stored and given in JSON; its `explanation` is for people."""

    explanation: str

    def __new__(cls, value: str, explanation: str = "") -> Self:
        cause = str.__new__(cls, value)
        cause._value_, cause.explanation = value, explanation
        return cause

    BUDGET = "budget", "the budget ran out"
    NO_CREDIT = "no_credit", "the provider has no credit left"
    BAD_KEY = "bad_key", "the provider refused the key"
    NO_KEY = "no_key", "a provider's key is missing"
    BAD_MODEL = "bad_model", "the provider does not know the model"
    BAD_SETUP = "bad_setup", "the provider refused how the model is set up"
    OUTAGE = "outage", "a model or a service was down for too long"
    UNREACHABLE = "unreachable", "a model or a service could never be reached"
    REJECTED = "rejected", "a model rejected every request"
    NO_START = "no_start", "an agent failed before its first call, on every case"
    BATCH_LOST = "batch_lost", "a batch could not be found or collected"
    UNPRICED = "unpriced", "a call had no price, so the budget could not be kept"
    ERROR_RATE = "error_rate", "too many tasks errored"
    PAUSED = "paused", "it was paused"
    CANCELLED = "cancelled", "it was cancelled"
    INTERRUPTED = "interrupted", "it was interrupted"
    DISK = "disk", "the disk could not be written"
    BROKER_ERROR = "broker_error", "the broker refused a command"
    VOID = "void", "a gating control did not trip"
    BROKEN_CASES = "broken_cases", "over half of the cases are broken"
    SCHEDULER_GONE = "scheduler_gone", "its scheduler is gone"


# A run that stops for one of these has its verdict, though tasks are pending.
VOIDING = (StopCause.VOID, StopCause.BROKEN_CASES)
