"""What is settled before Pulumi runs."""

import shutil
import sys

import pytest

import envclone
from envclone.model.errors import CloneError, InputError, PolicyError
from envclone.runtimes.pulumi.guard import leads_out, stays_inside
from envclone.runtimes.pulumi.outputs import loopback_address
from envclone.runtimes.pulumi.toolchain import find_cli
from tests.support.projects import REPOSITORY

VALUE, ADDRESS = {"x": {"output": "x"}}, {"x": {"output": "x", "protocol": "http"}}
BAD_CONTRACTS = {
    "both": ({"stack": "stacks/a", "run": {"command": "true"}}, "cannot have both"),
    "no stack": ({"run": {"command": "true"}, "provides": VALUE}, "only a service with a `stack`"),
    "misspelt folder": ({"stack": "stacks/b"}, "there is no folder 'stacks/b'"),
    "no program": ({"stack": "stacks"}, "it has no Pulumi.yaml"),
    "two kinds": ({"stack": "stacks/a", "provides": {"x": {"output": "x", "value": "1"}}}, "cannot go with 'output'"),
    "own output": ({"stack": {"path": "stacks/a", "config": {"k": "${self.x}"}}, "provides": VALUE}, "too late"),
    "build": ({"run": {"build": ".", "build_args": {"K": "${a.x}"}}, "consumes": ["a.x"]}, "too late for a build"),
}


@pytest.mark.parametrize(("keys", "message"), BAD_CONTRACTS.values(), ids=BAD_CONTRACTS)
def test_bad_contract(project, stacks, keys, message):
    stacks.add("a", provides=VALUE)
    project.contract("bad", **keys)
    with pytest.raises(InputError, match=rf"contracts/bad.yaml:\d+: .*{message}"):
        project.load().check()


def test_a_cycle_needs_an_address_in_it(project, stacks):
    stacks.add("a", provides=VALUE, consumes=["b.x"])
    stacks.add("b", provides=ADDRESS, consumes=["a.x"])
    assert project.load().check().ok
    stacks.add("b", provides=VALUE, consumes=["a.x"])
    with pytest.raises(InputError, match="wait for each other"):
        project.load().check()


def test_a_service_fault_on_a_stack_is_refused(project, stacks):
    stacks.add("a", provides=ADDRESS)
    project.experiment(
        workload={"target": "a.x", "count": 1, "request": {"path": "/"}}, faults=[{"kind": "kill", "target": "a"}]
    )
    with pytest.raises(InputError, match="'a' is a stack"):
        project.load().check()


LEADING_OUT = {
    "the contract": (
        "contracts/a.yaml",
        {"service": "a", "stack": {"path": "stacks/a", "config": {"aws:profile": "p"}}},
    ),
    "the project": ("stacks/a/Pulumi.yaml", {"name": "a", "runtime": "python", "config": {"aws:accessKey": "k"}}),
    "the stack's file": ("stacks/a/Pulumi.envclone.yaml", {"config": {"aws:assumeRoles": [{"roleArn": "r"}]}}),
    "a project named aws": ("stacks/a/Pulumi.yaml", {"name": "aws", "runtime": "python", "config": {"profile": "p"}}),
    "a YAML program": ("stacks/a/Pulumi.yaml", "name: a\nruntime: yaml\nresources: {p: {type: pulumi:providers:aws}}"),
}


@pytest.mark.parametrize(("file", "content"), LEADING_OUT.values(), ids=LEADING_OUT)
def test_files_that_lead_to_real_aws_are_refused(project, stacks, home, file, content):
    stacks.add("a")
    project.write(file, content)
    with pytest.raises(PolicyError, match=rf"{file}:\d+: a could reach real AWS"):
        project.clone()
    assert not list(home.glob("clones/*"))


def test_another_stacks_config_is_no_concern(project, stacks):
    stacks.add("a")
    project.write("stacks/a/Pulumi.prod.yaml", {"config": {"aws:profile": "production"}})
    assert project.load().check().warnings == ()


@pytest.mark.parametrize(
    ("setting", "value", "allowed"),
    [
        ("region", "eu-west-1", True),
        ("access_key", "test", True),
        ("access_key", "AKIAIOSFODNN7EXAMPLE", False),
        ("endpoints", '[{"s3": "http://127.0.0.1:1"}]', True),
        ("endpoints", [{"s3": "http://127.0.0.1:1", "sqs": "https://sqs.example.invalid"}], False),
        ("assumeRoleWithWebIdentity", {"roleArn": "r"}, False),
        ("shared_credentials_files", ["keys"], False),
        ("profile", "", True),
    ],
)
def test_provider_settings(setting, value, allowed):
    clone = {"AWS_ACCESS_KEY_ID": "test", "AWS_ENDPOINT_URL": "http://127.0.0.1:1"}
    assert (not leads_out(setting) or stays_inside(setting, value, clone)) == allowed


@pytest.mark.parametrize("output", [8000, "8000", "localhost:8000", "http://127.0.0.1:8000/", "redis://0.0.0.0:8000"])
def test_addresses(output):
    assert loopback_address(output) == ("127.0.0.1", 8000)


@pytest.mark.parametrize(
    "output", ["word", "", None, 70000, "http://localhost", "http://localhost:1/v1", "https://[::1]:1"]
)
def test_what_the_hub_cannot_lead_to(output):
    with pytest.raises(ValueError, match=r"^(is not|has)"):
        loopback_address(output)


@pytest.mark.parametrize("output", ["https://api.example.invalid", "192.0.2.1:80", "http://localhost.example.test:1"])
def test_addresses_outside(output):
    with pytest.raises(PermissionError):
        loopback_address(output)


def test_missing_tools_say_how_to_install_them(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr(sys, "executable", str(tmp_path / "python"))
    monkeypatch.setitem(sys.modules, "pulumi", None)
    with pytest.raises(CloneError, match=r"(?s)brew install pulumi.*pip install 'envclone\[pulumi\]'"):
        find_cli()


def test_the_shop_as_stacks_is_sound(tmp_path):
    result = envclone.Project.load(shutil.copytree(REPOSITORY / "stacks" / "shop", tmp_path / "shop")).check()
    assert ([edge.verdict for edge in result.edges], result.warnings) == (["compatible"] * 4, ())
