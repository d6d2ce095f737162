"""From traces to edges, and to a profile that counts nothing twice."""

import pytest
import yaml

import envclone
from tests.drift.rig import CLIENT, SERVER, Found, Traces, chain


def written(project, text, **options):
    found = Found(project, text, "traces.json", profile="edges.yaml", **options)
    edges = yaml.safe_load((project.root / "edges.yaml").read_text())["edges"]
    return found, {edge: (each["latency"]["p50"], each.get("errors")) for edge, each in edges.items()}


def nested():
    """Of 40 requests, stock fails 4 and says 404 to 4, and orders fails 2 by itself."""
    traces = Traces()
    for number in range(40):
        deep = 500 if number < 4 else 404 if number < 8 else 200
        status = 502 if number < 4 or number >= 38 else 200
        front = traces.span("front", SERVER, None, 0, 200, failed=status > 200)
        orders = traces.call("front", "shop-orders", front, 10, 190, status)
        inner = traces.span("shop-orders", 1, orders, 15, 185)
        traces.call("shop-orders", "stock", inner, 20, 120, deep)
        traces.call("shop-orders", "stock", inner, 40, 140)
        traces.span("shop-orders", CLIENT, inner, 150, 180, {"url.full": "https://me:hunter2@fraud.test/?key=hunter2"})
    return traces


@pytest.mark.parametrize("form", [Traces.document, Traces.lines, lambda traces: traces.lines() * 2])
def test_each_edge_has_only_its_own_time_and_errors(project, form):
    chain(project)
    found, edges = written(project, form(nested()), names={"shop-orders": "orders"})
    # The two calls to stock overlap. No clone calls fraud.test, so that time stays in the edge above it.
    assert edges == {
        "workload -> front": ("20ms", None),
        "front -> orders": ("60ms", "5%"),
        "orders -> stock": ("100ms", "5%"),
    }
    assert found.differences["edge", "orders -> fraud.test"] == (None, "called")
    assert found.differences["latency", "orders -> stock"] == ("none added", "p50 100ms, p95 100ms")
    assert "hunter2" not in repr(found.tally)


def test_with_its_profile_a_project_has_not_drifted_until_production_does(project):
    chain(project)
    drift = {"names": {"shop-orders": "orders"}, "ignore": ["* -> fraud.test"]}
    project.write("envclone.yaml", {"edge_profile": "edges.yaml", "drift": drift})
    assert written(project, nested().lines())[0].tally.exit_code == 0
    profile = project.root / "edges.yaml"
    profile.write_text(profile.read_text().replace("100ms", "50ms").replace("5%", "50%", 1))
    found = Found(project, nested().lines())
    assert list(found.differences) == [("latency", "orders -> stock"), ("errors", "front -> orders")]


def test_the_command_names_only_the_steps_to_a_profile_that_are_left(project):
    chain(project)
    project.write("traces.json", nested().lines())
    command = ("drift", "--against", "traces.json", "--map", "shop-orders=orders")
    assert "give `--write-profile FILE`" in project.run(*command, code=1).stdout
    shown = project.run(*command, "--write-profile", "edges.yaml", code=1).stdout
    assert "--write-profile" not in shown
    assert "name the profile as `edge_profile`" in shown
    assert "\nCompared: service 3, " in shown
    assert shown.endswith(" differences in what could be compared.\nWrote 3 edges to edges.yaml.\n")


def test_peers_that_are_not_instrumented(project):
    project.service("db", provides={"sql": {"protocol": "tcp"}})
    project.service("rare")
    project.service("quiet")
    provides = {"api": {"protocol": "http"}, "jobs": {"aws": "sqs:queue"}}
    project.service("orders", provides=provides, consumes=["db.sql", "rare.api"])
    traces = Traces()
    for number in range(20):
        entry = traces.span("orders", "SPAN_KIND_SERVER", None, 0, 100)
        about = {"db.system": "postgresql", "net.peer.name": "db.shop.svc.cluster.local"}
        traces.span("orders", CLIENT, entry, 0, 10, about, failed=number < 2)
        sdk = traces.span("orders", CLIENT, entry, 10, 50, {"rpc.system": "aws-api"})
        traces.span("orders", CLIENT, sdk, 15, 45, {"http.url": "https://sqs.test/"})
    traces.span("orders", CLIENT, entry, 60, 70, {"peer.service": "rare"})
    traces.span("orders", CLIENT, entry, 70, 80)
    found, edges = written(project, traces.lines())
    assert edges == {
        "workload -> orders": ("60ms", None),
        "orders -> db": ("10ms", None),
        "orders -> aws": ("30ms", None),
    }
    assert {aspect for aspect, _ in found.differences} == {"latency"}
    assert {
        ("errors", "orders -> db"),
        ("latency", "orders -> rare"),
        ("service", "quiet"),
        ("edge", ""),
    } <= found.gaps.keys()


def test_a_profile_is_written_only_from_traces_and_only_over_a_profile(project):
    chain(project)
    contract = (project.root / "contracts/stock.yaml").read_text()
    with pytest.raises(envclone.InputError, match="exists and is not an edge profile"):
        Found(project, nested().lines(), profile="contracts/stock.yaml")
    with pytest.raises(envclone.InputError, match="needs OTLP traces"):
        Found(project, "services: {a: {image: a}}", profile="edges.yaml")
    few = Traces()
    few.span("front", SERVER, None, 0, 1)
    with pytest.raises(envclone.InputError, match="no edge of the project has 20 calls"):
        Found(project, few.lines(), profile="edges.yaml")
    assert (project.root / "contracts/stock.yaml").read_text() == contract
    assert not (project.root / "edges.yaml").exists()


def test_times_that_went_through_a_float_are_read(project):
    chain(project)
    traces = nested()
    for _, span in traces.spans:
        span |= {key: float(span[key]) for key in ("startTimeUnixNano", "endTimeUnixNano")}
    assert "e+18" in traces.document()
    assert written(project, traces.document(), names={"shop-orders": "orders"})[1]["orders -> stock"] == ("100ms", "5%")


def test_a_broken_json_file_is_not_said_to_be_broken_yaml(project):
    chain(project)
    with pytest.raises(envclone.InputError, match=r"traces\.json:1: is not JSON"):
        Found(project, "// exported on Monday\n" + nested().document(), "traces.json")
