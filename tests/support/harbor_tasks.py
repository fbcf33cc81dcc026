"""Small tasks in Harbor's format."""

from tests.support.containers import IMAGE
from tests.support.workspaces import write_files

VERIFIER = {"solved": {"type": "verifier"}}
TEST = "if [ -f /done ]; then echo 1; else echo 0; fi > /logs/verifier/reward.txt"


def write_task(folder, name, toml="", environment="", **files):
    """`toml` comes before the table [environment], and `environment` in it."""
    usual = {
        "task.toml": f'{toml}\n[environment]\ndocker_image = "{IMAGE}"\n{environment}\n',
        "instruction.md": "Make /done.",
        "tests/test.sh": files.pop("test", TEST),
        "solution/solve.sh": files.pop("solution", "touch /done"),
    }
    write_files(folder / "tasks" / name, usual | files)
