"""Keeping a request inside its clone's account of a shared cloud. No I/O. The keeper imports this.

Emulators check no signatures, so a request can be changed without being signed again.
"""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl, unquote, urlencode

from envclone.cloud.addresses import ACCOUNT, REGION
from envclone.cloud.bucket_mentions import in_template, in_upload_form
from envclone.cloud.health import authorization
from envclone.cloud.inventory import SERVICES
from envclone.cloud.tenancy import bucket_name
from envclone.hub.aws.calls import AwsCall, Dialect
from envclone.hub.aws.s3 import BUCKET_IN_HOST

KEY_IN_HEADER = re.compile(r"(Credential=|^AWS )[^/:]*")
KEY_IN_QUERY = re.compile(r"((?:^|&)(?:X-Amz-Credential|AWSAccessKeyId)=)(?:(?!%2[Ff])[^/&])*")
SCOPE = re.compile(r"/([a-z0-9-]{1,32})/[a-z0-9-]+/aws4_request")
ACCOUNT_IN_ADDRESS = re.compile(
    r"(arn:aws[\w-]*:[\w-]+:[\w-]*:|^(?:https?://[^/]+)?(?:/queue/[\w-]+)?/)(\d{12})(?=[:/])"
)
BUCKET_IN_ARN = re.compile(r"(arn:aws:s3:::)([a-z0-9][a-z0-9.-]+)")
ADDRESS_KEY = re.compile(r"(?i).*(QueueUrl|Arn|SecretId|Endpoint|TableName|FunctionName)")
# What a caller stores or sends is its own, and SDKs check its digest.
PAYLOAD_KEY = re.compile(
    r"(?!Attribute\.)(.+\.)?(Message(Body|Attributes?|SystemAttributes?|GroupId|DeduplicationId)?|Subject|ReceiptHandle"
    r"|Item|Key|RequestItems|TransactItems|SS?|Statement|SecretString|Value|Detail|Data|PartitionKey|\w*TemplateData"
    r"|[Ii]nput|InputTemplate|output|cause|logEvents|filterPattern)(\..+)?"
)
OPEN_PAGES = ("/_localstack/health", "/_localstack/init", "/_localstack/init/ready")
INVOCATION = re.compile(r"/_aws/execute-api/|/restapis/[^/]+/[^/]+/_user_request_")
QUEUE_PATH = re.compile(r"(/queue/[\w-]+)?/\d{12}/[^/]+")
BUCKET_AND_REST = re.compile(r"(?is)(?:/|%2F)*(.*?)((?:/|%2F).*)?$")


class RefusedError(Exception):
    """The request would reach another account, or leave something behind."""


@dataclass
class Request:
    path: str
    query: str
    headers: dict[str, str]
    """By their names in lower case."""
    body: bytes
    """As much of it as may name a resource."""


@dataclass(frozen=True)
class Tenant:
    account: str
    prefix: str

    def confine(self, request: Request, call: AwsCall) -> tuple[str, str] | None:
        """Change the request, and return the service and region that it uses. Raises RefusedError."""
        is_signed = "authorization" in request.headers
        if request.path in OPEN_PAGES or (INVOCATION.match(request.path) and not is_signed):
            return None
        if unquote(request.path).lstrip("/").startswith("_"):
            raise RefusedError("the emulator's own pages act on every account")
        service = call.service or ("sqs" if QUEUE_PATH.fullmatch(request.path) else None)
        if service is None:
            raise RefusedError("the call does not name its service; sign it, with any key")
        if service not in SERVICES:
            raise RefusedError(f"envclone could not remove what is made in {service}")
        scope = SCOPE.search(request.headers.get("authorization") or unquote(request.query))
        region = scope[1] if scope else REGION
        request.query, presigned = KEY_IN_QUERY.subn(rf"\g<1>{self.account}", request.query)
        signed, found = KEY_IN_HEADER.subn(rf"\g<1>{self.account}", request.headers.get("authorization", ""))
        # Only S3 takes the account from a presigned URL.
        if found or not presigned or call.dialect is not Dialect.S3:
            request.headers["authorization"] = signed if found else authorization(self.account, service, region)
        if call.dialect is Dialect.S3:
            self._prefix_buckets(request)
        else:
            self._readdress(request, call)
        return service, region

    def _prefix_buckets(self, request: Request) -> None:
        headers = request.headers
        if in_host := BUCKET_IN_HOST.fullmatch(headers.get("host", "")):
            # As a path, it means the same bucket whichever names the emulator takes for its own.
            headers["host"], request.path = headers["host"][in_host.end(1) + 1 :], f"/{in_host[1]}{request.path}"
        request.path = "/" + self._prefixed(request.path)
        if source := headers.get("x-amz-copy-source"):
            headers["x-amz-copy-source"] = self._prefixed(source)
        if headers.get("content-type", "").startswith("multipart/form-data"):
            request.body = in_upload_form(request.body, self.prefix)
        elif request.body:
            request.body = self._moved("", request.body.decode("latin-1")).encode("latin-1")

    def _prefixed(self, path: str) -> str:
        """Some SDKs encode the slashes of a copy's source."""
        bucket, rest = BUCKET_AND_REST.findall(path)[0]
        return bucket_name(bucket, self.prefix) + rest if bucket else ""

    def _readdress(self, request: Request, call: AwsCall) -> None:
        """Scripts written for a LocalStack of their own spell out its default account."""
        path = re.sub("%3[Aa]", ":", request.path)
        if (moved := self._moved("QueueUrl" if QUEUE_PATH.fullmatch(path) else "Arn", path)) != path:
            request.path = moved
        request.query = self._in_form(request.query)
        if call.dialect is Dialect.QUERY:
            request.body = self._in_form(request.body.decode("latin-1")).encode("latin-1")
            return
        with suppress(ValueError, RecursionError):  # Such as CBOR.
            if (moved := self._moved("", parameters := json.loads(request.body))) != parameters:
                request.body = json.dumps(moved).encode()

    def _in_form(self, form: str) -> str:
        pairs = parse_qsl(form, keep_blank_values=True, encoding="latin-1")
        moved = [(key, self._moved(key, value)) for key, value in pairs]
        return form if moved == pairs else urlencode(moved, encoding="latin-1")

    def _moved(self, key: str, value: Any) -> Any:
        def own_account(found: re.Match[str]) -> str:
            if found[2] == ACCOUNT:
                return found[1] + self.account
            if found[2] != self.account and ADDRESS_KEY.fullmatch(key) and "Role" not in key:
                raise RefusedError(f"{key} names the account {found[2]}, and this clone's is {self.account}")
            return found[0]

        if PAYLOAD_KEY.fullmatch(key):
            return value
        if isinstance(value, dict):
            return {name: self._moved(name, part) for name, part in value.items()}
        if isinstance(value, list):
            return [self._moved(key, part) for part in value]
        if not isinstance(value, str):
            return value
        if key == "TemplateBody":
            value = in_template(value, self.prefix)
        value = BUCKET_IN_ARN.sub(lambda found: found[1] + bucket_name(found[2], self.prefix), value)
        return ACCOUNT_IN_ADDRESS.sub(own_account, value)
