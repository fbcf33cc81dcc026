"""What to do about a run that has stopped or stalled, as commands that can be pasted."""

import shlex
from collections.abc import Iterator, Mapping
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from typing import Any, Literal, NamedTuple

from fairsweep_workers.coordinator.broker import PASSWORD_VARIABLE
from fairsweep_workers.coordinator.stop_causes import StopCause

Action = Literal["resume", "raise_budget", "retry_errors", "settle", "cancel"]

# A budget must also hold the worst case of the last calls.
_HEADROOM = 1.2

_MEND_AND_RESUME = {
    StopCause.NO_CREDIT: "Add credit to the provider's account, then resume.",
    StopCause.BAD_KEY: "Set a key that the provider accepts where the tasks run, then resume.",
    StopCause.NO_KEY: "Start the workers again with the provider's key set, then resume.",
    StopCause.OUTAGE: "Resume once it is back. The outage has cost no task its score.",
    StopCause.PAUSED: "Resume when you like. Nothing is bought twice.",
    StopCause.CANCELLED: "What it bought is kept, so it can still be resumed.",
    StopCause.INTERRUPTED: "Resume when you like. Nothing is bought twice.",
    StopCause.BATCH_LOST: "If the provider has the batch, resume with a key that can read it.",
    StopCause.DISK: "Free some space on the run's disk, then resume.",
    StopCause.BROKER_ERROR: "Mend what Redis complains of, then resume.",
    StopCause.SCHEDULER_GONE: "Resume it. What it had stored is not bought again.",
}
# `resume` keeps the stored plan, so these need the definition to be read again.
_MEND_THE_DEFINITION = {
    StopCause.BAD_MODEL: "Correct the model's name in the definition",
    StopCause.BAD_SETUP: "Correct the model's settings in the definition",
    StopCause.UNREACHABLE: "Correct the model's base_url, or the service's URL, in the definition",
    StopCause.REJECTED: "Take out of the definition what the model rejects",
    StopCause.NO_START: "Mend how the agent is installed or set up",
    StopCause.UNPRICED: "Give the model a price in the definition",
    StopCause.VOID: "Mend the check or the control in the definition",
}
_WAIT_OR_PAUSE = {
    "building": "Nothing is needed: an image is made once on each machine. To stop, pause it.",
    "waiting for the machine": "It goes on as containers end. More machines would be quicker.",
    "throttled": "It goes on at the pace of the provider's limit, or of your rpm or tpm. More"
    " workers will not help. To change a limit, pause it first.",
    "model down": "It goes on by itself when the model answers, and stops if that takes longer"
    " than limits.outage_s. To stop waiting, pause it.",
    "service down": "It goes on by itself when the service answers, and stops if that takes longer"
    " than limits.outage_s. To stop waiting, pause it.",
    "provider": "A call that outlasts its model's timeout_s is sent again. To start no more"
    " meanwhile, pause it.",
    "agent": "A task that outlasts limits.timeout_s is ended. To start no more meanwhile,"
    " pause it.",
}


class Advice(NamedTuple):
    """One thing to do. With an `action` the dashboard can do it, and `usd` is its amount."""

    text: str
    command: str | None = None
    action: Action | None = None
    usd: str | None = None


def advise(status: Mapping[str, Any]) -> list[Advice]:
    """The most pressing first."""
    if status["status"] == "running":
        return list(_while_running(status))
    advice = list(_when_stopped(status)) if status["status"] == "stopped" else []
    if advice and has_open_batches(status):
        advice.append(_cancel_batches(status))
    if status["stop_cause"] != StopCause.VOID:
        advice += [*_errors(status), *_unconfirmed(status)]
    return advice


def published(status: Mapping[str, Any]) -> dict[str, Any]:
    """The status as users get it. The history feeds the dashboard, and its shape is no promise."""
    advice = [{"text": each.text, "command": each.command} for each in advise(status)]
    return {name: value for name, value in status.items() if name != "history"} | {"advice": advice}


def is_stopping(status: Mapping[str, Any]) -> bool:
    """Whether a running run is only waiting for its calls in flight before it stops."""
    cause = (status["waiting_on"] or "").replace(" ", "_")
    stops = set(StopCause) - {StopCause.SCHEDULER_GONE}
    return status["status"] == "running" and cause in stops


def is_silent(status: Mapping[str, Any]) -> bool:
    """Whether a running run's scheduler has stopped reporting."""
    return status["status"] == "running" and status["waiting_on"] in ("scheduler gone", "blocked")


def has_open_batches(status: Mapping[str, Any]) -> bool:
    return any(batch["ended_at"] is None for batch in status["batches"])


def _while_running(status: Mapping[str, Any]) -> Iterator[Advice]:
    cause = status["waiting_on"]
    if cause in _WAIT_OR_PAUSE:
        yield Advice(_WAIT_OR_PAUSE[cause], _command(status, "pause"))
    elif is_stopping(status):
        if status["in_flight"]:
            text = (
                "To stop at once, cancel it. That gives up the calls in flight, which may still be"
                " billed, and cancels any batches. All else is kept, and it can be resumed."
            )
            yield Advice(text, _command(status, "cancel", "--now"), "cancel")
    elif cause == "batch" and (usd := status.get("needed_usd")):
        resume = _command(status, "resume", "--budget", typed(usd))
        text = "To send them all now, raise the budget. Only what the calls use is billed."
        yield Advice(text, f"{_command(status, 'pause')} && {resume}")
        yield _cancel_batches(status)
    elif cause == "batch":
        text = "Nothing is needed. If you pause it, the batches go on and a resume collects them."
        yield from (Advice(text, _command(status, "pause")), _cancel_batches(status))
    elif cause == "scheduler gone":
        yield from _silent_scheduler(status)
    elif cause == "blocked":
        yield Advice(
            "If it lasts past limits.timeout_s, end it and resume. The tasks under way are then"
            " suspects, and after a second time they run apart.",
            _kill_and_resume(status),
        )
    elif cause == "broker":
        text = "It goes on by itself when Redis is back and has room. To check Redis:"
        yield Advice(text, _command(status, "doctor"))
    elif cause in ("no worker", "other runs") and not status["broker"]:
        text = "Its own workers are started again when they die. If they stay away, pause it."
        yield Advice(text, _command(status, "pause"))
    elif cause == "no worker":
        yield _worker(status, "Start a worker with this fairsweep, the run's code and its keys.")
    elif cause == "other runs":
        yield _worker(status, "It gets its share as their tasks end. For room now, add a worker.")


def _cancel_batches(status: Mapping[str, Any]) -> Advice:
    text = "Open batches run, and are billed, until they end or are cancelled. Finished rows stay."
    if not any(batch["id"] and batch["ended_at"] is None for batch in status["batches"]):
        text = "The provider has confirmed no batch yet. Cancelling ends any that it did take."
    return Advice(text, _command(status, "cancel"))


def _worker(status: Mapping[str, Any], text: str) -> Advice:
    words = ["fairsweep", "worker", "--broker", status["broker"]]
    if app_dir := status["launch"]["app_dir"]:
        words += ["--app-dir", app_dir]
    return Advice(
        f"{text} It reads any Redis password from {PASSWORD_VARIABLE}.", shlex.join(words)
    )


def _silent_scheduler(status: Mapping[str, Any]) -> Iterator[Advice]:
    pid, host = status["launch"]["pid"], status["launch"]["host"]
    if pid is None:
        text = "Wake its scheduler with fg. If it is hung, kill it and then resume."
        yield Advice(text, _command(status, "resume"))
        return
    yield Advice(
        f"If it was suspended, wake it with fg, or with this on the host {host}.",
        f"kill -CONT {pid}",
    )
    yield Advice(
        "If it stays silent, end it and resume. Calls in flight may be bought again.",
        _kill_and_resume(status),
    )


def _kill_and_resume(status: Mapping[str, Any]) -> str:
    return f"kill -KILL {status['launch']['pid']} && sleep 2 && {_command(status, 'resume')}"


def _when_stopped(status: Mapping[str, Any]) -> Iterator[Advice]:
    cause, resume = status["stop_cause"], _command(status, "resume")
    if cause == StopCause.BUDGET:
        yield _larger_budget(status)
    elif cause == StopCause.ERROR_RATE:
        yield Advice("Mend what made them fail. Resuming leaves them errored.", resume, "resume")
    elif cause == StopCause.BROKEN_CASES:
        text = "Mend what a broken case's log shows, then vet them again."
        yield Advice(text, _command(status, "resume", "--retry-errors"))
    elif cause in _MEND_THE_DEFINITION:
        yield _run_again(status, _MEND_THE_DEFINITION[cause])
        if cause == StopCause.VOID:
            text = "Or buy the answers all the same. The verdict stays VOID."
            yield Advice(text, _command(status, "resume", "--keep-going"))
        else:
            yield Advice("If the fault was elsewhere, and is mended:", resume, "resume")
    else:
        yield Advice(_MEND_AND_RESUME.get(cause, "Mend that, then resume."), resume, "resume")


def _larger_budget(status: Mapping[str, Any]) -> Advice:
    cost, budget, projected = status["cost"], status["budget_usd"] or 0, status["projected_usd"]
    enough: float
    if projected is None:
        enough, text = 2 * max(budget, cost["total_usd"]), "What the rest costs is not known yet."
    else:
        enough, text = _HEADROOM * max(budget, projected), "This one covers the projected bill."
    enough = max(enough + cost["unconfirmed_usd"], status.get("needed_usd") or 0)
    usd = _rounded(enough, ROUND_CEILING) or 1
    command = _command(status, "resume", "--budget", typed(usd))
    return Advice(f"Resume with a larger total budget. {text}", command, "raise_budget", typed(usd))


def _run_again(status: Mapping[str, Any], mend: str) -> Advice:
    launch, text = status["launch"], f"{mend}, then run it into the same folder."
    if not launch["arguments"]:
        return Advice(text)
    words = ["fairsweep", "run", *launch["arguments"], "--out", launch["folder"]]
    if status["broker"]:
        words += ["--broker", status["broker"]]
    if launch["local_workers"]:
        words += ["--workers", str(launch["local_workers"])]
    if status["budget_usd"] is not None:
        words += ["--budget", typed(status["budget_usd"])]
    return Advice(text, shlex.join(words))


def _errors(status: Mapping[str, Any]) -> Iterator[Advice]:
    # With no money left, trying again would only stop again.
    if (errored := status["tasks"]["errored"]) and status["stop_cause"] != StopCause.BUDGET:
        tasks = f"the {errored:,} errored tasks" if errored > 1 else "the errored task"
        rest = ", and go on" if status["tasks"]["pending"] else ""
        text = f"Try {tasks} again, from the stage that failed{rest}."
        yield Advice(text, _command(status, "resume", "--retry-errors"), "retry_errors")


def _unconfirmed(status: Mapping[str, Any]) -> Iterator[Advice]:
    cost = status["cost"]
    # What a dead scheduler's workers did is confirmed when the run is resumed.
    may_confirm = status["stop_cause"] == StopCause.SCHEDULER_GONE and (
        status["broker"] or status["launch"]["local_workers"]
    )
    if cost["unconfirmed_usd"] and not may_confirm:
        usd = _rounded(cost["unconfirmed_likely_usd"] or cost["unconfirmed_usd"], ROUND_FLOOR)
        text = (
            "Some calls were cut off and may have been billed, so their worst case counts against"
            " any budget. Read the provider's bill, and give what it shows beyond the spend here."
            " The amount in this command is only an estimate."
        )
        yield Advice(text, _command(status, "resume", "--settle-unconfirmed", typed(usd)), "settle")


def _command(status: Mapping[str, Any], name: str, *flags: str) -> str:
    return shlex.join(["fairsweep", name, status["launch"]["folder"], *flags])


def _rounded(usd: float, rounding: str) -> float:
    """To two digits."""
    return float(Context(2, rounding).create_decimal(typed(usd)))


def typed(usd: float) -> str:
    """An amount as a person would type it."""
    return f"{usd:.9f}".rstrip("0").rstrip(".")
