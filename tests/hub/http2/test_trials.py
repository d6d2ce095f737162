"""gRPC edges in experiments: what `check` refuses, and whole trials."""

import sys
from pathlib import Path

import pytest

from tests.hub.http2 import stock

WORKLOAD = """
import json, os, sys
from stock import Client

name = sys.argv[1]
policy = {"maxAttempts": 3, "initialBackoff": "0.01s", "maxBackoff": "0.01s", "backoffMultiplier": 1}
config = {"methodConfig": [{"name": [{}], "retryPolicy": {**policy, "retryableStatusCodes": ["UNAVAILABLE"]}}]}
options = [("grpc.service_config", json.dumps(config))] if "--retry" in sys.argv else []
client = Client((os.environ[f"ENVCLONE_{name}_API_HOST"], os.environ[f"ENVCLONE_{name}_API_PORT"]), options)
for size in (0, 1, 10, 1000, 3_000_000):
    assert client.get(bytes(size)) == bytes(size)
assert len(list(client.list(100, 1000))) == 100
"""
FRONT = """
printf 'daemon off; user root; pid /tmp/nginx.pid; events {} http { access_log off; client_max_body_size 0;
  server { listen 8000 http2; location / { grpc_pass %s; } } }' "$STOCK" >/tmp/nginx.conf
exec nginx -c /tmp/nginx.conf
"""
GRPC = {"api": {"protocol": "grpc"}}
TWO_ERRORS = {"kind": "error", "status": "UNAVAILABLE", "first": 2, "match": {"operation": "Get"}}


def write_stock(project, **run):
    for name in ("stock/stock.py", "stock.py"):
        project.write(name, Path(stock.__file__).read_text())
    project.write("workload.py", WORKLOAD)
    project.contract("stock", source="stock", run={"command": [sys.executable, "stock.py"], **run}, provides=GRPC)


def workload(service, *options):
    return {"command": [sys.executable, "workload.py", service.upper(), *options]}


def test_a_trial_on_processes_counts_each_attempt(project):
    write_stock(project)
    edge = "workload -> stock"
    keys = {"faults": [{**TWO_ERRORS, "target": edge}], "expect": ["exit == 0", f"calls({edge}) == 8"]}
    result = project.trial(workload=workload("stock", "--retry"), **keys)
    assert (result.verdict, result.faults[0].fired) == ("held", 2), result.reason


@pytest.mark.soak
def test_a_trial_refutes_a_caller_that_does_not_retry(project):
    write_stock(project)
    faults = [{**TWO_ERRORS, "target": "workload -> stock"}]
    assert project.trial(workload=workload("stock"), faults=faults, expect=["exit == 0"]).verdict == "refuted"


@pytest.mark.soak
def test_a_trial_on_docker_reads_grpc_in_the_hubs_container(project, images, docker_api):
    write_stock(project, runtime="process")
    project.write("envclone.yaml", {"runtime": "docker"})
    project.contract(
        "front",
        run={"image": images.nginx, "command": FRONT, "env": {"STOCK": "${stock.api.host}:${stock.api.port}"}},
        provides={"api": {"protocol": "grpc", "port": 8000}},
        consumes={"stock.api": {}},
    )
    edge = "front -> stock"
    faults = [{**TWO_ERRORS, "target": edge}, {"kind": "latency", "target": "workload -> front", "delay": "10ms"}]
    expect = ["exit == 0", f"calls({edge}) == 8", "calls(workload -> front) == 8"]
    result = project.trial(workload=workload("front", "--retry"), faults=faults, expect=expect)
    assert (result.verdict, [fault.fired for fault in result.faults]) == ("held", [2, 8]), result.reason


FAULTS = {
    "a name in any case": ({"kind": "error", "status": "not_found"}, None),
    "an empty message": ({"kind": "respond", "json": {}, "match": {"operation": "shop.Stock/Get"}}, None),
    "a status's text": ({"kind": "respond", "status": "ABORTED", "json": {"message": "try later"}}, None),
    "a message's fields": ({"kind": "respond", "json": {"left": 0}}, "json can only be {}"),
    "an error's fields": ({"kind": "respond", "status": 404, "json": {"left": 0}}, "only be {message: TEXT}"),
    "a long text": ({"kind": "respond", "status": 404, "json": {"message": "é" * 1000}}, "at most 4096 bytes"),
    "an error that is none": ({"kind": "error", "status": "OK"}, "or a gRPC error, got 'OK'"),
    "a misspelt name": ({"kind": "error", "status": "UNAVAILBLE"}, "did you mean 'UNAVAILABLE'"),
    "a code by number": ({"kind": "error", "status": 14}, "write UNAVAILABLE"),
    "a gRPC method as HTTP's": ({"kind": "reset", "match": {"method": "Get"}}, "write `operation: Get`"),
}


def test_check_refuses_what_grpc_cannot_carry(project):
    write_stock(project)
    files = {}
    for number, (name, (fault, _)) in enumerate(FAULTS.items()):
        keys = {"workload": workload("stock"), "faults": [{**fault, "target": "workload -> stock"}]}
        files[name] = project.experiment(f"case-{number}", expect=["exit == 0"], **keys)
    problems = {problem["file"]: problem["message"] for problem in project.json("check", code=2)["problems"]}
    for name, (_, complaint) in FAULTS.items():
        assert complaint in problems[files[name]] if complaint else files[name] not in problems, name
