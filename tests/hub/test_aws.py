"""Real boto3 through the hub to a real emulator."""

import json
import os
import subprocess
import sys
import zlib
from hashlib import md5
from types import SimpleNamespace

import boto3
import pytest
from botocore.config import Config
from botocore.exceptions import ClientError

from envclone.faults.duplicate import Duplicate
from envclone.faults.error import Error
from envclone.faults.lose_reply import LoseReply
from envclone.faults.respond import Respond
from envclone.faults.revoke import Revoke
from envclone.faults.rule import Match
from envclone.faults.throttle import Throttle
from envclone.hub.aws.rest import OPERATIONS, rest_operation
from envclone.hub.http.heads import RequestHead
from tests.hub.rewriting.rigging import mutate, outcome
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


# For each protocol: a service, a call, another call, and the codes of a throttle and of a denial.
PROTOCOLS = {
    "json": ("dynamodb", "list_tables", "describe_endpoints", "ThrottlingException", "AccessDeniedException"),
    "query-compatible json": ("sqs", "list_queues", None, "RequestThrottled", "AccessDenied"),
    "query-compatible json, not SQS": ("cloudwatch", "list_metrics", "describe_alarms", "Throttling", "AccessDenied"),
    "query": ("sns", "list_topics", "list_subscriptions", "Throttling", "AccessDenied"),
    "ec2": ("ec2", "describe_regions", "describe_vpcs", "RequestLimitExceeded", "UnauthorizedOperation"),
    "rest-xml, S3": ("s3", "list_buckets", None, "SlowDown", "AccessDenied"),
    "rest-xml": ("route53", "list_hosted_zones", "list_hosted_zones_by_name", "Throttling", "AccessDenied"),
    "rest-json": (
        "lambda",
        "list_functions",
        "list_event_source_mappings",
        "TooManyRequestsException",
        "AccessDeniedException",
    ),
    "rpc-v2-cbor": ("cloudwatch", "list_metrics", "describe_alarms", "ThrottlingException", "AccessDeniedException"),
}
OTHER_CALLS = {
    "sqs": lambda sqs: sqs.create_queue(QueueName="other"),
    "s3": lambda s3: s3.create_bucket(Bucket="other"),
}


def speak_cbor(monkeypatch):
    """botocore prefers JSON wherever a service has both."""
    for module in ("model", "args"):
        monkeypatch.setattr(
            f"botocore.{module}.PRIORITY_ORDERED_SUPPORTED_PROTOCOLS", ["smithy-rpc-v2-cbor"], raising=False
        )


def refusal(call):
    with pytest.raises(ClientError, match="Injected by envclone") as raised:
        call()
    return raised.value.response["Error"]["Code"], raised.value.response["ResponseMetadata"]


@pytest.mark.parametrize("mode", ["legacy", "standard"])
@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_boto3_retries_a_throttle_of_one_operation_and_never_a_denial(rig, client, monkeypatch, protocol, mode):
    service, method, other, throttled, denied = PROTOCOLS[protocol]
    if protocol == "rpc-v2-cbor":
        speak_cbor(monkeypatch)
        stand_in = ("hub", "stand-in")  # The emulator cannot answer in CBOR.
        rig.call(rig.hub.set_backends, "aws", [rig.route("aws", [], stand_in)])
        rig.add(Respond(), stand_in)
    aws = client(service, 3, mode)
    call, match = getattr(aws, method), Match(operation=aws.meta.method_to_api_mapping[method])
    rule = rig.add(Throttle(), ANY_AWS, match=match, first=5)
    assert (getattr(aws, other)() if other else OTHER_CALLS[service](aws))["ResponseMetadata"]["RetryAttempts"] == 0
    code, metadata = refusal(call)
    assert (code, metadata["RetryAttempts"], metadata["HTTPHeaders"]["retry-after"]) == (throttled, 2, "1")
    assert ("cbor" in metadata["HTTPHeaders"]["content-type"]) == ("cbor" in protocol)
    assert (call()["ResponseMetadata"]["RetryAttempts"], rig.remove(rule)) == (2, 5)
    for status in (403, 401):
        rule = rig.add(Revoke(status), ANY_AWS)
        code, metadata = refusal(call)
        assert (code == denied, metadata["RetryAttempts"], rig.remove(rule)) == (status == 403, 0, 1)
    assert call()["ResponseMetadata"]["HTTPStatusCode"] == 200


def test_respond_passes_the_checksum_of_dynamodb_and_can_be_one_of_its_errors(rig, client):
    dynamodb, found = client("dynamodb", 3, "legacy"), {"Item": {"id": {"S": "é"}}}
    rule = rig.add(Respond(json=json.dumps(found)), ANY_AWS)
    reply = dynamodb.get_item(TableName="same", Key=KEY)
    assert (reply["Item"], rig.remove(rule)) == (found["Item"], 1)
    assert reply["ResponseMetadata"]["HTTPHeaders"]["x-amz-crc32"] == str(zlib.crc32(json.dumps(found).encode()))
    rig.add(Respond(400, '{"__type": "ConditionalCheckFailedException"}'), ANY_AWS)
    with pytest.raises(dynamodb.exceptions.ConditionalCheckFailedException):
        dynamodb.put_item(TableName="same", Item=KEY)


def test_respond_is_turned_into_cbor(rig, client, monkeypatch):
    speak_cbor(monkeypatch)
    alarms = [{"AlarmName": "é" * 200, "Threshold": -0.5, "Period": -70_000, "ActionsEnabled": True}] * 30
    rig.add(Respond(json=json.dumps({"MetricAlarms": alarms})), ANY_AWS)
    assert client("cloudwatch").describe_alarms()["MetricAlarms"] == alarms


def test_a_call_too_large_to_read_is_reported_to_the_faults_that_it_may_have_been_for(rig, client, monkeypatch):
    monkeypatch.setattr("envclone.hub.aws.calls.MAX_BODY_TO_READ", 1000)
    sqs = client("sqs")
    url = sqs.create_queue(QueueName="same")["QueueUrl"]
    rules = [
        rig.add(Error(), ("orders", "x.queue")),
        rig.add(Error(), ("orders", "x.queue"), match=Match(operation="DeleteMessage")),
        rig.add(Error(), ("orders", "x.table")),
    ]
    sqs.list_queues()
    sqs.send_message(QueueUrl=url, MessageBody="x" * 2000)
    assert [rig.call(rig.hub.unjudged, rule) for rule in rules] == [(1, 0), (0, 0), (0, 0)]


def test_duplicate_sends_a_message_twice(rig, client):
    sqs = client("sqs")
    queue = sqs.create_queue(QueueName="twice")["QueueUrl"]
    rule = rig.add(Duplicate(), ANY_AWS, match=Match(operation="SendMessage"))
    sqs.send_message(QueueUrl=queue, MessageBody="charge")
    assert eventually(lambda: rig.fired(rule))
    messages = sqs.receive_message(QueueUrl=queue, MaxNumberOfMessages=10)["Messages"]
    assert ([message["Body"] for message in messages], rig.remove(rule)) == (["charge", "charge"], 1)


@pytest.mark.parametrize("service", ["lambda", "route53", "cloudfront", "sesv2", "bedrock-runtime"])
def test_rest_operations_are_spelled_as_botocore_has_them(session, service):
    model = session._session.get_service_model(service)
    named = {}
    for name in model.operation_names:
        http = model.operation_model(name).http
        head = RequestHead(0, http["method"], http["requestUri"].partition("?")[0], "", b"1.1", {})
        named[name] = rest_operation(model.signing_name, head)
    listed = {name for by_method in OPERATIONS[model.signing_name].values() for name in by_method.values()}
    assert {name: found for name, found in named.items() if found} == {name: name for name in listed}


def test_a_mutated_item_passes_dynamodbs_checksum(rig, client):
    table, dynamodb = {"TableName": "mutated"}, client("dynamodb", mode="legacy")
    dynamodb.create_table(
        **table,
        KeySchema=[{"AttributeName": "id", "KeyType": "HASH"}],
        AttributeDefinitions=[{"AttributeName": "id", "AttributeType": "S"}],
        BillingMode="PAY_PER_REQUEST",
    )
    rules = [rig.add(mutate("$.Item.n", "add", 1, side=side), ANY_AWS) for side in ("request", "reply")]
    dynamodb.put_item(**table, Item={**KEY, "n": {"N": "1"}})
    assert dynamodb.get_item(**table, Key=KEY)["Item"]["n"] == {"N": "3"}
    assert [outcome(rig, rule) for rule in rules] == [(1, 0), (1, 0)]


def test_a_mutated_message_has_its_own_digest(rig, client):
    sqs = client("sqs")
    queue = {"QueueUrl": sqs.create_queue(QueueName="mutated")["QueueUrl"]}
    sqs.send_message(**queue, MessageBody='{"total": 5}')
    rig.add(mutate("$.Messages[*].Body.total", "scale", -1), ANY_AWS)
    [message] = sqs.receive_message(**queue)["Messages"]
    assert (message["Body"], message["MD5OfBody"]) == ('{"total": -5}', md5(b'{"total": -5}').hexdigest())


def test_a_mutated_object_passes_s3s_checksums(rig, client):
    s3, place = client("s3"), {"Bucket": "mutated", "Key": "model.json"}
    s3.create_bucket(Bucket="mutated")
    for side, operation in (("request", "PutObject"), ("reply", "GetObject")):
        rig.add(mutate("$.weight", "scale", 10, side=side), ANY_AWS, match=Match(operation=operation))
    s3.put_object(**place, Body=b'{"weight": 1}')
    assert json.load(s3.get_object(**place, ChecksumMode="ENABLED")["Body"]) == {"weight": 100}
