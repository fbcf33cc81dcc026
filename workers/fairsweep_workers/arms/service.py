"""Asking a service: the request is POSTed as JSON, and the reply is the answer."""

import aiohttp

from fairsweep_definitions.data.answers import Answer
from fairsweep_definitions.data.encoding import dumps
from fairsweep_definitions.schema.definition import Arm
from fairsweep_workers.arms.external import read_answer
from fairsweep_workers.arms.request import Request, Retry, RetryLater, as_data
from fairsweep_workers.gateway.channel import AgentChannel
from fairsweep_workers.gateway.faults import excerpt, retry_after
from fairsweep_workers.gateway.providers import proxy_for
from fairsweep_workers.gateway.transport import CONNECT_SECONDS, read_bounded

# A 500 is not here: it is how a service says that its agent raised.
_PASSING_FAULTS = (408, 429, 502, 503, 504)
_WRONG_ADDRESS = (401, 403, 404, 405, 407)
# The agent's own clock bounds the rest.
_TIMEOUT = aiohttp.ClientTimeout(total=None, connect=CONNECT_SECONDS)


async def ask_service(channel: AgentChannel, url: str, arm: Arm, request: Request) -> Answer:
    headers = {"content-type": "application/json"}
    if arm.api_key_env:
        headers["authorization"] = f"Bearer {channel.gateway.secrets.read(arm.api_key_env)}"
    try:
        async with channel.gateway.session.post(
            url,
            data=dumps(as_data(request)),
            headers=headers,
            timeout=_TIMEOUT,
            proxy=proxy_for(url),
            allow_redirects=False,
        ) as response:
            body = await read_bounded(response.content)
    except (aiohttp.ClientError, OSError, ValueError) as error:
        channel.caller.service_fault = "network"
        raise Retry(f"the service cannot be reached: {type(error).__name__}: {error}") from None
    if response.status < 300:
        return read_answer(body)
    message = f"HTTP {response.status}: {excerpt(channel.gateway.secrets.hide(body))}"
    if response.status >= 500 or response.status in _PASSING_FAULTS:
        channel.caller.service_fault = "status"
    if response.status in _PASSING_FAULTS:
        raise RetryLater(message, retry_after(response.headers) or 0)
    misaddressed = response.status < 400 or response.status in _WRONG_ADDRESS
    raise channel.fail("provider" if misaddressed else "agent_error", message)
