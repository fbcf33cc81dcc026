"""Install fairsweep from a built wheel and from a local git URL, and run it outside the checkout.

    python -m tests.benchmarks.install

Both come from the last commit. The working folder has modules named like fairsweep's source
folders, and its agent imports them. It needs a package index and redis-server.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
SOURCE_FOLDERS = ("definitions", "workers", "runner")

OWN_MODULES = {
    "definitions.py": "GREETING = 'hello'\n",
    "workers.py": "def shout(text):\n    return text.upper()\n",
    "runner.py": (
        "import definitions, workers\n\n"
        "def answer(request):\n    return workers.shout(definitions.GREETING)\n"
    ),
}
OWN_DEFINITION = {
    "name": "own-modules",
    "cases": [{"input": "Greet me.", "expected": "HELLO"}],
    "arms": {"mine": {"python": "runner:answer"}},
    "checks": {"ok": {"type": "exact", "floor": {"uniform_choice": 2}}},
}


def output_of(*command, cwd=None):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{command} exited with {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout


def build_wheel(scratch):
    clone = scratch / "clone"
    output_of("git", "clone", "--quiet", CHECKOUT, clone)
    output_of(new_environment(scratch / "builder") / "pip", "wheel", "--no-deps", clone, cwd=clone)
    (wheel,) = clone.glob("*.whl")
    tracked = output_of("git", "ls-files", *SOURCE_FOLDERS, cwd=clone).splitlines()
    with zipfile.ZipFile(wheel) as archive:
        missing = {path.partition("/")[2] for path in tracked} - set(archive.namelist())
    assert not missing, f"the wheel lacks {sorted(missing)}"
    data = sum(not path.endswith(".py") for path in tracked)
    print(f"{wheel.name} holds all {len(tracked)} source files, {data} of them data")
    return wheel


def new_environment(folder):
    output_of(sys.executable, "-m", "venv", folder)
    return folder / "bin"


def try_out(name, fairsweep, folder):
    folder.mkdir()
    for file, source in OWN_MODULES.items():
        (folder / file).write_text(source)
    (folder / "own.json").write_text(json.dumps(OWN_DEFINITION))
    output_of(fairsweep, "init", cwd=folder)
    for flags in ([], ["--workers", "2"]):
        example, own = (
            json.loads(output_of(fairsweep, "run", definition, "--json", *flags, cwd=folder))
            for definition in ("benchmark.yaml", "own.json")
        )
        assert example["tasks"]["done"] == example["tasks"]["planned"], example["tasks"]
        assert own["scores"][0]["pass_rate"] == 1, own["scores"]
        output_of(fairsweep, "report", example["run"], "--output", "report.html", cwd=folder)
        print(f"{name}, {' '.join(flags) or 'in process'}: {example['verdict']}")


def main():
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        for name, source in (("wheel", build_wheel(scratch)), ("git", f"git+{CHECKOUT.as_uri()}")):
            programs = new_environment(scratch / "environment")
            output_of(programs / "pip", "install", "--no-compile", source)
            try_out(name, programs / "fairsweep", scratch / name)
            shutil.rmtree(programs.parent)


if __name__ == "__main__":
    main()
