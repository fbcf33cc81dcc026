"""What a task costs in CPU on a large repository: a whole run's, over its tasks."""

import resource

from tests.benchmarks.rig import Rig, Targets, timed
from tests.support.workspaces import command_check, define, shell

CASES, REPS = 4, 4
TARGETS_S = {3_000: 0.4, 30_000: 3.0}


def cpu_s():
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def task_cost_s(files):
    with Rig() as rig:
        for number in range(files):
            path = rig.folder / f"repo/{number // 500}/{number // 20}/{number}.py"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"value = {number:<10}\n" * 350)
        define(
            rig.folder,
            {"agent": shell("echo mended >> 0/0/0.py; echo done")},
            cases=[{"id": f"case{n}", "input": f"Mend {n}."} for n in range(CASES)],
            reps=REPS,
            workspace={"copy": "repo", "setup": ["sh", "-c", "echo built > built"]},
            checks={"tests": command_check("test -e built && grep -q mended 0/0/0.py")},
        )
        before = cpu_s()
        timed(rig.folder, "run", "benchmark.yaml", "--out", "out")
        return (cpu_s() - before) / (CASES * REPS)


if __name__ == "__main__":
    targets = Targets()
    for files, most_s in TARGETS_S.items():
        cost_s = task_cost_s(files)
        what = f"CPU for a task and its check on {files:,} files, under {most_s} s"
        targets.check(what, f"{cost_s:.2f} s", met=cost_s < most_s)
    targets.exit()
