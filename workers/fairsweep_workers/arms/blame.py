"""Whose fault it was when an agent raised, and how to say what happened."""

import traceback
from pathlib import Path

from fairsweep_definitions.outcomes import FailureKind
from fairsweep_workers.arms.conversation import BadTemplate
from fairsweep_workers.arms.request import NoModel, NoWorkspace, Retry

_MOST_CAUSES = 100


def blame(error: BaseException, folder: Path, *, was_filtered: bool) -> tuple[FailureKind, str]:
    if retry := retry_behind(error):
        return "provider", f"the agent's infrastructure failed: {retry}"
    if isinstance(error, BadTemplate | NoModel | NoWorkspace):
        return "crashed", str(error)
    message = f"{type(error).__name__}{_place(error, folder)}: {error}"
    return "filtered" if was_filtered else "agent_error", message


def details_of(error: BaseException) -> str:
    """A command's stderr, or the traceback from where the agent's own code begins."""
    if stderr := getattr(error, "stderr_of_command", None):
        return str(stderr)
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals.get("__name__", "").startswith("fairsweep_"):
        frames = frames.tb_next
    return "".join(traceback.format_exception(type(error), error, frames)) if frames else ""


def retry_behind(error: BaseException) -> Retry | None:
    """Frameworks wrap what a tool raises in an error of their own, and task groups in a group."""
    causes = [error]
    for _ in range(_MOST_CAUSES):
        if not causes:
            break
        cause = causes.pop()
        if isinstance(cause, Retry):
            return cause
        if isinstance(cause, BaseExceptionGroup):
            causes += cause.exceptions
        elif cause.__cause__:
            causes.append(cause.__cause__)
    return None


def _place(error: BaseException, folder: Path) -> str:
    """The last line of the user's own code that the error passed through."""
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        file = Path(frame.f_code.co_filename)
        is_ours = frame.f_globals.get("__name__", "").startswith("fairsweep_")
        if file.is_relative_to(folder.resolve()) and not (is_ours or "site-packages" in file.parts):
            return f" at {file.relative_to(folder.resolve())}:{line}"
    return ""
