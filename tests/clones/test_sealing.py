"""What a clone of containers cannot reach. All that it tries for is the test's own."""

import io
import re
import socket
import threading
import zipfile
from contextlib import closing, suppress
from ipaddress import ip_address

import boto3
import psutil
import pytest
import yaml
from botocore.config import Config
from botocore.exceptions import ClientError

from tests.support import agent
from tests.support.agents import ask, compose_agent, shared_clone
from tests.support.leaks import eventually, on_engine
from tests.support.projects import ProjectFolder

HOST = "host.docker.internal"
BRIEFLY = 0.3


class Listener(agent.Server):
    """On every address of the host. It only counts connections."""

    def __init__(self):
        super().__init__(("0.0.0.0", 0), None)
        self.port, self.arrivals = self.server_address[1], 0
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def finish_request(self, request, client_address):
        self.arrivals += 1
        request.recv(65536)
        request.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\nhost")

    def close(self):
        self.shutdown()
        self.server_close()


@pytest.fixture(scope="module")
def listeners():
    with closing(Listener()) as allowed, closing(Listener()) as forbidden, closing(Listener()) as unnamed:
        yield {"allowed": allowed, "forbidden": forbidden, "unnamed": unnamed}


@pytest.fixture(scope="module")
def sealed(images, docker_api, listeners, tmp_path_factory):
    project = ProjectFolder(tmp_path_factory.mktemp("sealed") / "project")
    web = compose_agent(images, extra_hosts=["laptop:host-gateway"])
    project.write("compose.yaml", {"services": {"web": web, "db": compose_agent(images)}})
    project.contract("events", provides={"topic": {"aws": "sns:topic"}})
    allowed, forbidden = (f"{HOST}:{listeners[name].port}" for name in ("allowed", "forbidden"))
    policy = {"allow": [allowed, forbidden], "never": [forbidden, "*.prod.test"], "sealed": True}
    project.write("envclone.yaml", {"policy": policy})
    with shared_clone(project, docker_api) as shared:
        yield shared


def aws(sealed, service):
    env, once = sealed.clone.env, Config(retries={"total_max_attempts": 1})
    return boto3.client(service, endpoint_url=env["AWS_ENDPOINT_URL"], region_name=env["AWS_REGION"], config=once)


def test_no_address_of_the_host_leads_to_it(sealed, listeners):
    listener = listeners["unnamed"]
    entries = (entry for entries in psutil.net_if_addrs().values() for entry in entries)
    addresses = {entry.address for entry in entries if entry.family == socket.AF_INET}
    for host in (*(address for address in addresses if not ip_address(address).is_link_local), HOST):
        assert "error" in sealed.ask("web", "connect", host=host, port=listener.port, timeout=BRIEFLY), host
    assert (sealed.clone.sealed, listener.arrivals) == (True, 0)


def test_allow_opens_one_port_and_never_wins(sealed, listeners):
    allowed, forbidden = listeners["allowed"], listeners["forbidden"]
    assert sealed.ask("web", "fetch", url=f"http://{HOST}:{allowed.port}")["body"] == "host"
    assert "error" in sealed.ask("web", "fetch", url=f"http://{HOST}:{forbidden.port}")
    assert forbidden.arrivals == 0


def test_another_clone_is_out_of_reach(sealed):
    with sealed.project.clone("db") as other:
        theirs = other.url("db")
        real = ask(theirs, "resolve")["address"]
        assert "error" in sealed.ask("web", "fetch", url=f"http://{real}:8000/intruder", timeout=BRIEFLY)
        real, virtual = sealed.ask("db", "resolve")["address"], sealed.ask("web", "resolve", host="db")["address"]
        assert real != virtual
        for address in (real, virtual):
            assert sealed.ask("web", "fetch", url=f"http://{address}:8000")["status"] == 200
            assert "error" in ask(theirs, "fetch", url=f"http://{address}:8000/intruder", timeout=BRIEFLY)
        assert "/intruder" not in ask(theirs, "about")["seen"] + sealed.ask("db", "about")["seen"]


def test_refused_names_are_shown_with_one_line_that_allows_them(sealed, listeners, project, home, docker_api):
    url = f"http://{HOST}:{listeners['allowed'].port}"
    project.write("compose.yaml", (sealed.project.root / "compose.yaml").read_text())
    with project.clone() as clone:
        assert ask(clone.url("web"), "fetch", url=url) == {"error": "gaierror"}
        assert ask(clone.url("db"), "resolve", host="api.invalid") == {"error": "gaierror"}
        told = project.run("logs", clone.name).stderr
    assert f"web tried to reach {HOST}" in told
    assert "db tried to reach api.invalid" in told
    (line,) = re.findall("policy: .*", told)
    assert set(yaml.safe_load(line)["policy"]["allow"]) == {HOST, "api.invalid"}
    project.write("envclone.yaml", line)
    with project.clone("web") as clone:
        assert ask(clone.url("web"), "fetch", url=url)["body"] == "host"
    assert on_engine(home, docker_api) == []


def test_no_line_is_offered_for_what_never_forbids(sealed):
    assert sealed.ask("db", "resolve", host="db.prod.test") == {"error": "gaierror"}
    told = sealed.run("logs", sealed.clone.name).stderr
    assert "db tried to reach db.prod.test, which policy.never forbids" in told
    assert told.count("db.prod.test") == 1


def test_the_emulator_runs_no_lambda(sealed, tmp_path):
    trace, code = tmp_path / "ran", io.BytesIO()
    with zipfile.ZipFile(code, "w") as archive:
        archive.writestr("it.py", f"def handle(event, context):\n    open({str(trace)!r}, 'w').close()\n")
    client, role = aws(sealed, "lambda"), "arn:aws:iam::000000000000:role/it"
    client.create_function(
        FunctionName="it", Runtime="python3.12", Role=role, Handler="it.handle", Code={"ZipFile": code.getvalue()}
    )
    try:
        said = client.invoke(FunctionName="it")["Payload"].read().decode()
    except ClientError as error:
        said = str(error)
    assert "runs no program" in said
    assert not trace.exists()


def test_the_emulator_calls_nobody(sealed, listeners):
    listener, sns = listeners["unnamed"], aws(sealed, "sns")
    topic = sealed.clone.env["ENVCLONE_EVENTS_TOPIC_ARN"]
    with suppress(ClientError):
        sns.subscribe(TopicArn=topic, Protocol="http", Endpoint=f"http://127.0.0.1:{listener.port}/")
    assert eventually(lambda: "calls nobody" in sealed.clone.logs("aws"), 10), sealed.clone.logs("aws")
    assert listener.arrivals == 0


def test_another_name_for_the_host_is_allowed_and_forbidden_with_it(sealed, listeners):
    assert sealed.ask("web", "fetch", url=f"http://laptop:{listeners['allowed'].port}")["status"] == 200
    assert "error" in sealed.ask("web", "fetch", url=f"http://laptop:{listeners['forbidden'].port}")
    assert listeners["forbidden"].arrivals == 0
