"""The shop's front door: checks what customers send, and shows them only what they need."""

import os

from web import Client, HttpError, Json, Reply, Request, serve

orders = Client("orders", os.environ["ORDERS_URL"], timeout=20)


def for_customer(order: Json) -> Json:
    return {name: order[name] for name in ("id", "state", "sku", "cents", "ref")}


def place_order(request: Request) -> Reply:
    ref = request.body.get("ref")
    wanted = {"sku": request.field("sku", str), "ref": None if ref is None else str(ref)}
    return 201, for_customer(orders.call("POST", "/orders", wanted))


def show_order(request: Request) -> Reply:
    if not (request.id.isascii() and request.id.isalnum()):
        raise HttpError(404, "no such order")
    return 200, for_customer(orders.call("GET", f"/orders/{request.id}"))


if __name__ == "__main__":
    serve({"POST /orders": place_order, "GET /orders/ID": show_order})
