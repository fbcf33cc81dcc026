"""Builds deploy/Dockerfile with Podman, and runs benchmarks in the image.

No image is pulled: a Debian root with Debian's Python 3.11, made by mmdebstrap, stands in for
python:3.11-slim. It needs root, mmdebstrap and redis-server.
"""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from tests.support.cli import document, fairsweep, wait_until
from tests.support.containers import own_podman, podman
from tests.support.processes import RedisServer
from tests.support.workspaces import command_check, define, reps, said, shell

ROOT = Path(__file__).parents[2]
BASE, IMAGE = "python:3.11-slim", "localhost/fairsweep"
PACKAGES = "python3,python3-venv,python-is-python3,ca-certificates,netbase,tzdata,passwd"
AS_DEPLOYED = ("--cap-drop=ALL", "--security-opt=no-new-privileges")
# What docs/workspaces.md says that bubblewrap needs within a container.
FOR_BUBBLEWRAP = ("--security-opt=seccomp=unconfined", "--security-opt=unmask=ALL")


def build(store, folder):
    root = folder / "root.tar"
    making = ["mmdebstrap", "--quiet", "--variant=apt", f"--include={PACKAGES}", "bookworm", root]
    subprocess.run(making, check=True)
    # pip inside the build reaches its index as pip does here.
    kept = [name for name in ("PIP_INDEX_URL", "PIP_CERT") if name in os.environ]
    changes = [f"--change=ENV {name}={os.environ[name]}" for name in kept]
    changes.append("--change=ENV PATH=/usr/sbin:/usr/bin")
    podman(store, "import", *changes, root, BASE)
    options = ["--pull-never", "--network=host", "--layers=false", "--tag", IMAGE]
    if certificates := os.environ.get("PIP_CERT"):
        options.append(f"--volume={certificates}:{certificates}:ro")
    options += ["--ignorefile", ROOT / "deploy/Dockerfile.dockerignore"]
    podman(store, "build", *options, "--file", ROOT / "deploy/Dockerfile", ROOT)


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
    if not shutil.which("mmdebstrap"):
        raise SystemExit("The image's base is made by mmdebstrap: apt-get install mmdebstrap")
    with own_podman("overlay") as variables, tempfile.TemporaryDirectory() as name:
        build(variables, Path(name))
        run_the_first_example(variables)
        serve_a_sandboxed_run(variables, Path(name))
