"""A Podman store under .tools, in which deploy/Dockerfile is built and its layers are kept.

No image is pulled: a Debian root with Debian's Python 3.11, made by mmdebstrap, stands in for
python:3.11-slim. It needs root and mmdebstrap. Delete .tools/image to start afresh.
"""

import contextlib
import os
import shutil
import subprocess
from pathlib import Path

from tests.support.containers import own_podman, podman

ROOT = Path(__file__).parents[2]
KEPT = (ROOT / ".tools/image").resolve()
BASE, IMAGE = "python:3.11-slim", "localhost/fairsweep"
PACKAGES = "python3,python3-venv,python-is-python3,ca-certificates,netbase,tzdata,passwd"


@contextlib.contextmanager
def kept_store():
    """Yields the variables that select it. Its containers go at the end, and its images stay."""
    KEPT.mkdir(parents=True, exist_ok=True)
    with own_podman() as store:
        settings = Path(store["CONTAINERS_CONF"])
        # A store refuses to open with other folders than it was made with.
        text = settings.read_text().replace(str(settings.parent), "/run/fairsweep-image")
        (KEPT / "containers.conf").write_text(text)
    (KEPT / "storage.conf").write_text(
        f'[storage]\ndriver = "overlay"\ngraphroot = "{KEPT}/store"\n'
        'runroot = "/run/fairsweep-image/run"\n'
    )
    store["CONTAINERS_CONF"] = str(KEPT / "containers.conf")
    store["CONTAINERS_STORAGE_CONF"] = str(KEPT / "storage.conf")
    try:
        yield store
    finally:
        podman(store, "rm", "--all", "--force", "--time", "0")


def debian_root():
    root = KEPT / "root.tar"
    if not root.exists():
        if not shutil.which("mmdebstrap"):
            raise SystemExit("The image's base is made by mmdebstrap: apt-get install mmdebstrap")
        partial = KEPT / "partial.tar"
        options = ["--quiet", "--variant=apt", f"--include={PACKAGES}"]
        subprocess.run(["mmdebstrap", *options, "bookworm", partial], check=True)
        partial.rename(root)
    return root


def has_image(store, name):
    return name in podman(store, "images", "--format={{.Repository}}:{{.Tag}}")


def build(store):
    if not has_image(store, BASE):
        # pip inside the build reaches its index as pip does here.
        kept = [name for name in ("PIP_INDEX_URL", "PIP_CERT") if name in os.environ]
        changes = [f"--change=ENV {name}={os.environ[name]}" for name in kept]
        changes.append("--change=ENV PATH=/usr/sbin:/usr/bin")
        podman(store, "import", *changes, debian_root(), BASE)
    options = ["--pull-never", "--network=host", "--tag", IMAGE]
    if certificates := os.environ.get("PIP_CERT"):
        options.append(f"--volume={certificates}:{certificates}:ro")
    options += ["--ignorefile", ROOT / "deploy/Dockerfile.dockerignore"]
    podman(store, "build", *options, "--file", ROOT / "deploy/Dockerfile", ROOT)
