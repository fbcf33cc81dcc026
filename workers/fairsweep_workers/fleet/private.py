"""The process behind `run --workers`: local workers, and a private Redis if there is no broker.

It outlives a killed scheduler just long enough to drain. Redis keeps its append-only file in the
run's folder, so the next scheduler finds the answers that arrived meanwhile.
"""

import fcntl
import os
import subprocess
import sys
import threading
import time
from pathlib import Path
from urllib.parse import urlsplit

from fairsweep_definitions.data.encoding import loads
from fairsweep_workers.coordinator.broker import Broker
from fairsweep_workers.fleet.supervisor import SupervisedProcess, Supervisor, WorkerSettings
from fairsweep_workers.processes import orphans
from fairsweep_workers.processes.logs import configure_logs


def _start_redis(program: str, url: str, folder: Path) -> SupervisedProcess:
    parts = urlsplit(url)
    folder.mkdir(exist_ok=True)
    (folder / "redis.log").write_bytes(b"")
    options = {
        "bind": "127.0.0.1",
        "port": str(parts.port),
        "dir": str(folder),
        "logfile": "redis.log",
        "appendonly": "yes",
        "save": "",
    }
    arguments = [word for name, value in options.items() for word in (f"--{name}", value)]
    password = f"requirepass {parts.password}\n".encode()
    return SupervisedProcess(
        "redis", [program, "-", *arguments], password, is_server=True, stdout=subprocess.DEVNULL
    )


def _comes_up(server: SupervisedProcess, broker: Broker) -> bool:
    """A Redis that never answers is not started again: the scheduler reports it."""
    while server.process.poll() is None:
        if broker.answers():
            return True
        time.sleep(0.02)
    return False


def main() -> None:
    order = loads(sys.stdin.readline())
    settings = WorkerSettings(**order["settings"])
    configure_logs(as_json=settings.log_json)
    with Path(order["lock"]).open("a") as lock:
        # An earlier fleet of this run may still be draining into the same files.
        fcntl.flock(lock, fcntl.LOCK_EX)
        server = None
        if order["redis"]:
            # This process leads the group that Redis joins.
            orphans.end_with_me(os.getpid())
            server = _start_redis(order["redis"], settings.broker, Path(order["redis_folder"]))
            if not _comes_up(server, Broker(settings.broker)):
                return
        supervisor = Supervisor(settings, order["processes"])

        def stop_with_parent() -> None:
            os.read(sys.stdin.fileno(), 1)
            supervisor.request_stop()

        threading.Thread(target=stop_with_parent, daemon=True).start()
        supervisor.run(server.revive if server else lambda: None)
        if server:
            server.process.terminate()
            server.process.wait()


if __name__ == "__main__":
    main()
