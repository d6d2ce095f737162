"""One pass through the steps. It never retries and follows no redirect, since either could hide a fault."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from envclone.faults.item_clock import HEADER
from envclone.hub.workload.failures import StepError, StepTimeoutError
from envclone.hub.workload.steps import PreparedStep

# Shorter than servers' own idle limits, so that a request never races a server's close.
IDLE_SECONDS = 1.0
USER_AGENT = "envclone"


class Request(NamedTuple):
    method: str
    url: str
    headers: dict[str, str]
    body: bytes | None
    reads_body: bool


class Reply(NamedTuple):
    status: int
    content_type: str
    body: bytes
    """Empty unless something reads it."""
    cookies: Sequence[str] = ()
    """Each Set-Cookie."""


class TimeLimit(NamedTuple):
    seconds: float
    shown: str


Send = Callable[[Request, float], Awaitable[Reply]]
"""Raises TimeoutError after so many seconds, StepError, or OverloadError."""


@dataclass
class Visit:
    """What one pass knows: its item, and what its earlier steps and those of `before` were given."""

    outside: Callable[[str], str]
    item: dict[str, Any] = field(default_factory=dict)
    saved: dict[str, Any] = field(default_factory=dict)
    cookies: dict[str, str] = field(default_factory=dict)
    traceparent: str | None = None
    keeps_reply: bool = False
    reply: Reply | None = field(default=None, repr=False)
    """That to its last step, if it `keeps_reply`, whether or not the step failed."""

    def with_item(self, item: dict[str, Any]) -> "Visit":
        return Visit(self.outside, item, dict(self.saved), dict(self.cookies))

    def value(self, name: str) -> Any:
        kind, _, key = name.partition(".")
        return self.item[key] if kind == "item" else self.saved[key] if kind == "saved" else self.outside(name)


async def perform(send: Send, steps: Sequence[PreparedStep], visit: Visit, limit: TimeLimit) -> None:
    """Raises StepError at the first step that fails, with that step's name."""
    for step in steps:
        is_kept = visit.keeps_reply and step is steps[-1]
        try:
            reply = await send(_request(step, visit, reads_body=step.reads_body or is_kept), limit.seconds)
            for cookie in reply.cookies:
                name, _, value = cookie.partition(";")[0].partition("=")
                visit.cookies[name.strip()] = value.strip()
            visit.reply = reply if is_kept else None
            visit.saved |= step.check(reply.status, reply.body, visit.value)
        except TimeoutError:
            raise StepTimeoutError(f"{step.label}: no answer in {limit.shown}") from None
        except StepError as error:
            raise StepError(f"{step.label}: ", *error.parts) from None


def _request(step: PreparedStep, visit: Visit, *, reads_body: bool) -> Request:
    url = step.url(visit.value)
    headers, body = step.headers_and_body(visit.value)
    if visit.cookies and not any(name.lower() == "cookie" for name in headers):
        headers["Cookie"] = "; ".join(f"{name}={value}" for name, value in visit.cookies.items())
    if visit.traceparent:
        headers = {name: value for name, value in headers.items() if name.lower() != HEADER}
        headers[HEADER] = visit.traceparent
    return Request(step.method, url, headers, body, reads_body)
