"""A fork server: it imports fairsweep once, and each `python -m fairsweep...` is a fork of it.

A fork is a real child of whoever asked for it, with its own pid, signals, streams, folder and
environment. It has a server of its own, so the workers that it starts are forks too. Only the
imports are skipped, and they are most of what a short command costs.

A new interpreter is started instead when a variable that is read at start-up differs (see
`FRESH`), when `Popen` gets an option that a fork cannot honour, and anywhere but on Linux.
"""

import atexit
import contextlib
import ctypes
import gc
import importlib
import io
import json
import os
import pkgutil
import runpy
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

# As `env`, this asks for a new interpreter, with nothing imported and a hash seed of its own.
FRESH = {"PYTHONHASHSEED": "random"}

PACKAGES = ("fairsweep", "fairsweep_workers", "fairsweep_definitions")
# What the product, or a library of its, imports only on first use.
LAZY_IMPORTS = (
    "celery.app.amqp",
    "celery.app.control",
    "celery.app.log",
    "celery.concurrency.solo",
    "celery.worker.autoscale",
    "celery.worker.components",
    "celery.worker.consumer",
    "celery.worker.strategy",
    "genai_prices.data",
    "jinja2.sandbox",
    "jsonschema",
    "kombu.transport.redis",
    "numpy.ma",
    "numpy.random",
    "openai.resources.chat",
    "openai.resources.responses",
    "openpyxl",
    "redis.asyncio",
    "scipy.special",
    "typer.rich_utils",
    "uvloop",
)
READ_AT_START_UP = ("PYTHON", "LANG", "LC_", "TZ", "SSL_", "LD_")
HONOURED = {"cwd", "env", "stdin", "stdout", "stderr", "start_new_session"}
HONOURED |= {"bufsize", "text", "encoding", "errors"}
PR_SET_CHILD_SUBREAPER = 36


def start_up_variables(environment):
    return {name: value for name, value in environment.items() if name.startswith(READ_AT_START_UP)}


class ForkServer:
    """The asking end of a server. Without a connection, it starts one on first use."""

    def __init__(self, connection=None):
        self._connection, self._lock = connection, threading.Lock()
        self._environment = dict(os.environ)

    def can_run(self, arguments, options):
        words = [] if isinstance(arguments, str) else [str(w) for w in arguments if w != "-P"]
        environment = os.environ if options.get("env") is None else options["env"]
        return (
            words[:2] == [sys.executable, "-m"]
            and words[2].partition(".")[0] in PACKAGES
            and options.keys() <= HONOURED
            and Path(options.get("cwd") or ".").is_dir()
            and start_up_variables(environment) == start_up_variables(self._environment)
        )

    def fork(self, request, streams):
        """The pid of the new process, which this one has adopted."""
        prctl = ctypes.CDLL(None).prctl
        with self._lock:
            # A request that is cut short must not leave its reply for the next one.
            connection, self._connection = self._connection or self._start(), None
            prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
            try:
                socket.send_fds(connection, [json.dumps(request).encode()], streams)
                pid = connection.recv(32)
            finally:
                prctl(PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0)
            assert pid, "the fork server has ended"
            self._connection = connection
            return int(pid)

    def _start(self):
        ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", __file__, str(theirs.fileno())],
                env=self._environment,
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
            )
        return ours


class ForkingPopen(subprocess.Popen):
    """A `Popen` that gets its process from the fork server when it can."""

    server = None

    def __init__(self, args, *positional, **options):
        self._options = None if positional or not self.server.can_run(args, options) else options
        super().__init__(args, *positional, **options)

    def _execute_child(self, args, *rest):
        if self._options is None:
            return super()._execute_child(args, *rest)
        pipes = rest[9:15]  # the two ends of stdin, of stdout and of stderr; -1 if inherited
        theirs = (pipes[0], pipes[3], pipes[5])
        environment = os.environ if self._options.get("env") is None else self._options["env"]
        request = {
            "command": [str(word) for word in args],
            "cwd": str(Path(self._options.get("cwd") or ".").absolute()),
            "env": {name: str(value) for name, value in environment.items()},
            "new_session": self._options.get("start_new_session", False),
        }
        self.pid = self.server.fork(request, [n if fd == -1 else fd for n, fd in enumerate(theirs)])
        self._child_created = True
        return self._close_pipe_fds(*pipes)


def install(connection=None):
    """From now on, the fairsweep processes that this process starts are forks."""
    if sys.platform == "linux":
        ForkingPopen.server = ForkServer(connection)
        subprocess.Popen = ForkingPopen


def import_everything():
    names = list(LAZY_IMPORTS)
    for package in map(importlib.import_module, PACKAGES):
        found = pkgutil.walk_packages(package.__path__, f"{package.__name__}.", lambda _: None)
        names += [module.name for module in found if not module.name.endswith("__main__")]
    for name in names:
        # A broken module fails again in the command that needs it, where the test shows why.
        with contextlib.suppress(Exception):
            importlib.import_module(name)


def serve(connection):
    """Returns only in a fork, with its request. The server ends when its client does."""
    while True:
        message, streams, _, _ = socket.recv_fds(connection, 1 << 20, 3)
        if not message:
            os._exit(0)
        request = json.loads(message)
        reader, writer = os.pipe()
        # The middle process exits, which hands its child to the client.
        if not (middle := os.fork()):
            if os.fork():
                os._exit(0)
            if request["new_session"]:
                os.setsid()
            os.write(writer, b"%d" % os.getpid())
            connection.close()
            for descriptor in (reader, writer):
                os.close(descriptor)
            return request, streams
        for descriptor in (writer, *streams):
            os.close(descriptor)
        os.waitpid(middle, 0)
        pid = os.read(reader, 32)
        os.close(reader)
        try:
            connection.send(pid)
        except OSError:
            os._exit(0)


def serve_each_generation(connection):
    """Returns in a fork, which has left behind an untouched copy of itself as its own server."""
    while True:
        request, streams = serve(connection)
        ours, connection = socket.socketpair(type=socket.SOCK_SEQPACKET)
        if os.fork():
            connection.close()
            return request, streams, ours
        ours.close()
        for descriptor in streams:
            os.close(descriptor)


def take_streams(streams):
    for number, (name, descriptor) in enumerate(
        zip(("stdin", "stdout", "stderr"), streams, strict=True)
    ):
        os.dup2(descriptor, number)
        os.close(descriptor)
        old = getattr(sys, name)
        raw = io.FileIO(number, "w" if number else "r", closefd=False)
        buffered = io.BufferedWriter if number else io.BufferedReader
        new = io.TextIOWrapper(
            raw if number and old.write_through else buffered(raw),
            old.encoding,
            old.errors,
            line_buffering=name == "stderr" or raw.isatty(),
            write_through=old.write_through,
        )
        setattr(sys, name, new)
        setattr(sys, f"__{name}__", new)


def become(request):
    """Take on what the command would have started with. Returns the module to run."""
    os.chdir(request["cwd"])
    os.environ.clear()
    os.environ.update(request["env"])
    tempfile.tempdir = None
    sys.orig_argv = command = request["command"]
    sys.argv = command[command.index("-m") + 1 :]
    if command[1] != "-P":
        sys.path.insert(0, str(Path.cwd()))
    if sys.argv[0] not in PACKAGES:
        sys.modules.pop(sys.argv[0], None)  # or runpy warns that it is imported already
    return sys.argv[0]


def exit_without_teardown(codes):
    """The last exit handler. Freeing every module would copy every page that a fork shares."""
    if codes and isinstance(codes[0], int):
        for stream in (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__):
            with contextlib.suppress(OSError, ValueError):
                stream.flush()
        os._exit(codes[0])


def main():
    codes = []
    atexit.register(exit_without_teardown, codes)
    # A server is in its client's process group, and what is sent to that is not meant for it.
    unblocked = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    gc.disable()
    import_everything()
    gc.freeze()
    gc.enable()
    request, streams, connection = serve_each_generation(socket.socket(fileno=int(sys.argv[1])))
    take_streams(streams)
    module = become(request)
    install(connection)
    signal.pthread_sigmask(signal.SIG_SETMASK, unblocked)
    try:
        runpy.run_module(module, run_name="__main__", alter_sys=True)
    except SystemExit as ending:
        codes.append(ending.code or 0)
        raise
    codes.append(0)


if __name__ == "__main__":
    main()
