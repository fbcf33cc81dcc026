"""Real processes for tests: fairsweep commands in the background, and Redis."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys

import redis

from tests.support.cli import command, environment, wait_until


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Background:
    """A command in its own process group, with its output in files."""

    def __init__(self, arguments, cwd, logs, env=None):
        self._out, self._err = logs.with_suffix(".out"), logs.with_suffix(".err")
        with self._out.open("w") as out, self._err.open("w") as err:
            self.process = subprocess.Popen(
                arguments,
                cwd=cwd,
                env=environment(**(env or {})),
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                start_new_session=True,
            )

    @property
    def stdout(self):
        return self._out.read_text()

    @property
    def stderr(self):
        return self._err.read_text()

    def send(self, number):
        self.process.send_signal(number)

    def kill(self):
        """kill -9 the command and the children in its group."""
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def wait(self, seconds=150):
        code = self.process.wait(seconds)
        assert "Traceback" not in self.stderr, self.stderr
        return code

    def result(self, exit_code=0):
        assert self.wait() == exit_code, self.stderr
        return json.loads(self.stdout)


class Spawner:
    """Starts commands in the background, and kills them all at the end."""

    def __init__(self, folder):
        self.folder, self.started = folder, []

    def __call__(self, *arguments, **settings):
        return self._start(command(*arguments), **settings)

    def python(self, code, **settings):
        return self._start([sys.executable, "-c", code], **settings)

    def _start(self, arguments, cwd=None, env=None):
        logs = self.folder / f"process-{len(self.started)}"
        self.started.append(Background(arguments, cwd or self.folder, logs, env))
        return self.started[-1]

    def close(self):
        for background in self.started:
            background.kill()


class RedisServer:
    def __init__(self, folder, *options):
        self.folder, self.options, self.port = folder, options, free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.client = redis.Redis(port=self.port, host="127.0.0.1")

    def start(self):
        arguments = ["--port", str(self.port), "--bind", "127.0.0.1", "--save", "", *self.options]
        self.process = subprocess.Popen(
            ["redis-server", *arguments], cwd=self.folder, stdout=subprocess.DEVNULL
        )
        wait_until(self._listens, "Redis listens")
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0
