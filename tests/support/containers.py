"""A real Podman with a store of its own, and a small image made from this machine's BusyBox."""

import contextlib
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

IMAGE = "localhost/fairsweep-test"
# With these mounted, the image has a `python3`.
PYTHON_MOUNTS = [
    path for path in ("/usr", "/lib", "/lib64", sys.base_prefix) if Path(path).exists()
]

# These work on machines that have no systemd and low hard limits, such as CI's.
_SETTINGS = """
[containers]
default_ulimits = ["nofile=1024:1024", "nproc=1024:1024"]
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "none"
tmp_dir = "{folder}/tmp"
"""
_STORAGE = (
    '[storage]\ndriver = "{driver}"\ngraphroot = "{folder}/store"\nrunroot = "{folder}/run"\n'
)


def podman(environment, *words):
    # It leaves a file where it runs, when a container runs out of memory.
    with tempfile.TemporaryDirectory() as aside:
        command, variables = ["podman", *map(str, words)], os.environ | environment
        done = subprocess.run(command, env=variables, cwd=aside, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@contextlib.contextmanager
def own_podman(driver="vfs"):
    """Yields the variables that select it. Its paths must be short."""
    folder = Path(tempfile.mkdtemp(prefix="podman-"))
    (folder / "containers.conf").write_text(_SETTINGS.format(folder=folder))
    (folder / "storage.conf").write_text(_STORAGE.format(folder=folder, driver=driver))
    environment = {
        "CONTAINERS_CONF": str(folder / "containers.conf"),
        "CONTAINERS_STORAGE_CONF": str(folder / "storage.conf"),
        "CONTAINERS_REGISTRIES_CONF": os.devnull,
        "FAIRSWEEP_CONTAINER_ENGINE": "podman",
    }
    try:
        yield environment
    finally:
        podman(environment, "rm", "--all", "--force", "--time", "0")
        podman(environment, "rmi", "--all", "--force")
        shutil.rmtree(folder, ignore_errors=True)


def import_busybox(environment, folder):
    busybox = shutil.which("busybox")
    assert busybox, "the tests need a static BusyBox: run .ci/install-programs"
    applets = subprocess.run([busybox, "--list"], capture_output=True, text=True).stdout.split()
    with tarfile.open(folder / "image.tar", "w", dereference=True) as image:
        image.add(busybox, "bin/busybox")
        for applet in set(applets) - {"busybox"}:
            link = tarfile.TarInfo(f"bin/{applet}")
            link.type, link.linkname = tarfile.SYMTYPE, "busybox"
            image.addfile(link)
    path = f"ENV PATH=/bin:{sys.base_prefix}/bin"
    podman(environment, "import", "--quiet", "--change", path, folder / "image.tar", IMAGE)
