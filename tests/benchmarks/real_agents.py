"""Runs the four published agents, each from one line, in bubblewrap against the stand-in.

`make agents` installs them and runs every trial. Arguments name the agents or trials to keep.
"""

import sys
import tempfile
import time
from pathlib import Path

from tests.support.provider import Provider
from tests.support.real_agents import AGENTS, assert_mended, define, mender, run


def in_process(folder, provider, name):
    define(folder, name)
    assert_mended(folder, provider, name, run(folder, provider))


def on_celery(folder, provider, name):
    define(folder, name)
    assert_mended(folder, provider, name, run(folder, provider, "--workers", "1"))


TRIALS = {trial.__name__: trial for trial in (in_process, on_celery)}


def main(chosen):
    if strangers := chosen - AGENTS.keys() - TRIALS.keys():
        sys.exit(f"No agent or trial is called {strangers.pop()}: {', '.join([*AGENTS, *TRIALS])}")
    for name in [name for name in AGENTS if name in chosen] or AGENTS:
        for trial in [trial for trial in TRIALS if trial in chosen] or TRIALS:
            provider, began = Provider().start(), time.monotonic()
            provider.script = mender(name)
            with tempfile.TemporaryDirectory() as folder:
                TRIALS[trial](Path(folder), provider, name)
            provider.stop()
            seconds = time.monotonic() - began
            print(f"{name:15} {trial:15} ok: {provider.billed} calls, {seconds:.0f} s", flush=True)


if __name__ == "__main__":
    main(set(sys.argv[1:]))
