"""The protocols that the gateway speaks."""

from fairsweep_workers.gateway.protocols.base import Protocol
from fairsweep_workers.gateway.protocols.chat import Chat, Embeddings
from fairsweep_workers.gateway.protocols.gemini import Gemini, GeminiCount
from fairsweep_workers.gateway.protocols.interactions import Interactions
from fairsweep_workers.gateway.protocols.messages import Messages, MessagesCount
from fairsweep_workers.gateway.protocols.responses import Compaction, Responses, ResponsesCount

_ALL = (
    Chat(), Responses(), Compaction(), ResponsesCount(), Embeddings(),
    Messages(), MessagesCount(), Gemini(), GeminiCount(), Interactions(),
)  # fmt: skip
PROTOCOLS: dict[str, Protocol] = {protocol.name: protocol for protocol in _ALL}


def protocol_at(url_path: str) -> tuple[Protocol, str] | None:
    """The protocol of an agent's request, and the ending of its path."""
    for protocol in _ALL:
        for ending in protocol.endings:
            if url_path.endswith(ending if ending.startswith(":") else f"/{ending}"):
                return protocol, ending
    return None
