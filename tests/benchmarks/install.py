"""Install fairsweep from a built wheel and from a local git URL, and run it outside the checkout.

    make install-test

Both come from the last commit. Each runs the quickstart, every example as `init` wrote it, and an
agent whose modules are named like fairsweep's source folders. Models are a stand-in on loopback.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import yaml

from tests.acceptance.test_docs import BLOCK
from tests.benchmarks.coding_agent import next_step
from tests.support.cli import environment
from tests.support.containers import IMAGE, import_busybox, own_podman, podman
from tests.support.environments import player
from tests.support.provider import Provider

CHECKOUT = Path(__file__).resolve().parents[2]
EXAMPLES = CHECKOUT / "definitions/fairsweep_definitions/examples"
UV = Path(sys.executable).with_name("uv")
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


def output_of(*command, cwd=None, **variables):
    env = environment(**variables)
    for name in ("PYTHONPATH", "PYTHONDONTWRITEBYTECODE"):
        env.pop(name, None)
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    if done.returncode or "Traceback" in done.stderr:
        sys.exit(f"{command} exited with {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout


def build_wheel(scratch):
    clone = scratch / "clone"
    output_of("git", "clone", "--quiet", CHECKOUT, clone)
    output_of(UV, "build", "--wheel", "--python", sys.executable, "--out-dir", ".", cwd=clone)
    (wheel,) = clone.glob("*.whl")
    tracked = output_of("git", "ls-files", *SOURCE_FOLDERS, cwd=clone).splitlines()
    with zipfile.ZipFile(wheel) as archive:
        missing = {path.partition("/")[2] for path in tracked} - set(archive.namelist())
    assert not missing, f"the wheel lacks {sorted(missing)}"
    data = sum(not path.endswith(".py") for path in tracked)
    print(f"{wheel.name} holds all {len(tracked)} source files, {data} of them data")
    return wheel


def follow_the_quickstart(shell, folder):
    for language, text in BLOCK.findall((CHECKOUT / "docs/quickstart.md").read_text()):
        if named := re.match(r"# file: (\S+)\n", text):
            (folder / named[1]).write_text(text)
        elif language == "console":
            for line in re.findall(r"^\$ (.*)", text, re.MULTILINE):
                shell(line, folder)
    return json.loads(shell("fairsweep report sums --format json", folder))


def run_own_modules(shell, folder):
    for file, source in OWN_MODULES.items():
        (folder / file).write_text(source)
    (folder / "own.json").write_text(json.dumps(OWN_DEFINITION))
    for flags in ("", "--workers 1"):
        result = json.loads(shell(f"fairsweep run own.json --json {flags}", folder))
        assert result["scores"][0]["pass_rate"] == 1, result["scores"]
    return result


def judge_or_answer(body):
    if "You answer a shop" in body["messages"][0]["content"]:
        return "Let me ask a colleague."
    return json.dumps({"explanation": "Read.", "score": int("free of charge" not in str(body))})


def play_the_gold():
    cases = yaml.safe_load((EXAMPLES / "support/cases.yaml").read_text())
    steps = {c["id"]: [[(t["name"], t["arguments"])] for t in c["expected_tools"]] for c in cases}
    return player(steps, {case["id"]: case["input"] for case in cases})


def example(name, best_rate):
    def run(shell, folder):
        shell(f"fairsweep init --example {name}", folder)
        result = json.loads(shell("fairsweep run benchmark.yaml --json", folder))
        shell(f"fairsweep report {result['run']} --output report.html", folder)
        live = [row for row in result["scores"] if row["live"] and "/" not in row["check"]]
        assert max(row["pass_rate"] or 0 for row in live) >= best_rate, live
        return result

    return run


# For each: what to do, and how the stand-in answers.
TRIALS = {
    "quickstart": (follow_the_quickstart, None),
    "own-modules": (run_own_modules, None),
    "help-centre": (example("help-centre", 0.8), None),
    "judged": (example("judged", 1), judge_or_answer),
    "support": (example("support", 1), play_the_gold()),
    "coding": (example("coding", 1), next_step),
    "terminal": (example("terminal", 0.5), None),
}


def try_out(source, programs, scratch, variables):
    provider = Provider().start()
    # Whatever runs this script has a fairsweep too, and it must not be found.
    others = [each for each in os.get_exec_path() if not Path(each, "fairsweep").exists()]
    path = os.pathsep.join(map(str, [programs, CHECKOUT / ".tools/mini/bin", *others]))
    variables = variables | provider.environment | {"PATH": path, "OPENAI_MODEL": "any"}

    def shell(line, folder):
        return output_of("bash", "-c", line, cwd=folder, **variables)

    for name in sys.argv[1:] or TRIALS:
        trial, provider.script = TRIALS[name]
        (folder := scratch / source / name).mkdir(parents=True)
        result = trial(shell, folder)
        tasks = result["tasks"]
        print(f"{source}, {name}: {result['verdict']}, {tasks}", flush=True)
        assert tasks["done"] and not (tasks["errored"] or tasks["pending"])
    provider.stop()


def without_a_registry(store, scratch):
    """BusyBox stands in for the base of the `terminal` example, and nothing can be pulled."""
    import_busybox(store, scratch)
    podman(store, "tag", IMAGE, "docker.io/library/debian:bookworm-slim")
    (scratch / "registries.conf").write_text('[[registry]]\nlocation = "docker.io"\nblocked = true')
    return store | {"CONTAINERS_REGISTRIES_CONF": str(scratch / "registries.conf")}


def main():
    untried = {each.parent.name for each in EXAMPLES.glob("*/benchmark.yaml")} - TRIALS.keys()
    assert not untried, f"add {untried} to TRIALS"
    with tempfile.TemporaryDirectory() as temporary, own_podman() as store:
        scratch = Path(temporary)
        variables, programs = without_a_registry(store, scratch), scratch / "environment/bin"
        output_of(UV, "venv", "--seed", "--python", sys.executable, programs.parent)
        # As for a user, no versions are pinned. uv is the quicker to fetch the libraries.
        output_of(UV, "pip", "install", "--python", programs / "python", build_wheel(scratch))
        try_out("wheel", programs, scratch, variables)
        output_of(programs / "pip", "uninstall", "--yes", "fairsweep")
        output_of(programs / "pip", "install", f"git+{CHECKOUT.as_uri()}")
        try_out("git", programs, scratch, variables)


if __name__ == "__main__":
    main()
