"""The emulator as part of a clone."""

import json

import boto3
import httpx
import pytest

import envclone
from tests.support.leaks import processes_in

CREATE = "import boto3; boto3.client('sqs').create_queue(QueueName='made')"


def sqs(environment):
    return boto3.client("sqs", endpoint_url=environment["AWS_ENDPOINT_URL"], region_name=environment["AWS_REGION"])


def test_no_emulator_starts_unless_the_constellation_needs_one(project, home):
    project.service("web")
    project.contract("other", provides={"q": {"aws": "sqs:queue"}})
    with project.clone("web") as clone:
        assert "AWS_ENDPOINT_URL" not in clone.env
        assert not [process for process in processes_in(home) if "ministack" in " ".join(process.cmdline())]


def test_a_contract_cannot_hand_a_service_or_its_setup_the_callers_account(project, monkeypatch):
    names = ("AWS_ACCESS_KEY_ID", "AWS_SESSION_TOKEN", "AWS_PROFILE", "AWS_ENDPOINT_URL_SQS")
    for name in names:
        monkeypatch.setenv(name, "callers-own")
    run = {"env": {name: f"${{env.{name}}}" for name in names}, "setup": "env | grep AWS_"}
    project.service("web", run=run, provides={"api": {"ready": "/"}, "q": {"aws": "sqs:queue"}})
    with project.clone() as clone:
        environment = httpx.get(clone.url("web") + "/about").json()["env"]
        assert clone.logs("web").splitlines()[:2] == ["AWS_EC2_METADATA_DISABLED=true", "listening "]
    assert "callers-own" not in environment.values()
    assert environment["AWS_ACCESS_KEY_ID"] == "test"


def test_a_fault_hits_one_services_calls_on_one_resource(project):
    redrive = {"Attributes": {"RedrivePolicy": {"deadLetterTargetArn": "${self.dead.arn}", "maxReceiveCount": 3}}}
    queues = {"work": {"aws": "sqs:queue", "with": redrive, "env": "WORK"}, "dead": {"aws": "sqs:queue", "env": "DEAD"}}
    project.service("web", provides={"api": {"ready": "/"}, **queues})
    with project.clone() as clone, clone.fault("error", "web -> web.work", status=400):
        environment = httpx.get(clone.url("web") + "/about").json()["env"]
        inside = sqs(environment)
        inside.send_message(QueueUrl=environment["DEAD"], MessageBody="fine")
        with pytest.raises(inside.exceptions.ClientError):
            inside.send_message(QueueUrl=environment["WORK"], MessageBody="broken")
        found = sqs(clone.env).get_queue_attributes(QueueUrl=clone.url("web.work"), AttributeNames=["All"])
    assert json.loads(found["Attributes"]["RedrivePolicy"])["deadLetterTargetArn"].endswith(":web-dead")


def test_an_existing_resource_is_adopted_from_the_job_that_makes_it(project):
    project.write("seed.jsonl", '{"n": 1}')
    provides = {"q": {"aws": "sqs:queue", "name": "made", "existing": True, "seed": "seed.jsonl"}}
    project.contract("infra", run={"command": ["${self.python}", "-c", CREATE], "job": True}, provides=provides)
    with project.clone() as clone:
        (message,) = sqs(clone.env).receive_message(QueueUrl=clone.url("infra.q"))["Messages"]
    assert json.loads(message["Body"]) == {"n": 1}
    project.contract("infra", run={"command": "true", "job": True}, provides=provides)
    with pytest.raises(envclone.CloneError, match="made"):
        project.clone()
