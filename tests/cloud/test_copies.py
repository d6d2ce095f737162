"""AWS state through forks and resets of whole clones."""

import json
import os
import signal

import httpx
import pytest

import envclone
from envclone.cloud.clients import isolated_client
from envclone.cloud.saved import require_renewable
from envclone.graph.cloud_plan import CloudPlan
from tests.support.projects import REPOSITORY


def aws(clone, service):
    return isolated_client(service, clone.env["AWS_ENDPOINT_URL"])


def take(clone, queue):
    answer = aws(clone, "sqs").receive_message(QueueUrl=clone.url(queue), MaxNumberOfMessages=10, VisibilityTimeout=0)
    return [message["Body"] for message in answer.get("Messages", [])]


@pytest.mark.soak
def test_a_fork_of_the_shop_has_its_queued_messages_and_writes_stay_in_it():
    def order(clone):
        return httpx.post(clone.url("gateway.api") + "/orders", json={"sku": "A1"}, timeout=60).json()["id"]

    def receipts(clone):
        return {each["Key"] for each in aws(clone, "s3").list_objects_v2(Bucket="mailer-receipts").get("Contents", [])}

    # With the original's mailer cut off, its orders stay in the queue. The fork's mailer is free to read its copy.
    with envclone.Project.load(REPOSITORY).clone("gateway") as original, original.fault("kill", "mailer"):
        aws(original, "sqs").delete_queue(QueueUrl=original.url("orders.placed"))  # A dead long poll holds this one.
        aws(original, "sqs").create_queue(QueueName="orders-placed")
        queued = order(original)
        with original.fork() as fork:
            later = order(fork)
            for each in (queued, later):
                patience = {"Delay": 0.05, "MaxAttempts": 1200}
                aws(fork, "s3").get_waiter("object_exists").wait(
                    Bucket="mailer-receipts", Key=f"{each}.json", WaiterConfig=patience
                )
        assert [json.loads(body)["id"] for body in take(original, "orders.placed")] == [queued]
        assert receipts(original) == set()


@pytest.fixture
def store(project):
    project.write("seed.jsonl", '"seeded"\n')
    project.contract("store", provides={"work": {"aws": "sqs:queue", "seed": "seed.jsonl"}})
    return project


@pytest.mark.soak
def test_a_fork_is_not_seeded_twice_and_its_stored_addresses_are_its_own(store):
    with store.clone() as original:
        aws(original, "ssm").put_parameter(Name="queue", Value=original.url("store.work"), Type="String")
        with original.fork() as fork:
            assert aws(fork, "ssm").get_parameter(Name="queue")["Parameter"]["Value"] == fork.url("store.work")
            aws(fork, "sqs").send_message(QueueUrl=fork.url("store.work"), MessageBody="more")
            assert (take(fork, "store.work"), take(original, "store.work")) == (["seeded", "more"], ["seeded"])
            fork.reset()
            assert take(fork, "store.work") == ["seeded"]


@pytest.mark.parametrize(
    "service", ["s3", pytest.param("kinesis", marks=pytest.mark.soak)], ids=["in place", "by a restart"]
)
def test_a_reset_forgets_everything_and_seeds_again(store, service):
    with store.clone() as clone:
        aws(clone, "sqs").send_message(QueueUrl=clone.url("store.work"), MessageBody="more")
        if service == "s3":
            aws(clone, service).create_bucket(Bucket="stray")
        else:
            aws(clone, service).create_stream(StreamName="stray", ShardCount=1)
        clone.reset()
        assert take(clone, "store.work") == ["seeded"]
        assert aws(clone, "s3").list_buckets()["Buckets"] == aws(clone, "kinesis").list_streams()["StreamNames"] == []


@pytest.mark.soak
def test_a_reset_brings_back_an_emulator_that_died(store, home):
    with store.clone() as clone:
        [pid_file] = home.rglob("ministack-*.pid")
        os.kill(int(pid_file.read_text()), signal.SIGKILL)
        clone.reset()
        assert take(clone, "store.work") == ["seeded"]


@pytest.mark.parametrize("kind", ["shared", "container", "service"])
def test_localstack_is_refused_by_name(kind, tmp_path):
    (tmp_path / "aws").mkdir()
    with pytest.raises(envclone.InputError, match=r"LocalStack .* this-one cannot be"):
        require_renewable(CloudPlan(kind, "this-one"), tmp_path)
