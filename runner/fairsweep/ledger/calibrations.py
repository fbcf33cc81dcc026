"""Stored calibrations, from which a report can say whether its judge was tried on its rubric."""

import json
from pathlib import Path
from typing import Any

from fairsweep_definitions.data.encoding import digest

FOLDER = Path(".fairsweep", "calibrations")

# The user's own labels say more about their answers than a model's labels do.
_LABELLERS = ("user", "model")
_FIELDS = {
    "check", "provider", "model", "rubric_hash", "labelled_by", "at", "examples", "accuracy",
    "kappa", "false_approvals", "false_rejections", "warns", "errors", "passed",
}  # fmt: skip


def store(record: dict[str, Any], project: Path) -> None:
    """Keep the record in place of an earlier one for the same judge, rubric and labeller."""
    path = _path(project, record["model"], record["rubric_hash"], record["labelled_by"])
    path.parent.mkdir(parents=True, exist_ok=True)
    kept = {key: value for key, value in record.items() if key in _FIELDS}
    path.write_text(json.dumps(kept, indent=2) + "\n", encoding="utf-8")


def calibration_of(model: str, rubric_hash: str, run_folder: Path) -> dict[str, Any] | None:
    """The record nearest above the run, or in the current folder. None if there is none."""
    for labelled_by in _LABELLERS:
        for project in (*run_folder.resolve().parents, Path()):
            if record := _read(_path(project, model, rubric_hash, labelled_by)):
                return record
    return None


def _path(project: Path, model: str, rubric_hash: str, labelled_by: str) -> Path:
    return project / FOLDER / f"{digest(model, rubric_hash)}-{labelled_by}.json"


def _read(path: Path) -> dict[str, Any] | None:
    """A damaged record counts as none: it must not stop a report, nor vouch for a judge."""
    try:
        record = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return None
    return record if isinstance(record, dict) and record.keys() >= _FIELDS else None
