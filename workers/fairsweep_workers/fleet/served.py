"""One run as a worker sees it: its plan, whether it may be served here, and its running tasks."""

import asyncio
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import redis.asyncio
import structlog

from fairsweep_definitions import __version__
from fairsweep_definitions.data.encoding import loads
from fairsweep_definitions.errors import FairsweepError
from fairsweep_definitions.runtime.threads import in_thread
from fairsweep_definitions.schema.plan import Plan
from fairsweep_workers.coordinator.broker import NO_KEY, run_key
from fairsweep_workers.coordinator.events import ReleaseCause, released
from fairsweep_workers.coordinator.on_redis import RedisCoordinator
from fairsweep_workers.coordinator.protocol import OldestSend
from fairsweep_workers.gateway.providers import missing_keys
from fairsweep_workers.tasks.isolation import IsolatingRunner
from fairsweep_workers.tasks.run_runner import LoadedRun, RunRunner
from fairsweep_workers.tasks.runner import changed_files
from fairsweep_workers.workspaces.readiness import changed_folders, check_workspaces

log = structlog.get_logger()

_RECONSIDER_S = 3.0


class ServedRun:
    def __init__(
        self,
        client: redis.asyncio.Redis,
        run_id: str,
        app_dir: Path,
        is_contended: Callable[[], bool],
    ) -> None:
        self.id = run_id
        self.coordinator = RedisCoordinator(client, run_id)
        self.running: dict[str, int] = {}  # the epoch of each leased offer
        self.refusal: str | None = None
        self.has_scheduler = False
        self.timeout_s = 0.0
        self._client, self._app_dir, self._is_contended = client, app_dir, is_contended
        self._launch = ""
        self._considered_at = 0.0
        self._loading: asyncio.Task[None] | None = None
        self._runner: RunRunner | None = None
        self._retired: list[RunRunner] = []
        self._busy = 0

    @property
    def is_ready(self) -> bool:
        return self.has_scheduler and self._runner is not None

    @property
    def is_over(self) -> bool:
        waits = self.has_scheduler or self._busy or self._loading
        return not (waits or self.coordinator.has_uncommitted)

    @property
    def caught_up_with(self) -> str | None:
        """The epoch, once all that this worker did in earlier ones is on the stream."""
        epoch = self.coordinator.era.decode().partition(":")[2]
        epochs = [*self.running.values(), *self.coordinator.senders]
        return epoch if all(str(number) == epoch for number in epochs) else None

    def oldest_send(self) -> OldestSend | None:
        runners = filter(None, (self._runner, *self._retired))
        return max(filter(None, (runner.oldest_send() for runner in runners)), default=None)

    def follow(self, launch: str | None) -> None:
        """Note the launch that the run's scheduler is on, or None if it has no scheduler."""
        self.has_scheduler = launch is not None
        may_be_mended = self.refusal and time.monotonic() - self._considered_at > _RECONSIDER_S
        if launch and not self._loading and (launch != self._launch or may_be_mended):
            self._retire()
            self._loading = asyncio.create_task(self._load(launch))

    async def work(self, task: str, offer: str) -> None:
        runner = self._runner
        if runner is None:
            return
        self._busy += 1
        try:
            assignment = await self.coordinator.claim(task, offer, self._launch)
            if assignment is None:
                return
            self.running[offer] = assignment["epoch"]
            try:
                await runner.run(assignment)
            except (Exception, asyncio.CancelledError) as error:
                log.error("task_crashed", run=self.id, task=task, error=repr(error))
                self.coordinator.record(released(assignment, ReleaseCause.DIED))
            await self.coordinator.flush()
            del self.running[offer]
        finally:
            self._busy -= 1

    async def close(self) -> None:
        self._retire()
        for runner in self._retired:
            await runner.close()

    def _retire(self) -> None:
        if self._runner:
            self._retired.append(self._runner)
        self._runner = None

    async def _load(self, launch: str) -> None:
        try:
            body = await self._client.get(run_key(self.id, "plan"))
            if body is None:
                return
            loaded = await in_thread(self._load_plan, body)
            await check_workspaces(loaded.plan, self._app_dir)
        except redis.RedisError:
            return
        except (FairsweepError, ValueError, OSError) as error:
            if str(error) != self.refusal:
                log.warning("run_refused", run=self.id, reason=str(error))
            self.refusal = str(error)
        else:
            limits = (part.definition.limits for part in loaded.plan.parts.values())
            self.refusal, self.timeout_s = None, max(each.timeout_s for each in limits)
            make = partial(IsolatingRunner, is_contended=self._is_contended)
            self._runner = RunRunner(loaded, make, self.coordinator)
            log.info("run_accepted", run=self.id)
        finally:
            self._loading = None
        self._launch, self._considered_at = launch, time.monotonic()

    def _load_plan(self, body: bytes | str) -> LoadedRun:
        stored = loads(body)
        if (wanted := stored.get("fairsweep_version")) != __version__:
            raise FairsweepError(f"it runs fairsweep {__version__}, and the run needs {wanted}")
        plan = Plan.model_validate(stored)
        if changed := changed_files(plan, self._app_dir) + changed_folders(plan, self._app_dir):
            raise FairsweepError(
                f"its code differs from the run's: {', '.join(changed)} under --app-dir"
            )
        if missing := missing_keys(plan):
            raise FairsweepError(f"{NO_KEY} {', '.join(missing)}")
        return LoadedRun(plan, self._app_dir)
