"""The projects that pages speak of. Each function writes one into a folder."""

import json
import shutil
import sys

from tests.drift.rig import SERVER, Traces
from tests.support.docker import Images
from tests.support.projects import REPOSITORY

MADE_BY_USE = shutil.ignore_patterns("__pycache__", "data")
COMMIT = "git init --quiet --initial-branch main && git add . && git commit --quiet --message Begin"
HTTP = {"api": {"protocol": "http", "port": 8000}}


def copy_of(*paths):
    """Those files and folders of the repository."""

    def write(folder):
        for path in paths:
            if (REPOSITORY / path).is_dir():
                shutil.copytree(REPOSITORY / path, folder.root / path, ignore=MADE_BY_USE)
            else:
                folder.write(path, (REPOSITORY / path).read_bytes())

    return write


shop = copy_of("envclone.yaml", "checks", "contracts", "experiments", "services")


def small_shop(folder):
    """Its names on services that start at once, for pages that do not show what the shop itself does."""
    folder.service("gateway", calls="orders")
    folder.service("orders", calls="stock")
    folder.service("stock")
    workload = {"target": "orders.api", "count": 3, "request": {"path": "/call"}}
    for name, fault in (
        ("slow-stock", {"kind": "latency", "delay": "1ms"}),
        ("known-bugs/double-charge", {"kind": "error"}),
    ):
        folder.experiment(name, workload=workload, faults=[{**fault, "target": "orders -> stock"}])


def shop_with_a_database(folder):
    folder.service("db", owner="data-team", run={"env": {"FILES": "${self.data}"}})
    folder.service("orders", calls="db", owner="checkout-team")
    folder.service("stock")
    workload = {"target": "orders.api", "count": 1, "timeout": "9s"}
    folder.experiment("steady", workload=workload)
    folder.experiment(
        "kill-db",
        hypothesis="No order is lost when the database dies.",
        workload=workload,
        faults=[{"kind": "kill", "target": "db", "duration": "5s"}],
        expect=["calls(any -> db) == 0"],
    )


def careless_shop(folder):
    """Stock's replies break its schema, and orders writes to a queue that it does not consume."""
    folder.write("contracts/schemas/stock.yaml", api("/items/{sku}", message(left={"type": "integer"})))
    provides = {"api": {"protocol": "http", "ready": "/", "schema": "contracts/schemas/stock.yaml"}}
    folder.service("stock", provides=provides)
    folder.service("orders", calls="stock")
    folder.contract("mailer", provides={"outbox": {"aws": "sqs:queue"}})
    for name in ("stock", "orders"):
        folder.write(f"{name}/service.py", CARELESS)
    workload = {"target": "orders.api", "count": 12, "request": {"path": "/order"}}
    folder.experiment(root=["mailer"], workload=workload)


CARELESS = """
import os
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import TCPServer
from urllib.request import urlopen

class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path == "/order":
            urlopen(os.environ["NEXT_URL"] + "/items/A1").read()
            queue = os.environ["AWS_ENDPOINT_URL"] + "/000000000000/mailer-outbox"
            urlopen(queue, b"Action=SendMessage&Version=2012-11-05&MessageBody=hello").read()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", "13")
        self.end_headers()
        self.wfile.write(b'{"left": "3"}')

ThreadingHTTPServer.server_bind, ThreadingHTTPServer.request_queue_size = TCPServer.server_bind, 128
ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
"""


def replayed_prices(folder):
    """A recording of one price, and an experiment that asks for another."""
    request = {"method": "GET", "url": "https://api.example.com/v1/price?sku=1"}
    entry = {"request": request, "response": {"status": 200, "content": {"text": "1"}}}
    folder.write("recordings/payments.har", json.dumps({"log": {"version": "1.2", "entries": [entry]}}))
    folder.experiment(workload={"target": "payments.api", "count": 1, "request": {"path": "/price?sku=2"}})


def cast(*edges, **contracts):
    """Services that are only ever checked: those of the edges, such as "a -> b", with more keys by their names."""
    pairs = [edge.split(" -> ") for edge in edges]
    names = {name for pair in pairs for name in pair} | set(contracts)

    def write(folder):
        for name in names:
            consumes = {f"{pair[1]}.api": {} for pair in pairs if pair[1:] and pair[0] == name}
            usual = {"run": {"command": ["serve"]}, "provides": HTTP, "consumes": consumes}
            folder.contract(name, **usual | contracts.get(name, {}))

    return write


def site(folder):
    """A Compose project whose `web` calls `db` for each request, and which has a `psql` that only says hello."""
    folder.write("www/index.html", "hello")
    folder.write("psql", "#!/bin/sh\necho hello\n").chmod(0o755)
    folder.write("web.py", WEB)
    python = {"image": Images.python, "volumes": [".:/site:ro"], "working_dir": "/site"}
    web = {"command": "python3 web.py", "ports": ["8080:80"], "depends_on": ["db"]}
    db = {"image": Images.busybox, "command": "httpd -f -p 5000 -h /www", "expose": [5000]}
    db["volumes"] = ["./www:/www:ro", "./psql:/bin/psql:ro"]
    folder.write("compose.yaml", {"services": {"web": python | web, "db": db}})


WEB = """
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import TCPServer
from urllib.request import urlopen

class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        urlopen("http://db:5000/").read()
        self.send_response(204)
        self.end_headers()

ThreadingHTTPServer.server_bind, ThreadingHTTPServer.request_queue_size = TCPServer.server_bind, 128
ThreadingHTTPServer(("", 80), Handler).serve_forever()
"""


def postgres(folder):
    run = {"image": Images.postgres, "secrets": ["POSTGRES_PASSWORD"]}
    folder.contract("db", run=run, provides={"sql": {"protocol": "tcp", "port": 5432}})


def agent_with_tools(folder):
    """The page's own contract of `tools` goes beside it."""
    folder.write(
        "server.py",
        """
        from mcp.server.mcpserver import MCPServer

        server = MCPServer("tools")

        @server.tool()
        def search(query: str) -> str:
            open("/dev/stderr", "a").write(f"searched for {query}\\n")
            return query

        server.run("stdio")
        """,
    )
    idle = [sys.executable, "-S", "-c", "import signal; signal.pause()"]
    folder.contract("agent", run={"command": idle}, consumes={"tools.mcp": {"env": "TOOLS_COMMAND"}})


def production(folder):
    """What `kubectl get` and a collector would have written about the small shop."""

    def deployment(name):
        pod = {"spec": {"containers": [{"name": name, "image": f"{name}:1"}]}}
        spec = {"replicas": 3, "template": pod}
        return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": spec}

    items = [deployment(name) for name in ("gateway", "shop-orders", "stock")]
    folder.write("prod.yaml", {"apiVersion": "v1", "kind": "List", "items": items})
    traces = Traces()
    for _ in range(20):
        traces.call("orders", "stock", traces.span("orders", SERVER, None, 0, 200), 20, 120)
    folder.write("traces.json", traces.lines())


def message(**properties):
    return {"type": "object", "required": list(properties), "properties": properties}


def api(path, reply, method="get", **more):
    """An OpenAPI document with one operation, and any further paths."""
    responses = {"200": {"description": "", "content": {"application/json": {"schema": reply}}}}
    variables = [part.strip("{}") for part in path.split("/") if part.startswith("{")]
    parameters = [{"name": name, "in": "path", "required": True, "schema": {"type": "string"}} for name in variables]
    operation = {"parameters": parameters, "responses": responses}
    return {"openapi": "3.1.0", "info": {"title": "it", "version": "1"}, "paths": {path: {method: operation}, **more}}


def events(number, action="send"):
    """An AsyncAPI document with one message, whose `n` is of that type."""
    placed = {"address": "orders.placed", "messages": {"Placed": {"payload": message(n={"type": number})}}}
    return {
        "asyncapi": "3.0.0",
        "info": {"title": "orders", "version": "1"},
        "channels": {"placed": placed},
        "operations": {"placed": {"action": action, "channel": {"$ref": "#/channels/placed"}}},
    }


def priced(scale):
    """An Avro schema."""
    total = {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": scale}
    return {"type": "record", "name": "Order", "fields": [{"name": "total", "type": total}]}


def counted(integer):
    """A protobuf service."""
    return f"""
        syntax = "proto3";
        package shop;
        message Query {{}}
        message Item {{ {integer} count = 1; }}
        service Stock {{ rpc Get(Query) returns (Item); }}
        """
