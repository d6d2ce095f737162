import json
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import httpx
import pytest
from boto3.dynamodb.types import TypeDeserializer

from envclone.cloud.addresses import resource_arn, resource_attributes
from envclone.cloud.resources import Provisioner
from envclone.graph.plan import SubscriptionPlan
from envclone.model.errors import CloneError, InputError
from tests.cloud.emulator import BUCKET, LOCATION, PARAMETER, QUEUE, SECRET, TABLE, TOPIC, resource, write


def received(aws, queue):
    sqs, bodies = aws("sqs"), []
    url = resource_attributes(queue, sqs.meta.endpoint_url)["url"]
    while messages := sqs.receive_message(QueueUrl=url, MaxNumberOfMessages=10).get("Messages"):
        bodies += [message["Body"] for message in messages]
        for message in messages:
            sqs.delete_message(QueueUrl=url, ReceiptHandle=message["ReceiptHandle"])
    return bodies


def scanned(aws, table):
    items = aws("dynamodb").scan(TableName=table.name)["Items"]
    return sorted((TypeDeserializer().deserialize({"M": item}) for item in items), key=lambda item: item["id"])


def test_predicted_arns_are_the_real_ones(endpoint, aws):
    names = [(QUEUE, "q"), (TOPIC, "t"), (TABLE, "items"), (PARAMETER, "/app/mode"), (PARAMETER, "flat")]
    resources = [resource(kind, name) for kind, name in names]
    predicted = [resource_attributes(each, endpoint) for each in resources]
    Provisioner(resources, endpoint).create()
    assert [each["arn"] for each in predicted] == [
        aws("sqs").get_queue_attributes(QueueUrl=predicted[0]["url"], AttributeNames=["All"])["Attributes"]["QueueArn"],
        aws("sns").get_topic_attributes(TopicArn=predicted[1]["arn"])["Attributes"]["TopicArn"],
        aws("dynamodb").describe_table(TableName="items")["Table"]["TableArn"],
        aws("ssm").get_parameter(Name="/app/mode")["Parameter"]["ARN"],
        aws("ssm").get_parameter(Name="flat")["Parameter"]["ARN"],
    ]
    assert "http://{host}:{port}".format(**predicted[0]) == endpoint


def test_a_secret_s_arn_is_not_taken_for_a_longer_one(endpoint, aws):
    secrets = [resource(SECRET, name) for name in ("db-admin", "db")]
    Provisioner(secrets, endpoint).create()
    found = [aws("secretsmanager").get_secret_value(SecretId=resource_arn(secret)) for secret in secrets]
    assert [each["Name"] for each in found] == ["db-admin", "db"]
    assert found[0]["SecretString"] != found[1]["SecretString"]


def test_dead_letter_queues_come_first_and_attributes_need_no_quotes(endpoint, aws):
    queues = [resource(QUEUE, "dead")]
    for name in ("retry", "work"):
        policy = {"deadLetterTargetArn": resource_arn(queues[0]), "maxReceiveCount": 3}
        queues.insert(0, resource(QUEUE, name, arguments={"Attributes": {"RedrivePolicy": policy, "DelaySeconds": 7}}))
    Provisioner(queues, endpoint).create()
    url = resource_attributes(queues[0], endpoint)["url"]
    attributes = aws("sqs").get_queue_attributes(QueueUrl=url, AttributeNames=["All"])["Attributes"]
    assert attributes["DelaySeconds"] == "7"
    assert json.loads(attributes["RedrivePolicy"])["deadLetterTargetArn"] == resource_arn(queues[1])


MESSAGE_SEEDS = {
    "lines-keep-their-spelling": ("a.jsonl", '\ufeff{"n":1.10}\r\n\r\n"é\u2028"\r\n', ['{"n":1.10}', "é\u2028"]),
    "a-list": ("a.json", '[{"n": 1.5}, "text"]', ['{"n": 1.5}', "text"]),
    "a-folder": ("a", {"2.xml": "<b/>\r\n", "1.txt": "a", ".gitkeep": ""}, ["a", "<b/>"]),
    "many-in-order.fifo": ("a.jsonl", "1\n" * 3 + "2\n" * 20, ["1"] * 3 + ["2"] * 20),
    "too-large-for-one-batch": ("a.json", json.dumps(["x" * 600_000] * 2), ["x" * 600_000] * 2),
}


@pytest.mark.parametrize("name", MESSAGE_SEEDS)
def test_queue_seed(name, endpoint, aws, tmp_path):
    file, content, expected = MESSAGE_SEEDS[name]
    queue = resource(QUEUE, name, seed=write(tmp_path / file, content))
    Provisioner([queue], endpoint).create()
    assert received(aws, queue) == expected


@pytest.mark.parametrize("suffix", ["", ".fifo"])
def test_subscribers_get_an_envelope_unless_they_ask_for_raw(suffix, endpoint, aws, tmp_path):
    topic = resource(TOPIC, f"news{suffix}", seed=write(tmp_path / "news.jsonl", '{"n": 1}'))
    as_raw = SubscriptionPlan(topic.product, {"Attributes": {"RawMessageDelivery": True}})
    wrapped = resource(QUEUE, f"wrapped{suffix}", subscriptions=(SubscriptionPlan(topic.product),))
    raw = resource(QUEUE, f"raw{suffix}", subscriptions=(as_raw,))
    Provisioner([wrapped, raw, topic], endpoint).create()
    assert [json.loads(body)["Message"] for body in received(aws, wrapped)] == ['{"n": 1}']
    assert received(aws, raw) == ['{"n": 1}']


def test_bucket_seed(endpoint, aws, tmp_path):
    folder = write(tmp_path / "site", {"index.html": "<p>\r\n", "a b": {"é.bin": b"\0\xff"}, ".DS_Store": ""})
    site, single = resource(BUCKET, "site", seed=folder), resource(BUCKET, "single", seed=folder / "index.html")
    Provisioner([site, single], endpoint).create()
    listings = [aws("s3").list_objects_v2(Bucket=name)["Contents"] for name in ("site", "single")]
    assert [[each["Key"] for each in listing] for listing in listings] == [["a b/é.bin", "index.html"], ["index.html"]]
    assert aws("s3").get_object(Bucket="site", Key="a b/é.bin")["Body"].read() == b"\0\xff"
    page = httpx.get(resource_attributes(site, endpoint)["url"] + "/index.html", trust_env=False)
    assert (page.headers["Content-Type"], page.content) == ("text/html", b"<p>\r\n")


NESTED = {"id": "a", "price": Decimal("0.1"), "tags": [True, None, {"n": 2}]}
TABLE_SEEDS = {
    "items.json": ('[{"id": "a", "price": 0.1, "tags": [true, null, {"n": 2}]}]', [NESTED]),
    "items.yaml": ("- {id: a, price: 0.1, tags: [true, null, {n: 2}]}", [NESTED]),
    "exact.jsonl": ('{"id": "a", "n": 0.12345678901234567891}', [{"id": "a", "n": Decimal("0.12345678901234567891")}]),
    "many.jsonl": ("".join(f'{{"id": "{n}"}}\n' for n in range(10, 70)), [{"id": str(n)} for n in range(10, 70)]),
    "sheet.csv": (
        '\ufeffid,zip,price\r\n1,02134,1.5\r\n2,90210,\r\n\r\n3,"a,b"\r\n',
        [{"id": "1", "zip": "02134", "price": Decimal("1.5")}, {"id": "2", "zip": "90210"}, {"id": "3", "zip": "a,b"}],
    ),
}


@pytest.mark.parametrize("name", TABLE_SEEDS)
def test_table_seed(name, endpoint, aws, tmp_path):
    content, expected = TABLE_SEEDS[name]
    table = resource(TABLE, name, seed=write(tmp_path / name, content))
    Provisioner([table], endpoint).create()
    assert scanned(aws, table) == expected


VALUE_SEEDS = {"one-line": ("\ufeffswordfish\r\n", "swordfish"), "several-lines": ("a\r\nb\r\n", "a\nb\n")}


@pytest.mark.parametrize("name", VALUE_SEEDS)
def test_secret_and_parameter_seeds(name, endpoint, aws, tmp_path):
    content, expected = VALUE_SEEDS[name]
    seed = write(tmp_path / "value.txt", content)
    Provisioner([resource(SECRET, name, seed=seed), resource(PARAMETER, f"/{name}", seed=seed)], endpoint).create()
    assert aws("secretsmanager").get_secret_value(SecretId=name)["SecretString"] == expected
    assert aws("ssm").get_parameter(Name=f"/{name}")["Parameter"]["Value"] == expected


def test_existing_resources_are_seeded_and_subscribed_once_they_are_there(endpoint, aws, tmp_path):
    value = write(tmp_path / "value.txt", "new")
    topic = resource(TOPIC, "early", seed=write(tmp_path / "news.json", '["hello"]'))
    queue = resource(QUEUE, "late", existing=True, subscriptions=(SubscriptionPlan(topic.product),))
    table = resource(TABLE, "late-table", existing=True, seed=write(tmp_path / "items.csv", "id\n7"))
    values = [resource(kind, f"late-{kind[:3]}", existing=True, seed=value) for kind in (SECRET, PARAMETER)]
    provisioner = Provisioner([topic, queue, table, *values], endpoint)
    provisioner.create()

    aws("sqs").create_queue(QueueName="late")
    aws("secretsmanager").create_secret(Name="late-sec", SecretString="old")
    aws("ssm").put_parameter(Name="late-ssm", Value="old", Type="String")
    numeric_key = {"AttributeDefinitions": [{"AttributeName": "id", "AttributeType": "N"}]}
    Provisioner([resource(TABLE, table.name, arguments=numeric_key)], endpoint).create()
    provisioner.adopt()

    assert [json.loads(body)["Message"] for body in received(aws, queue)] == ["hello"]
    assert scanned(aws, table) == [{"id": 7}]
    assert aws("secretsmanager").get_secret_value(SecretId="late-sec")["SecretString"] == "new"
    assert aws("ssm").get_parameter(Name="late-ssm")["Parameter"]["Value"] == "new"


def test_every_absent_existing_resource_is_named(endpoint):
    kinds = (QUEUE, TOPIC, BUCKET, TABLE, SECRET, PARAMETER)
    absent = [resource(kind, f"absent-{number}", existing=True) for number, kind in enumerate(kinds)]
    with pytest.raises(CloneError) as caught:
        Provisioner(absent, endpoint).adopt()
    for problem, missing in zip(caught.value.problems, absent, strict=True):
        assert problem.location == LOCATION
        assert f"no {missing.kind} named {missing.name!r}" in problem.message


WRONG_ARGUMENTS = {
    "a misspelt key": (QUEUE, "wrong", {"Atributes": {}}, "did you mean 'Attributes'?"),
    "a secret of the wrong type": (SECRET, "wrong", {"SecretString": 86753}, "with.SecretString must be text"),
    "a missing key": (TABLE, "wrong", {"KeySchema": [{"AttributeName": "a"}]}, "with.KeySchema[0] needs 'KeyType'"),
    "the wrong shape": (TABLE, "wrong", {"KeySchema": "id"}, "with.KeySchema must be a list"),
    "attributes as a list": (QUEUE, "wrong.fifo", {"Attributes": []}, "with.Attributes must be a mapping"),
    "a value that AWS refuses": (QUEUE, "wrong", {"Attributes": {"DelaySeconds": 9999}}, "between 0 and 900"),
    "a name that AWS refuses": (BUCKET, "Not_A_Bucket", {}, "InvalidBucketName"),
    "a name that boto3 refuses": (BUCKET, "a b", {}, "give it another with `name:`"),
}


@pytest.mark.parametrize(("kind", "name", "arguments", "expected"), WRONG_ARGUMENTS.values(), ids=WRONG_ARGUMENTS)
def test_wrong_arguments_are_bad_input(kind, name, arguments, expected, endpoint):
    with pytest.raises(InputError) as caught:
        Provisioner([resource(kind, name, arguments=arguments)], endpoint).create()
    assert caught.value.problems[0].location == LOCATION
    assert expected in str(caught.value)
    assert "86753" not in str(caught.value)


@pytest.fixture
def dead_endpoint():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return f"http://127.0.0.1:{listener.getsockname()[1]}"


def test_a_dead_emulator_is_a_failed_clone(dead_endpoint):
    provisioner = Provisioner([resource(QUEUE, "q")], dead_endpoint)
    with pytest.raises(CloneError, match=r"cannot create app\.q .* the emulator failed"):
        provisioner.create()


def test_items_that_a_table_hands_back_are_sent_again(endpoint, aws, tmp_path):
    rows = [{"id": name} for name in "abc"]
    table = resource(TABLE, "throttled", seed=write(tmp_path / "rows.json", json.dumps(rows)))
    provisioner, held_back = Provisioner([table], endpoint), []

    # ministack never throttles, so the client is made to look as if it took one item of each batch.
    def send_one(params, **_):
        (batch,) = params["RequestItems"].values()
        held_back[:], params["RequestItems"] = batch[1:], {table.name: batch[:1]}

    def hand_back(parsed, **_):
        parsed["UnprocessedItems"] = {table.name: list(held_back)} if held_back else {}

    events = provisioner._clients["dynamodb"].meta.events
    events.register("provide-client-params.dynamodb.BatchWriteItem", send_one)
    events.register("after-call.dynamodb.BatchWriteItem", hand_back)
    provisioner.create()
    assert scanned(aws, table) == rows


def test_provisioners_work_side_by_side(endpoint, aws):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: Provisioner([resource(QUEUE, f"side-{n}")], endpoint).create(), range(8)))
    assert len(aws("sqs").list_queues(QueueNamePrefix="side-")["QueueUrls"]) == 8


def test_the_caller_s_settings_are_ignored(endpoint, dead_endpoint, aws, tmp_path):
    models = {"sqs": {"2099-01-01": {"service-2.json": "broken"}}}
    write(tmp_path / ".aws", {"config": "[broken", "credentials": "[broken", "models": models})
    environment = {
        "HOME": str(tmp_path),
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_PROFILE": "absent",
        "AWS_ACCESS_KEY_ID": "111111111111",
        "AWS_DEFAULT_REGION": "eu-west-1",
        "AWS_DATA_PATH": str(tmp_path / ".aws/models"),
        **dict.fromkeys(["AWS_DEFAULTS_MODE", "AWS_RETRY_MODE", "AWS_MAX_ATTEMPTS"], "broken"),
        **dict.fromkeys(["AWS_USE_FIPS_ENDPOINT", "AWS_USE_DUALSTACK_ENDPOINT"], "true"),
        **dict.fromkeys(["AWS_S3_US_EAST_1_REGIONAL_ENDPOINT", "AWS_ACCOUNT_ID_ENDPOINT_MODE"], "broken"),
        **dict.fromkeys(["AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_SQS", "http_proxy", "HTTP_PROXY"], dead_endpoint),
    }
    script = (
        "from envclone.cloud.resources import Provisioner; from tests.cloud.emulator import *;"
        f"Provisioner([resource(QUEUE, 'own-queue'), resource(BUCKET, 'own-bucket')], {endpoint!r}).create()"
    )
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)
    assert aws("sqs").get_queue_url(QueueName="own-queue")["QueueUrl"].endswith("/000000000000/own-queue")
    assert aws("s3").head_bucket(Bucket="own-bucket")["BucketRegion"] == "us-east-1"
