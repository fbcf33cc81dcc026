"""A kind of arm is one module and one key of the definition."""

import re
import shutil
from pathlib import Path

import fairsweep_definitions
from fairsweep_definitions.schema.kinds import KINDS
from tests.support.cli import document, fairsweep, sums, write_definition
from tests.support.fork_server import FRESH

ROOT = Path(__file__).parents[2]
ECHO = """
from fairsweep_definitions.schema.kinds.kind import Agent

class EchoArm(Agent):
    runs_code = True

    async def answer(self, turn):
        return await turn.run_command(["echo", f"It is {self.value}"])
"""


def test_a_new_kind_runs_with_only_its_module_and_its_key(tmp_path):
    package = tmp_path / "changed" / "fairsweep_definitions"
    shutil.copytree(Path(fairsweep_definitions.__file__).parent, package)
    (package / "schema/kinds/echo.py").write_text(ECHO)
    keys = package / "schema/definition.py"
    keys.write_text(
        keys.read_text().replace("    shuffle:", "    echo: Text | None = None\n    shuffle:")
    )
    checks = {
        "right": {"type": "contains", "floor": {"not_derivable": "Any number could be given."}}
    }

    def run(said, *flags):
        path = write_definition(
            tmp_path, cases=sums(2), arms={"toy": {"echo": said}}, checks=checks
        )
        env = FRESH | {"PYTHONPATH": str(package.parent)}
        return fairsweep("run", path, "--out", "run", *flags, cwd=tmp_path, env=env)

    result = document(run("1000", "--json"))
    assert [arm["kind"] for arm in result["arms"]] == ["echo"]
    assert [score["pass_rate"] for score in result["scores"]] == [0.5]

    changed = run("1001")
    assert changed.returncode != 0
    assert "arm toy (echo" in changed.stderr


def test_no_code_outside_a_kinds_module_asks_which_kind_an_arm_is():
    keys = "|".join(key for key in KINDS if key != "model")
    asking = re.compile(rf"\b(settings|_?arm)\.({keys})\b|\bkind\.key (==|!=|in|not in) ")
    found = [
        f"{path.relative_to(ROOT)}: {line.strip()}"
        for folder in ("definitions", "workers", "runner")
        for path in (ROOT / folder).rglob("*.py")
        if path.parent.name != "kinds"
        for line in path.read_text().splitlines()
        if asking.search(line)
    ]
    assert found == []
