"""Scrubbed exchanges as HAR 1.2."""

import base64
import errno
import json
import os
import shutil
from collections.abc import Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

from envclone.clones.external.messages import Headers, Reply, Request, header
from envclone.graph.external_plan import Origin

CREATOR = "envclone"


class Timing(NamedTuple):
    started: float
    """The time of day."""
    waited: float
    received: float


def har_entry(origin: Origin, request: Request, reply: Reply, timing: Timing) -> dict[str, Any]:
    wait, receive = round(timing.waited * 1000), round(timing.received * 1000)
    return {
        "startedDateTime": datetime.fromtimestamp(timing.started, UTC).isoformat(timespec="microseconds"),
        "time": wait + receive,
        **har_messages(origin, request, reply),
        "cache": {},
        "timings": {"send": 0, "wait": wait, "receive": receive},
    }


def har_messages(origin: Origin, request: Request, reply: Reply) -> dict[str, Any]:
    return {
        "request": {
            "method": request.method,
            "url": f"{origin}{request.target}",
            **_common(request.headers, request.body),
            "queryString": _pairs(tuple(parse_qsl(request.target.partition("?")[2], keep_blank_values=True))),
            # The format has no encoding for what is sent, and keys of one's own start with an underscore.
            **({"postData": _content(request.headers, request.body, "_encoding")} if request.body else {}),
        },
        "response": {
            "status": reply.status,
            "statusText": reply.reason,
            **_common(reply.headers, reply.body),
            "content": {"size": len(reply.body), **_content(reply.headers, reply.body, "encoding")},
            "redirectURL": header(reply.headers, "location"),
        },
    }


def write_har(entries: Sequence[bytes], target: Path, scratch: Path) -> None:
    """At every moment `target` is the old file or the new one. Raises OSError."""
    draft = scratch / f"draft-{os.getpid()}.har"
    with draft.open("wb") as file:
        creator = json.dumps({"name": CREATOR, "version": version("envclone")})
        file.write(f'{{"log": {{"version": "1.2", "creator": {creator}, "entries": [\n'.encode())
        file.write(b",\n".join(entries))
        file.write(b"\n]}}\n")
        file.flush()
        os.fsync(file.fileno())
    try:
        draft.replace(target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        beside = target.with_name(f".{draft.stem}-{target.name}")
        try:
            shutil.copyfile(draft, beside).replace(target)
        finally:
            beside.unlink(missing_ok=True)


def _common(headers: Headers, body: bytes) -> dict[str, Any]:
    sizes = {"headersSize": -1, "bodySize": len(body)}
    return {"httpVersion": "HTTP/1.1", "cookies": [], "headers": _pairs(headers), **sizes}


def _pairs(pairs: Headers) -> list[dict[str, str]]:
    return [{"name": name, "value": value} for name, value in pairs]


def _content(headers: Headers, body: bytes, encoding_key: str) -> dict[str, str]:
    kind = {"mimeType": header(headers, "content-type")}
    try:
        return kind | {"text": body.decode()}
    except UnicodeDecodeError:
        return kind | {"text": base64.b64encode(body).decode(), encoding_key: "base64"}
