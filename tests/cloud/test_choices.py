"""What `cloud` may say, and what is refused before anything is made."""

import http.server
import threading
from contextlib import contextmanager

import pytest

import envclone
from envclone.api.reading import sound_project
from envclone.cloud.tenancy import bucket_name
from envclone.graph.clouds import plan_cloud
from envclone.policy.sealing import openings

QUEUE = {"q": {"aws": "sqs:queue"}}
REFUSED = {
    "a misspelt word": ("localstak", "did you mean 'localstack'"),
    "the real AWS": ("https://sqs.eu-west-1.amazonaws.com", "the real AWS"),
    "its other names": ("http://S3.API.AWS.:80", "the real AWS"),
    "a password": ("http://me:hunter2@cloud.test:4566", "no user"),
    "a port that is none": ("http://cloud.test:99999", "HOST:PORT"),
    "TLS": ("https://cloud.test:4566", "http://"),
    "an unknown key": ({"servise": "a"}, "did you mean 'service'"),
    "both keys": ({"service": "a", "image": "b"}, "either"),
    "an unknown service": ({"service": "nowhere"}, "not a Compose service"),
}


@pytest.mark.parametrize(("setting", "words"), REFUSED.values(), ids=REFUSED.keys())
def test_a_wrong_cloud_is_bad_input(project, setting, words):
    project.contract("app", provides=QUEUE)
    project.write("envclone.yaml", {"cloud": setting})
    with pytest.raises(envclone.InputError, match=r"envclone\.yaml:\d") as raised:
        sound_project(project.root)
    assert words in str(raised.value)
    assert "hunter2" not in str(raised.value)


@contextmanager
def impostor(health):
    requests = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.headers.get("Authorization"))
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(health if self.command == "GET" else b"<Account>000000000000</Account>")

        do_POST = do_GET

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", requests
        server.shutdown()


@pytest.mark.parametrize(
    ("health", "words", "count"), [(b"<html>", "is not LocalStack", 1), (b'{"services": {}}', "account of its own", 2)]
)
def test_a_url_must_prove_to_be_an_emulator_with_accounts(project, health, words, count):
    project.contract("app", provides=QUEUE)
    with impostor(health) as (url, requests):
        project.write("envclone.yaml", {"cloud": url})
        with pytest.raises(envclone.InputError, match=words):
            project.clone()
    assert len(requests) == count
    assert requests[0] is None
    assert all(header.endswith("Signature=0") for header in requests[1:])


def test_the_variable_replaces_the_setting_only_where_a_cloud_is_needed(project, monkeypatch):
    project.contract("app", provides=QUEUE)
    project.service("web")
    monkeypatch.setenv("ENVCLONE_CLOUD", "http://Cloud.test:4566/")
    system, _ = sound_project(project.root)
    assert plan_cloud(system).which == "http://cloud.test:4566"
    assert plan_cloud(system.constellation(["web"])) is None
    monkeypatch.setenv("ENVCLONE_CLOUD", "nonsense")
    with pytest.raises(envclone.InputError, match="ENVCLONE_CLOUD: 'nonsense'"):
        plan_cloud(system)


@pytest.mark.parametrize(("cloud", "sealed"), [("embedded", True), ("localstack", False), ("http://cloud.test", False)])
def test_a_cloud_outside_the_clone_unseals_it(project, cloud, sealed):
    project.contract("app", run={"image": "app"}, provides=QUEUE)
    project.write("envclone.yaml", {"cloud": cloud})
    assert any(openings(sound_project(project.root)[0])) != sealed


def test_a_compose_files_localstack_joins_its_users_and_does_without_the_socket(project):
    emulator = {"image": "localstack/localstack:4", "volumes": ["/var/run/docker.sock:/var/run/docker.sock"]}
    project.write("compose.yaml", {"services": {"aws-local": emulator, "app": {"image": "app"}}})
    project.contract("app", provides=QUEUE)
    part = sound_project(project.root)[0].constellation(["app"])
    assert plan_cloud(part).product == "aws-local.4566"
    assert not any(openings(part))
    assert [warning.code for warning in project.load().check().warnings] == ["no-engine-socket"]


def test_the_policy_can_forbid_a_shared_cloud(project):
    project.contract("app", provides=QUEUE)
    project.write("envclone.yaml", {"cloud": "http://aws.staging.invalid:4566", "policy": {"never": "*.staging.*"}})
    with pytest.raises(envclone.PolicyError, match="the cloud is at aws"):
        project.clone()


def test_long_bucket_names_stay_valid_and_distinct():
    names = {bucket_name("b" * 62 + last, "0123456789ab-") for last in "xy"}
    assert [len(name) for name in names] == [63, 63]
    assert {bucket_name(name, "0123456789ab-") for name in names} == names
