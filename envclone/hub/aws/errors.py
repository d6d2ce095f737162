"""An error in the shape that an AWS client expects. In any other, it fails to parse and does not retry."""

import json
import zlib

from envclone.hub.aws.calls import AwsCall, Dialect
from envclone.hub.http.answers import MESSAGE, Content, reason_phrase

CODES = {
    400: "ValidationException",
    403: "AccessDeniedException",
    404: "ResourceNotFoundException",
    429: "ThrottlingException",
    500: "InternalFailure",
}
S3_CODES = {400: "InvalidRequest", 403: "AccessDenied", 404: "NoSuchKey", 429: "SlowDown", 500: "InternalError"}
REQUEST_ID = "envclone"


def aws_error(call: AwsCall, status: int, message: str = MESSAGE) -> Content:
    codes = S3_CODES if call.dialect is Dialect.S3 else CODES
    code = codes.get(status) or "".join(filter(str.isalpha, reason_phrase(status)))
    blame = "Receiver" if status >= 500 else "Sender"
    details = f"<Code>{code}</Code><Message>{message}</Message>"
    match call.dialect:
        case Dialect.JSON:
            return _json(code, message, "application/x-amz-json-1.0", {})
        case Dialect.QUERY_COMPATIBLE_JSON:
            return _json(code, message, "application/x-amz-json-1.0", {"x-amzn-query-error": f"{code};{blame}"})
        case Dialect.REST_JSON:
            return _json(code, message, "application/json", {"x-amzn-errortype": code})
        case Dialect.CBOR:
            return _cbor(code, message)
        case Dialect.QUERY | Dialect.REST_XML:
            error = f"<Error><Type>{blame}</Type>{details}</Error>"
            return _xml(f"<ErrorResponse>{error}<RequestId>{REQUEST_ID}</RequestId></ErrorResponse>")
        case Dialect.EC2:
            errors = f"<Errors><Error>{details}</Error></Errors>"
            return _xml(f"<Response>{errors}<RequestID>{REQUEST_ID}</RequestID></Response>")
        case Dialect.S3:
            return _xml(f"<Error>{details}<RequestId>{REQUEST_ID}</RequestId></Error>")


def _json(code: str, message: str, content_type: str, headers: dict[str, str]) -> Content:
    body = json.dumps({"__type": code, "message": message}).encode()
    checksum = str(zlib.crc32(body))  # DynamoDB's clients verify it.
    return Content(
        {"Content-Type": content_type, "x-amzn-RequestId": REQUEST_ID, "x-amz-crc32": checksum, **headers}, body
    )


def _xml(document: str) -> Content:
    return Content({"Content-Type": "text/xml", "x-amz-request-id": REQUEST_ID}, document.encode())


def _cbor(code: str, message: str) -> Content:
    map_of_two, short_text = b"\xa2", b"\x78"
    texts = (short_text + bytes([len(text)]) + text.encode() for text in ("__type", code, "message", message))
    return Content({"Content-Type": "application/cbor", "smithy-protocol": "rpc-v2-cbor"}, map_of_two + b"".join(texts))
