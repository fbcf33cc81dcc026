"""What is checked, and what the user is told, before anything is spent."""

import asyncio
import shutil
from pathlib import Path
from urllib.parse import urlsplit

from fairsweep.ledger.adoption import count_rows
from fairsweep.ledger.writer import LedgerWriter
from fairsweep.scheduler.scheduler import LEAST_FREE_DISK
from fairsweep_definitions.errors import InputError, SetupError
from fairsweep_definitions.limits import megabytes
from fairsweep_definitions.plan import Plan, PlannedModel
from fairsweep_workers.gateway.providers import missing_keys, models_in_use
from fairsweep_workers.gateway.wire import proxy_for

_CONNECT_S = 4


def check_budget(plan: Plan, source: Path | None = None) -> None:
    budget = plan.definition.limits.budget_usd
    if budget is None:
        return
    if not 0 <= budget < 1e6:
        fix = "Give dollars, from 0 to below 1,000,000."
        raise InputError(f"a budget of {budget} cannot be used", place="--budget", fix=fix)
    for name, model in models_in_use(plan).items():
        if not model.rates:
            raise InputError(
                f"{model.model} has no known price, so a budget could not hold",
                file=source,
                place=f"models.{name}",
                fix="Give it `price: {input: …, output: …}` in dollars for a million tokens.",
            )


def check_keys(plan: Plan) -> None:
    if missing := missing_keys(plan):
        raise SetupError(
            f"the provider is not fully set up: {', '.join(missing)} not set",
            fix="Set it in the environment of this command, or of the workers.",
        )


def check_disk(folder: Path) -> None:
    existing = next(path for path in (folder.resolve(), *folder.resolve().parents) if path.exists())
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
            f"the provider of {name} cannot be reached at {url}: {error or 'no answer'}",
            fix="Start the server, or correct the model's base_url or the endpoint's variable.",
        ) from None


def describe_models(plan: Plan) -> list[str]:
    lines = []
    for name, model in models_in_use(plan).items():
        price = "no known price"
        if model.rates:
            rates, source = model.rates[0], model.priced_as or "the definition"
            price = f"${rates.input:g} in, ${rates.output:g} out per million tokens, from {source}"
        host = urlsplit(model.base_url).netloc
        lines.append(f"Model {name}: {model.model} on {model.provider} at {host}; {price}.")
    return lines


def describe_blind_spots(plan: Plan, *, continuing: bool) -> list[str]:
    """The arms whose spend, or whose changes, fairsweep cannot see."""
    lines = []
    for name, arm in plan.arms.items():
        settings = arm.settings
        if arm.kind not in ("python", "http", "command"):
            continue
        if plan.definition.limits.budget_usd is not None and settings.max_cost_usd is None:
            if settings.model and arm.kind != "http":
                lines.append(
                    f"Arm {name} is metered through the gateway. For what it spends elsewhere"
                    " the cap is soft, unless it sets max_cost_usd."
                )
            else:
                lines.append(
                    f"The cap is soft for arm {name}: the gateway cannot see its spend, and it"
                    " sets no max_cost_usd. What it reports as cost_usd counts afterwards."
                )
        elif plan.definition.limits.budget_usd is not None:
            lines.append(f"Arm {name} is trusted to spend at most its max_cost_usd on a task.")
        if continuing and not (settings.version or arm.code):
            lines.append(
                f"Warning: arm {name} has no version and no sources, so a change would go unseen."
            )
    return lines


def describe_work(ledger: LedgerWriter, *, continuing: bool) -> str:
    plan, tasks = ledger.plan, ledger.tasks()
    budget = plan.definition.limits.budget_usd
    limit = "" if budget is None else f" The budget is ${budget:g} in all."
    if not continuing:
        return f"{tasks['planned']:,} tasks over {ledger.case_count():,} cases.{limit}"
    stored, progress = count_rows(ledger, "answers", "NULL"), ledger.progress()
    paid = [name for name, arm in plan.arms.items() if arm.paid]
    reused = sum(stored[name].total() for name in paid)
    to_buy = sum(progress[name].planned for name in paid) - reused
    return (
        f"Continuing: {tasks['pending']:,} of {tasks['planned']:,} tasks are left. It will reuse"
        f" {reused:,} paid answers and every stored ruling, and buy {to_buy:,} answers and the"
        f" rulings that are missing.{limit}"
    )
