"""Running the `fairsweep` command as a user would."""

import json
import os
import subprocess
import sys
import time

import yaml

PROVIDER_VARIABLES = (
    "OPENAI_", "AZURE_", "BITDEER_", "FOUNDRY_", "ANTHROPIC_", "GEMINI_", "GOOGLE_", "LANGSMITH_",
    "LANGCHAIN_", "AI_INFERENCE_", "FAIRSWEEP_",
)  # fmt: skip


def command(*arguments):
    return [sys.executable, "-m", "fairsweep", *map(str, arguments)]


def environment(**extra):
    """This process's environment with no provider in it, so no test can spend money."""
    kept = {k: v for k, v in os.environ.items() if not k.startswith(PROVIDER_VARIABLES)}
    return kept | {"COLUMNS": "120"} | extra


def with_site(folder, code):
    """An environment in which each Python process first runs this code."""
    (site := folder / "site").mkdir()
    (site / "sitecustomize.py").write_text(code)
    return {"PYTHONPATH": str(site)}


def fairsweep(*arguments, cwd, env=None, timeout=180):
    done = subprocess.run(
        command(*arguments),
        cwd=cwd,
        env=environment(**(env or {})),
        capture_output=True,
        text=True,
        timeout=timeout,
        stdin=subprocess.DEVNULL,
    )
    assert "Traceback" not in done.stderr, done.stderr
    return done


def document(done):
    assert done.stdout, done.stderr
    return json.loads(done.stdout)


def write_definition(folder, name="benchmark.yaml", **definition):
    path = folder / name
    path.write_text(yaml.safe_dump({"name": "test", **definition}, sort_keys=False))
    return path


def sums(count):
    """Cases that the test provider can answer."""
    return [
        {"id": f"sum-{n}", "input": f"What is {n} + 1000?", "expected": str(n + 1000)}
        for n in range(count)
    ]


def wait_until(condition, what, seconds=90):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.05)
    return value
