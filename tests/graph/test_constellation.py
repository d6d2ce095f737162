import pytest

from envclone.api.reading import sound_project
from envclone.graph.drawing import DRAWINGS, sketch_of
from envclone.graph.targets import edges_of, plan_fault
from envclone.model.fault import parse_fault
from envclone.model.target import parse_target

RUN = {"command": "serve"}
API = {"api": {"protocol": "http"}}
CONSTELLATIONS = {
    "everything, less the skipped": ((), False, "admin audit.v2 mailer orders stock web"),
    "what a root needs, with the readers of its queues": (["web"], False, "mailer orders stock web"),
    "a cycle": (["stock"], False, "mailer orders stock"),
    "dependents, and what they need": (["stock"], True, "admin audit.v2 mailer orders stock web"),
    "a queue's writers are not pulled in": (["audit.v2"], False, "audit.v2"),
}
EDGES = {
    "web -> orders": "web>orders.api",
    "orders <-> stock": "orders>stock.api stock>orders.api",
    "any -> orders": "admin>orders.api mailer>orders.placed stock>orders.api web>orders.api",
    "workload -> orders": "workload>orders.api",
    "orders -> orders.placed": "orders>orders.placed",
    "admin -> audit.v2": "admin>audit.v2.events",
    "mailer -> aws": "mailer>aws mailer>audit.v2.events mailer>orders.placed",
    "web -> region=eu": "web>orders.api",
}


@pytest.fixture
def system(project):
    eu = {"region": "eu"}
    project.contract("web", run=RUN, provides=API, consumes=["orders.api"])
    project.contract(
        "orders", run=RUN, labels=eu, provides=API | {"placed": {"aws": "sqs:queue"}}, consumes=["stock.api"]
    )
    project.contract("stock", run=RUN | {"replicas": 2}, labels=eu, provides=API, consumes=["orders.api"])
    project.contract("mailer", run=RUN, consumes=["orders.placed"])
    project.contract("audit.v2", provides={"events": {"aws": "sqs:queue"}})
    project.contract("admin", run=RUN, consumes={"orders.api": {}, "audit.v2.events": {"sends": "event.json"}})
    project.contract("browser", run=RUN, consumes=["web.api", "orders.placed"])
    project.write("event.json", {"type": "object"})
    project.write("envclone.yaml", {"skip": ["browser"]})
    return sound_project(project.root)[0]


@pytest.mark.parametrize(("roots", "dependents", "members"), CONSTELLATIONS.values(), ids=CONSTELLATIONS)
def test_constellation(system, roots, dependents, members):
    assert list(system.constellation(roots, dependents=dependents).contracts) == members.split()


def test_cycles(system):
    assert system.cycles() == [["orders", "stock"]]


@pytest.mark.parametrize(("target", "edges"), EDGES.items())
def test_edges(system, target, edges):
    found = edges_of(parse_target(target), system.constellation())
    assert {">".join(edge) for edge in found} == set(edges.split())


@pytest.mark.parametrize(
    ("target", "instances"),
    [("stock/2", [("stock", 2)]), ("region=eu", [("orders", 1), ("stock", 1), ("stock", 2)])],
)
def test_replicas(system, target, instances):
    assert list(plan_fault(parse_fault({"kind": "kill", "target": target}), system).instances) == instances


def test_drawings(system):
    part = system.constellation(["web"])
    assert list(DRAWINGS["tree"](sketch_of(part), ["web"])) == [
        "web",
        "└── orders [api]",
        "    └── stock [api]",
        "        └── orders [api] (cycle)",
        "mailer",
        "└── orders [placed] (see above)",
    ]
    assert {'  n3["web"]', '  n1["orders"]', '  n3 -->|"api"| n1'} < set(DRAWINGS["mermaid"](sketch_of(part), []))
    assert '  "web" -> "orders" [label="api"];' in DRAWINGS["dot"](sketch_of(part), [])
