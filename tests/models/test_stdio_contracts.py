"""What a contract with a stdio product cannot say."""

import pytest

import envclone

STDIO = {"protocol": "stdio"}
SERVER = {"source": False, "run": {"command": ["cat"]}, "provides": {"mcp": STDIO}}
MISTAKES = {
    "a path to ask": ({"provides": {"mcp": STDIO | {"ready": "/"}}}, "ready.*cannot go with `protocol: stdio`"),
    "a second port": ({"provides": {"mcp": STDIO, "api": {"protocol": "http"}}}, "cannot also have the port 'api'"),
    "replicas": ({"run": {"command": "x", "replicas": 2}}, "not for a job, a stack or replicas"),
    "a job": ({"run": {"command": "x", "job": True}}, "not for a job, a stack or replicas"),
    "a third party": ({"run": None, "external": {"url": "https://tools.test"}}, "protocol: stdio"),
    "an address": ({"run": {"command": "x ${self.mcp.url}"}}, "has no 'url'.*command"),
}


@pytest.mark.parametrize(("keys", "told"), MISTAKES.values(), ids=MISTAKES)
def test_a_mistake_is_named_with_its_line(project, keys, told):
    project.contract("tools", **{key: value for key, value in (SERVER | keys).items() if value is not None})
    with pytest.raises(envclone.InputError, match=rf"contracts/tools.yaml:\d+: .*{told}"):
        project.clone()


def test_a_workload_cannot_send_it_requests(project):
    project.contract("tools", **SERVER)
    with pytest.raises(envclone.InputError, match="protocol: http"):
        project.trial(workload={"target": "tools.mcp", "request": {"path": "/"}})


def test_a_missing_program_fails_the_clone(project):
    project.contract("tools", **SERVER | {"run": {"command": ["no-such-server"]}})
    with pytest.raises(envclone.CloneError, match="there is no program 'no-such-server' on PATH"):
        project.clone()
