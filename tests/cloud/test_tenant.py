"""What the way into a shared cloud changes in a request, and what it leaves."""

import json
from urllib.parse import parse_qs, urlencode

import pytest

from envclone.cloud.bucket_mentions import in_template
from envclone.cloud.tenant import Request, Tenant
from envclone.hub.aws.calls import AwsCall, Dialect

DEFAULT, OWN = (f"arn:aws:sqs:us-east-1:{account}:q" for account in ("000000000000", "123456789012"))


def confined(dialect, service, path="/", body="", **headers):
    request = Request(path, "", {name.replace("_", "-"): value for name, value in headers.items()}, body.encode())
    Tenant("123456789012", "p-").confine(request, AwsCall(dialect, service, None))
    return request


@pytest.mark.parametrize(
    "parameters",
    [
        {"ExclusiveStartKey": {"id": {"S": DEFAULT}}},
        {"AttributeUpdates": {"to": {"Value": {"SS": [DEFAULT]}}}},
        {"Statement": f"SELECT * FROM t WHERE id = '{DEFAULT}'", "Parameters": [{"S": DEFAULT}]},
        {"Targets": [{"Input": DEFAULT}]},
        {"MessageGroupId": DEFAULT, "PartitionKey": DEFAULT, "output": DEFAULT},
    ],
)
def test_a_callers_data_is_left_alone(parameters):
    assert json.loads(confined(Dialect.JSON, "dynamodb", body=json.dumps(parameters)).body) == parameters


def test_an_older_sdks_dead_letter_queue_is_the_clones_own():
    form = urlencode({"Attribute.1.Value": DEFAULT, "MessageAttribute.1.Value.StringValue": DEFAULT})
    assert list(parse_qs(confined(Dialect.QUERY, "sqs", body=form).body.decode()).values()) == [[OWN], [DEFAULT]]


def test_an_encoded_arn_in_a_path_is_the_clones_own():
    assert confined(Dialect.REST_JSON, "lambda", "/tags/" + DEFAULT.replace(":", "%3A")).path == "/tags/" + OWN


def test_a_copys_source_keeps_its_key_when_its_slashes_are_encoded():
    source = "files%2F" + "k" * 55
    assert (
        confined(Dialect.S3, "s3", "/files/to", x_amz_copy_source=source).headers["x-amz-copy-source"] == "p-" + source
    )


@pytest.mark.parametrize(
    "line", ["BucketName: {}\r\n", "{{BucketName: '{}'}}", '"BucketName":"{}",', "BucketName: {} # ours"]
)
def test_a_templates_bucket_gets_the_prefix(line):
    assert in_template(line.format("assets"), "p-") == line.format("p-assets")
