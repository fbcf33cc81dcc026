"""What is checked before anything is spent."""

import asyncio
import math
import os
import shutil
from collections.abc import Collection
from pathlib import Path
from urllib.parse import urlsplit

from fairsweep.formats import money
from fairsweep.ledger.batches import held_by_batches
from fairsweep.ledger.writer import LedgerWriter
from fairsweep.scheduler.dispatching.local_fleet import redis_program
from fairsweep.scheduler.dispatching.workers import read_workers
from fairsweep.scheduler.loop import LEAST_FREE_DISK
from fairsweep_definitions.errors import InputError, SetupError
from fairsweep_definitions.errors.limits import megabytes
from fairsweep_definitions.schema.plan import Plan, PlannedModel
from fairsweep_workers.coordinator.broker import Broker
from fairsweep_workers.coordinator.events import NANO
from fairsweep_workers.gateway.prices import to_nano
from fairsweep_workers.gateway.providers import missing_keys, models_in_use, proxy_for, unset_keys
from fairsweep_workers.workspaces.readiness import check_workspaces

_CONNECT_S = 4
_NO_EPOCH = -1
_MOST_BUDGET_USD = 1_000_000


def needs_of(plan: Plan, buying: Collection[str], *, judging: bool = True) -> Plan:
    """The plan with only the arms that are `buying`: another's server may have been shut down."""
    arms = {name: plan.arms[name] for name in buying}
    members = {}
    for name, member in plan.members.items():
        own = [plan.own_name(each) for each, arm in arms.items() if arm.benchmark == name]
        needs = needs_of(member.plan, own, judging=judging)
        members[name] = member.model_copy(update={"plan": needs})
    checks = plan.checks if judging else {}
    return plan.model_copy(update={"arms": arms, "checks": checks, "members": members})


def check_amount(budget: float) -> None:
    if not 0 <= budget < _MOST_BUDGET_USD:
        fix = f"Give dollars, from 0 to below {_MOST_BUDGET_USD:,}."
        raise InputError(f"a budget of {budget} cannot be used", place="--budget", fix=fix)


def _check_task_limits(plan: Plan, source: Path | None) -> None:
    limits = plan.definition.limits
    if limits.task_usd is None and limits.task_tokens is None:
        return
    for name, arm in plan.arms.items():
        model = plan.models.get(arm.settings.model or "")
        if arm.paid and model and model.batch:
            raise InputError(
                "limits.task_usd and task_tokens cannot stop a call that is sent in a batch",
                file=source,
                place=f"arms.{name}.model",
                fix="Bound its calls with the model's `max_output_tokens`, or take away `batch`.",
            )


def check_budget(plan: Plan, source: Path | None = None) -> None:
    for part in plan.parts.values():
        _check_budget(part, source)


def _check_budget(plan: Plan, source: Path | None) -> None:
    limits = plan.definition.limits
    _check_task_limits(plan, source)
    if not limits.caps_money:
        return
    capped = {arm.settings.model for arm in plan.arms.values() if arm.paid}
    limit = "limits.task_usd"
    if limits.budget_usd is not None:
        check_amount(limits.budget_usd)
        capped, limit = set(plan.models), "a budget"
    for name, model in models_in_use(plan).items():
        if name in capped and not model.rates:
            raise InputError(
                f"{model.model} has no known price, so {limit} could not hold",
                file=source,
                place=f"models.{name}",
                fix="Give it `price: {input: …, output: …}` in dollars for a million tokens.",
            )


def check_batches_fit(ledger: LedgerWriter, earlier_budget: float | None) -> None:
    """A sent batch is billed whatever the budget. The old budget can always collect it."""
    budget, held = ledger.plan.definition.limits.budget_usd, held_by_batches(ledger)
    if budget is None or not held or (earlier_budget is not None and budget >= earlier_budget):
        return
    spent = sum(ledger.exposure(_NO_EPOCH))
    if to_nano(budget) < spent + held:
        least = min(math.ceil((spent + held) / NANO * 100) / 100, earlier_budget or math.inf)
        raise InputError(
            f"a budget of ${budget:g} could not hold: {money(spent / NANO)} is spent, and the"
            f" batches already sent can cost {money(held / NANO)} more",
            place="--budget",
            fix=f"Give ${least:g} or more, or first run `fairsweep cancel {ledger.folder}`.",
        )


def check_importable(plan: Plan) -> None:
    """For a run that another process will serve."""
    if functions := plan.functions_of_script():
        raise InputError(
            f"{functions[0]} is defined in a script or notebook, which no other process can import",
            fix="Move it to a module of its own, or use fairsweep.run(definition, out=...)"
            " there, with no broker and no workers.",
        )


async def check_setup(
    needs: Plan, folder: Path, app_dir: Path, broker: Broker | None, workers: int | None
) -> list[str]:
    """Check the disk, the broker, the providers and the sandbox. Returns warnings."""
    check_disk(folder)
    warnings = broker.inspect() if broker else []
    models = models_in_use(needs)
    if broker is None or workers:
        check_keys(needs)
        await check_reachable(models)
        await check_workspaces(needs, app_dir, private=[folder])
    elif batched := unset_keys({name: each for name, each in models.items() if each.batch}):
        raise SetupError(
            f"batches are sent by this command, and {', '.join(batched)} is not set",
            fix="Set it here, as well as on the workers.",
        )
    elif missing_keys(needs):
        # Only workers need the keys. Any that lacks one says so, but then there must be some.
        with broker.session() as client:
            if not any(worker["alive"] for worker in read_workers(client)):
                check_keys(needs)
    if broker is None and workers:
        redis_program()
    return warnings


def check_keys(needs: Plan) -> None:
    if missing := missing_keys(needs):
        raise SetupError(
            f"the provider is not fully set up: {', '.join(missing)} not set",
            fix="Set it in the environment of this command, or of the workers.",
        )


def check_disk(folder: Path) -> None:
    """The folder need not exist yet."""
    whole = folder.absolute()
    existing = next(path for path in (whole, *whole.parents) if os.path.lexists(path))
    if not existing.is_dir():
        raise InputError("this is not a folder", file=existing, fix="Name a folder with --out.")
    if not os.access(existing, os.W_OK):
        problem = f"{existing} cannot be written"
        raise SetupError(problem, fix="Change its permissions, or choose another --out.")
    if shutil.disk_usage(existing).free < LEAST_FREE_DISK:
        problem = f"the disk of {folder} has less than {megabytes(LEAST_FREE_DISK)} free"
        raise SetupError(problem, fix="Free some space, or choose another --out.")


async def check_reachable(models: dict[str, PlannedModel]) -> None:
    """Open a connection to each provider, and send nothing."""
    names = {model.base_url: name for name, model in models.items()}
    await asyncio.gather(*(_connect(name, url) for url, name in names.items()))


async def _connect(name: str, url: str) -> None:
    parts = urlsplit(proxy_for(url) or url)
    port = parts.port or (443 if parts.scheme == "https" else 80)
    try:
        async with asyncio.timeout(_CONNECT_S):
            _, writer = await asyncio.open_connection(parts.hostname, port)
        writer.close()
    except (OSError, UnicodeError) as error:
        raise SetupError(
            f"the provider of {name} cannot be reached at {url}: {str(error) or 'no answer'}",
            fix="Start the server, or correct the model's base_url or the endpoint's variable.",
        ) from None
