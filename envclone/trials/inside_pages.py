"""Reading what the sender in a clone tells. It shares networks with the services, so nothing is taken on trust."""

import json
import math
from base64 import b64decode
from collections.abc import Iterator
from typing import Any, NamedTuple

from envclone.hub.workload.failures import OverloadError, Quoted, StepError, StepTimeoutError, UnsendableError
from envclone.hub.workload.orders import MOST_BACKLOG_BYTES
from envclone.hub.workload.visits import Reply

LONGEST_WORDS = 2000


class Page(NamedTuple):
    now: float
    origin: float
    """These two are on the hub's clock."""
    begun: int
    events: str
    has_more: bool
    is_busy: bool
    failure: Exception | None


class Beginning(NamedTuple):
    lateness: float


class Ending(NamedTuple):
    number: int
    latency: float
    error: StepError | None
    saved: dict[str, Any]
    reply: Reply | None


def malformed() -> UnsendableError:
    return UnsendableError("the sender's account of the requests is malformed or incomplete")


def failure_in(answer: object) -> Exception | None:
    match answer:
        case {"failure": str(words), "overload": True}:
            return OverloadError(_printable(words))
        case {"failure": str(words)}:
            return UnsendableError(_printable(words))
    return None


def read_page(answer: object) -> Page:
    match answer:
        case {
            "now": float(now),
            "origin": float(origin),
            "begun": int(begun),
            "events": str(events),
            "more": bool(has_more),
            "busy": bool(is_busy),
        } if math.isfinite(now) and math.isfinite(origin):
            return Page(now, origin, begun, events, has_more, is_busy, failure_in(answer))
    raise failure_in(answer) or malformed()


class Events:
    """A page may end in the middle of a line."""

    def __init__(self) -> None:
        self._begun_line = ""

    def read(self, page: Page) -> Iterator[Beginning | Ending]:
        self._begun_line += page.events
        if len(self._begun_line) > MOST_BACKLOG_BYTES:
            raise malformed()
        if "\n" in page.events:
            *lines, self._begun_line = self._begun_line.split("\n")
            yield from map(_event, lines)


def _event(line: str) -> Beginning | Ending:
    try:
        match json.loads(line):
            case float(lateness) if 0 <= lateness < math.inf:
                return Beginning(lateness)
            case [int(number), float(latency), bool(timed_out), reason, dict(saved), reply] if 0 <= latency < math.inf:
                return Ending(number, latency, _error(reason, timed_out=timed_out), saved, _reply(reply))
    except (ValueError, RecursionError):
        pass
    raise malformed()


def _error(reason: object, *, timed_out: bool) -> StepError | None:
    if reason is None and not timed_out:
        return None
    if not isinstance(reason, list) or not 0 < len(reason) < 10:
        raise malformed()
    return (StepTimeoutError if timed_out else StepError)(*map(_part, reason))


def _part(part: object) -> str | Quoted:
    match part:
        case str(words):
            return _printable(words)
        case [str(text)]:
            return Quoted(text)
    raise malformed()


def _reply(reply: object) -> Reply | None:
    match reply:
        case None:
            return None
        case [int(status), str(content_type), str(body)]:
            return Reply(status, content_type, b64decode(body, validate=True))
    raise malformed()


def _printable(words: str) -> str:
    words = words[:LONGEST_WORDS]
    return words if words.isprintable() else "".join(each if each.isprintable() else " " for each in words)
