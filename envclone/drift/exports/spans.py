"""One span of OTLP's JSON, cut down to what tells who called whom, how long it took and whether it failed."""

import re
import sys
from dataclasses import dataclass
from typing import Any

from envclone.drift.exports.values import at, members, text, whole

SERVER, CLIENT, PRODUCER, CONSUMER = 2, 3, 4, 5
KINDS = {
    "SPAN_KIND_SERVER": SERVER,
    "SPAN_KIND_CLIENT": CLIENT,
    "SPAN_KIND_PRODUCER": PRODUCER,
    "SPAN_KIND_CONSUMER": CONSUMER,
}
AWS_PEER = "aws"
# Newer names of the semantic conventions, and older ones.
PEER_NAMES = ("service.peer.name", "peer.service", "server.address", "net.peer.name", "http.host")
URLS = ("url.full", "http.url")
SYSTEMS = ("db.system.name", "db.system", "messaging.system")
URL_HOST = re.compile(r"(?:[\w+.-]+://)?(?:[^/?#]*@)?(\[[^\]]*\]|[^/:?#]*)")
GRPC_FAILURES = {
    "2": "UNKNOWN",
    "4": "DEADLINE_EXCEEDED",
    "8": "RESOURCE_EXHAUSTED",
    "13": "INTERNAL",
    "14": "UNAVAILABLE",
    "15": "DATA_LOSS",
}


@dataclass(slots=True)
class Span:
    id: tuple[str, str]
    parent: tuple[str, str] | None
    kind: int
    start: int
    end: int
    failed: bool
    peer: str | None
    is_plain: bool
    service: str = ""


def as_span(found: dict[str, Any]) -> Span | None:
    """None if it lacks an id or its times. Ids are hex in either case, and times are numbers or strings."""
    trace, own, parent = (text(found, key) or "" for key in ("traceId", "spanId", "parentSpanId"))
    start, end = whole(found, "startTimeUnixNano"), whole(found, "endTimeUnixNano")
    if not (trace and own and start and end and end >= start):
        return None
    trace, kind = sys.intern(trace.lower()), whole(found, "kind") or KINDS.get(text(found, "kind") or "", 0)
    about = attributes(found) if kind in KINDS.values() else {}
    peer = _peer(about) if kind in (CLIENT, PRODUCER) else None
    return Span(
        (trace, own.lower()),
        (trace, parent.lower()) if parent.strip("0") else None,
        kind,
        start,
        end,
        _failed(about, text(found, "status", "code") in ("2", "STATUS_CODE_ERROR")),
        peer and sys.intern(peer),
        peer != AWS_PEER and any(key in about for key in SYSTEMS) and not any(key in about for key in URLS),
    )


def attributes(holder: Any) -> dict[str, str]:
    """Those that are scalars, as text. Of an array, its first."""
    found = {}
    for pair in members(holder, "attributes"):
        value = at(pair, "value")
        value = next(iter(members(value, "arrayValue", "values")), value)
        if isinstance(value, dict) and (scalar := text(next(iter(value.values()), None))):
            found[text(pair, "key") or ""] = scalar
    return found


def _peer(about: dict[str, str]) -> str | None:
    named = next((about[key] for key in (*PEER_NAMES, *URLS) if key in about), None)
    host = found[1] if named and (found := URL_HOST.match(named)) else None
    is_aws = "aws-api" in (about.get("rpc.system"), about.get("rpc.system.name"))
    return AWS_PEER if is_aws else host or next((about[key] for key in SYSTEMS if key in about), None)


def _failed(about: dict[str, str], is_marked: bool) -> bool:
    """A client marks a 404 as an error too, but that is an answer, and no sign of a flaky edge."""
    status = whole(about, "http.response.status_code") or whole(about, "http.status_code")
    if code := about.get("rpc.grpc.status_code") or about.get("rpc.response.status_code"):
        return code in GRPC_FAILURES or code in GRPC_FAILURES.values()
    if status and status >= 400:
        return status >= 500 or status in (408, 429)
    return is_marked
