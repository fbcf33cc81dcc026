"""The rows of a trivial task in Harbor's format. Its engine works apart, so they are wall time."""

import json
import shutil
import sys
import time

from tests.benchmarks.table.measure import (
    RUN,
    Peer,
    Trial,
    Unavailable,
    command,
    program,
    row,
    then_measured,
)
from tests.support.cli import write_definition
from tests.support.containers import IMAGE, import_busybox, own_podman, podman
from tests.support.harbor_tasks import VERIFIER, write_task
from tests.support.workspaces import write_files

MOST_OF_HARBORS_TIME = 0.4
# Harbor runs each command with bash, as the user named root.
WITH_BASH = rf"""FROM {IMAGE}
RUN mkdir -p /etc /root /tmp && echo root:x:0:0::/root:/bin/sh >/etc/passwd \
 && printf '#!/bin/sh\nexec sh "$@"\n' >/bin/bash && chmod +x /bin/bash
"""
ONLY_LOOPBACK = ("unshare", "--net", "sh", "-c", 'busybox ip link set lo up && exec "$@"', "sh")
# Harbor speaks to Docker, for which Podman's service stands in.
WITH_SERVICE = """
podman system service --time 0 "$DOCKER_HOST" & service=$!
until [ -S "${DOCKER_HOST#unix://}" ]; do kill -0 $service || exit; sleep 0.02; done
"$@"; code=$?; kill $service; exit $code
"""


def engine(bench):
    variables, folder = bench.rig.enter_context(own_podman("overlay")), bench.folder()
    import_busybox(variables, folder)
    write_files(folder, {"image/Dockerfile": WITH_BASH})
    podman(variables, "build", "--quiet", "--network", "none", "--tag", IMAGE, folder / "image")
    return variables


def trivial_task(bench, reps, **definition):
    folder = bench.folder()
    script = "#!/bin/sh\n{}\n".format
    test = script("[ -f /done ] && echo 1 >/logs/verifier/reward.txt")
    write_task(folder, "trivial", test=test, solution=script("touch /done"))
    write_files(folder, {"tasks/trivial/environment/Dockerfile": f"FROM {IMAGE}\n"})
    usual = {"arms": {"it": {"oracle": True}}, "checks": VERIFIER, "limits": {"concurrency": 1}}
    write_definition(folder, cases={"harbor": "tasks"}, reps=reps, vet=False, **usual | definition)
    return folder


@row("container: a task, wall time", 1, "trial", clock=time.monotonic)
def beside_podman(bench, size):
    variables, folder = bench.once(engine), trivial_task(bench, size, workspace={"network": False})

    def bare():
        for _ in range(size):
            name = podman(variables, "run", "-d", "--network", "none", IMAGE, "sleep", 99).strip()
            podman(variables, "exec", name, "touch", "/done")
            podman(variables, "exec", name, "test", "-f", "/done")
            podman(variables, "rm", "--force", "--time", 0, name)

    work = then_measured(command(folder, *RUN, variables=variables), folder)
    return Trial(work, Peer("bare Podman", bare))


@row(
    "container: Harbor's, wall time",
    1,
    "trial",
    clock=time.monotonic,
    most_of_peer=MOST_OF_HARBORS_TIME,
)
def beside_harbor(bench, size):
    """Both start afresh, in a network namespace that has only loopback."""
    if not (shutil.which("harbor") and shutil.which("docker")):
        raise Unavailable("it needs root, and `harbor` and `docker` with Compose on the PATH")
    variables, folder = bench.once(engine), trivial_task(bench, size)
    ours = (*ONLY_LOOPBACK, sys.executable, "-m", "fairsweep", *RUN)
    theirs = f"harbor run -p tasks/trivial -a oracle -k {size} -n 1 -o jobs --no-delete -q -y"
    settings = {"DOCKER_HOST": f"unix://{folder}/engine", "XDG_CACHE_HOME": str(folder)}
    settings |= {"HARBOR_TELEMETRY": "0", "LITELLM_LOCAL_MODEL_COST_MAP": "True"}

    def harbor():
        words = (*ONLY_LOOPBACK, "sh", "-c", WITH_SERVICE, "sh", *theirs.split())
        program(folder, *words, variables=variables | settings)()
        results = [json.loads(path.read_text()) for path in folder.glob("jobs/*/*/result.json")]
        verified = [result["verifier_result"] or result["exception_info"] for result in results]
        assert verified == [{"rewards": {"reward": 1}}] * size, verified

    work = then_measured(program(folder, *ours, variables=variables), folder)
    return Trial(work, Peer("Harbor", harbor))
