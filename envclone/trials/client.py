"""Sending HTTP steps. It never retries and follows no redirect, since either could hide a fault."""

import asyncio
import errno
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import aiohttp
from yarl import URL

from envclone.faults.item_clock import HEADER
from envclone.model.references import Lookup
from envclone.model.units import show_duration
from envclone.trials.steps import PreparedStep, StepError

MOST_BODY_BYTES = 16 << 20
# Shorter than servers' own idle limits, so that a request never races a server's close.
IDLE_SECONDS = 1.0
OUR_OWN_LIMITS = (errno.EMFILE, errno.ENFILE, errno.EADDRNOTAVAIL, errno.ENOBUFS)


class StepTimeoutError(StepError):
    pass


class OverloadError(Exception):
    """This machine, and not the system under test, is what could not keep up."""


class Reply(NamedTuple):
    status: int
    content_type: str
    body: bytes
    """Empty unless something reads it."""


@dataclass
class Visit:
    """What one pass knows: its item, and what its earlier steps and those of `before` were given."""

    outside: Lookup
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


def open_session(*, reuse: bool) -> aiohttp.ClientSession:
    connections: dict[str, Any] = {"keepalive_timeout": IDLE_SECONDS} if reuse else {"force_close": True}
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0, **connections),
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(total=None),
        headers={"User-Agent": "envclone"},
        middlewares=(_without_retry,),
        max_line_size=1 << 16,
        max_field_size=1 << 16,
    )


async def _without_retry(request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
    """aiohttp sends a GET again when its connection breaks, unless the error is not one of its own."""
    try:
        return await send(request)
    except aiohttp.ClientError as error:
        raise failure_of(error) from None


async def perform(session: aiohttp.ClientSession, steps: Sequence[PreparedStep], visit: Visit, limit: float) -> None:
    """Raises StepError at the first step that fails, with that step's name."""
    for step in steps:
        is_kept = visit.keeps_reply and step is steps[-1]
        try:
            async with asyncio.timeout(limit):
                reply = await _exchange(session, step, visit, reads_body=step.reads_body or is_kept)
            visit.reply = reply if is_kept else None
            visit.saved |= step.check(reply.status, reply.body, visit.value)
        except TimeoutError:
            raise StepTimeoutError(f"{step.label}: no answer in {show_duration(limit)}") from None
        except StepError as error:
            raise StepError(f"{step.label}: {error}") from None


async def _exchange(session: aiohttp.ClientSession, step: PreparedStep, visit: Visit, *, reads_body: bool) -> Reply:
    url = URL(step.url(visit.value), encoded=True)
    headers, body = step.headers_and_body(visit.value)
    if visit.cookies and not any(name.lower() == "cookie" for name in headers):
        headers["Cookie"] = "; ".join(f"{name}={value}" for name, value in visit.cookies.items())
    if visit.traceparent:
        headers = {name: value for name, value in headers.items() if name.lower() != HEADER}
        headers[HEADER] = visit.traceparent
    try:
        async with session.request(step.method, url, headers=headers, data=body, allow_redirects=False) as reply:
            for cookie in reply.headers.getall("Set-Cookie", ()):
                name, _, value = cookie.partition(";")[0].partition("=")
                visit.cookies[name.strip()] = value.strip()
            content = bytearray()
            while chunk := await reply.content.readany():
                content += chunk if reads_body else b""
                if len(content) > MOST_BODY_BYTES:
                    raise StepError(f"the reply is too large to check: over {MOST_BODY_BYTES >> 20} MB")
            return Reply(reply.status, reply.headers.get("Content-Type", ""), bytes(content))
    except (aiohttp.ClientError, OSError) as error:
        raise failure_of(error) from None
    except ValueError:
        raise StepError("a header's value holds a control character") from None


def failure_of(error: Exception) -> Exception:
    if isinstance(error, OSError) and error.errno in OUR_OWN_LIMITS:
        return OverloadError(f"this machine ran out of sockets ({error.strerror})")
    if isinstance(error, aiohttp.ClientConnectorError) and error.errno == errno.ECONNREFUSED:
        return StepError("connection refused")
    if isinstance(error, aiohttp.ClientPayloadError):
        return StepError("the reply broke off")
    if isinstance(error, aiohttp.ClientResponseError):
        return StepError("the reply is not HTTP")
    return StepError("connection closed with no reply" if not isinstance(error, OSError) else "connection reset")
