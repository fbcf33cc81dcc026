"""Checking the parts that a run depends on, without spending anything."""

import asyncio
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple
from urllib.parse import quote

import aiohttp

from fairsweep.ledger.counts import damage
from fairsweep.ledger.database import find_run
from fairsweep.ledger.reader import Ledger
from fairsweep.scheduler.dispatching.workers import capacity_of, read_workers
from fairsweep.scheduler.launching import preflight
from fairsweep_definitions import __version__
from fairsweep_definitions.data.encoding import loads_or_none
from fairsweep_definitions.errors import FairsweepError, InputError, SetupError
from fairsweep_definitions.planning.prepare import prepare
from fairsweep_definitions.schema.definition import WorkspaceSettings
from fairsweep_definitions.schema.plan import Plan, PlannedModel
from fairsweep_workers.coordinator.broker import Broker
from fairsweep_workers.coordinator.stop_causes import StopCause
from fairsweep_workers.gateway import providers
from fairsweep_workers.gateway.faults import Status, classify
from fairsweep_workers.gateway.providers import proxy_for
from fairsweep_workers.gateway.secrets import Secrets
from fairsweep_workers.gateway.transport import key_headers, new_session
from fairsweep_workers.gateway.usage import as_mapping
from fairsweep_workers.sandboxes.bubblewrap import Bubblewrap
from fairsweep_workers.workspaces.readiness import check_workspaces, try_sandbox, uses_sandbox
from fairsweep_workers.workspaces.versions import installed_agent, settle_agents
from fairsweep_workers.workspaces.workspaces import Workspaces


class Finding(NamedTuple):
    subject: str
    state: Literal["ok", "warning", "problem"]
    detail: str


async def examine(target: Path | str | None, broker: str | None) -> list[Finding]:
    """`target` is a definition, a run, or None for the environment's provider."""
    findings: list[Finding] = []
    models: dict[str, PlannedModel] = {}
    try:
        if target is None:
            models = providers.environment_models()
            findings.append(await _default_sandbox())
        elif Path(target).is_file():
            benchmark = prepare(target)
            plan = benchmark.plan
            findings.append(Finding("definition", "ok", f"{target} is valid."))
            findings += [Finding("definition", "warning", warning) for warning in plan.warnings]
            for part in benchmark.parts.values():
                findings += await _sandbox(part.plan, part.folder)
            providers.settle_models(plan)
            for part in benchmark.parts.values():
                findings += await _agents(part.plan, part.folder)
            preflight.check_budget(plan, Path(target))
            models = providers.models_in_use(plan)
            for name in providers.unset_service_keys(plan):
                findings.append(Finding("service", "problem", f"{name} is not set."))
        else:
            findings, models, its_broker = await _examine_run(find_run(target))
            broker = broker or its_broker
    except SetupError as error:
        is_needed = target is not None or providers.is_provider_chosen()
        findings.append(Finding("provider", "problem" if is_needed else "warning", str(error)))
    asked = (_provider(name, model, named=bool(target)) for name, model in models.items())
    findings += await asyncio.gather(*asked)
    return findings + (list(_broker(Broker(broker))) if broker else [])


async def _examine_run(folder: Path) -> tuple[list[Finding], dict[str, PlannedModel], str | None]:
    """The findings, with the models and the broker that the run still needs."""
    try:
        with Ledger.open(folder) as ledger:
            findings, state = list(_run_folder(ledger)), ledger.state()
            if state.status == "finished" and not ledger.tasks()["errored"]:
                return findings, {}, None
            if state.broker is None or state.workers:
                for part, place in ledger.plan.placed_parts(Path(state.app_dir)):
                    findings += await _sandbox(part, place)
            return findings, providers.models_in_use(ledger.plan), state.broker
    except InputError as error:
        return [Finding("ledger", "problem", str(error))], {}, None
    except (sqlite3.DatabaseError, ValueError) as error:
        return [Finding("ledger", "problem", f"It is damaged: {error}.")], {}, None


class _Lookup(NamedTuple):
    """A provider's reply to a free question about its models."""

    status: Status
    message: str
    document: dict[str, Any]


async def _sandbox(plan: Plan, app_dir: Path) -> list[Finding]:
    if not uses_sandbox(plan):
        return []
    try:
        await check_workspaces(plan, app_dir)
    except SetupError as error:
        return [Finding("sandbox", "problem", str(error))]
    kind = (plan.definition.workspace or WorkspaceSettings()).sandbox
    name = "With none, each command" if kind == "none" else f"The {kind} sandbox"
    return [Finding("sandbox", "ok", f"{name} starts, and finds the programs that it needs.")]


async def _agents(plan: Plan, app_dir: Path) -> list[Finding]:
    findings = []
    for name, arm in plan.arms.items():
        if file := arm.kind.agent_file:
            try:
                await settle_agents(preflight.needs_of(plan, [name]), app_dir)
                await installed_agent(Workspaces(plan, app_dir), name)
            except (SetupError, InputError) as error:
                findings.append(Finding(f"agent of {name}", "problem", str(error)))
            else:
                detail = f"{file.command[0]} is version {arm.settings.version or 'unknown'}."
                findings.append(Finding(f"agent of {name}", "ok", detail))
    return findings


async def _default_sandbox() -> Finding:
    try:
        await try_sandbox(Bubblewrap(WorkspaceSettings(), Path.cwd()))
    except SetupError as error:
        return Finding("sandbox", "warning", f"Workspaces and `command` checks need one: {error}")
    return Finding("sandbox", "ok", "The bubblewrap sandbox starts.")


async def _provider(name: str, model: PlannedModel, *, named: bool) -> Finding:
    """Listing the models is free, and shows whether the key is accepted."""
    subject, url = f"provider of {name}", model.base_url
    if missing := providers.unset_keys({name: model}):
        return Finding(subject, "problem", f"{missing[0]} is not set.")
    try:
        listing = entry = await _look_up(model, "models")
        if named and listing.status == "ok" and model.provider in ("openai", "anthropic", "gemini"):
            entry = await _look_up(model, f"models/{quote(model.sent_as.removeprefix('models/'))}")
    except (aiohttp.ClientError, TimeoutError, ValueError) as error:
        return Finding(subject, "problem", f"{url} cannot be reached ({type(error).__name__}).")
    if listing.status == "bad_key":
        fault = f"refuses the key in {model.key_env}" if model.key_env else "wants an api_key_env"
        return Finding(subject, "problem", f"{url} {fault}.")
    if listing.status in ("no_credit", "bad_setup"):
        return Finding(subject, "problem", f"{url} answers with {listing.message}")
    if listing.status in ("server_error", "overloaded"):
        return Finding(subject, "warning", f"{url} answers with {listing.message}")
    if entry is not listing and entry.status == "bad_model":
        return Finding(subject, "problem", f"{url} does not serve {model.sent_as}.")
    answers = f"{model.provider} at {url} answers"
    if named and not model.rates:
        return Finding(subject, "warning", f"{answers}, but {model.model} has no known price.")
    if date := entry.document.get("shutdown_date"):
        return Finding(subject, "warning", f"{answers}, but {model.model} ends on {date!s:.10}.")
    untested = "" if listing.status == "ok" else "; the key is untested"
    return Finding(subject, "ok", f"{answers}{untested}.")


async def _look_up(model: PlannedModel, path: str) -> _Lookup:
    async with (
        new_session() as session,
        session.get(
            f"{model.base_url}/{path}",
            headers=key_headers(model),
            proxy=proxy_for(model.base_url),
            timeout=aiohttp.ClientTimeout(total=8),
            allow_redirects=False,
        ) as response,
    ):
        body = Secrets([model]).hide(await response.read())
    document = as_mapping(loads_or_none(body))
    if response.status == 200:
        return _Lookup("ok", "", document)
    return _Lookup(*classify(response.status, document, body)[:2], {})


def _broker(broker: Broker) -> Iterator[Finding]:
    try:
        warnings = broker.inspect()
        with broker.session() as client:
            workers = [worker for worker in read_workers(client) if worker["alive"]]
    except FairsweepError as error:
        yield Finding("broker", "problem", str(error))
        return
    yield Finding("broker", "ok", f"{broker} answers, and evicts nothing.")
    yield from (Finding("broker", "warning", warning) for warning in warnings)
    if workers:
        detail = f"{len(workers)} running, with room for {capacity_of(workers)} tasks."
        yield Finding("workers", "ok", detail)
    else:
        yield Finding("workers", "warning", "None is running. Start `fairsweep worker`.")
    for worker in workers:
        if worker["version"] != __version__:
            detail = f"{worker['name']} runs fairsweep {worker['version']}, not {__version__}."
            yield Finding("workers", "problem", detail)


def _run_folder(ledger: Ledger) -> Iterator[Finding]:
    if faults := damage(ledger):
        yield Finding("ledger", "problem", f"It is damaged: {'; '.join(faults)}.")
    else:
        yield Finding("ledger", "ok", "It is sound, and its totals agree with its rows.")
    if ledger.state().stop_cause == StopCause.SCHEDULER_GONE:
        yield Finding("run", "warning", "Its scheduler died. `fairsweep resume` goes on.")
    try:
        preflight.check_disk(ledger.folder)
    except SetupError as error:
        yield Finding("disk", "problem", str(error))
