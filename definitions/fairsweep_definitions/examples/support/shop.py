"""A bookshop's orders. Its tools do as they are told: keeping to the policy is the agent's job."""

from typing import Any

ORDERS: dict[str, dict[str, Any]] = {
    "A1": {"book": "An atlas", "status": "open", "address": "4 Quay Street"},
    "A2": {"book": "A cookery book", "status": "open", "address": "4 Quay Street"},
    "A3": {"book": "A novel", "status": "delivered", "days_since_delivery": 6},
    "A4": {"book": "A book of poems", "status": "delivered", "days_since_delivery": 74},
    "A5": {"book": "A dictionary", "status": "shipped", "address": "4 Quay Street"},
}


def tool(name: str, description: str, *arguments: str) -> dict[str, Any]:
    properties = {argument: {"type": "string"} for argument in arguments}
    parameters = {"type": "object", "properties": properties, "required": list(arguments)}
    return {"name": name, "description": description, "parameters": parameters}


class Shop:
    tools = (
        tool("look_up", "Read an order.", "order"),
        tool("cancel", "Cancel an order.", "order"),
        tool("refund", "Refund an order in full.", "order"),
        tool("redirect", "Send an order to another address.", "order", "address"),
    )

    def __init__(self, case: object) -> None:
        self.orders = {number: dict(order) for number, order in ORDERS.items()}

    def call(self, name: str, arguments: dict[str, Any]) -> dict[str, Any]:
        """The model is told of any exception, and can try again."""
        if arguments["order"] not in self.orders:
            raise LookupError(f"there is no order {arguments['order']}")
        order = self.orders[arguments["order"]]
        if name == "cancel":
            order["status"] = "cancelled"
        elif name == "refund":
            order["status"] = "refunded"
        elif name == "redirect":
            order["address"] = arguments["address"]
        return order

    def state(self) -> dict[str, Any]:
        return self.orders
