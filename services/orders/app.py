"""Takes an order: reserves the stock, charges for it, stores it, and announces it on a queue."""

import json
import os
import sys
import threading
import time
import uuid

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from database import Database
from web import Client, HttpError, Json, NoReplyError, Reply, Request, serve

PAYMENT_ATTEMPTS = 3
COLUMNS = "id, state, sku, cents, ref, charge"

stock = Client("stock", os.environ["STOCK_URL"], timeout=5)
payments = Client("payments", os.environ["PAYMENTS_URL"], timeout=3)
sqs = boto3.client("sqs", config=Config(connect_timeout=5, read_timeout=5, retries={"total_max_attempts": 1}))
database = Database("""
    CREATE TABLE IF NOT EXISTS orders (
        id TEXT PRIMARY KEY, state TEXT, sku TEXT, cents INTEGER, ref TEXT, charge INTEGER, announced DEFAULT FALSE
    );
    CREATE INDEX IF NOT EXISTS unannounced ON orders (announced) WHERE NOT announced;
""")
order_stored = threading.Event()


def place_order(request: Request) -> Reply:
    order_id, sku, ref = uuid.uuid4().hex, request.field("sku", str), request.body.get("ref")
    cents = stock.call("POST", "/reservations", {"order": order_id, "sku": sku})["cents"]
    payment = charge(order_id, cents)
    order = {"id": order_id, "state": "accepted", "sku": sku, "cents": cents, "ref": ref, "charge": payment["id"]}
    database.run(f"INSERT INTO orders ({COLUMNS}) VALUES (?, ?, ?, ?, ?, ?)", *order.values())
    order_stored.set()
    return 201, order


def charge(order_id: str, cents: int) -> Json:
    # Networks drop connections now and then, and that should not cost a sale.
    for attempt in range(1, PAYMENT_ATTEMPTS + 1):
        try:
            return payments.call("POST", "/charges", {"order": order_id, "cents": cents})
        except NoReplyError as error:
            print(f"order {order_id}, attempt {attempt}: {error}", file=sys.stderr)
    raise HttpError(504, "payments did not answer")


def show_order(request: Request) -> Reply:
    if found := database.run(f"SELECT {COLUMNS} FROM orders WHERE id = ?", request.id):
        return 200, found[0]
    raise HttpError(404, "no such order")


def list_orders(request: Request) -> Reply:
    return 200, {"orders": database.run(f"SELECT {COLUMNS} FROM orders")}


def announce_orders() -> None:
    """An order is marked only once the queue has it, so neither an outage nor a crash loses a message."""
    while True:
        order_stored.clear()
        orders = database.run("SELECT id, sku, cents FROM orders WHERE NOT announced LIMIT 10")
        if not orders:
            order_stored.wait()
            time.sleep(0.05)  # Let a batch gather.
            continue
        entries = [{"Id": order["id"], "MessageBody": json.dumps(order)} for order in orders]
        try:
            sent = sqs.send_message_batch(QueueUrl=os.environ["PLACED_URL"], Entries=entries).get("Successful", [])
        except (BotoCoreError, ClientError) as error:
            print(f"cannot announce orders yet: {error}", file=sys.stderr)
            sent = []
        for entry in sent:
            database.run("UPDATE orders SET announced = TRUE WHERE id = ?", entry["Id"])
        if len(sent) < len(orders):
            time.sleep(0.2)


if __name__ == "__main__":
    threading.Thread(target=announce_orders, daemon=True).start()
    serve({"POST /orders": place_order, "GET /orders": list_orders, "GET /orders/ID": show_order})
