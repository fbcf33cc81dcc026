"""Taking keys out of changed files before they are stored, and putting them back for a check."""

import base64
import re

from fairsweep_definitions.checks.core.commands import WorkspaceError
from fairsweep_definitions.data.changes import Changes, FileChange, HiddenKey
from fairsweep_workers.gateway.secrets import MASK, Secrets, spellings_of


def hide_keys(changes: Changes, secrets: Secrets) -> Changes:
    """Each file notes where its keys stood, and the variables that hold them."""
    sources = {
        spelling: (variable, name)
        for variable, key in sorted(secrets.keys.items())
        for name, spelling in reversed(spellings_of(key).items())
    }
    if not sources:
        return changes
    # The longest goes first, since one key may hold another.
    pattern = re.compile(b"|".join(map(re.escape, sorted(sources, key=len, reverse=True))))
    files = []
    for change in changes.files:
        content, hidden, growth = change.data, [], 0
        for found in pattern.finditer(content):
            variable, spelling = sources[found[0]]
            hidden.append(
                HiddenKey(at=found.start() + growth, variable=variable, spelling=spelling)
            )
            growth += len(MASK) - len(found[0])
        masked = _holding(change, pattern.sub(MASK, content), hidden) if hidden else change
        files.append(masked.model_copy(update={"diff": secrets.hide_by_line(change.diff)}))
    return changes.model_copy(update={"files": files})


def restore_keys(changes: Changes, secrets: Secrets) -> Changes:
    """Raises WorkspaceError if this process lacks one of them."""
    files = [_restored(change, secrets) if change.hidden else change for change in changes.files]
    return changes.model_copy(update={"files": files})


def _restored(change: FileChange, secrets: Secrets) -> FileChange:
    content, pieces, start = change.data, [], 0
    for hidden in change.hidden:
        if not (key := secrets.read(hidden.variable)):
            raise WorkspaceError(
                f"{change.path} held the value of {hidden.variable}, which is not set here."
                " Set it, and resume with --retry-errors."
            )
        pieces += [content[start : hidden.at], spellings_of(key)[hidden.spelling]]
        start = hidden.at + len(MASK)
    return _holding(change, b"".join([*pieces, content[start:]]), [])


def _holding(change: FileChange, content: bytes, hidden: list[HiddenKey]) -> FileChange:
    try:
        text, is_base64 = content.decode(), False
    except UnicodeDecodeError:
        text, is_base64 = base64.b64encode(content).decode(), True
    return change.model_copy(update={"content": text, "is_base64": is_base64, "hidden": hidden})
