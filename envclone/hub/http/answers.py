"""The replies that the hub gives in place of a callee."""

import json
import math
from collections.abc import Mapping
from contextlib import suppress
from http import HTTPStatus
from typing import NamedTuple

from envclone.faults.edge import Answer
from envclone.faults.statuses import http_status
from envclone.hub.http.heads import STATUSES_WITHOUT_BODY, RequestHead

MESSAGE = "Injected by envclone"


class Content(NamedTuple):
    headers: Mapping[str, str]
    body: bytes


def reason_phrase(status: int) -> str:
    with suppress(ValueError):
        return HTTPStatus(status).phrase
    return "Error"


def plain_error(status: int) -> Content:
    body = json.dumps({"error": reason_phrase(status), "message": MESSAGE})
    return Content({"Content-Type": "application/json"}, body.encode())


def plain_answer(answer: Answer) -> tuple[int, Content]:
    status = http_status(answer.status)
    if answer.json is not None:
        headers, body = {"Content-Type": "application/json"}, answer.json.encode()
    else:
        error = plain_error(status) if status >= 400 else Content({}, b"")
        headers, body = dict(error.headers), error.body
    if status == 401 and answer.cause:
        headers["WWW-Authenticate"] = 'Bearer error="invalid_token"'
    return status, Content(headers, body)


def with_retry_after(content: Content, seconds: float | None) -> Content:
    """The header holds whole seconds, and a caller that obeys it must not come too early."""
    if seconds is None:
        return content
    return Content({**content.headers, "Retry-After": str(math.ceil(seconds))}, content.body)


def encode_answer(request: RequestHead, status: int, content: Content, *, close: bool) -> bytes:
    body = b"" if status in STATUSES_WITHOUT_BODY else content.body
    headers = {**content.headers, "Content-Length": str(len(body))}
    if close:
        headers["Connection"] = "close"
    lines = [f"HTTP/1.1 {status} {reason_phrase(status)}", *(f"{name}: {value}" for name, value in headers.items())]
    return "\r\n".join([*lines, "", ""]).encode() + (b"" if request.method == "HEAD" else body)
