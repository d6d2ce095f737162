"""Names, ports and the seal."""

import socket

import pytest

from tests.runtimes.kubernetes.enforcer import enforcing
from tests.runtimes.kubernetes.rig import agent, call_stock, pair, settle
from tests.support.agents import ask, compose_agent
from tests.support.cluster import serving
from tests.support.leaks import eventually

pytestmark = pytest.mark.soak
API_SERVER = {"host": "10.96.0.1", "port": 443, "timeout": 2}


def test_a_cluster_that_does_not_enforce_the_policy_gives_no_sealed_clone(project, cluster):
    pair(project)
    with project.clone() as clone:
        assert ask(clone.url("orders"), "connect", **API_SERVER) == {"connected": True}
        assert not clone.sealed
        assert ask(clone.url("orders"), "resolve", host="kubernetes.default.svc.cluster.local") == {"error": "gaierror"}
    settle(project, {"sealed": True})
    assert "does not enforce NetworkPolicy" in project.json("up", code=4)["error"]["message"]


def test_where_it_is_enforced_the_clone_works_and_is_sealed(project, cluster):
    pair(project)
    settle(project, {"sealed": True})
    with enforcing(cluster), project.clone() as clone:
        assert (clone.sealed, call_stock(clone)) == (True, 200)
        assert project.json("ls")["clones"][0]["sealed"]
        stock = ask(clone.url("stock"), "resolve")["address"]
        for past_the_hub in (API_SERVER, {"host": stock, "port": 8000, "timeout": 2}):
            assert ask(clone.url("orders"), "connect", **past_the_hub) == {"error": "TimeoutError"}


def test_composes_names_networks_and_ports(project, cluster, images):
    unlisted = {key: value for key, value in compose_agent(images, 9000).items() if key != "ports"}
    services = {
        "web": compose_agent(images, networks=["front", "back"]),
        "my_db": compose_agent(
            images, "5300/udp", expose=["5300/udp", "7000"], networks={"back": {"aliases": ["db.test"]}}
        ),
        "quiet": unlisted | {"networks": ["back"]},
        "edge": compose_agent(images, networks=["front"]),
    }
    project.write("compose.yaml", {"services": services, "networks": {"front": {}, "back": {}}})
    with project.clone() as clone:
        web, edge = clone.url("web.8000"), clone.url("edge.8000")
        for host, port in (("my_db", 8000), ("db.test", 8000), ("quiet", 9000)):
            assert ask(web, "fetch", url=f"http://{host}:{port}/")["status"] == 200
        assert ask(web, "connect", host="my_db", port=7000) == {"error": "ConnectionRefusedError"}
        assert ask(web, "datagram", host="my_db", port=5300) == {"reply": "ping"}
        assert ask(edge, "resolve", host="my_db") == {"error": "gaierror"}
        address = ask(web, "resolve", host="my_db")["address"]
        assert "error" in ask(edge, "fetch", url=f"http://{address}:8000/"), "the networks stay apart"
        with clone.fault("error", "web -> quiet"):
            assert ask(web, "fetch", url="http://quiet:9000/")["status"] == 503
        sender = "import socket; u = socket.socket(2, 2); u.bind(('', 4000)); u.settimeout(9); "
        sender += "u.sendto(b'x', ('my_db', 5300)); u.recv(9)"
        project.run("exec", clone.name, "web", "--", "python3", "-c", sender)
        with clone.fault("kill", "my_db"):
            pass
        project.run("exec", clone.name, "web", "--", "python3", "-c", sender)  # The same flow, to a new pod.


def test_a_trial_counts_calls_to_a_port_that_never_opens(project, cluster, images):
    services = {"web": compose_agent(images), "db": compose_agent(images, expose=["7000"])}
    project.write("compose.yaml", {"services": services})
    request = {"method": "POST", "path": "/fetch", "json": {"url": "http://db:7000/"}}
    workload = {"target": "web.8000", "rate": "20/s", "count": 10, "request": request}
    result = project.trial(workload=workload, expect=["calls(web -> db) < 5"])
    assert (result.verdict, result.measures["calls(web -> db)"]) == ("refuted", 10)


def test_an_allowed_host_is_reached_through_the_hub(project, cluster):
    agent(project, "web")

    def greet(accepted):
        accepted.recv(1000)
        accepted.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nhi")

    with serving(socket.create_server(("127.0.0.1", 0)), greet) as (port, _):
        settle(project, {"allow": [f"host.docker.internal:{port}"]})
        with project.clone() as clone:
            assert ask(clone.url("web"), "fetch", url=f"http://host.docker.internal:{port}/")["body"] == "hi"
            assert ask(clone.url("web"), "resolve", host="other.invalid") == {"error": "gaierror"}
            assert eventually(lambda: "other.invalid" in project.run("logs", clone.name).stderr)
