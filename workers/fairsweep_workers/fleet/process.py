"""The entry point of a worker process. Its settings come on stdin, which its parent holds open."""

import asyncio
import logging
import os
import signal
import sys
import threading

from fairsweep_definitions.data.encoding import loads
from fairsweep_definitions.runtime.threads import new_event_loop
from fairsweep_workers.fleet.supervisor import WorkerSettings
from fairsweep_workers.fleet.worker import Worker
from fairsweep_workers.processes.garbage_collector import collect_less_often
from fairsweep_workers.processes.logs import configure_logs
from fairsweep_workers.processes.terminal_loss import forgive_lost_output


def _die_with_parent(lifeline: int) -> None:
    os.read(lifeline, 1)
    os._exit(os.EX_SOFTWARE)


async def _serve(settings: WorkerSettings) -> None:
    worker = Worker(settings)
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, worker.leave)
    await worker.serve()
    sys.stdout.flush()
    # Celery's thread and any stuck agent's would hold up an orderly exit.
    os._exit(0)


def main() -> None:
    # Until the worker can drain there is nothing to drain, and Ctrl-C should show no traceback.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # The supervisor hears a hang-up too, and asks for the drain.
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    forgive_lost_output()
    settings = WorkerSettings(**loads(sys.stdin.readline()))
    threading.Thread(target=_die_with_parent, args=[os.dup(0)], daemon=True).start()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    configure_logs(as_json=settings.log_json, verbose=settings.verbose)
    # The worker reports a lost broker itself, in one line.
    for name in ("celery", "kombu"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    collect_less_often()
    new_event_loop().run_until_complete(_serve(settings))


if __name__ == "__main__":
    main()
