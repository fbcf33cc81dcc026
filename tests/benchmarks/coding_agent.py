"""Runs `init --example coding` on Celery: mini-swe-agent, as published, against a stand-in model.

It is no dependency of fairsweep, so `make sandboxes` installs it in an environment of its own, and
gives that folder as the argument. Nothing is sent anywhere but to the stand-in on loopback.
"""

import json
import math
import os
import sys
import tempfile
from pathlib import Path

from tests.support.cli import document, fairsweep
from tests.support.provider import PRICE, Provider
from tests.support.workspaces import changed, reps

# What a good model would do, by the file that the task names.
MENDS = {
    "stats.py": "sed -i 's|return .*|n = len(ordered)\\n    return (ordered[n // 2]"
    " + ordered[(n - 1) // 2]) / 2|' stats.py",
    "slug.py": """sed -i 's|9]"|9]+"|; s|lower())|&.strip("-")|' slug.py""",
    "ranges.py": "sed -i 's|\\[0\\], end)|[0], max(end, merged[-1][1]))|' ranges.py",
}
STEPS = 3


def next_step(body):
    """Look around, mend the file that the task names, and hand in."""
    seen = [message["content"] for message in body["messages"] if message["role"] == "tool"]
    if not seen:
        command = "ls"
    elif len(seen) == 1:
        command = next(mend for file, mend in MENDS.items() if file in str(body["messages"]))
    else:
        command = "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"
    function = {"name": "bash", "arguments": json.dumps({"command": command})}
    calls = [{"id": f"call-{len(seen)}", "type": "function", "function": function}]
    message = {"role": "assistant", "content": "Next.", "tool_calls": calls}
    return {"message": message, "finish_reason": "tool_calls"}


def main(folder, installation):
    provider = Provider().start()
    provider.script = next_step
    fairsweep("init", "--example", "coding", cwd=folder)
    # The stand-in has a price of its own. All else is as `init` wrote it.
    definition = folder / "benchmark.yaml"
    priced = f"provider: openai, price: {json.dumps(PRICE)}"
    definition.write_text(definition.read_text().replace("provider: openai", priced))
    path = f"{installation.absolute() / 'bin'}{os.pathsep}{os.environ['PATH']}"
    arguments = ("run", "benchmark.yaml", "--out", "out", "--workers", "2", "--json")
    done = fairsweep(*arguments, cwd=folder, env=provider.environment | {"PATH": path}, timeout=600)
    provider.stop()
    result = document(done)
    print(fairsweep("report", "out", cwd=folder).stdout)
    print(f"{provider.billed} calls; billed ${provider.bill_usd:.6f}, counted {result['cost']}")

    rates = {score["arm"]: score["pass_rate"] for score in result["scores"]}
    assert rates == {"mini": 1, "untouched": 0}, reps(folder, "median")["mini"]
    assert list(changed(reps(folder, "median")["mini"])) == ["stats.py"]
    assert provider.billed == STEPS * len(MENDS)
    assert math.isclose(result["cost"]["total_usd"], provider.bill_usd)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name), Path(sys.argv[1]))
