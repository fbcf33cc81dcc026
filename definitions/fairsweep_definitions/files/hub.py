"""Fetching the files of an `hf://` path from the Hugging Face Hub, and noting their revision."""

import glob
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from fairsweep_definitions.errors import InputError, SetupError
from fairsweep_definitions.errors.mistakes import quoted

HUB = "hf://"

_FORM = "Write hf://datasets/OWNER/NAME/FILES, with @REVISION after NAME to pin one."
_ACCESS = "Check the name. For a private or gated data set, get access to it and set HF_TOKEN."
_commits: ContextVar[dict[str, str]] = ContextVar("commits")


@contextmanager
def one_revision_each() -> Iterator[None]:
    """Within it, all paths into a repository read one commit, even if the hub moves on."""
    token = _commits.set({})
    try:
        yield
    finally:
        _commits.reset(token)


def revisions_read() -> dict[str, str]:
    """The commit of each repository that has been read so far."""
    return dict(_commits.get({}))


def fetch(address: str, place: str) -> tuple[Path, str]:
    """The folder of the hub's cache that now holds these files, and their pattern within it."""
    try:
        from huggingface_hub import errors, snapshot_download
        from huggingface_hub.utils import parse_hf_uri  # type: ignore[attr-defined]
    except ImportError:
        fix = "Run `pip install 'fairsweep[hub]'`."
        raise SetupError(f"reading {address} needs huggingface_hub", fix=fix) from None
    from httpx2 import HTTPError

    def refusal(problem: str, fix: str) -> InputError:
        return InputError(f"{quoted(address)} {problem}", place=place, fix=fix)

    try:
        uri = parse_hf_uri(address)
    except ValueError:
        raise refusal("is no path on the hub", _FORM) from None
    pattern = uri.path_in_repo
    if uri.type != "dataset" or not pattern or ".." in pattern.split("/"):
        raise refusal("names no files of a data set", _FORM)
    name = f"{HUB}datasets/{uri.id}" + (f"@{uri.revision}" if uri.revision else "")
    commits = _commits.get({})
    try:
        snapshot = snapshot_download(
            uri.id,
            repo_type="dataset",
            revision=commits.get(name, uri.revision),
            # To the hub's client, `**/` is one folder or more. To us it can be none.
            allow_patterns=[pattern, pattern.replace("**/", "*")],
        )
    except errors.RevisionNotFoundError:
        raise refusal("names a revision that the data set lacks", "Correct it.") from None
    except errors.RepositoryNotFoundError:
        raise refusal("is in no data set that the hub lets you read", _ACCESS) from None
    except (OSError, ValueError, HTTPError) as error:
        reason = str(error).strip().partition("\n")[0]
        fix = "Try again, or download the files and name them."
        raise SetupError(f"{address} could not be fetched: {reason}", fix=fix) from None
    commits[name] = commit = Path(snapshot).name
    found = glob.iglob(pattern, root_dir=snapshot, recursive=True)  # noqa: PTH207
    if not any(Path(snapshot, each).is_file() for each in found):
        raise refusal(f"matches no file at revision {commit}", "See its page for their names.")
    return Path(snapshot), pattern
