"""The words that head an arm's part of a case: how its results, and its failure, are summed up."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from fairsweep.reports.view.blocks import Cell, Tone
from fairsweep_definitions.checks.builtin.preference import EVEN

Data = dict[str, Any]

_TONES: dict[str, Tone] = {
    **dict.fromkeys(("PASS", "WON"), "good"),
    **dict.fromkeys(("WARN", "ERROR"), "warn"),
    **dict.fromkeys(("FAIL", "LOST"), "bad"),
}
_DUELS = {1: "WON", 0: "TIED", -1: "LOST"}


def result_status(arm: Data, result: Data) -> Cell:
    word = _word(result)
    if _is_leak(arm, result):
        return Cell(f"{word}: leaked", "bad")
    is_control = arm["control"] and result["state"] == "measured"
    return Cell(word, "plain" if is_control else _TONES.get(word, "plain"))


def arm_status(arm: Data, reps: Sequence[Data]) -> Cell:
    """One word for the top-level results of some reps, or counts when they differ."""
    results = [
        result
        for rep in reps
        for result in rep["results"]
        if result["parent"] is None and result["state"] != "not_applicable"
    ]
    if any(_is_leak(arm, result) for result in results):
        return Cell("leaked", "bad")
    if arm["control"] and any(result["state"] == "measured" for result in results):
        return Cell("no leak", "plain")
    words = Counter(map(_word, results))
    words.update(rep["status"].upper() for rep in reps if rep["status"] in ("pending", "spared"))
    if not words:
        return Cell("compared against" if arm["is_rival"] else "SKIPPED", "plain")
    if len(words) == 1:
        return Cell(word := next(iter(words)), _TONES.get(word, "plain"))
    tone: Tone = "plain" if {"FAIL", "WARN", "LOST"}.isdisjoint(words) else "warn"
    counts = [f"{words.pop(word)} {word.lower()}" for word in _DUELS.values() if word in words]
    if words:
        counts.insert(0, f"{words['PASS']} of {words.total()} results passed")
    return Cell(", ".join(counts), tone)


def failure_parts(failure: Data) -> tuple[str, str]:
    """A line, and the output that keeps its line breaks. A message may quote that output's end."""
    line, _, rest = failure["message"].partition("\n")
    details: str = failure["details"]
    if not rest.strip():
        return line, details
    if rest.strip() not in details:
        return line, f"{rest}\n\n{details}".strip()
    # The first line quoted is a traceback's heading, or begins in the middle of a word.
    before = details[: details.rindex(rest.strip())].rstrip().rpartition("\n")[2]
    cut = (at for at in range(len(line)) if line[at:].startswith(": "))
    return next((line[:at] for at in cut if before.endswith(line[at + 2 :].strip())), line), details


def _word(result: Data) -> str:
    """A preference's score is banded like any other, but a tie is no failure."""
    if "against" in result["details"] and (score := result["score"]) is not None:
        return _DUELS[(score > EVEN) - (score < EVEN)]
    return str(result["status"])


def _is_leak(arm: Data, result: Data) -> bool:
    leaking = {"fail": ["PASS"], "pass": ["WARN", "FAIL"], "lose": ["PASS", "WARN", "FAIL"]}
    return result["check"] in arm["leaks"] and result["status"] in leaking[arm["control"]]
