"""Runs whose arms and checks are shell scripts in a sandbox."""

from pathlib import Path

import fairsweep
from fairsweep.ledger.reader import Ledger
from fairsweep.reducer.cases.view import case_view
from tests.support.cli import write_definition

NO_FLOOR = {"not_derivable": "Any program could be written."}
ANY_ANSWER = {"type": "regex", "pattern": ".?", "floor": NO_FLOOR}


def shell(script, **arm):
    return {"command": ["sh", "-c", script], **arm}


def command_check(script, **options):
    return {"type": "command", "run": ["sh", "-c", script], "floor": NO_FLOOR, **options}


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def define(folder, arms, **definition):
    usual = {"cases": [{"id": "one", "input": "Mend it."}], "checks": {"any": ANY_ANSWER}}
    return write_definition(folder, arms=arms, **usual | definition)


def run(folder, arms, options=None, **definition):
    """Run it in this process. Returns each arm's first rep on the first case, by arm."""
    fairsweep.run(define(folder, arms, **definition), out=folder / "out", **options or {})
    return reps(folder)


def reps(folder, case="one"):
    with Ledger.open(folder / "out") as ledger:
        return {arm["name"]: arm["reps"][0] for arm in case_view(ledger, case)["arms"]}


def said(rep):
    assert rep["answer"], rep["failure"]
    return rep["answer"]["output"]


def results(rep):
    return {result["check"]: result for result in rep["results"]}


def changed(rep):
    return {change["path"]: change for change in rep["changes"]["files"]}


def processes_with(word):
    """The commands on this machine that have this among their arguments."""
    found = []
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            words = file.read_bytes().decode(errors="replace").split("\0")
        except OSError:
            continue
        found += [words] * (word in words)
    return found
