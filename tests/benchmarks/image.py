"""Builds deploy/Dockerfile with Podman, and runs benchmarks in the image.

It needs root, mmdebstrap and redis-server.
"""

import json
import tempfile
from pathlib import Path

from tests.benchmarks.image_store import IMAGE, build, kept_store
from tests.support.cli import document, fairsweep, wait_until
from tests.support.containers import podman
from tests.support.processes import RedisServer
from tests.support.workspaces import command_check, define, reps, said, shell

AS_DEPLOYED = ("--cap-drop=ALL", "--security-opt=no-new-privileges")
# What docs/workspaces.md says that bubblewrap needs within a container.
FOR_BUBBLEWRAP = ("--security-opt=seccomp=unconfined", "--security-opt=unmask=ALL")


def run_the_first_example(store):
    script = "fairsweep init >&2 && fairsweep run benchmark.yaml --json"
    words = ("--rm", "--network=none", *AS_DEPLOYED, "--entrypoint=sh", IMAGE, "-c", script)
    result = json.loads(podman(store, "run", *words))
    print(f"In the image, the first example is {result['verdict']}: {result['tasks']}")
    assert result["verdict"] == "PASS"


def serve_a_sandboxed_run(store, folder):
    """The image's own command is the worker, and the scheduler is outside."""
    (app := folder / "app").mkdir()
    arms = {"agent": shell("test -e /app/benchmark.yaml || echo apart | tee made")}
    define(app, arms, workspace={}, checks={"made": command_check("grep apart made")})
    redis = RedisServer(folder).start()
    options = ("--network=host", f"--volume={app}:/app:ro", f"--env=FAIRSWEEP_BROKER={redis.url}")
    try:
        podman(store, "run", "--detach", *options, *AS_DEPLOYED, *FOR_BUBBLEWRAP, IMAGE)
        wait_until(redis.client.dbsize, "the worker is up")
        words = ("run", "benchmark.yaml", "--out", "out", "--broker", redis.url, "--json")
        result = document(fairsweep(*words, cwd=app))
    finally:
        redis.kill()
    print(f"With the image as the worker, a sandboxed run ends with {result['tasks']}")
    assert (said(reps(app)["agent"]), result["scores"][0]["pass_rate"]) == ("apart", 1)


if __name__ == "__main__":
    with kept_store() as variables, tempfile.TemporaryDirectory() as name:
        build(variables)
        run_the_first_example(variables)
        serve_a_sandboxed_run(variables, Path(name))
