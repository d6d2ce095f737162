"""A reply in the shape that an AWS client expects. In any other, it fails to parse and does not retry."""

import json
import zlib

from envclone.faults.edge import Answer, Cause
from envclone.faults.statuses import http_status
from envclone.hub.aws.calls import AwsCall, Dialect
from envclone.hub.aws.cbor import encode_cbor
from envclone.hub.http.answers import MESSAGE, Content, reason_phrase

CODES = {
    400: "ValidationException",
    403: "AccessDeniedException",
    404: "ResourceNotFoundException",
    429: "ThrottlingException",
    500: "InternalFailure",
}
S3_CODES = {400: "InvalidRequest", 403: "AccessDenied", 404: "NoSuchKey", 429: "SlowDown", 500: "InternalError"}
# In its legacy mode, boto3 retries a throttle only if both the status and the code are those of that very service.
THROTTLES = {
    Dialect.JSON: (400, "ThrottlingException"),
    Dialect.QUERY_COMPATIBLE_JSON: (400, "Throttling"),
    Dialect.CBOR: (400, "ThrottlingException"),
    Dialect.QUERY: (400, "Throttling"),
    Dialect.EC2: (503, "RequestLimitExceeded"),
    Dialect.S3: (503, "SlowDown"),
    Dialect.REST_XML: (400, "Throttling"),
    Dialect.REST_JSON: (429, "TooManyRequestsException"),
}
SQS_THROTTLE = (403, "RequestThrottled")
# For a caller with no permission, and for one whose credentials are unknown.
DENIALS = {
    Dialect.JSON: ("AccessDeniedException", "UnrecognizedClientException"),
    Dialect.QUERY_COMPATIBLE_JSON: ("AccessDenied", "InvalidClientTokenId"),
    Dialect.CBOR: ("AccessDeniedException", "UnrecognizedClientException"),
    Dialect.QUERY: ("AccessDenied", "InvalidClientTokenId"),
    Dialect.EC2: ("UnauthorizedOperation", "AuthFailure"),
    Dialect.S3: ("AccessDenied", "InvalidAccessKeyId"),
    Dialect.REST_XML: ("AccessDenied", "InvalidClientTokenId"),
    Dialect.REST_JSON: ("AccessDeniedException", "UnrecognizedClientException"),
}
XML_DIALECTS = (Dialect.QUERY, Dialect.EC2, Dialect.S3, Dialect.REST_XML)
REQUEST_ID = "envclone"


def aws_answer(call: AwsCall, answer: Answer) -> tuple[int, Content]:
    status = http_status(answer.status)
    if answer.json is not None:
        return status, _document(call, answer.json, {})
    if answer.cause is Cause.THROTTLED:
        status, code = SQS_THROTTLE if call.service == "sqs" else THROTTLES[call.dialect]
        return status, _error(call, code, MESSAGE, "Sender")
    if answer.cause is Cause.DENIED:
        return 403, _error(call, DENIALS[call.dialect][status == 401], MESSAGE, "Sender")
    if status < 400:
        return status, _xml("") if call.dialect in XML_DIALECTS else _document(call, "{}", {})
    return status, aws_error(call, status)


def aws_error(call: AwsCall, status: int, message: str = MESSAGE) -> Content:
    codes = S3_CODES if call.dialect is Dialect.S3 else CODES
    code = codes.get(status) or "".join(filter(str.isalpha, reason_phrase(status)))
    return _error(call, code, message, "Receiver" if status >= 500 else "Sender")


def _error(call: AwsCall, code: str, message: str, blame: str) -> Content:
    details = f"<Code>{code}</Code><Message>{message}</Message>"
    document = json.dumps({"__type": code, "message": message})
    match call.dialect:
        case Dialect.JSON | Dialect.CBOR:
            return _document(call, document, {})
        case Dialect.QUERY_COMPATIBLE_JSON:
            return _document(call, document, {"x-amzn-query-error": f"{code};{blame}"})
        case Dialect.REST_JSON:
            return _document(call, document, {"x-amzn-errortype": code})
        case Dialect.QUERY | Dialect.REST_XML:
            error = f"<Error><Type>{blame}</Type>{details}</Error>"
            return _xml(f"<ErrorResponse>{error}<RequestId>{REQUEST_ID}</RequestId></ErrorResponse>")
        case Dialect.EC2:
            errors = f"<Errors><Error>{details}</Error></Errors>"
            return _xml(f"<Response>{errors}<RequestID>{REQUEST_ID}</RequestID></Response>")
        case Dialect.S3:
            return _xml(f"<Error>{details}<RequestId>{REQUEST_ID}</RequestId></Error>")


def _document(call: AwsCall, text: str, headers: dict[str, str]) -> Content:
    headers = {"x-amzn-RequestId": REQUEST_ID, **headers}
    if call.dialect is Dialect.CBOR:
        headers |= {"Content-Type": "application/cbor", "smithy-protocol": "rpc-v2-cbor"}
        return Content(headers, encode_cbor(json.loads(text)))
    is_rpc = call.dialect in (Dialect.JSON, Dialect.QUERY_COMPATIBLE_JSON)
    headers["Content-Type"] = "application/x-amz-json-1.0" if is_rpc else "application/json"
    headers["x-amz-crc32"] = str(zlib.crc32(text.encode()))  # DynamoDB's clients verify it.
    return Content(headers, text.encode())


def _xml(document: str) -> Content:
    return Content({"Content-Type": "text/xml", "x-amz-request-id": REQUEST_ID}, document.encode())
