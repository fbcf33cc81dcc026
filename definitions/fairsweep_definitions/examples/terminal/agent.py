"""An agent that needs no model: it knows one trick, and half of another."""

from typing import Any


def answer(request: Any) -> str:
    if "ERROR" in request.input:
        request.workspace.run("grep -c ' ERROR ' server.log > count.txt")
        return "I counted the errors."
    request.workspace.run("sed -i '/^#/d' app.conf")
    return "I took the comments out."
