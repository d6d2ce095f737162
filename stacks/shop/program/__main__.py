"""One service of the shop. Each contract makes a stack of this program, and envclone fills in its config."""

import pulumi
from providers import Bucket, Queue, Server

config = pulumi.Config()

environment = {name: config.require(name) for name in ("STOCK_URL", "PAYMENTS_URL", "ORDERS_URL") if config.get(name)}
environment |= {"PYTHONPATH": "..", "DB": f"{config.require('self.data')}/service.db"}
resources: list[pulumi.Resource] = []
if queue := config.get("self.placed.name"):
    resources.append(Queue("placed", queue, {"VisibilityTimeout": "5"}))
if url := config.get("PLACED_URL"):
    environment["PLACED_URL"] = url
if bucket := config.get("self.receipts.name"):
    resources.append(Bucket("receipts", bucket))
    environment["RECEIPTS_BUCKET"] = bucket

server = Server(
    "server",
    folder=config.require("self.source"),
    data=config.require("self.data"),
    port=config.require("self.api.port"),
    environment=environment,
    opts=pulumi.ResourceOptions(depends_on=resources),
)
pulumi.export("url", server.url)
