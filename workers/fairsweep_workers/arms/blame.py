"""Whose fault it was when an agent raised, and how to say what happened."""

import re
import traceback
from collections.abc import Iterable
from pathlib import Path
from types import FrameType

from fairsweep_definitions.data.outcomes import FailureKind
from fairsweep_workers.arms.conversation import BadTemplate
from fairsweep_workers.arms.request import NoModel, NoWorkspace, Retry

_MOST_CAUSES = 100
# What asyncio says to an agent that was moved, and took a lock or a client with it.
_OTHER_LOOP = re.compile(r"to a different (event )?loop")


def blame(
    error: BaseException, folder: Path, *, was_filtered: bool, was_moved: bool = False
) -> tuple[FailureKind, str]:
    if retry := retry_behind(error):
        return "provider", f"the agent's infrastructure failed: {retry}"
    if isinstance(error, BadTemplate | NoModel | NoWorkspace):
        return "crashed", str(error)
    place = users_line(reversed(list(traceback.walk_tb(error.__traceback__))), folder)
    message = f"{type(error).__name__}{place and f' at {place}'}: {error}"
    if was_moved and isinstance(error, RuntimeError) and _OTHER_LOOP.search(str(error)):
        return "crashed", f"the agent shares something between event loops: {message}"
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


def users_line(frames: Iterable[tuple[FrameType, int]], folder: Path) -> str:
    """The first of these frames that is in the user's own code, as `file:line`."""
    for frame, line in frames:
        file = Path(frame.f_code.co_filename)
        is_ours = frame.f_globals.get("__name__", "").startswith("fairsweep_")
        if file.is_relative_to(folder.resolve()) and not (is_ours or "site-packages" in file.parts):
            return f"{file.relative_to(folder.resolve())}:{line}"
    return ""
