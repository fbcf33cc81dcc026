"""Asking a model: one call, and its reply as an answer."""

from typing import Any

from fairsweep_definitions.data.answers import Answer, ToolCall
from fairsweep_definitions.data.cases import user_content
from fairsweep_definitions.data.encoding import loads
from fairsweep_workers.arms.portable_tools import portable
from fairsweep_workers.arms.request import Request
from fairsweep_workers.gateway.calls import Call
from fairsweep_workers.gateway.channel import AgentChannel
from fairsweep_workers.gateway.replies import UNFINISHED, Reply, ToolUse


def chat_request(request: Request, has_prompt: bool) -> dict[str, Any]:
    """An arm with its own `prompt` places the context itself."""
    content = request.input
    if request.context and not has_prompt:
        content = "\n\n".join(["Context:", *request.context, content])
    system = [{"role": "system", "content": request.system}] if request.system else []
    user = {"role": "user", "content": user_content(content, request.images)}
    chat: dict[str, Any] = {"messages": [*system, *request.history, user]}
    if request.tools:
        chat["tools"] = [_chat_tool(tool) for tool in request.tools]
    return chat


def _chat_tool(tool: dict[str, Any]) -> dict[str, Any]:
    if "function" in tool or "name" not in tool:
        return {"type": "function", **tool}
    function: dict[str, Any] = {
        key: tool[key] for key in ("name", "description", "strict") if key in tool
    }
    if parameters := tool.get("parameters") or tool.get("input_schema"):
        function["parameters"] = parameters
    return {"type": "function", "function": function}


async def ask_model(channel: AgentChannel, alias: str, chat: dict[str, Any]) -> Answer:
    chat, real_names = portable(chat)
    reply = await channel.call(Call(alias, channel.gateway.models[alias], "agent", chat))
    return answer_in(reply, real_names, channel, alias)


def answer_in(
    reply: Reply, real_names: dict[str, str], channel: AgentChannel, alias: str
) -> Answer:
    if reply.finish_reason == "content_filter":
        raise channel.fail("filtered", f"the provider filtered it. {reply.message}".strip())
    if reply.finish_reason == "bad_generation":
        raise channel.fail(
            "agent_error", f"the model's reply was not valid. {reply.message}".strip()
        )
    if reply.finish_reason == UNFINISHED:
        raise channel.fail("provider", f"{alias}: the provider left the reply unfinished")
    if reply.status != "ok":
        raise channel.fail("provider", f"{alias}: {reply.message}")
    return Answer(
        output=reply.text,
        tool_calls=[_tool_call(use, real_names) for use in reply.tool_calls],
        reasoning=reply.reasoning or None,
    )


def _tool_call(use: ToolUse, real_names: dict[str, str]) -> ToolCall:
    name, arguments = real_names.get(use.name, use.name), use.arguments or {}
    try:
        parsed = loads(arguments) if isinstance(arguments, str) else arguments
        return ToolCall(name=name, arguments=parsed)
    except (ValueError, RecursionError):
        # Arguments that are not JSON stay as text, for the checks to fail.
        return ToolCall(name=name, arguments=str(arguments))
