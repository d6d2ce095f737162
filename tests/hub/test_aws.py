"""Real boto3 through the hub to a real emulator."""

import os
import subprocess
import sys
from types import SimpleNamespace

import boto3
import pytest
from botocore.config import Config
from botocore.exceptions import ClientError

from envclone.faults.error import Error
from envclone.faults.lose_reply import LoseReply
from envclone.faults.rule import Match
from tests.hub.rig import Rig, accepts_connections, eventually, free_port

ANY_AWS = ("orders", "aws")
RESOURCES = {
    ("sqs:queue", "same"): "x.queue",
    ("sns:topic", "same"): "x.topic",
    ("s3:bucket", "same"): "x.bucket",
    ("dynamodb:table", "same"): "x.table",
    ("secretsmanager:secret", "same"): "x.secret",
    ("ssm:parameter", "/app/same"): "x.parameter",
}
ARN = "arn:aws:{}:us-east-1:000000000000:{}".format
QUEUE_URL = "http://127.0.0.1/000000000000/same"
OBJECT = {"Bucket": "same", "Key": "a/b"}
KEY = {"id": {"S": "1"}}


@pytest.fixture(scope="module")
def emulator(tmp_path_factory):
    folder = str(tmp_path_factory.mktemp("ministack"))
    address = ("127.0.0.1", free_port())
    environment = {
        "PATH": os.environ["PATH"],
        "BIND_HOST": address[0],
        "GATEWAY_PORT": str(address[1]),
        "SFTP_ENABLED": "0",
        "IOT_MTLS_ENABLED": "0",
        "AWS_EC2_METADATA_DISABLED": "true",
        "DOCKER_HOST": f"unix://{folder}/no-engine",
        **dict.fromkeys(["HOME", "TMPDIR", "STATE_DIR", "S3_DATA_DIR"], folder),
    }
    with subprocess.Popen([sys.executable, "-m", "ministack"], env=environment, cwd=folder) as process:
        try:
            assert eventually(lambda: accepts_connections(address))
            yield address
        finally:
            process.kill()


@pytest.fixture(scope="module")
def session():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("AWS_CONFIG_FILE", os.devnull)
        patch.setenv("AWS_SHARED_CREDENTIALS_FILE", os.devnull)
        patch.delenv("AWS_PROFILE", raising=False)
        yield boto3.Session("test", "test", region_name="us-east-1")


@pytest.fixture
def rig():
    with Rig(RESOURCES) as rig:
        yield rig


@pytest.fixture
def client(rig, emulator, session, monkeypatch):
    url = rig.url(emulator, "aws", ANY_AWS)
    monkeypatch.setattr("botocore.endpoint.time", SimpleNamespace(sleep=lambda seconds: None))

    def make(service, attempts=1, mode="standard"):
        config = Config(retries={"total_max_attempts": attempts, "mode": mode}, proxies={})
        return session.client(service, endpoint_url=url, config=config)

    return make


CALLS = [
    ("sqs", "send_message", {"QueueUrl": QUEUE_URL, "MessageBody": "m" * 200_000}, "x.queue"),
    ("sqs", "get_queue_url", {"QueueName": "same"}, "x.queue"),
    ("sqs", "get_queue_url", {"QueueName": "other"}, "aws"),
    ("sns", "publish", {"TopicArn": ARN("sns", "same"), "Message": "m"}, "x.topic"),
    ("s3", "put_object", {**OBJECT, "Body": b"a=b", "ContentType": "application/x-www-form-urlencoded"}, "x.bucket"),
    ("s3", "get_object", OBJECT, "x.bucket"),
    ("s3", "head_object", OBJECT, "x.bucket"),
    ("s3", "delete_object", OBJECT, "x.bucket"),
    ("s3", "get_object_tagging", OBJECT, "x.bucket"),
    ("s3", "create_multipart_upload", OBJECT, "x.bucket"),
    ("s3", "upload_part", {**OBJECT, "UploadId": "u", "PartNumber": 1, "Body": b"b"}, "x.bucket"),
    ("s3", "copy_object", {"Bucket": "other", "Key": "k", "CopySource": OBJECT}, "x.bucket"),
    ("s3", "list_objects", {"Bucket": "same", "Prefix": ""}, "x.bucket"),
    ("s3", "list_objects_v2", {"Bucket": "same"}, "x.bucket"),
    ("s3", "list_buckets", {}, "aws"),
    ("dynamodb", "get_item", {"TableName": "same", "Key": KEY}, "x.table"),
    ("dynamodb", "batch_get_item", {"RequestItems": {"other": {"Keys": [KEY]}, "same": {"Keys": [KEY]}}}, "x.table"),
    ("dynamodb", "transact_write_items", {"TransactItems": [{"Put": {"TableName": "same", "Item": KEY}}]}, "x.table"),
    ("secretsmanager", "get_secret_value", {"SecretId": "same"}, "x.secret"),
    ("secretsmanager", "get_secret_value", {"SecretId": ARN("secretsmanager", "secret:same-AbCdEf")}, "x.secret"),
    ("ssm", "get_parameter", {"Name": "/app/same:2"}, "x.parameter"),
    ("ssm", "get_parameters", {"Names": ["other", ARN("ssm", "parameter/app/same")]}, "x.parameter"),
    ("sts", "get_caller_identity", {}, "aws"),
    ("ec2", "describe_regions", {}, "aws"),
    ("cloudwatch", "list_metrics", {}, "aws"),
]


@pytest.mark.parametrize(("service", "method", "arguments", "product"), CALLS, ids=[call[1] for call in CALLS])
def test_a_call_is_recognised_and_its_error_is_understood(rig, client, service, method, arguments, product):
    aws = client(service)
    rule = rig.add(Error(), ("orders", product), match=Match(operation=aws.meta.method_to_api_mapping[method]))
    with pytest.raises(ClientError) as raised:
        getattr(aws, method)(**arguments)
    assert raised.value.response["Error"]["Code"] == ("503" if method == "head_object" else "ServiceUnavailable")
    assert (rig.remove(rule), rig.calls()) == (1, {("orders", product): 1})


@pytest.mark.parametrize(("service", "method"), [("lambda", "list_functions"), ("route53", "list_hosted_zones")])
def test_errors_of_other_rest_services_are_understood(rig, client, service, method):
    rig.add(Error(403), ANY_AWS)
    with pytest.raises(ClientError, match=r"\(AccessDeniedException\).*Injected by envclone"):
        getattr(client(service), method)()


LISTINGS = {"sqs": "list_queues", "sns": "list_topics", "s3": "list_buckets", "dynamodb": "list_tables"}


@pytest.mark.parametrize(("status", "mode"), [(500, "legacy"), (503, "standard"), (429, "standard")])
@pytest.mark.parametrize(("service", "method"), LISTINGS.items())
def test_boto3_retries_an_injected_error(rig, client, service, method, status, mode):
    rig.add(Error(status), ANY_AWS, first=2)
    assert getattr(client(service, 3, mode), method)()["ResponseMetadata"]["RetryAttempts"] == 2
    assert rig.calls() == {ANY_AWS: 3}


def test_a_lost_reply_makes_boto3_send_a_message_twice(rig, client):
    sqs = client("sqs", attempts=2)
    queue = sqs.create_queue(QueueName="same")["QueueUrl"]
    assert queue.startswith(sqs.meta.endpoint_url)
    elsewhere = rig.add(Error(), ("orders", "x.topic"))
    rule = rig.add(LoseReply(), ANY_AWS, first=1, match=Match(operation="SendMessage"))
    sqs.send_message(QueueUrl=queue, MessageBody="charge")
    messages = sqs.receive_message(QueueUrl=queue, MaxNumberOfMessages=10)["Messages"]
    assert [message["Body"] for message in messages] == ["charge", "charge"]
    assert (rig.remove(rule), rig.remove(elsewhere), rig.calls()) == (1, 0, {("orders", "x.queue"): 4})


def test_an_upload_is_retried_and_arrives_intact(rig, client):
    s3, body = client("s3", attempts=2), bytes(range(256)) * 24_000
    s3.create_bucket(Bucket="same")
    rule = rig.add(Error(), ("orders", "x.bucket"), first=1)
    s3.put_object(**OBJECT, Body=body)
    assert s3.get_object(**OBJECT)["Body"].read() == body
    assert rig.remove(rule) == 1
