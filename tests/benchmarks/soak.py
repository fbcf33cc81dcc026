"""Kill, freeze and fail a sweep's parts at random, and audit it by the provider's own bill.

The faults overlap. They are shared among runs, three on Celery for each one in process. The seed
fixes the faults that are drawn, and not the instant at which each meets the run.
"""

import argparse
import contextlib
import heapq
import itertools
import json
import math
import os
import random
import shutil
import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import redis

from fairsweep_workers.coordinator.scripts import LEASE_VARIABLE
from tests.benchmarks.rig import Rig, Targets
from tests.benchmarks.soak_audit import AuditedProvider, Span
from tests.benchmarks.soak_machine import WRITER, Disk, Service
from tests.support import fork_server
from tests.support.cli import sums, write_definition
from tests.support.machines import stop_service
from tests.support.processes import RedisServer
from tests.support.sweeps import NO_FLOOR, RUBRIC, RUN, status
from tests.support.workspaces import command_check, shell

FAULTS_IN_A_RUN, MEAN_GAP_S = 50, 0.3
WORKERS, EACH, LEASE_S = 3, 10, 4
LONGEST_FREEZE_S, LONGEST_CALM_S = 7, 240
USD_A_CASE = 0.004  # about half of what one costs, so the budget runs out and is raised
OUT_OF_BUDGET, SET_UP_ERROR, INTERRUPTED = 8, 3, 130
# Before a run has begun, the signal can end the process, or its trial of the sandbox.
STOPPED = (INTERRUPTED, -signal.SIGTERM, SET_UP_ERROR)

ANYWHERE = {"outage": 2, "refusal": 1, "hang": 3, "kill scheduler": 1, "freeze scheduler": 1}
ON_CELERY = {"kill worker": 4, "freeze worker": 3, "kill redis": 1, "freeze redis": 1, "evict": 1}
# To stop is to send SIGTERM to a process and to all its children.
ON_MACHINE = {"fill disk": 2, "stop scheduler": 1, "stop worker": 2, "fail service": 2}

AGENTS = """
async def talker(request):
    said = [{"role": "user", "content": f"{request.input} Think it over."}]
    for turn in range(20):
        reply = await request.openai.chat.completions.create(model=request.model, messages=said)
        text = reply.choices[0].message.content
        again = {"role": "user", "content": f"{request.input} Check again ({turn})."}
        said = [*said, {"role": "assistant", "content": text}, again]
    return f"After much thought, {text}"

def plain(request):
    said = [{"role": "user", "content": f"{request.input} Be brief."}]
    reply = request.openai_sync.chat.completions.create(model=request.model, messages=said)
    return f"In brief, {reply.choices[0].message.content}"
"""


class Part:
    """A process of the sweep's, with the key that it sends."""

    def __init__(self, background, key):
        self.background, self.key, self.is_frozen = background, key, False
        self.is_stopped = False

    def signal(self, number):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.background.process.pid, number)


class Storm:
    """One run, and the faults that it meets."""

    def __init__(self, rig, chance, cases, *, on_celery, with_machine):
        self.rig, self.chance, self.on_celery = rig, chance, on_celery
        self.provider = AuditedProvider().start()
        rig.callback(self.provider.stop)
        self.faults, self.overspent = Counter(), []
        self.budget = self._step = USD_A_CASE * cases
        self._later, self._numbers = [], itertools.count()
        self.disk = self.service = None
        if with_machine:
            self.disk, self.service = Disk(rig), Service(sums(cases)).start()
            rig.callback(self.service.stop)
        self._write(cases)
        self._is_refusing = False
        self._flags, self._redis_is_away, self._scheduler_away = [], False, None
        if on_celery:
            self.redis = RedisServer(rig.folder, "--appendonly", chance.choice(["yes", "no"]))
            rig.callback(lambda: self.redis.kill())
            self._flags = ["--broker", self.redis.start().url]
            self.workers = [self._new_worker() for _ in range(WORKERS)]
        self._start_scheduler()

    def _write(self, cases):
        (self.rig.folder / "agents.py").write_text(AGENTS)
        settings = {"api_key_env": "SOAK_KEY", "timeout_s": 3}
        arms = {
            name: {"model": "adder", "python": f"agents:{name}"} for name in ("talker", "plain")
        }
        checks, more = {"correct": {"type": "contains", "floor": NO_FLOOR}, "sound": RUBRIC}, {}
        if self.disk:
            arms |= {"writer": shell(WRITER), "served": {"http": self.service.url}}
            checks["written"] = command_check("echo done > file && sleep 0.1 && test -s file")
            more = {"workspace": {}}
        write_definition(
            self.rig.folder,
            cases=sums(cases),
            models={name: self.provider.model(name, **settings) for name in ("adder", "judge")},
            judge="judge",
            arms=arms | {"model": {"model": "adder"}},
            checks=checks,
            # The talker needs 2 s of its own, and a freeze can be longer than what that leaves.
            limits={"timeout_s": 8, "concurrency": WORKERS * EACH},
            **more,
        )

    def _spawn(self, *arguments):
        key = f"soak-key-{next(self._numbers):06}"
        env = {"SOAK_KEY": key, LEASE_VARIABLE: str(LEASE_S)}
        env |= {"TMPDIR": str(self.disk.folder)} if self.disk else {}
        return Part(self.rig.spawn(*arguments, env=env), key)

    def _new_worker(self):
        return self._spawn("worker", *self._flags, "--concurrency", EACH)

    def _start_scheduler(self):
        command = ("resume", "out", "--json") if status(self.rig.out) else RUN
        self.scheduler = self._spawn(*command, *self._flags, "--budget", self.budget)
        self._scheduler_away = self._scheduler_away or self._away()
        self._started_at = time.time()

    def _away(self):
        self.provider.unrecordable.append(span := Span(time.monotonic()))
        return span

    def _after(self, seconds, action):
        heapq.heappush(self._later, (time.monotonic() + seconds, next(self._numbers), action))

    def run(self, most_faults):
        """Returns the result document. A run that ends early has met fewer faults."""
        fault_at = calm_since = time.monotonic() + 1
        while (result := self._tend()) is None:
            now = time.monotonic()
            if self.faults.total() < most_faults and now > fault_at:
                self._strike()
                fault_at, calm_since = now + self.chance.expovariate(1 / MEAN_GAP_S), now
            assert now - calm_since < LONGEST_CALM_S, f"the run is stuck: {status(self.rig.out)}"
            time.sleep(0.02)
        return result

    def _tend(self):
        """Do what an operator would: start again whatever has ended."""
        while self._later and self._later[0][0] <= time.monotonic():
            heapq.heappop(self._later)[2]()
        for number, worker in enumerate(self.workers if self.on_celery else ()):
            if worker.background.process.poll() is not None:
                self.workers[number] = self._new_worker()
        if self._scheduler_away and self._is_scheduling():
            self._scheduler_away.end, self._scheduler_away = time.monotonic(), None
        scheduler = self.scheduler.background
        code = scheduler.process.poll()
        if code is None or self._is_refusing:
            return None
        if code == 0:
            return scheduler.result()
        if code == OUT_OF_BUDGET and json.loads(scheduler.stdout)["stop_cause"] == "budget":
            self.check_budget()
            self.budget += self._step
        else:
            lacks_redis = code == SET_UP_ERROR and "broker" in scheduler.stderr
            lacks_disk = code == SET_UP_ERROR and "No space left" in scheduler.stderr
            was_stopped = self.scheduler.is_stopped and code in STOPPED
            was_struck = code == -signal.SIGKILL or lacks_redis or lacks_disk or was_stopped
            assert was_struck, f"exit {code}: {scheduler.stderr}"
        self._start_scheduler()
        return None

    def _is_scheduling(self):
        now = status(self.rig.out)
        return now.get("updated_at", 0) > self._started_at + 1 and now["waiting_on"] != "broker"

    def check_budget(self):
        if self.provider.bill_usd > self.budget:
            self.overspent.append((self.provider.bill_usd, self.budget))

    def _strike(self):
        weights = ANYWHERE | (ON_CELERY if self.on_celery else {})
        weights |= ON_MACHINE if self.disk else {}
        (fault,) = self.chance.choices(list(weights), list(weights.values()))
        verb, _, victim = fault.partition(" ")
        if verb == "outage":
            self._outage()
        elif verb == "refusal":
            # A provider that refuses the launch is rightly a set-up error.
            if self._is_refusing or self._scheduler_away:
                return
            self._refuse()
        elif verb == "hang":
            self.provider.calls_to_hang += self.chance.randint(1, 3)
        elif victim == "service":
            self._fail_service()
        elif victim == "disk":
            if self.disk.is_full:
                return
            self.disk.fill()
            self._after(self._length(3), self.disk.empty)
        elif victim in ("redis", ""):
            if self._redis_is_away:
                return
            getattr(self, f"_{verb}_redis")()
        else:
            is_worker = victim == "worker" and self.on_celery
            part = self.chance.choice(self.workers) if is_worker else self.scheduler
            if (verb == "freeze" and part.is_frozen) or (verb == "stop" and part.is_stopped):
                return
            getattr(self, f"_{verb}")(part)
        self.faults[fault] += 1

    def _length(self, longest):
        """Mostly brief, so that the run gets on, and now and then past every time-out."""
        return 0.1 + longest * self.chance.random() ** 4

    def _outage(self):
        provider = self.provider
        provider.down_with = self.chance.choice([500, 502, 503, 529])
        provider.down_until = max(provider.down_until, time.monotonic() + self._length(3))

    def _fail_service(self):
        self.service.down_with = self.chance.choice([500, 503])
        self.service.down_until = time.monotonic() + 2 + self._length(3)

    def _stop(self, part):
        part.is_stopped = True
        stop_service(part.background)

    def _refuse(self):
        def end():
            self.provider.listen_again()
            self._is_refusing = False

        self._is_refusing = True
        self.provider.refuse_connections()
        self._after(self._length(3), end)

    def _kill(self, part):
        part.background.kill()
        self.provider.hits[part.key].append(Span(time.monotonic()))

    def _freeze(self, part):
        seconds, is_worker = self._length(LONGEST_FREEZE_S), part is not self.scheduler
        span = Span(time.monotonic(), time.monotonic() + seconds)
        if not is_worker:
            self.provider.unrecordable.append(span)
        elif seconds > LEASE_S / 2:
            self.provider.hits[part.key].append(span)

        def thaw():
            part.is_frozen = False
            part.signal(signal.SIGCONT)

        part.is_frozen = True
        part.signal(signal.SIGSTOP)
        self._after(seconds, thaw)

    def _without_redis(self, seconds, bring_back):
        self._redis_is_away, span = True, self._away()

        def end():
            bring_back()
            self._redis_is_away, span.end = False, time.monotonic()

        self._after(seconds, end)

    def _kill_redis(self):
        self.redis.kill()
        self._forget()
        self._without_redis(self._length(2), self.redis.start)

    def _freeze_redis(self):
        process = self.redis.process
        process.send_signal(signal.SIGSTOP)
        self._without_redis(self._length(6), lambda: process.send_signal(signal.SIGCONT))

    def _evict_redis(self):
        with contextlib.suppress(redis.BusyLoadingError):
            keys = sorted(self.redis.client.keys())
            for key in self.chance.sample(keys, math.ceil(len(keys) * self.chance.random())):
                self.redis.client.delete(key)
        self._forget()

    def _forget(self):
        self.provider.forgettings.append(time.monotonic())
        self._scheduler_away = self._scheduler_away or self._away()
        self._started_at = time.time()


def soak_once(seed, most_faults, *, on_celery, with_machine=False, keep=None):
    """One run. Returns its faults, the provider's counts, and each broken promise."""
    with Rig() as rig:
        chance, cases = random.Random(seed), max(most_faults * 2 // 3, 6)
        storm = Storm(rig, chance, cases, on_celery=on_celery, with_machine=with_machine)
        if keep:
            skipped = shutil.ignore_patterns("disk")
            rig.callback(shutil.copytree, rig.folder, keep, ignore=skipped, dirs_exist_ok=True)
        result = storm.run(most_faults)
        storm.check_budget()
        provider, tasks, cost = storm.provider, result["tasks"], result["cost"]
        rates = {(row["arm"], row["check"]): row["pass_rate"] for row in result["scores"]}
        most = cost["total_usd"] + cost["unconfirmed_usd"]
        is_accounted = cost["total_usd"] - 1e-9 <= provider.bill_usd <= most + 1e-9
        broken = {
            "every task is done": tasks["done"] != tasks["planned"] and tasks,
            "every score is 100%": set(rates.values()) != {1} and rates,
            "the budget holds": storm.overspent,
            "the ledger accounts for the bill": not is_accounted and (provider.bill_usd, cost),
            "only calls in flight are bought again": provider.unexcused(),
        }
        return storm.faults, provider.counts, broken


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--at-once", type=int, default=2, help="how many runs go side by side")
    parser.add_argument("--keep", type=Path, help="a folder for each run's ledger and logs")
    options, targets, began = parser.parse_args(), Targets(), time.monotonic()
    fork_server.install()
    faults, counts, failures, numbers = Counter(), Counter(), Counter(), itertools.count()

    def one_run(number, most_faults):
        on_celery, keep = number % 4 != 1, options.keep and options.keep / str(number)
        seed = f"{options.seed}:{number}"
        met, billed, broken = soak_once(
            seed, most_faults, on_celery=on_celery, with_machine=True, keep=keep
        )
        targets.note(
            f"run {number}, {'on Celery' if on_celery else 'in process'}",
            f"{met.total()} faults, {billed['billed']} calls, {billed['repeats']} bought again",
        )
        for promise, evidence in broken.items():
            if evidence:
                targets.note(f"  broken: {promise}", str(evidence)[:2000])
        return met, billed, broken

    with ThreadPoolExecutor(options.at_once) as pool:
        while (left := options.faults - faults.total()) > 0:
            shares = [min(rest, FAULTS_IN_A_RUN) for rest in range(left, 0, -FAULTS_IN_A_RUN)]
            for met, billed, broken in pool.map(one_run, [next(numbers) for _ in shares], shares):
                faults, counts = faults + met, counts + billed
                failures.update({promise: int(bool(found)) for promise, found in broken.items()})
    runs = next(numbers)
    targets.note("took", f"{time.monotonic() - began:.0f} s")
    targets.note("faults", dict(faults))
    targets.note("calls", f"{counts['billed']:,} billed, {counts['repeats']:,} of them again")
    for promise, broken_in in failures.items():
        targets.check(promise, f"broken in {broken_in} of {runs} runs", met=not broken_in)
    targets.exit()


if __name__ == "__main__":
    main()
