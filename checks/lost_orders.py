"""Print how many of the orders that the gateway accepted are unknown to the orders service."""

import json
import os
from http.client import HTTPConnection
from pathlib import Path

samples = map(json.loads, Path(os.environ["ENVCLONE_RESULTS"]).read_text().splitlines())
accepted = {sample["saved"]["order"] for sample in samples if sample["ok"]}

orders = HTTPConnection(os.environ["ENVCLONE_ORDERS_API_HOST"], int(os.environ["ENVCLONE_ORDERS_API_PORT"]))
orders.request("GET", "/orders")
stored = {order["id"] for order in json.load(orders.getresponse())["orders"]}

print(len(accepted - stored))
