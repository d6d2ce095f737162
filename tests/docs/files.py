"""Each contract, experiment and settings file that a page shows, and the project in which it means something."""

from dataclasses import dataclass

from tests.docs.projects import HTTP, api, cast, copy_of, message, shop, site

EXPERIMENT, SETTINGS = "experiments/shown.yaml", "envclone.yaml"


@dataclass(frozen=True)
class ShownFile:
    page: str
    phrase: str
    path: str
    beside: tuple = ()
    """The rest of the project: mappings from paths, and functions of the folder."""
    under: str = ""
    """For a fragment, the start of its file. The fragment is indented like the last line."""


def contract(page, phrase, service, *beside, **keys):
    return ShownFile(page, phrase, f"contracts/{service}.yaml", beside, **keys)


def experiment(page, phrase, *beside, under=""):
    return ShownFile(page, phrase, EXPERIMENT, beside, under)


def part_of_experiment(page, phrase, target, *beside, more=""):
    workload = f"workload: {{target: {target}, count: 600, items: items.jsonl}}\n" if target else ""
    items = {"items.jsonl": '{"id": "one", "label": "a", "needs": "search"}\n'}
    return experiment(page, phrase, items, *beside, under=f"hypothesis: It copes.\n{workload}{_expect(target)}{more}")


def _expect(target):
    return f"expect: [{'errors < 5%' if target else 'exit == 0'}]\n"


def settings(page, phrase, *beside):
    return ShownFile(page, phrase, SETTINGS, beside or (cast("orders -> stock"),))


def stock_serves(path):
    return {path: api("/items", message())}


ORDER = message(id={"type": "string"})
CACHE = {"provides": {"redis": {"protocol": "tcp"}}}
ORDERS = "service: orders\n"
MODELS = "from pydantic import BaseModel\n\nclass {}(BaseModel):\n    id: str\n"
PAYMENTS = {SETTINGS: {"policy": {"allow": ["api.example.com"]}}}
RECORDING = {"recordings/payments.har": '{"log": {"version": "1.2", "entries": []}}'}
EXTERNAL = {"contracts/payments.yaml": {"service": "payments", "external": {"url": "https://api.example.com/v1"}}}
STDIO = {"provides": {"mcp": {"protocol": "stdio"}}}
CHAIN = cast("gateway -> orders", "orders -> stock", "orders -> tax")
PIPELINE = cast("edge -> model", "pipeline -> model", "desk -> model", "edge -> pipeline", "edge -> desk")
COMPOSE = "services: {web: {image: web}, api: {image: api, ports: ['8000:8000']}, proxy: {image: a}, db: {image: b}}"

FILES = [
    contract(
        "README.md",
        "service: orders",
        "orders",
        cast("stock"),
        {"services/orders/app.py": ""},
        stock_serves("orders.openapi.yaml"),
        stock_serves("stock-as-used.openapi.yaml"),
    ),
    experiment("README.md", "hypothesis:", shop),
    contract("docs/aws.md", "seeds/prices.csv", "orders", {"seeds/prices.csv": "id,price\nA1,12.5\n"}),
    contract("docs/aws.md", "RedrivePolicy", "orders", under=ORDERS),
    contract(
        "docs/aws.md",
        "RawMessageDelivery",
        "orders",
        under=f"{ORDERS}provides:\n  events: {{aws: 'sns:topic'}}\n  work:\n    aws: sqs:queue\n    ",
    ),
    part_of_experiment("docs/candidates.md", "^protect:", "gateway.api", shop),
    part_of_experiment("docs/candidates.md", "in: orders", None, CHAIN),
    contract(
        "docs/contracts.md",
        "labels:",
        "orders",
        cast("stock", cache=CACHE),
        {"services/orders/app.py": ""},
        {f"contracts/schemas/{name}.json": ORDER for name in ("order", "stock-as-used")},
    ),
    contract("docs/contracts.md", "npm ci", "web", {"web/package.json": "{}", "web/package-lock.json": "{}"}),
    settings(
        "docs/contracts.md",
        "skip:",
        cast("orders"),
        {"compose.yaml": "services: {playwright: {image: playwright}}"},
    ),
    experiment("docs/docker.md", "hypothesis:", site),
    contract("docs/docker.md", "public_url", "web", {"compose.yaml": COMPOSE}),
    contract("docs/docker.md", "runtime: process", "web", {"compose.yaml": COMPOSE, "web/package.json": "{}"}),
    settings("docs/docker.md", "grant:", {"compose.yaml": COMPOSE}),
    experiment("docs/experiments.md", "before:", CHAIN, {"checks/lost.py": ""}),
    experiment("docs/experiments.md", "tests/integration", CHAIN),
    contract("docs/external.md", '/v1"}', "payments", PAYMENTS),
    contract("docs/external.md", "PAYMENTS_URL", "orders", PAYMENTS, EXTERNAL),
    settings("docs/external.md", "allow:", EXTERNAL),
    contract("docs/external.md", "record:", "payments", PAYMENTS),
    contract("docs/external.md", "intercept:", "payments", RECORDING),
    experiment("docs/faults.md", "hypothesis:", CHAIN),
    settings(
        "docs/fidelity.md",
        "drift:",
        shop,
        {"edges.yaml": "edges: {orders -> stock: {latency: 1ms}}"},
    ),
    ShownFile("docs/fidelity.md", "^edges:", "edges.yaml", (shop, {SETTINGS: "edge_profile: edges.yaml"})),
    experiment(
        "docs/grpc.md",
        "hypothesis:",
        cast("orders -> stock", stock={"provides": {"api": {"protocol": "grpc"}}}),
    ),
    settings("docs/kubernetes.md", "registry:", cast(orders={"run": {"image": "orders"}})),
    contract("docs/models.md", "service: agent", "agent", cast("model", tools=STDIO)),
    part_of_experiment("docs/models.md", "cause: overload", "agent.api", cast("agent -> model", "agent -> tools")),
    part_of_experiment("docs/mutate.md", "$.confidence", "edge.api", PIPELINE),
    part_of_experiment("docs/mutate.md", "of: {radius", "edge.api", PIPELINE, more="faults:\n  "),
    experiment(
        "docs/observe.md",
        "hypothesis:",
        cast("gateway -> model"),
        {"data/readings.jsonl": '{"id": "one", "features": [1]}\n'},
    ),
    part_of_experiment(
        "docs/observe.md",
        "^observe:",
        "gateway.api",
        cast(
            *(f"gateway -> {name}" for name in ("pipeline", "hub", "edge", "monitor")),
            *("pipeline -> model", "pipeline -> reviewer", "reviewer -> store"),
        ),
    ),
    settings("docs/policy.md", "ladder:"),
    settings("docs/policy.md", "CHAT_WEBHOOK"),
    contract(
        "docs/proof.md",
        "service: orders",
        "orders",
        cast(
            stock={"provides": {"api": HTTP["api"] | {"schema": "contracts/schemas/stock-as-used.openapi.yaml"}}},
            db={"provides": {"sql": {"protocol": "tcp", "schema": "tables.sql"}}},
            audit={"provides": {"events": {"aws": "sqs:queue", "schema": "event.json"}}},
        ),
        stock_serves("contracts/schemas/orders.openapi.yaml"),
        stock_serves("contracts/schemas/stock-as-used.openapi.yaml"),
        {
            "contracts/schemas/events.proto": 'syntax = "proto3"; message Placed { string id = 1; }',
            "services/orders/queries/all.sql": "SELECT id FROM orders;",
            "tables.sql": "CREATE TABLE orders (id text);",
            "orders/models.py": MODELS.format("Event"),
            "event.json": ORDER,
        },
    ),
    contract("docs/pulumi.md", "service: uploads", "uploads", copy_of("stacks/uploads")),
    contract(
        "docs/pydantic.md",
        "service: orders",
        "orders",
        {"services/orders/shop/events.py": MODELS.format("OrderPlaced")},
    ),
    contract("docs/renewal.md", "stateless:", "orders", under=ORDERS),
    part_of_experiment("docs/schedules.md", "orders -> tax", "gateway.api", CHAIN),
    part_of_experiment("docs/schedules.md", "east <-> west", "east.api", cast("east -> west", "west -> east")),
    experiment(
        "docs/service-faults.md",
        "hypothesis:",
        {"compose.yaml": "services: {orders: {image: orders}}"},
        {"contracts/orders.yaml": {"service": "orders", "provides": HTTP}},
    ),
    experiment("docs/traffic.md", "hypothesis:", shop),
]
