"""All that release 0.1 offered to programs is still there. More may be added; nothing may go."""

import json
import subprocess
import sys

from tests.support.cli import environment
from tests.support.stored_format import FIXTURES


def test_every_released_name_flag_exit_code_route_and_json_key_is_still_there(tmp_path):
    done = subprocess.run(
        [sys.executable, "-m", "tests.support.surface", tmp_path / "now.json"],
        cwd=FIXTURES.parents[1],
        env=environment(),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, "Traceback" in done.stderr) == (0, False), done.stderr
    now = json.loads((tmp_path / "now.json").read_text())
    released = json.loads((FIXTURES / "surface_0_1.json").read_text())
    gone = {
        name: sorted(set(facts.split()) - set(now.get(name, "").split()))
        for name, facts in released.items()
    }
    assert {name: facts for name, facts in gone.items() if facts} == {}
