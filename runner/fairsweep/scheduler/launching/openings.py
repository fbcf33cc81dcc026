"""Counting how often a benchmark's held-out cases have been opened, whatever folder a run is in."""

from fairsweep.formats import count
from fairsweep.ledger.database import RUNS_FOLDER
from fairsweep.ledger.identity import arm_identity
from fairsweep.ledger.records import RunState
from fairsweep_definitions.data.encoding import digest
from fairsweep_definitions.errors import SetupError
from fairsweep_definitions.planning.benchmark import Benchmark

_NOTE = "These are the held-out cases alone."


def note_opening(benchmark: Benchmark, state: RunState) -> None:
    """A new run is an opening, and so is a new or changed arm. Going on with a run is none."""
    state.notes = [note for note in state.notes if not note.startswith(_NOTE)]
    if not benchmark.subset.holdout:
        return
    openings = {name: _open(member, state.id) for name, member in benchmark.parts.items()}
    times = (count(each, "time") + (name and f" in {name}") for name, each in openings.items())
    note = f"{_NOTE} With this run, they have been opened {', '.join(times)}."
    if max(openings.values()) > 1:
        note += " Whatever was chosen by an earlier look scores too well on them."
    state.notes.append(note)


def _open(benchmark: Benchmark, run: str) -> int:
    plan = benchmark.plan
    arms = {
        name: [arm_identity(plan, name), plan.arms[name].settings.model_dump(exclude_defaults=True)]
        for name in sorted(plan.live_arms)
    }
    # An empty file for each, so that runs at the same time cannot lose one.
    folder = benchmark.folder / RUNS_FOLDER.with_name("holdout") / digest(plan.definition.name)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{run}-{digest(arms)}").touch()
        return len(list(folder.iterdir()))
    except OSError as error:
        problem = f"the opening of the holdout cannot be counted in {folder}: {error.strerror}"
        raise SetupError(problem, fix="Make that folder writable.") from None
