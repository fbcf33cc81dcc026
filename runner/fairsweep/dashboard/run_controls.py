"""Pausing and resuming a run from the page."""

import math
import subprocess
import threading
import time
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from fairsweep.dashboard.runs import Run
from fairsweep.formats import money
from fairsweep.watching.advice import typed
from fairsweep.watching.control import CANCEL_NOW, LOG_FILE, request_stop, resume_detached
from fairsweep_definitions.errors import InputError, SetupError
from fairsweep_workers.coordinator.broker import Broker, PasswordRefused
from fairsweep_workers.coordinator.stop_causes import StopCause

_REFUSALS = (InputError.exit_code, SetupError.exit_code)


class Refusal(NamedTuple):
    """Why a run was not resumed. It is shown until the run changes, or is tried again."""

    text: str
    at: float


class _Scheduler(NamedTuple):
    process: "subprocess.Popen[bytes]"
    started_at: float


class RunControls:
    """The page's pause and resume. It keeps its schedulers, to tell a slow start from a refusal."""

    def __init__(self, broker: str | None) -> None:
        self._broker = broker
        self._schedulers: dict[Path, _Scheduler] = {}
        self._refusals: dict[Path | None, Refusal] = {}
        self._locked_brokers: set[str] = set()
        self._starting = threading.Lock()  # two clicks must not both start a scheduler

    def pause(self, run: Run) -> None:
        request_stop(run.folder or run.status["run"], StopCause.PAUSED, self._broker)

    def cancel(self, run: Run) -> None:
        request_stop(run.folder or run.status["run"], CANCEL_NOW, self._broker)

    def resume(self, run: Run, form: Mapping[str, str]) -> bool:
        """Start a scheduler, unless there is one. Returns False if that is refused."""
        if run.folder is None:
            raise InputError(
                "this run's folder is on another machine", fix="Run `fairsweep resume` there."
            )
        self.dismiss(run)
        try:
            options = _options(run, form)
            has_work = run.status["status"] == "stopped" or form.keys() & {"retry_errors", "settle"}
            with self._starting:
                if has_work and run.status["status"] != "running" and not self.is_starting(run):
                    self._start(run.folder, options, self._broker_of(run, form.get("password", "")))
        except (InputError, SetupError) as error:
            self._refusals[run.folder] = Refusal(f"{error.problem}. {error.fix}", time.time())
            return False
        return True

    def dismiss(self, run: Run) -> None:
        self._refusals.pop(run.folder, None)

    def is_starting(self, run: Run) -> bool:
        scheduler = self._schedulers.get(run.folder) if run.folder else None
        return scheduler is not None and run.status["updated_at"] < scheduler.started_at

    def needs_password(self, run: Run) -> bool:
        return run.status["broker"] in self._locked_brokers

    def refusal(self, run: Run) -> str:
        refusal = self._refusals.get(run.folder)
        if refusal is None or run.status["updated_at"] > refusal.at:
            return ""
        return refusal.text[:1].upper() + refusal.text[1:]

    def _broker_of(self, run: Run, password: str) -> str | None:
        """The run's broker with its password, which only the new scheduler's environment gets."""
        address = run.status["broker"]
        if address is None:
            return None
        own = Broker(self._broker) if self._broker else None
        is_own = own is not None and own.address == Broker(address).address
        broker = Broker(address, password or (own.password if own and is_own else ""))
        try:
            with broker.session() as client:
                client.ping()
        except PasswordRefused:
            self._locked_brokers.add(address)
            problem = "refused that password" if password else "needs its password"
            raise InputError(
                f"the broker at {broker} {problem}",
                fix="Type it below. It goes to the run's scheduler, and is not stored.",
            ) from None
        except (InputError, SetupError):
            pass  # `resume` knows whether it needs the broker, and says so
        return broker.secret_url

    def _start(self, folder: Path, options: list[str], broker: str | None) -> None:
        log, started_at = folder / LOG_FILE, time.time()
        try:
            log_start = log.stat().st_size if log.exists() else 0
            process = resume_detached(folder, options, broker)
        except OSError as error:
            fix = "Start the dashboard as a user who can write to the run's folder."
            raise InputError(f"no scheduler can be started: {error}", fix=fix) from None
        scheduler = self._schedulers[folder] = _Scheduler(process, started_at)
        follow = threading.Thread(target=self._follow, args=(folder, scheduler, log_start))
        follow.daemon = True
        follow.start()

    def _follow(self, folder: Path, scheduler: _Scheduler, log_start: int) -> None:
        """Wait for a scheduler to end, and keep its error if it gave one."""
        try:
            scheduler.process.wait()
            with (folder / LOG_FILE).open("rb") as log:
                log.seek(log_start)
                said = "\n" + log.read().decode(errors="replace")
            _, found, error = said.rpartition("\nerror: ")
            if found and scheduler.process.returncode in _REFUSALS:
                self._refusals[folder] = Refusal(error.strip(), time.time())
        except OSError:
            pass  # the run's folder has gone
        finally:
            if self._schedulers.get(folder) is scheduler:
                del self._schedulers[folder]


def _options(run: Run, form: Mapping[str, str]) -> list[str]:
    """A blank budget keeps the run's own."""
    options, cost = [], run.status["cost"]
    if budget := form.get("budget", "").strip():
        dollars = _dollars(budget, "a budget")
        if dollars != run.status["budget_usd"]:
            _check_covers(dollars, cost["total_usd"], cost["unconfirmed_usd"])
        options += ["--budget", typed(dollars)]
    if "settle" in form:
        options += ["--settle-unconfirmed", typed(_dollars(form["settle"].strip(), "an amount"))]
    return [*options, "--retry-errors"] if "retry_errors" in form else options


def _dollars(text: str, meaning: str) -> float:
    if "," in text:
        raise InputError(
            f"{text!r} is not {meaning}: a comma can mark either cents or thousands",
            fix="Write dollars with a point and no commas, as in 1.50 or 1500.",
        )
    try:
        dollars = float(text.removeprefix("$"))
    except ValueError:
        dollars = math.nan
    if not 0 <= dollars < math.inf:
        raise InputError(f"{text!r} is not {meaning}", fix="Give US dollars, as in 1.50.")
    return dollars


def _check_covers(budget: float, spent: float, unconfirmed: float) -> None:
    if budget < spent + unconfirmed:
        more = f", with up to {money(unconfirmed)} more unconfirmed" if unconfirmed else ""
        raise InputError(
            f"a budget of {money(budget)} is less than the run has used: {money(spent)}{more}",
            fix="A budget is the run's total, so give what is spent plus what it may still spend.",
        )
