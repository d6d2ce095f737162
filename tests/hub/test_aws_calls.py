"""Requests that other clients than today's boto3 send."""

import pytest
from botocore.parsers import create_parser

from envclone.hub.aws.calls import MAX_BODY_TO_READ, body_size_to_read, recognise
from envclone.hub.aws.errors import aws_error
from envclone.hub.aws.resources import products_named
from envclone.hub.http.heads import parse_request

RESOURCES = {
    ("sqs:queue", "jobs"): "x.queue",
    ("s3:bucket", "my.files"): "x.bucket",
    ("dynamodb:table", "t"): "x.table",
}
FORM = "Content-Type: application/x-www-form-urlencoded"
SIGNED_FOR_S3 = "Authorization: AWS4-HMAC-SHA256 Credential=test/20250101/us-east-1/s3/aws4_request"
SEND = "X-Amz-Target: AmazonSQS.SendMessage"
TRANSACT = "X-Amz-Target: DynamoDB_20120810.TransactWriteItems"


def head(line, *headers, host="127.0.0.1:1"):
    return parse_request("\r\n".join([f"{line} HTTP/1.1", f"Host: {host}", *headers, "", ""]).encode())


CALLS = {
    "SQS by the queue's URL": (head("POST /000/jobs", FORM), b"Action=SendMessage", "SendMessage", ["x.queue"]),
    "SQS in the query": (head("GET /?Action=PurgeQueue&QueueUrl=%2F0%2Fjobs"), b"", "PurgeQueue", ["x.queue"]),
    "unsigned JSON": (head("POST /", SEND), b'{"QueueUrl": "/0/jobs"}', "SendMessage", ["x.queue"]),
    "broken JSON": (head("POST /", SEND), b"[" * 100_000, "SendMessage", []),
    "values of the wrong type": (
        head("POST /", TRANSACT),
        b'{"TransactItems": [1, {"Put": 2}]}',
        "TransactWriteItems",
        [],
    ),
    "a bucket in the host": (head("GET /key", host="my.files.s3.localhost:1"), b"", "GetObject", ["x.bucket"]),
    "S3 itself in the host": (head("GET /my.files", host="s3.localhost:1"), b"", "ListObjects", ["x.bucket"]),
    "a presigned URL": (head("PUT /my.files/k?X-Amz-Credential=a%2Fs3%2Faws4_request"), b"", "PutObject", ["x.bucket"]),
    "a rare S3 operation": (head("PUT /my.files?website"), b"", None, ["x.bucket"]),
}


@pytest.mark.parametrize(("request_head", "body", "operation", "products"), CALLS.values(), ids=CALLS.keys())
def test_operation_and_products(request_head, body, operation, products):
    call = recognise(request_head, body)
    assert (call.operation, products_named(call, RESOURCES)) == (operation, products)


BODIES = {
    "parameters are read": (head("POST /", SEND, "Content-Length: 9"), 9),
    "unless they are too large": (head("POST /", SEND, f"Content-Length: {MAX_BODY_TO_READ + 1}"), 0),
    "or await permission": (head("POST /", SEND, "Content-Length: 9", "Expect: 100-continue"), 0),
    "an object is never read": (head("PUT /b/k", FORM, "Content-Length: 9"), 0),
    "nor is anything posted to S3": (head("POST /b", FORM, SIGNED_FOR_S3, "Content-Length: 9"), 0),
}


@pytest.mark.parametrize(("request_head", "size"), BODIES.values(), ids=BODIES.keys())
def test_how_much_of_a_body_is_kept(request_head, size):
    assert body_size_to_read(request_head) == size


def test_botocore_parses_a_cbor_error():
    call = recognise(head("POST /service/S/operation/ListMetrics", "smithy-protocol: rpc-v2-cbor"), b"")
    headers, body = aws_error(call, 429)
    parsed = create_parser("smithy-rpc-v2-cbor").parse({"status_code": 429, "headers": headers, "body": body}, None)
    assert (call.operation, parsed["Error"]["Code"]) == ("ListMetrics", "ThrottlingException")
