"""Runs the four published agents, each from one line, in bubblewrap against the stand-in.

`make agents` installs them and runs every trial. Arguments name the agents or trials to keep.
"""

import json
import math
import os
import signal
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from genai_prices import Usage, calc_price

from tests.support.cli import wait_until
from tests.support.machines import family_of
from tests.support.processes import Spawner
from tests.support.provider import Provider
from tests.support.real_agents import (
    AGENTS,
    CALLS,
    assert_mended,
    define,
    environment,
    mender,
    run,
    step_of,
)

SHORT_BUDGET_USD = {"claude-code": 3, "codex": 3, "gemini-cli": 1, "mini-swe-agent": 0.15}


def in_process(folder, provider, name):
    define(folder, name)
    assert_mended(folder, provider, name, run(folder, provider))


def on_celery(folder, provider, name):
    define(folder, name)
    assert_mended(folder, provider, name, run(folder, provider, "--workers", "1"))


def one_dollar(folder, provider, name):
    define(folder, name)
    assert_mended(folder, provider, name, run(folder, provider, "--budget", "1"))


def short_budget(folder, provider, name):
    """32 tasks may run at once, with money for about half of them."""
    mend, charge, calls = provider.script, provider.charge, []

    def script(body):
        """Like a real provider, it bills the system prompt, the tools and some thinking."""
        provider.hidden_tokens = len(json.dumps(body)) // 4
        provider.reasoning_tokens = 500
        return mend(body)

    def noting_charge(body):
        calls.append(charge(body))
        return calls[-1]

    provider.script, provider.charge = script, noting_charge
    define(folder, name, cases=32, limits={"concurrency": 32})
    result = run(folder, provider, "--budget", str(SHORT_BUDGET_USD[name]))
    # Call by call, since a rate can depend on the length of a prompt.
    usages = [Usage(input_tokens=c.input, output_tokens=c.output + c.reasoning) for c in calls]
    bill = float(sum(calc_price(usage, AGENTS[name].model).total_price for usage in usages))
    assert math.isclose(result["cost"]["total_usd"], bill)
    used = bill / SHORT_BUDGET_USD[name]
    print(f"{name}: {used:.1%} of the budget, {result['tasks']}", flush=True)
    assert result["stop_cause"] == "budget"
    assert 0.9 <= used <= 1


def killed(folder, provider, name, *flags):
    """kill -9 while the provider works on its third call, which it has billed."""
    mend, spawn = provider.script, Spawner(folder)

    def script(body):
        if step_of(body) == 2:
            provider.open.clear()
        return mend(body)

    provider.script = script
    define(folder, name)
    try:
        first = spawn("run", "benchmark.yaml", "--out", "out", *flags, env=environment(provider))
        wait_until(lambda: provider.billed == CALLS, "its third call", seconds=600)
        # Workers outlive a scheduler, and would finish the call. So they and their Redis die too.
        for process_id in family_of(first.process.pid):
            with suppress(ProcessLookupError):
                os.kill(process_id, signal.SIGKILL)
    finally:
        spawn.close()
    provider.script = mend
    provider.open.set()
    result = run(folder, provider, *flags)
    steps = [step_of(request["body"]) for request in provider.requests]
    assert steps == [0, 1, 2, 2], steps
    assert_mended(folder, provider, name, result, lost_calls=1)


def killed_on_celery(folder, provider, name):
    killed(folder, provider, name, "--workers", "1")


TRIALS = {trial.__name__: trial for trial in (in_process, on_celery, one_dollar, short_budget)}
TRIALS |= {trial.__name__: trial for trial in (killed, killed_on_celery)}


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
