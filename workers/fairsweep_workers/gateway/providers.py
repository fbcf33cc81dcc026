"""Settling each model's provider, address and price at launch."""

import functools
import ipaddress
import os
import re
import urllib.request
from typing import Literal, NamedTuple
from urllib.parse import urlsplit

from fairsweep_definitions.data.encoding import digest
from fairsweep_definitions.errors import SetupError
from fairsweep_definitions.schema.models import Model
from fairsweep_definitions.schema.plan import KeyHeader, Plan, PlannedArm, PlannedModel
from fairsweep_workers.gateway.prices import declared_rates, listed_price

ENVIRONMENT_JUDGE = "(environment)"
_CHOICE_VARIABLE = "AI_INFERENCE_PROVIDER"


class _Variables(NamedTuple):
    """Where a provider's settings are in the environment.

    A provider with a `protocol` of its own serves only the models whose names begin with `prefix`.
    Its SDK also reads `other_key`.
    """

    key: str
    endpoint: str
    model: str
    default_endpoint: str | None = None
    key_is_optional: bool = False
    speaks_azure: bool = False
    protocol: Literal["messages", "gemini"] | None = None
    prefix: str = ""
    other_key: str = ""

    @property
    def keys(self) -> tuple[str, ...]:
        return (self.key, self.other_key) if self.other_key else (self.key,)

    def key_in_use(self) -> str:
        return next(filter(_variable, self.keys), self.key)


_PROVIDERS = {
    "azure": _Variables(
        "AZURE_OPENAI_API_KEY",
        "AZURE_OPENAI_ENDPOINT",
        "AZURE_OPENAI_DEPLOYMENT",
        speaks_azure=True,
    ),
    "bitdeer": _Variables(
        "BITDEER_API_KEY",
        "BITDEER_ENDPOINT",
        "BITDEER_MODEL",
        "https://api-inference.bitdeer.ai/v1",
    ),
    "openai": _Variables(
        "OPENAI_API_KEY", "OPENAI_BASE_URL", "OPENAI_MODEL", "https://api.openai.com/v1"
    ),
    "foundry": _Variables(
        "FOUNDRY_API_KEY", "FOUNDRY_ENDPOINT", "FOUNDRY_MODEL", speaks_azure=True
    ),
    "openai-compatible": _Variables(
        "OPENAI_COMPATIBLE_API_KEY",
        "OPENAI_COMPATIBLE_ENDPOINT",
        "OPENAI_COMPATIBLE_MODEL",
        key_is_optional=True,
    ),
    "anthropic": _Variables(
        "ANTHROPIC_API_KEY",
        "ANTHROPIC_BASE_URL",
        "ANTHROPIC_MODEL",
        "https://api.anthropic.com",
        protocol="messages",
        prefix="claude",
        other_key="ANTHROPIC_AUTH_TOKEN",
    ),
    "gemini": _Variables(
        "GEMINI_API_KEY",
        "GOOGLE_GEMINI_BASE_URL",
        "GEMINI_MODEL",
        "https://generativelanguage.googleapis.com",
        protocol="gemini",
        prefix="gemini",
        other_key="GOOGLE_API_KEY",
    ),
}
_AZURE_JUDGE = _Variables(
    "AZURE_OPENAI_JUDGE_API_KEY",
    "AZURE_OPENAI_JUDGE_ENDPOINT",
    "AZURE_OPENAI_JUDGE_DEPLOYMENT",
    speaks_azure=True,
)
KEY_VARIABLES = frozenset(
    key for variables in (*_PROVIDERS.values(), _AZURE_JUDGE) for key in variables.keys
) | {"CODEX_API_KEY", "ANTHROPIC_AWS_API_KEY"}  # Agents prefer these to the proxy's key.
# The proxy does not stand in for these providers, so a command keeps their keys.
_OTHER_KEYS = (
    "XAI_API_KEY", "OPENROUTER_API_KEY", "GROQ_API_KEY", "MISTRAL_API_KEY", "DEEPSEEK_API_KEY",
    "TOGETHER_API_KEY", "FIREWORKS_API_KEY", "COHERE_API_KEY", "CEREBRAS_API_KEY",
    "PERPLEXITY_API_KEY", "AWS_BEARER_TOKEN_BEDROCK",
)  # fmt: skip
_GEMINI_VERSION = re.compile(r"/v1(alpha|beta)?$")


def settle_models(plan: Plan) -> None:
    """Fill in `plan.models` and `plan.judge`, for the models that the run can call."""
    for part in plan.parts.values():
        _settle_part(part)
    join_models(plan)


def join_models(plan: Plan) -> None:
    plan.models = {name: each for part in plan.parts.values() for name, each in part.models.items()}


def _settle_part(plan: Plan) -> None:
    for name, arm in plan.arms.items():
        if arm.kind.url and arm.settings.api_key_env and not arm.settings.allow_http:
            _refuse_plain_http(name, arm.kind.url, arm.settings.api_key_env)
    definition = plan.definition
    judges = {judge for check in plan.checks.values() for judge in check.judges}
    needed = _answering_models(plan) | judges
    if None in judges:
        needed.add(definition.judge)
    has_agents = any(arm.kind.runs_code for arm in plan.arms.values())
    plan.models = {}
    for name, model in definition.models.items():
        try:
            if name in needed or has_agents or name == definition.judge:
                plan.models[name] = settle_model(name, model)
        except SetupError:
            # Nothing is known to call it, so it need not hold up the run.
            if name in needed:
                raise
    plan.judge = definition.judge if definition.judge in plan.models else None
    if None in judges and definition.judge is None:
        plan.models[ENVIRONMENT_JUDGE] = environment_judge()
        plan.judge = ENVIRONMENT_JUDGE


def models_in_use(plan: Plan) -> dict[str, PlannedModel]:
    """The models that an arm or a check names. An agent may ask for the others too."""
    names: set[str | None] = set()
    for part in plan.parts.values():
        names |= _answering_models(part)
        names |= {judge or part.judge for check in part.checks.values() for judge in check.judges}
    return {name: model for name, model in plan.models.items() if name in names}


def uses_batches(plan: Plan) -> bool:
    return any(model.batch for model in models_in_use(plan).values())


def _answering_models(plan: Plan) -> set[str | None]:
    """Those of the paid arms, their rephrasers, and the simulated user who talks with them."""
    names = {arm.settings.model for arm in plan.arms.values() if arm.paid}
    names |= {arm.settings.rephraser for arm in plan.arms.values() if arm.settings.rephraser}
    user = plan.definition.user
    return names | {user.model} if names and user else names


def missing_keys(plan: Plan) -> list[str]:
    """The variables that should hold the run's keys in this process, and do not."""
    return sorted({*unset_keys(models_in_use(plan)), *unset_service_keys(plan)})


def unset_service_keys(plan: Plan) -> list[str]:
    wanted = {arm.settings.api_key_env for arm in plan.arms.values()}
    return sorted(name for name in wanted if name and not _variable(name))


def unset_keys(models: dict[str, PlannedModel]) -> list[str]:
    wanted = {model.key_env for model in models.values() if model.key_env}
    return sorted(name for name in wanted if not _variable(name))


def inherited_keys(plan: Plan, arm: PlannedArm) -> list[str]:
    """The variables of this process with which an arm could reach a provider unmetered."""
    if not arm.kind.runs_code:
        return []
    known = KEY_VARIABLES | {model.key_env for model in plan.models.values() if model.key_env}
    withheld = known if arm.kind.withholds_keys else set()
    return sorted(filter(_variable, {*known, *_OTHER_KEYS} - withheld))


def environment_judge() -> PlannedModel:
    """The judge for a definition that names none."""
    names = (_AZURE_JUDGE.endpoint, _AZURE_JUDGE.key, _AZURE_JUDGE.model)
    missing = [name for name in names if not _variable(name)]
    if len(missing) == len(names):
        return settle_model("the judge", Model())
    if missing:
        raise SetupError(
            f"the judge's Azure settings are incomplete: {', '.join(missing)} not set",
            fix="Set all three AZURE_OPENAI_JUDGE_ variables, or none of them.",
        )
    return _from_variables("the judge", Model(), "azure", _AZURE_JUDGE)


def settle_model(name: str, model: Model) -> PlannedModel:
    provider: str | None = model.provider or ("openai-compatible" if model.base_url else None)
    provider = provider or _provider_of_environment(name, model)
    return _from_variables(name, model, provider, _PROVIDERS[provider])


def environment_models() -> dict[str, PlannedModel]:
    """A model for each provider that this process is set up for, to try its address and key."""
    native = {
        provider: settle_model(
            provider, Model.model_validate({"model": "any", "provider": provider})
        )
        for provider, variables in _PROVIDERS.items()
        if variables.protocol and _variable(variables.key_in_use())
    }
    try:
        chosen = settle_model("this shell", Model(model="any"))
    except SetupError:
        if is_provider_chosen() or not native:
            raise
        return native
    native.pop(chosen.provider, None)
    return {"the environment": chosen, **native}


def is_provider_chosen() -> bool:
    return bool(_variable(_CHOICE_VARIABLE))


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip()


def _provider_of_environment(name: str, model: Model) -> str:
    if chosen := _variable(_CHOICE_VARIABLE).lower():
        if chosen not in _PROVIDERS:
            problem = f"{_CHOICE_VARIABLE} is {chosen!r}, which is no provider"
            raise SetupError(problem, fix=f"Set it to one of: {', '.join(_PROVIDERS)}.")
        return chosen
    begun = []
    for provider, variables in _candidates(model).items():
        needs = [] if variables.key_is_optional else [model.api_key_env or variables.key_in_use()]
        if variables.default_endpoint is None:
            needs += [variables.endpoint] + ([] if model.deployment else [variables.model])
        missing = [variable for variable in needs if not _variable(variable)]
        if not missing:
            return provider
        if any(map(_variable, (variables.key, variables.endpoint, variables.model))):
            begun.append(f"{provider} lacks {', '.join(missing)}")
    raise SetupError(
        "; ".join([f"no provider is set up for {name}", *begun]),
        fix="Set OPENAI_API_KEY (and OPENAI_MODEL for a judge that the definition does not name);"
        " or ANTHROPIC_API_KEY or GEMINI_API_KEY, for their own models;"
        " or AZURE_OPENAI_ENDPOINT, AZURE_OPENAI_API_KEY and AZURE_OPENAI_DEPLOYMENT;"
        " or OPENAI_COMPATIBLE_ENDPOINT and OPENAI_COMPATIBLE_MODEL; or give the model a base_url.",
    )


def _candidates(model: Model) -> dict[str, _Variables]:
    """The providers that could serve a model, in the order in which they are chosen."""
    found = {
        provider: variables
        for provider, variables in _PROVIDERS.items()
        if (model.model or _variable(variables.model)).startswith(variables.prefix)
    }
    its_own = [variables for variables in found.values() if variables.protocol]
    has_own_key = any(_variable(variables.key_in_use()) for variables in its_own)
    if model.model and has_own_key and not _variable(found["openai"].endpoint):
        # OpenAI itself does not serve Claude or Gemini, though a router at its variable may.
        del found["openai"]
    return found


def _from_variables(name: str, model: Model, provider: str, variables: _Variables) -> PlannedModel:
    endpoint = model.base_url or _variable(variables.endpoint) or variables.default_endpoint
    default_name = "" if model.base_url else _variable(variables.model)
    sent_as = model.deployment or model.model or default_name
    key_env = model.api_key_env
    if not (key_env or model.base_url) and (
        _variable(variables.key) or not variables.key_is_optional
    ):
        key_env = variables.key_in_use()
    if not endpoint or not sent_as:
        found = {variables.endpoint: endpoint, variables.model: sent_as}
        found |= {key_env: _variable(key_env)} if key_env else {}
        missing = ", ".join(variable for variable, value in found.items() if not value)
        raise SetupError(
            f"the provider {provider} is not fully set up for {name}: {missing} not set",
            fix="Set them, or give the model its `model` and `base_url` in the definition.",
        )
    base_url = _base_url(name, endpoint, variables)
    if model.api and variables.protocol:
        problem = f"{name} has `api: {model.api}`, which the provider {provider} does not speak"
        raise SetupError(problem, fix="Remove `api`: it is for OpenAI and its imitators.")
    protocol = variables.protocol or model.api or "chat"
    shaping = [protocol] if protocol == "responses" else []
    if key_env and not model.allow_http:
        _refuse_plain_http(name, base_url, key_env)
    planned = PlannedModel(
        provider=provider,
        model=model.model or sent_as,
        sent_as=sent_as,
        base_url=base_url,
        key_env=key_env,
        key_header=_key_header(variables, key_env),
        protocol=protocol,
        batch=model.batch,
        identity=digest(model.model or sent_as, sent_as, model.options, *shaping),
        **model.model_dump(
            include={"max_output_tokens", "context_window", "rpm", "tpm", "timeout_s", "options"}
        ),
    )
    if model.price:
        rates, discount = declared_rates(model.price, protocol), model.price.batch_discount
        return planned.model_copy(update={"rates": rates, "batch_discount": discount})
    return listed_price(planned)


def _key_header(variables: _Variables, key_env: str | None) -> KeyHeader:
    if variables.protocol == "gemini":
        return "x-goog-api-key"
    if variables.protocol == "messages" and key_env != variables.other_key:
        return "x-api-key"
    return "api-key" if variables.speaks_azure else "authorization"


def _base_url(name: str, endpoint: str, variables: _Variables) -> str:
    try:
        parts = urlsplit(endpoint)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or parts.username or parts.password or parts.query:
        raise SetupError(
            f"the endpoint of {name} is not a plain http(s) URL",
            fix="Write it as https://HOST/PATH, with no credentials or query.",
        )
    # Providers' consoles show the address of the call, or of an older API on the same host.
    base_url = endpoint.rstrip("/").removesuffix("/chat/completions")
    # These providers' SDKs take an address without the version, so it may be written either way.
    if variables.protocol == "messages":
        return base_url.removesuffix("/messages").removesuffix("/v1") + "/v1"
    if variables.protocol == "gemini":
        base_url = base_url.removesuffix("/models")
        return base_url if _GEMINI_VERSION.search(base_url) else f"{base_url}/v1beta"
    base_url = base_url.removesuffix("/responses")
    if variables.speaks_azure and not base_url.endswith("/v1"):
        return base_url.removesuffix("/openai").removesuffix("/models") + "/openai/v1"
    return base_url


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _refuse_plain_http(name: str, url: str, key_env: str) -> None:
    parts = urlsplit(url)
    if parts.scheme != "https" and not is_loopback(parts.hostname or ""):
        raise SetupError(
            f"the key in {key_env} would go to {name} over plain HTTP",
            fix="Use https, or give it `allow_http: true` if you trust the network.",
        )


@functools.cache
def proxy_for(url: str) -> str | None:
    parts = urlsplit(url)
    host = parts.hostname or ""
    if is_loopback(host) or urllib.request.proxy_bypass(host):
        return None
    return urllib.request.getproxies().get(parts.scheme)
