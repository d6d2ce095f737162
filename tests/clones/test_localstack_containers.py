"""LocalStack in a container: a clone's own, a Compose file's, and the one that localstack/ has for CI."""

import httpx
import pytest
from botocore.exceptions import ClientError

import envclone
from tests.support.localstack import client_of
from tests.support.projects import REPOSITORY

pytestmark = [pytest.mark.soak, pytest.mark.timeout(600), pytest.mark.usefixtures("docker_api")]
KEY, TOKEN = "AKIAIOSFODNN7EXAMPLE", "ls-dummy-0000-1111-2222"
SEND = """
import urllib.error, urllib.request
body = b'{"QueueUrl": "http://localstack:4566/000000000000/work", "MessageBody": "hello"}'
headers = {
    "X-Amz-Target": "AmazonSQS.SendMessage",
    "Content-Type": "application/x-amz-json-1.0",
    "Authorization": "AWS4-HMAC-SHA256 Credential=test/20200101/eu-west-1/sqs/aws4_request, Signature=0",
}
try:
    print(urllib.request.urlopen(urllib.request.Request("http://localstack:4566/", body, headers)).status)
except urllib.error.HTTPError as error:
    print(error.code)
"""


def test_a_clone_of_processes_starts_its_own_container(project, localstack_image, docker_api, monkeypatch):
    monkeypatch.setenv("LOCALSTACK_AUTH_TOKEN", TOKEN)
    project.write("envclone.yaml", {"cloud": {"image": localstack_image}})
    project.service("web", provides={"api": {"ready": "/"}, "work": {"aws": "sqs:queue"}})
    with project.clone() as clone:
        endpoint = clone.env["AWS_ENDPOINT_URL"]
        (queue,) = client_of(endpoint, "sqs").list_queues()["QueueUrls"]
        assert queue.startswith(endpoint)
        client_of(endpoint, "sqs").send_message(QueueUrl=clone.url("web.work"), MessageBody="hello")
        assert httpx.get(f"{endpoint}/_localstack/health").json()["version"].startswith("4.14")
        settings = [
            docker_api.inspect_container(each) for each in docker_api.containers(filters={"name": "cloud-localstack"})
        ]
        (mine,) = (each for each in settings if f"LOCALSTACK_AUTH_TOKEN={TOKEN}" in each["Config"]["Env"])
        assert not [mount for mount in mine["Mounts"] if mount["Type"] == "bind"]
        assert "Ready." in clone.logs("aws")
        assert TOKEN not in httpx.get(clone.url("web") + "/about").text


def test_a_container_that_ends_at_once_fails_the_clone(project, images):
    project.write("envclone.yaml", {"cloud": {"image": images.busybox}})
    project.contract("app", provides={"work": {"aws": "sqs:queue"}})
    with pytest.raises(envclone.CloneError, match=r"the AWS emulator (exited|could not)"):
        project.clone()


@pytest.mark.filterwarnings("ignore:.*without the engine")
def test_a_compose_files_localstack_is_the_cloud(project, localstack_image, images, monkeypatch):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", KEY)
    script = "import boto3\nboto3.client('sns', endpoint_url='http://localhost:4566').create_topic(Name='news')"
    project.write("localstack/ready.d/topic.py", script)
    mounts = ["/var/run/docker.sock:/var/run/docker.sock", "./localstack/ready.d:/etc/localstack/init/ready.d"]
    services = {
        "localstack": {"image": localstack_image, "volumes": mounts, "environment": ["AWS_DEFAULT_REGION=eu-west-1"]},
        "app": {"image": images.python, "command": "sleep 600", "environment": ["AWS_ACCESS_KEY_ID"]},
    }
    project.write("compose.yaml", {"services": services})
    resources = {
        "work": {"aws": "sqs:queue", "name": "work"},
        "files": {"aws": "s3:bucket", "name": "files"},
        "news": {"aws": "sns:topic", "name": "news", "existing": True},
    }
    project.contract("infra", provides=resources)

    with project.clone() as clone:

        def in_app(*command):
            return project.run("exec", clone.name, "app", "--", *command).stdout.strip()

        assert project.json("ls")["clones"][0]["sealed"]
        assert clone.env["ENVCLONE_INFRA_WORK_ARN"] == "arn:aws:sqs:eu-west-1:000000000000:work"
        assert in_app("sh", "-c", "echo $AWS_ACCESS_KEY_ID") == "test"
        assert in_app("python3", "-c", SEND) == "200"
        for target in ("app -> aws", "app -> localstack"):
            with clone.fault("error", target, status=503, match={"operation": "SendMessage"}):
                assert in_app("python3", "-c", SEND) == "503"
        s3 = client_of(clone.url("localstack.4566"), "s3")
        assert [bucket["Name"] for bucket in s3.list_buckets()["Buckets"]] == ["files"]
        with clone.fault("error", "workload -> infra.files", status=400), pytest.raises(ClientError, match="Injected"):
            s3.list_objects_v2(Bucket="files")


def test_the_compose_file_for_ci_runs_its_hooks(project, localstack_image, monkeypatch):
    monkeypatch.setenv("LOCALSTACK_IMAGE", localstack_image)
    for name in ("compose.yaml", "ci/ready.d/10-warm-up.py"):
        project.write(name, (REPOSITORY / "localstack" / name).read_bytes())
    with project.clone() as clone:
        states = httpx.get(clone.url("localstack.4566") + "/_localstack/health").json()["services"]
    assert states["secretsmanager"] == "running"
