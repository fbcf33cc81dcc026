"""Keeping worker processes running: a task may kill one, and the others must go on."""

import signal
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import structlog

from fairsweep_definitions.data.encoding import dumps
from fairsweep_workers.coordinator.broker import Broker
from fairsweep_workers.processes.freeze_timer import GRACE_S
from fairsweep_workers.processes.logs import configure_logs
from fairsweep_workers.processes.terminal_loss import forgive_lost_output, hang_up_would_kill

log = structlog.get_logger()

DEFAULT_CONCURRENCY = 32
_RESTART_S = 1.0


@dataclass(frozen=True)
class WorkerSettings:
    broker: str  # with its password, so it goes by a pipe and never on a command line
    concurrency: int
    app_dir: str
    log_json: bool = False
    verbose: bool = True
    # Celery can reconnect and then hear nothing. An idle worker beside a full queue starts afresh.
    deaf_s: float = 20.0
    frozen_grace_s: float = GRACE_S


class SupervisedProcess:
    """A child process that is started again whenever it ends. Its settings go to its stdin.

    A worker's stdin stays open, as its lifeline. A server's is closed.
    """

    def __init__(
        self, name: str, command: list[str], stdin: bytes, *, is_server: bool, **options: Any
    ) -> None:
        """`options` are those of `Popen`."""
        self._name, self._command, self._stdin, self._is_server = name, command, stdin, is_server
        self._options = options
        self._start()

    def _start(self) -> None:
        self._started_at = time.monotonic()
        self.process: subprocess.Popen[bytes] = subprocess.Popen(
            self._command, stdin=subprocess.PIPE, bufsize=0, **self._options
        )
        assert self.process.stdin
        self.process.stdin.write(self._stdin)
        if self._is_server:
            self.process.stdin.close()

    def revive(self) -> None:
        code = self.process.poll()
        if code is not None and time.monotonic() - self._started_at > _RESTART_S:
            log.warning("process_restarted", process=self._name, exit_code=code)
            assert self.process.stdin
            self.process.stdin.close()
            self._start()


class Supervisor:
    """The parent of worker processes. A signal drains them; a second SIGTERM or Ctrl-C kills."""

    def __init__(self, settings: WorkerSettings, processes: int) -> None:
        self.stop_requests = 0
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: self.request_stop())
        if hang_up_would_kill():
            signal.signal(signal.SIGHUP, self._hang_up)
        forgive_lost_output()
        command = [sys.executable, "-P", "-m", "fairsweep_workers.fleet.process"]
        line = dumps(asdict(settings)) + b"\n"
        self._workers = [
            SupervisedProcess("worker", command, line, is_server=False) for _ in range(processes)
        ]

    def request_stop(self) -> None:
        self.stop_requests += 1

    def _hang_up(self, *_: object) -> None:
        self.stop_requests = max(self.stop_requests, 1)

    def run(self, also_tend: Callable[[], None] = lambda: None) -> None:
        while not self.stop_requests:
            for worker in self._workers:
                worker.revive()
            also_tend()
            time.sleep(0.05)
        log.info("workers_draining")
        for worker in self._workers:
            worker.process.terminate()
        while alive := [kept.process for kept in self._workers if kept.process.poll() is None]:
            if self.stop_requests > 1:
                for process in alive:
                    process.kill()
            also_tend()
            time.sleep(0.02)


def serve(url: str, processes: int, concurrency: int, app_dir: Path, *, log_json: bool) -> None:
    """Run workers until they are told to stop. Raises SetupError if the broker cannot be used."""
    from fairsweep_workers.coordinator.scripts import lease_s

    configure_logs(as_json=log_json, verbose=True)
    broker = Broker(url)
    lease_s()  # a wrong one is refused here, and not by each process in turn
    for warning in broker.inspect():
        log.warning("broker_weak", detail=warning)
    settings = WorkerSettings(broker.secret_url, concurrency, str(app_dir.resolve()), log_json)
    Supervisor(settings, processes).run()
