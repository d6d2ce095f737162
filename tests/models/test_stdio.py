"""The wrapper stands for the server's own process, line by line."""

import json
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx
import psutil
import pytest

from tests.support.leaks import eventually

EDGE = "workload -> lines"
SERVER = Path(__file__).with_name("line_server.py").read_text()
# It gives the wrapper no variables, as MCP clients do not.
AGENT = """
import os, subprocess
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        line = b'{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "%b"}}' % self.path[1:].encode()
        done = subprocess.run(os.environ["TOOLS"], input=line, env={"PATH": os.environ["PATH"]}, stdout=-1)
        self.send_response(200)
        self.end_headers()
        self.wfile.write(done.stdout)

ThreadingHTTPServer((os.environ["ADDRESS"], int(os.environ["PORT"])), Handler).serve_forever()
"""


class Pipe:
    def __init__(self, process):
        self.process = process

    def send(self, method, **keys):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", "method": method, **keys}).encode() + b"\n")
        self.process.stdin.flush()

    def read(self):
        return json.loads(self.process.stdout.readline())

    def call(self, method="echo", **params):
        self.send(method, id=method, params=params)
        return self.read()["result"]

    def ending(self):
        return self.process.wait(60), self.process.stderr.read().decode()


@contextmanager
def started(clone):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(clone.env["ENVCLONE_LINES_MCP_COMMAND"], env={}, **pipes) as process:
        try:
            yield Pipe(process)
        finally:
            process.kill()


def has_gone(pid):
    return eventually(lambda: not psutil.pid_exists(pid))


def test_each_wrapper_has_a_server_that_ends_with_it(clone):
    with started(clone) as one, started(clone) as other:
        first, second = one.call()["pid"], other.call()["pid"]
        assert first != second
        one.process.stdin.close()
        assert one.ending() == (0, "")
        assert has_gone(first)
        assert other.call()["pid"] == second
        other.process.kill()
        assert has_gone(second)


@pytest.mark.soak
def test_a_server_that_will_not_end_is_killed(clone):
    with started(clone) as pipe:
        pid = pipe.call("linger")["pid"]
    assert has_gone(pid)


def test_lines_pass_as_they_are(clone):
    text = "é\n\u2028data: " * 200_000
    with started(clone) as pipe:
        result = pipe.call(text=text)
        assert (result["params"], result["port"]) == ({"text": text}, None)
        pipe.send("announce", id=1)
        assert {pipe.read().get("method") for _ in range(2)} == {None, "notifications/tools/list_changed"}
        pipe.send("babble", id=2)
        assert b"not JSON\n" in [pipe.process.stdout.readline() for _ in range(2)]


def test_calls_do_not_wait_for_each_other_nor_the_end_for_a_cancelled_one(clone):
    with started(clone) as pipe:
        for number in (1, "1"):
            pipe.send("hold", id=number)
            assert pipe.read()["method"] == "holding"
        pipe.send("release", id=2)
        assert {pipe.read()["id"] for _ in range(2)} == {"1", 2}
        pipe.send("notifications/cancelled", params={"requestId": 1})
        pipe.process.stdin.close()
        assert (pipe.ending(), pipe.process.stdout.read()) == ((0, ""), b"")


def test_it_exits_when_the_server_does(clone):
    with started(clone) as pipe:
        pipe.send("exit", id=1)
        code, said = pipe.ending()
    assert (code, said.startswith("envclone: the MCP server lines.mcp "), said.count("\n")) == (1, True, 1)
    assert eventually(lambda: "it gave up\nenvclone: the server ended by itself, with code 1" in clone.logs("lines"))


@pytest.mark.parametrize(("kind", "target"), [("reset", EDGE), ("kill", "lines")])
def test_it_exits_when_the_pipe_breaks_and_can_be_started_again(clone, kind, target):
    with started(clone) as pipe:
        pid = pipe.call()["pid"]
        with clone.fault(kind, target):
            assert pipe.ending()[0] == 1
    assert has_gone(pid)
    with started(clone) as pipe:
        assert pipe.call(a=1)["params"] == {"a": 1}


@pytest.mark.soak
def test_a_handshake_that_gets_no_answer_ends_with_the_agent(clone):
    with started(clone) as pipe:
        pid = pipe.call()["pid"]
        with clone.fault("latency", EDGE, delay="2m"):
            pipe.send("initialize", id=1)
            pipe.process.stdin.close()
            assert pipe.ending()[0] == 1
    assert has_gone(pid)


@pytest.mark.parametrize(
    ("kind", "told"),
    [("refuse", "cannot be reached"), ("lose-reply", "cannot be reached"), ("error", "did not start (HTTP 503)")],
)
def test_it_does_not_start_while_the_server_is_down(clone, kind, told):
    with clone.fault(kind, EDGE), started(clone) as pipe:
        code, said = pipe.ending()
    assert code == 1
    assert told in said


def test_its_port_starts_no_server_for_anyone_else(clone):
    for method in ("GET", "POST"):
        reply = httpx.request(method, clone.url("lines") + "/mcp", trust_env=False)
        assert (reply.status_code, "only for the command" in reply.text) == (400, True)


def write_agent(project, agent=None, tools=None):
    def run(source, image, *arguments):
        place = {"image": image} if image else {"runtime": "process"}
        return {"command": ["python3" if image else sys.executable, "-S", "-c", source, *arguments], **place}

    stdio, uses = {"mcp": {"protocol": "stdio"}}, {"tools.mcp": {"env": "TOOLS"}}
    project.contract("tools", source=False, run=run(SERVER, tools, "a b"), provides=stdio)
    settings = run(AGENT, agent) | {"env": {"ADDRESS": "0.0.0.0" if agent else "127.0.0.1"}}
    project.contract("agent", source=False, run=settings, provides={"api": {"protocol": "http"}}, consumes=uses)


@pytest.mark.soak
def test_a_trial_breaks_one_tool_of_an_agent(project):
    write_agent(project)
    steps = [
        {"request": {"path": "/add"}, "ok": {"json": {"$.result.params.name": "add"}}},
        {
            "request": {"path": "/search"},
            "save": {"result": "$.result"},
            "ok": {"json": {"$.result.arguments": ["a b"]}},
        },
    ]
    fault = {"kind": "error", "target": "agent -> tools", "cause": "tool-error", "match": {"tool": "search"}}
    workload = {"target": "agent.api", "count": 3, "rate": "3/s", "warmup": 0, "steps": steps}
    result = project.trial(workload=workload, faults=[fault])
    assert (result.verdict, result.measures["failed"], result.faults[0].fired) == ("refuted", 3, 3)


@pytest.mark.soak
@pytest.mark.parametrize("contained", ["agent tools", "agent", "tools"])
def test_containers_need_no_envclone(project, images, docker_api, contained):
    project.write("envclone.yaml", {"runtime": "docker"})
    write_agent(project, **dict.fromkeys(contained.split(), images.python))
    with project.clone() as clone, httpx.Client(base_url=clone.url("agent"), trust_env=False, timeout=60) as agent:
        assert agent.get("/search").json()["result"]["arguments"] == ["a b"]
        with clone.fault("error", "agent -> tools", cause="tool-error", match={"tool": "search"}):
            assert [agent.get(path).json()["result"].get("isError") for path in ("/search", "/add")] == [True, None]


@pytest.mark.soak
def test_an_images_own_command_is_the_server(project, images, docker_api):
    write_agent(project, images.python)
    project.write("tools/server.py", SERVER)
    entry = 'ENTRYPOINT ["python3", "/server.py"]\nCMD ["own"]'
    project.write("tools/Dockerfile", f"FROM {images.python}\nCOPY server.py /\nUSER 1000\n{entry}\n")
    project.contract("tools", run={"build": "tools"}, provides={"mcp": {"protocol": "stdio"}})
    with project.clone() as clone:
        assert httpx.get(clone.url("agent"), trust_env=False, timeout=60).json()["result"]["arguments"] == ["own"]
