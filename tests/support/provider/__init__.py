"""A provider on a real socket, which speaks each protocol, keeps its own bill and can misbehave.

It answers by the model's name: `judge` approves, `echo` repeats the user, and any other adds up
the "A + B" in the prompt (`wrong` gets it wrong). `script` can take over any request.
Run as a module, it serves from its own process and reports its bill at `/bill`.
"""

from tests.support.provider.common import (
    OUTPUT_TOKENS,
    PRICE,
    Said,
    error,
    is_canary,
    last_user_text,
)
from tests.support.provider.server import Provider

__all__ = ["OUTPUT_TOKENS", "PRICE", "Provider", "Said", "error", "is_canary", "last_user_text"]
