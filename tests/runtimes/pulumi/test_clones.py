"""Stacks in a clone, with the real Pulumi CLI."""

import json
import shutil

import httpx
import pytest

import envclone
from tests.support.projects import REPOSITORY

pytestmark = pytest.mark.usefixtures("pulumi_cli")
REAL_KEY = "AKIAIOSFODNN7EXAMPLE"
MIDDLE = """
    import boto3
    seen = {
        "config": pulumi.runtime.config.get_config_env(),
        "is_secret": pulumi.runtime.config.is_config_secret("middle:token"),
        "key": boto3.Session().get_credentials().access_key,
        "environment": dict(os.environ),
    }
    file("seen", text=json.dumps(seen), ask=config.require("BACK_URL"))
    Path("reply.json").write_text("{}")
    serve(config.require("self.api.port"))
    pulumi.export("url", f"http://localhost:{config.require('self.api.port')}")
    pulumi.export("sizes", [1, 2])
    pulumi.export("password", pulumi.Output.secret("hunter2-hunter2"))
"""


def test_a_stack_between_two_processes(project, stacks, tmp_path, monkeypatch, recwarn):
    project.write("../user/.aws/credentials", f"[default]\naws_access_key_id={REAL_KEY}\naws_secret_access_key=x\n")
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", REAL_KEY)
    project.service("back", run={"secrets": ["TOKEN"]})
    stacks.add(
        "middle",
        MIDDLE,
        config={"token": "${back.secrets.TOKEN}"},
        pulumi_yaml={"backend": {"url": f"file://{tmp_path}/user"}, "config": {"size": "small"}},
        consumes={"back.api": {"env": "BACK_URL"}},
        provides={
            "api": {"output": "url", "protocol": "http"},
            "sizes": {"output": "sizes"},
            "password": {"output": "password"},
            "direct": {"output": "url"},
        },
    )
    uses = {"middle.api": {"env": "NEXT_URL"}, "middle.sizes": {"env": "SIZES"}, "middle.password": {"env": "WORD"}}
    project.service("front", run={"command": 'echo "got $SIZES $WORD"; exec python -S service.py'}, consumes=uses)
    before = sorted(project.root.rglob("*"))

    with project.clone(name="it") as clone:
        seen = json.loads((stacks.world / "seen").read_text())
        assert seen["config"]["middle:BACK_URL"] == seen["config"]["middle:back.api.url"]
        assert seen["config"]["middle:size"] == "small"
        assert json.loads(seen["config"]["aws:endpoints"])[0]["s3"] == seen["environment"]["AWS_ENDPOINT_URL"]
        assert seen["is_secret"]
        assert seen["key"] == seen["config"]["aws:accessKey"]
        assert REAL_KEY not in json.dumps(seen)
        assert "middle.direct is an address" in str(recwarn.pop(UserWarning).message)
        assert "got [1, 2] ***" in clone.logs("front")
        assert "middle-" in project.run("exec", "it", "middle", "--", "pulumi", "stack", "--show-name").stdout
        call = f"{clone.url('front.api')}/call?path=/reply.json"
        assert httpx.get(call, timeout=60).status_code == 200
        with clone.fault("error", "front -> middle", status=503):
            assert "503" in httpx.get(call, timeout=60).json()["error"]
        with clone.fault("refuse", "middle -> back"):
            clone.close()

    assert (stacks.existing, stacks.deleted) == ([], ["seen 200"])
    assert sorted(project.root.rglob("*")) == before
    assert [path.name for path in (tmp_path / "user").iterdir()] == [".aws"]


@pytest.mark.soak
def test_a_provider_with_its_own_endpoint_is_refused_before_anything_is_created(project, stacks):
    program = """
        file("early")
        endpoints = pulumi.Output.json_dumps([{"s3": "https://s3.example.invalid"}])
        pulumi.ProviderResource("aws", "production", {"endpoints": endpoints})
    """
    stacks.add("infra", program)
    assert "provider 'production' sets its own `endpoints`" in project.run("up", code=4).stderr
    assert list(stacks.world.iterdir()) == []


@pytest.mark.soak
@pytest.mark.parametrize(
    ("program", "code", "message"),
    [
        ("pulumi.export('url', 'http://db.example.invalid:5432')", 4, "not on this machine's loopback"),
        ("pulumi.export('uri', 'x')", 5, "has no output 'url'"),
        ("made.id.apply(lambda _: 1 / 0)", 5, "ZeroDivisionError"),
    ],
)
def test_a_stack_that_fails_is_destroyed(project, stacks, program, code, message):
    stacks.add("infra", f"made = file('made')\n{program}", provides={"api": {"output": "url", "protocol": "tcp"}})
    with project.start("up") as up:
        assert message in up.communicate()[1]
    assert (up.returncode, stacks.existing, stacks.deleted) == (code, [], ["made None"])


@pytest.mark.soak
def test_independent_stacks_come_up_together_and_go_after_their_consumer(project, stacks):
    for name, other in (("left", "right"), ("right", "left")):
        # Neither can finish until the other has begun.
        program = f"pulumi.export('path', file('{name}', until=config.require('world') + '/{other}').id)"
        stacks.add(name, program, provides={"path": {"output": "path"}})
    program = "file('top', text=config.require('left.path') + config.require('right.path'))"
    stacks.add("top", program, consumes=["left.path", "right.path"])
    with project.clone():
        assert (stacks.world / "top").read_text() == f"{stacks.world}/left{stacks.world}/right"
    assert (stacks.existing, stacks.deleted[0]) == ([], "top None")


@pytest.mark.soak
def test_a_container_gets_a_stacks_outputs_and_is_up_for_its_destroy(project, stacks, images, docker_api):
    server = "exec python3 -m http.server 8000"
    port = {"api": {"protocol": "http", "port": 8000}}
    project.contract("back", run={"image": images.python, "command": server}, provides=port)
    stacks.add(
        "middle",
        MIDDLE,
        consumes={"back.api": {"env": "BACK_URL"}},
        provides={"api": {"output": "url", "protocol": "http"}, "sizes": {"output": "sizes"}},
    )
    uses = {"middle.api": {"env": "NEXT_URL"}, "middle.sizes": {"env": "SIZES"}}
    project.contract("front", run={"image": images.python, "command": server}, provides=port, consumes=uses)
    project.run("up", "--name", "it", "--runtime", "docker")
    call = "import os, urllib.request as u; print(os.environ['SIZES'], u.urlopen(os.environ['NEXT_URL']).status)"
    assert project.run("exec", "it", "front", "--", "python3", "-c", call).stdout == "[1, 2] 200\n"
    project.run("down", "it")
    assert stacks.deleted == ["seen 200"]


@pytest.mark.soak
@pytest.mark.timeout(600)
def test_the_shop_as_stacks_holds_its_experiment(stacks, tmp_path):
    shop = shutil.copytree(REPOSITORY / "stacks" / "shop", tmp_path / "shop")
    assert envclone.Project.load(shop).trial("experiments/slow-stock.yaml").verdict == "held"


@pytest.mark.soak
def test_awkward_values_and_paths_arrive_and_nested_secrets_are_masked(project, stacks, tmp_path, monkeypatch):
    monkeypatch.setenv("ENVCLONE_HOME", str(tmp_path / "stäte 100%"))
    monkeypatch.setenv("PULUMI_BACKEND_URL", "https://pulumi.invalid")
    monkeypatch.setenv("PULUMI_SELF_MANAGED_STATE_GZIP", "true")
    values = {"flag": "--help", "path[0].a": "a=b,c", "empty": "", "zip": "02134", "lines": "é\nü\n", "quoted": '"x"'}
    program = """
        file("seen", text=json.dumps(pulumi.runtime.config.get_config_env()))
        pulumi.export("db", {"user": "plain-name", "keys": [pulumi.Output.secret("hunter2-hunter2")]})
    """
    stacks.add("infra", program, config=values, provides={"db": {"output": "db"}})
    project.write("stacks/infra/Pulumi.yaml", "{name: infra, runtime: python, config: {country: no, at: 12:30}}")
    uses = {"infra.db": {"env": "DB"}}
    project.service("front", run={"command": 'echo "got $DB"; exec python -S service.py'}, consumes=uses)
    with project.clone() as clone:
        seen, said = json.loads((stacks.world / "seen").read_text()), clone.logs("front")
    expected = values | {"country": "no", "at": "12:30"}
    masked = 'got {"keys": ["***"], "user": "plain-name"}'
    assert {key: seen[f"infra:{key}"] for key in expected} == expected
    assert said.splitlines()[0] == masked
    assert stacks.existing == []
