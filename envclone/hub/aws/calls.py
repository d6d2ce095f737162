"""Which service, operation and parameters a request to the emulator carries."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from urllib.parse import parse_qsl, unquote

from envclone.hub.aws.rest import rest_operation
from envclone.hub.aws.s3 import s3_buckets, s3_operation
from envclone.hub.http.heads import RequestHead

MAX_BODY_TO_READ = 4 << 20
SIGNING_SCOPE = re.compile(r"/([a-z0-9-]+)/aws4_request")
# For JSON requests that are not signed.
SERVICE_BY_TARGET = {
    "AmazonSQS": "sqs",
    "AmazonSSM": "ssm",
    "DynamoDB_20120810": "dynamodb",
    "secretsmanager": "secretsmanager",
}
OTHER_REST_XML_SERVICES = ("cloudfront", "route53")


class Dialect(Enum):
    """The AWS protocol of a request. It depends on the client's version as well as on the service."""

    JSON = auto()
    QUERY_COMPATIBLE_JSON = auto()
    CBOR = auto()
    QUERY = auto()
    EC2 = auto()
    S3 = auto()
    REST_XML = auto()
    REST_JSON = auto()


@dataclass(frozen=True)
class AwsCall:
    dialect: Dialect
    service: str | None
    operation: str | None
    parameters: Mapping[str, object] = field(default_factory=dict)


def body_size_to_read(head: RequestHead) -> int:
    """How much of the body `recognise` needs: all of a small one that holds parameters, and otherwise none."""
    holds_parameters = b"x-amz-target" in head.headers or _is_form(head)
    if not holds_parameters or head.expects_continue or _signed_service(head) == "s3":
        return 0
    length = head.content_length or 0
    return length if length <= MAX_BODY_TO_READ else 0


def hides_parameters(head: RequestHead, call: AwsCall) -> bool:
    """Whether they are in a body that `recognise` was not shown."""
    if call.dialect in (Dialect.S3, Dialect.REST_XML, Dialect.REST_JSON):
        return False
    return not head.body().finished and not body_size_to_read(head)


def recognise(head: RequestHead, body: bytes) -> AwsCall:
    service = _signed_service(head)
    if target := head.header(b"x-amz-target"):
        prefix, _, operation = target.rpartition(".")
        dialect = Dialect.QUERY_COMPATIBLE_JSON if b"x-amzn-query-mode" in head.headers else Dialect.JSON
        return AwsCall(dialect, service or SERVICE_BY_TARGET.get(prefix), operation, _json_object(body))
    if head.header(b"smithy-protocol") == "rpc-v2-cbor":
        return AwsCall(Dialect.CBOR, service, head.path.rpartition("/")[2])
    query = dict(parse_qsl(head.query, keep_blank_values=True))
    if service != "s3" and ("Action" in query or _is_form(head)):
        # Older SQS clients name the queue by posting to its URL.
        parameters = {"QueueUrl": head.path, **query, **dict(parse_qsl(body.decode("latin-1")))}
        return AwsCall(
            Dialect.EC2 if service == "ec2" else Dialect.QUERY, service, parameters.get("Action"), parameters
        )
    if service is None or service == "s3":
        return AwsCall(Dialect.S3, "s3", s3_operation(head, query), {"Buckets": s3_buckets(head)})
    dialect = Dialect.REST_XML if service in OTHER_REST_XML_SERVICES else Dialect.REST_JSON
    return AwsCall(dialect, service, rest_operation(service, head))


def _signed_service(head: RequestHead) -> str | None:
    scope = SIGNING_SCOPE.search(head.header(b"authorization") or unquote(head.query))
    return scope[1] if scope else None


def _is_form(head: RequestHead) -> bool:
    return head.method == "POST" and head.header(b"content-type").startswith("application/x-www-form-urlencoded")


def _json_object(body: bytes) -> Mapping[str, object]:
    try:
        document = json.loads(body)
    except (ValueError, RecursionError):
        return {}
    return document if isinstance(document, dict) else {}
