"""What the soak's agents need beside a provider: a disk that can fill, and a service."""

import contextlib
import os
import subprocess
import time

from aiohttp import web

from tests.support.provider import Provider, error

DISK_MB = 64
# It takes no notice of a failed write, and then gives a wrong answer.
WRITER = """
sum=$(sed 's/.*What is \\([0-9]* + [0-9]*\\).*/\\1/')
echo "It comes to $(($sum))." > answer; sleep 0.5; cat answer
"""


class Disk:
    """A small tmpfs. Mounting one takes root, which `unshare` gives to `make soak`."""

    def __init__(self, rig):
        self.folder = rig.folder / "disk"
        self.folder.mkdir()
        size = f"size={DISK_MB}m"
        subprocess.run(["mount", "-t", "tmpfs", "-o", size, "tmpfs", self.folder], check=True)
        rig.callback(subprocess.run, ["umount", "--lazy", self.folder], check=True)
        self.is_full, self._filler = False, self.folder / "filler"

    def fill(self):
        self.is_full = True
        with self._filler.open("ab", buffering=0) as file, contextlib.suppress(OSError):
            while True:
                os.write(file.fileno(), bytes(2**20))

    def empty(self):
        self.is_full = False
        self._filler.unlink()


class Service(Provider):
    """An `http` arm's service, which is right unless it is down."""

    def __init__(self, cases):
        super().__init__(latency=0.1)
        self._gold = {case["id"]: case["expected"] for case in cases}
        self.script, self.down_until, self.down_with = self._serve_case, 0.0, 500

    def _serve_case(self, body):
        if time.monotonic() < self.down_until:
            return error(self.down_with, "server_error")
        return web.json_response({"output": f"The sum is {self._gold[body['id']]}."})
