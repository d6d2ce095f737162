"""Saving, loading and emptying real emulators, by the keeper's orders."""

import hashlib
import http.client
import io
import json
import tempfile
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import cache
from importlib.metadata import version
from pathlib import Path

import pytest

from envclone.cloud.clients import isolated_client
from envclone.cloud.resources import Provisioner
from envclone.cloud.saved import saved_resources, write_manifest
from envclone.cloud.steering import give_order
from envclone.runtimes.protocol import StartError
from tests.cloud.emulator import QUEUE, resource, running_emulator, write

KEY = {"id": {"S": "a"}}
STORED = Path(__file__).with_name("stored")
TOPIC = "arn:aws:sns:us-east-1:000000000000:events"


class Steerable:
    def __init__(self, running, hub_port):
        self.running, self.url = running, f"http://127.0.0.1:{running.port}"
        self.aws = cache(lambda service: isolated_client(service, self.url))
        self.places = {"ports": {"aws/1.api": running.port, "app -> aws": hub_port}, "folder": str(running.folder)}

    def order(self, verb, folder=None):
        address = ("127.0.0.1", self.running.port)
        return give_order(address, self.running.folder, verb, folder=str(folder), places=self.places)

    def queue(self, name="work", **attributes):
        return self.aws("sqs").create_queue(QueueName=name, Attributes=attributes)["QueueUrl"]

    def messages(self, name="work"):
        url = self.aws("sqs").get_queue_url(QueueName=name)["QueueUrl"]
        return self.aws("sqs").receive_message(QueueUrl=url, MaxNumberOfMessages=10).get("Messages", [])

    def bodies(self, name="work"):
        return [message["Body"] for message in self.messages(name)]


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    with (
        running_emulator(tmp_path_factory.mktemp("a")) as first,
        running_emulator(tmp_path_factory.mktemp("b")) as second,
    ):
        yield Steerable(first, 1111), Steerable(second, 2222)


@pytest.fixture
def original(pair):
    assert pair[0].order("empty")
    return pair[0]


@pytest.fixture
def copy(pair):
    assert pair[1].order("empty")
    return pair[1]


@pytest.fixture
def transfer(original, copy, tmp_path):
    return lambda: original.order("save", tmp_path) and copy.order("load", tmp_path)


def fill(cloud):
    aws = cloud.aws
    aws("sqs").send_message(QueueUrl=cloud.queue(), MessageBody="first")
    topic = aws("sns").create_topic(Name="events")["TopicArn"]
    queue = "arn:aws:sqs:us-east-1:000000000000:work"
    aws("sns").subscribe(TopicArn=topic, Protocol="sqs", Endpoint=queue, Attributes={"RawMessageDelivery": "true"})
    aws("sns").publish(TopicArn=topic, Message="second")
    aws("s3").create_bucket(Bucket="files")
    aws("s3").put_bucket_versioning(Bucket="files", VersioningConfiguration={"Status": "Enabled"})
    for body in (b"old", bytes(range(256))):
        aws("s3").put_object(Bucket="files", Key="é/a b", Body=body, Tagging="k=v", Metadata={"__bytes__": "x"})
    aws("dynamodb").create_table(
        TableName="items",
        KeySchema=[{"AttributeName": "id", "KeyType": "HASH"}],
        AttributeDefinitions=[{"AttributeName": name, "AttributeType": "S"} for name in ("id", "kind")],
        GlobalSecondaryIndexes=[
            {
                "IndexName": "kinds",
                "KeySchema": [{"AttributeName": "kind", "KeyType": "HASH"}],
                "Projection": {"ProjectionType": "ALL"},
            }
        ],
        StreamSpecification={"StreamEnabled": True, "StreamViewType": "NEW_IMAGE"},
        BillingMode="PAY_PER_REQUEST",
    )
    aws("dynamodb").put_item(TableName="items", Item=KEY | {"kind": {"S": "k"}, "__bytes__": {"B": b"\xff"}})
    assert len(of_kind(cloud)) == 1
    aws("secretsmanager").create_secret(Name="db", SecretBinary=b"\x00\xff")
    aws("ssm").put_parameter(Name="mode", Value="fast", Type="String")


def of_kind(cloud):
    condition = {"KeyConditionExpression": "kind = :k", "ExpressionAttributeValues": {":k": {"S": "k"}}}
    return cloud.aws("dynamodb").query(TableName="items", IndexName="kinds", **condition)["Items"]


@pytest.mark.soak
def test_a_copy_has_every_kind_of_resource_and_goes_its_own_way(original, copy, transfer):
    fill(original)
    transfer()
    assert of_kind(copy) == of_kind(original)
    use_what_was_filled(copy)
    assert len(of_kind(original)) == 1
    assert original.bodies() == ["first", "second"]


@pytest.mark.parametrize("state", sorted(STORED.glob("*/")), ids=lambda state: state.name)
def test_what_each_pinned_ministack_stored_still_loads(copy, state):
    assert saved_resources(state) == {(QUEUE, "work")}
    copy.order("load", state / "aws")
    use_what_was_filled(copy)


def test_the_pinned_ministack_has_a_stored_state():
    advice = "the pin has moved: keep the old states, and add one with `python -m tests.cloud.test_state`"
    assert (STORED / f"ministack-{version('ministack')}").is_dir(), advice


def store_a_state():
    (saved := STORED / f"ministack-{version('ministack')}" / "aws").mkdir(parents=True)
    with tempfile.TemporaryDirectory() as folder, running_emulator(Path(folder)) as running:
        fill(cloud := Steerable(running, 1111))
        cloud.order("save", saved)
    write_manifest(saved, [resource(QUEUE, "work")])


def use_what_was_filled(copy):
    s3 = copy.aws("s3")
    copy.aws("sns").publish(TopicArn=TOPIC, Message="third")
    assert copy.bodies() == ["first", "second", "third"]
    versions = s3.list_object_versions(Bucket="files")["Versions"]
    bodies = [s3.get_object(Bucket="files", Key="é/a b", VersionId=v["VersionId"])["Body"].read() for v in versions]
    assert bodies == [bytes(range(256)), b"old"]
    assert s3.get_object_tagging(Bucket="files", Key="é/a b")["TagSet"] == [{"Key": "k", "Value": "v"}]
    assert of_kind(copy) == [KEY | {"kind": {"S": "k"}, "__bytes__": {"B": b"\xff"}}]
    copy.aws("dynamodb").put_item(TableName="items", Item={"id": {"S": "b"}, "kind": {"S": "k"}})
    assert copy.aws("secretsmanager").get_secret_value(SecretId="db")["SecretBinary"] == b"\x00\xff"
    assert copy.aws("ssm").get_parameter(Name="mode")["Parameter"]["Value"] == "fast"
    assert len(of_kind(copy)) == 2
    assert copy.aws("sqs").list_queues()["QueueUrls"] == [f"{copy.url}/000000000000/work"]


def test_nothing_in_a_copy_leads_to_the_original(original, copy, transfer, tmp_path):
    original.places["ports"]["gone -> aws"] = 3333
    text = "http://127.0.0.1:{}/q localhost:{} {}/data, but not 1111, 127.0.0.1:11112 or db.test:1111"
    original.aws("sqs").send_message(
        QueueUrl=original.queue(), MessageBody=text.format(1111, 3333, original.running.folder)
    )
    transfer()
    [message] = copy.messages()
    assert message["Body"] == text.format(2222, 0, copy.running.folder)
    assert message["MD5OfBody"] == hashlib.md5(message["Body"].encode()).hexdigest()
    assert copy.aws("sqs").list_queues()["QueueUrls"] == [f"{copy.url}/000000000000/work"]
    stored = (tmp_path / "stores.json").read_text()
    assert f"localhost:{original.running.port}" not in stored
    assert str(original.running.folder) not in stored


def test_a_message_in_flight_is_delivered_again_and_a_delayed_one_still_waits(original, copy, transfer):
    url = original.queue(VisibilityTimeout="900")
    original.aws("sqs").send_message(QueueUrl=url, MessageBody="taken")
    original.aws("sqs").send_message(QueueUrl=url, MessageBody="later", DelaySeconds=900)
    assert original.bodies() == ["taken"]
    transfer()
    assert (copy.bodies(), original.bodies()) == (["taken"], [])


def test_messages_do_not_expire_in_a_snapshot(original, copy, tmp_path):
    original.aws("sqs").send_message(QueueUrl=original.queue(), MessageBody="kept")
    original.order("save", tmp_path)
    a_month_earlier = lambda text: float(text) - 30 * 86400  # noqa: E731
    stores = tmp_path / "stores.json"
    stores.write_text(json.dumps(json.loads(stores.read_text(), parse_float=a_month_earlier)))
    copy.order("load", tmp_path)
    assert copy.bodies() == ["kept"]


def test_emptying_leaves_nothing_and_ends_long_polls(original, tmp_path):
    fill(original)
    body = json.dumps({"QueueUrl": original.queue("idle"), "WaitTimeSeconds": 20})
    with closing(http.client.HTTPConnection("127.0.0.1", original.running.port)) as poll:
        poll.request("POST", "/", body, {"X-Amz-Target": "AmazonSQS.ReceiveMessage"})
        original.aws("sqs").list_queues()
        assert original.order("empty")
        assert poll.getresponse().status == 500
    original.order("save", tmp_path)
    assert not {"sqs", "sns", "s3", "dynamodb", "secretsmanager", "ssm"} & set(
        json.loads((tmp_path / "stores.json").read_text())["services"]
    )


def test_a_save_under_writes_is_of_one_instant(original, copy, transfer):
    topic = original.aws("sns").create_topic(Name="events")["TopicArn"]
    for name in ("left", "right"):
        original.queue(name)
        original.aws("sns").subscribe(
            TopicArn=topic, Protocol="sqs", Endpoint=f"arn:aws:sqs:us-east-1:000000000000:{name}"
        )
    with ThreadPoolExecutor(2) as pool:
        sent = [pool.submit(original.aws("sns").publish, TopicArn=topic, Message="m") for _ in range(60)]
        sent[10].result()
        transfer()
    left, right = (
        copy.aws("sqs").get_queue_attributes(QueueUrl=copy.queue(name), AttributeNames=["ApproximateNumberOfMessages"])
        for name in ("left", "right")
    )
    assert left["Attributes"] == right["Attributes"] != {"ApproximateNumberOfMessages": "0"}


def test_only_resources_that_the_state_lacks_are_made_and_seeded(original, copy, tmp_path):
    seed = write(tmp_path / "seed.jsonl", '"seeded"\n')
    old, new = resource(QUEUE, "work", seed=seed), resource(QUEUE, "added", seed=seed)
    Provisioner([old], original.url).create()
    (saved := tmp_path / "aws").mkdir()
    original.order("save", saved)
    write_manifest(saved, [old])
    copy.order("load", saved)
    Provisioner([old, new], copy.url, tmp_path).create()
    assert (copy.bodies("work"), copy.bodies("added")) == (["seeded"], ["seeded"])


DAMAGE = {
    "objects cut short": ("blobs", lambda data: data[:-1], "cut short"),
    "not JSON": ("stores.json", lambda data: data[:-1], "could not load"),
    "a store that is gone": ("stores.json", lambda data: data.replace(b'"_secrets"', b'"_old"'), "no place for"),
    "a store of another kind, from another version": (
        "stores.json",
        lambda data: data.replace(b'"ministack":"', b'"ministack":"0.').replace(b"AccountRegion", b"Account"),
        r"ministack 0\..* saved it, and this is .*: secretsmanager has no place for its store _secrets",
    ),
}


@pytest.mark.parametrize(("name", "damage", "message"), DAMAGE.values(), ids=DAMAGE.keys())
def test_a_damaged_state_is_refused(original, copy, tmp_path, name, damage, message):
    original.aws("secretsmanager").create_secret(Name="db", SecretBinary=b"value")
    original.aws("s3").create_bucket(Bucket="files")
    original.aws("s3").put_object(Bucket="files", Key="a", Body=b"text")
    original.order("save", tmp_path)
    (tmp_path / name).write_bytes(damage((tmp_path / name).read_bytes()))
    with pytest.raises(StartError, match=message):
        copy.order("load", tmp_path)


def test_a_state_of_another_version_is_tried(original, copy, tmp_path):
    original.aws("sqs").send_message(QueueUrl=original.queue(), MessageBody="kept")
    original.order("save", tmp_path)
    (stores := tmp_path / "stores.json").write_text(stores.read_text().replace('"ministack":"', '"ministack":"0.'))
    copy.order("load", tmp_path)
    assert copy.bodies() == ["kept"]


def test_an_order_without_the_key_is_not_obeyed(original, tmp_path):
    original.aws("sqs").send_message(QueueUrl=original.queue(), MessageBody="kept")
    write(tmp_path / "key", "wrong")
    with pytest.raises(StartError):
        give_order(("127.0.0.1", original.running.port), tmp_path, "empty")
    assert original.bodies() == ["kept"]


@pytest.mark.soak
def test_a_lambda_is_copied_and_then_only_a_restart_empties(tmp_path):
    with zipfile.ZipFile(code := io.BytesIO(), "w") as archive:
        archive.writestr("f.py", "import os\ndef run(event, context): return os.environ['PEER']")
    saved, first, second = (write(tmp_path / name, {}) for name in ("saved", "first", "second"))
    with running_emulator(first) as running:
        (original := Steerable(running, 1111)).aws("lambda").create_function(
            FunctionName="f",
            Runtime="python3.11",
            Role="arn:aws:iam::000000000000:role/r",
            Handler="f.run",
            Code={"ZipFile": code.getvalue()},
            Environment={"Variables": {"PEER": "127.0.0.1:1111"}},
        )
        original.order("save", saved)
    with running_emulator(second) as running:
        (copy := Steerable(running, 2222)).order("load", saved)
        assert not copy.order("empty")
        assert json.load(copy.aws("lambda").invoke(FunctionName="f")["Payload"]) == "127.0.0.1:2222"
        copy.aws("lambda").delete_function(FunctionName="f")


if __name__ == "__main__":
    store_a_state()
