"""Sending requests from this machine. It never retries and follows no redirect, since either could hide a fault."""

import asyncio
import errno
from typing import Any

import aiohttp
from yarl import URL

from envclone.hub.workload import failures
from envclone.hub.workload.failures import MOST_BODY_BYTES, OverloadError, StepError
from envclone.hub.workload.visits import IDLE_SECONDS, USER_AGENT, Reply, Request

OUR_OWN_LIMITS = (errno.EMFILE, errno.ENFILE, errno.EADDRNOTAVAIL, errno.ENOBUFS)


def open_session(*, reuse: bool) -> aiohttp.ClientSession:
    connections: dict[str, Any] = {"keepalive_timeout": IDLE_SECONDS} if reuse else {"force_close": True}
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0, **connections),
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(total=None),
        headers={"User-Agent": USER_AGENT},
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


async def send(session: aiohttp.ClientSession, request: Request, seconds: float) -> Reply:
    async with asyncio.timeout(seconds):
        return await _exchange(session, request)


async def _exchange(session: aiohttp.ClientSession, request: Request) -> Reply:
    method, url, headers, body, reads_body = request
    encoded = URL(url, encoded=True)
    try:
        async with session.request(method, encoded, headers=headers, data=body, allow_redirects=False) as reply:
            content = bytearray()
            while chunk := await reply.content.readany():
                content += chunk if reads_body else b""
                if len(content) > MOST_BODY_BYTES:
                    raise StepError(failures.TOO_LARGE)
            cookies = reply.headers.getall("Set-Cookie", ())
            return Reply(reply.status, reply.headers.get("Content-Type", ""), bytes(content), cookies)
    except (aiohttp.ClientError, OSError) as error:
        raise failure_of(error) from None
    except ValueError:
        raise StepError(failures.BAD_HEADER) from None


def failure_of(error: Exception) -> Exception:
    if isinstance(error, OSError) and error.errno in OUR_OWN_LIMITS:
        return OverloadError(f"this machine ran out of sockets ({error.strerror})")
    if isinstance(error, aiohttp.ClientConnectorError) and error.errno == errno.ECONNREFUSED:
        return StepError("connection refused")
    if isinstance(error, aiohttp.ClientPayloadError):
        return StepError(failures.BROKE_OFF)
    if isinstance(error, aiohttp.ClientResponseError):
        return StepError(failures.NOT_HTTP)
    return StepError(failures.RESET if isinstance(error, OSError) else failures.NO_REPLY)
