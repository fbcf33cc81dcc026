"""Google's Interactions, as an agent's own client speaks it."""

from fairsweep_definitions.schema.plan import PlannedModel
from fairsweep_workers.gateway.protocols.base import Attachment, Json, Protocol
from fairsweep_workers.gateway.replies import UNFINISHED, Reply, ToolUse, events_in, text_of
from fairsweep_workers.gateway.usage import Usage, as_mapping, mappings_in, tier_named, tokens

_CONFIG = "generation_config"
_OWN_TOOLS = ("function", "computer_use")
_ENDINGS = {"completed": "stop", "requires_action": "tool_calls", "incomplete": "length"}


class Interactions(Protocol):
    name = "interactions"
    family = "gemini"
    endings = ("interactions",)
    cap_names = ("max_output_tokens",)
    longest_reply = 65_536
    image_tokens = 5_000
    stored_input = ("previous_interaction_id", "cached_content", "continuation_token")

    def address(self, request: Json, model: PlannedModel, ending: str | None) -> str:
        """A request for one of Google's own agents names no model."""
        return self.endings[0] if "agent" in request else super().address(request, model, ending)

    def setting(self, request: Json, name: str) -> object:
        return as_mapping(request.get(_CONFIG)).get(name)

    def change_setting(self, request: Json, name: str, value: object) -> None:
        request[_CONFIG] = {**as_mapping(request.get(_CONFIG)), name: value}

    def attachment(self, part: Json) -> Attachment | None:
        if part.get("type") == "image":
            return "image"
        return "file" if part.get("type") in ("audio", "video", "document") else None

    def hosted_tool(self, request: Json) -> str | None:
        kinds = [str(tool.get("type")) for tool in mappings_in(request.get("tools"))]
        kinds += [name for name in ("agent", "environment") if request.get(name)]
        return next((kind for kind in kinds if kind not in _OWN_TOOLS), None)

    def system_prompt(self, request: Json) -> str | None:
        return text_of(request.get("system_instruction")) or None

    def join_stream(self, body: bytes) -> Json:
        whole: Json = {}
        steps: dict[str, Json] = {}
        for _, event in events_in(body):
            kind, index = event.get("event_type"), str(event.get("index"))
            if kind == "step.start":
                steps[index] = dict(as_mapping(event.get("step")))
            elif kind == "step.delta" and index in steps:
                _extend(steps[index], as_mapping(event.get("delta")))
            elif kind == "interaction.completed":
                whole |= as_mapping(event.get("interaction"))
            elif event.get("error"):
                whole["error"] = event["error"]
        return whole | {"steps": whole.get("steps") or list(steps.values())}

    def error_in(self, document: Json) -> Json | None:
        if document.get("status") == "failed" and (errors := mappings_in(document.get("errors"))):
            return {"error": errors[0]}
        return super().error_in(document)

    def read_usage(self, document: Json) -> Usage | None:
        usage = as_mapping(document.get("usage"))
        written = mappings_in(usage.get("output_tokens_by_modality"))
        images = (each for each in written if each.get("modality") == "image")
        whole = Usage(
            tokens(usage.get("total_input_tokens")) + tokens(usage.get("total_tool_use_tokens")),
            tokens(usage.get("total_output_tokens")) + tokens(usage.get("total_thought_tokens")),
            tokens(usage.get("total_cached_tokens")),
            tier=tier_named(document.get("service_tier")),
            output_image=sum(tokens(each.get("tokens")) for each in images),
        )
        return whole if whole.input else None

    def read_result(self, document: Json, reply: Reply) -> bool:
        status, steps = text_of(document.get("status")), mappings_in(document.get("steps"))
        said = (step for step in steps if step.get("type") == "model_output")
        reply.text = "".join(text_of(step.get("content")) for step in said)
        reply.reasoning = "".join(text_of(step.get("summary")) for step in steps)
        reply.tool_calls = [
            ToolUse(str(step.get("name")), step.get("spelled") or step.get("arguments"))
            for step in steps
            if step.get("type") == "function_call"
        ]
        reply.finish_reason = _ENDINGS.get(status, UNFINISHED)
        return status not in ("", "failed")


def _extend(step: Json, delta: Json) -> None:
    if delta.get("type") == "text":
        step["content"] = text_of(step.get("content")) + text_of(delta.get("text"))
    elif delta.get("type") == "thought_summary":
        step["summary"] = text_of(step.get("summary")) + text_of([delta.get("content")])
    elif delta.get("type") == "arguments_delta":
        step["spelled"] = text_of(step.get("spelled")) + text_of(delta.get("arguments"))
