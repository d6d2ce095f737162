"""The tools that show what a clone does: request, logs."""

import asyncio
import time
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal

import aiohttp
from pydantic import Field

from envclone.api.clone import Clone
from envclone.api.copying import constellation_of
from envclone.hub.workload.failures import StepError
from envclone.mcp.call import LOOK_EVERY, Call
from envclone.mcp.connection import Connection
from envclone.mcp.tool import OwnClone, Result, Word, briefly, clipped
from envclone.model.errors import InputError
from envclone.model.fields import PositiveDuration
from envclone.model.section import Section
from envclone.model.units import show_duration
from envclone.runtimes.process.ports import LOOPBACK
from envclone.trials.client import open_session

LONGEST_BODY, LONGEST_READ = 4000, 1 << 20
DULL_HEADERS = {"connection", "content-length", "date", "keep-alive", "server", "transfer-encoding"}
DEFAULT_TIMEOUT, LONGEST_TIMEOUT = 30.0, 300.0
LONGEST_LINE, LOG_CHARACTERS = 500, 16_000
Answer = tuple[int | None, list[str], str]
"""The status, headers and body; or None, no headers, and why there was no reply."""


class RequestArguments(Section):
    clone: OwnClone
    endpoint: Word = Field(description="SERVICE.PRODUCT, or SERVICE if it has one.")
    method: Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"] = "GET"
    path: Word = Field("/", description="With its query.")
    headers: Mapping[Word, Word] = {}
    body: Any = Field(None, description="A string is sent as it is, and anything else as JSON.")
    timeout: PositiveDuration | None = Field(None, description="As in 5s. Default: 30s. At most 5m.")


class Reply(Result):
    status: Annotated[int | None, Field(description="Null if there was no reply.")]
    seconds: float
    headers: Sequence[str] = []
    body: str = ""
    failure: str | None = None


def request(connection: Connection, given: RequestArguments, call: Call) -> Reply:
    """Send one HTTP request to a service in one of your own clones: to seed it, or to see what a fault does.

    Another owner's clone is refused. In a fault's target, you are the `workload`. Redirects are not followed.
    """
    live = connection.own(given.clone)
    url = Clone(live, constellation_of(live)).url(given.endpoint)
    # A product may also be a mere value, which could lead anywhere.
    if url not in (f"http://{LOOPBACK}:{port}" for port in live.ports.values()):
        raise InputError(f"{given.endpoint} is not an HTTP port of the clone")
    if not given.path.startswith("/"):
        raise InputError(f"path: {given.path!r} must start with /")
    if (given.timeout or 0) > LONGEST_TIMEOUT:
        raise InputError(f"timeout: it is longer than the limit of {show_duration(LONGEST_TIMEOUT)}")
    started = time.monotonic()
    status, headers, text = asyncio.run(_unless_cancelled(url + given.path, given, call))
    seconds, text = round(time.monotonic() - started, 3), clipped(live.redact(text), LONGEST_BODY)
    if status is None:
        return Reply(status=None, seconds=seconds, failure=text)
    headers = briefly(clipped(live.redact(header), LONGEST_LINE) for header in headers)
    return Reply(status=status, seconds=seconds, headers=headers, body=text)


async def _unless_cancelled(url: str, given: RequestArguments, call: Call) -> Answer:
    sending = asyncio.create_task(_send(url, given))
    while not sending.done():
        call.stop_if_cancelled()
        await asyncio.wait([sending], timeout=LOOK_EVERY)
    return sending.result()


async def _send(url: str, given: RequestArguments) -> Answer:
    body: dict[str, Any] = {"data" if isinstance(given.body, str) else "json": given.body}
    limit = given.timeout or DEFAULT_TIMEOUT
    try:
        async with (
            asyncio.timeout(limit),
            open_session(reuse=False) as session,
            session.request(given.method, url, headers=given.headers, allow_redirects=False, **body) as reply,
        ):
            read = b""
            while len(read) < LONGEST_READ and (chunk := await reply.content.readany()):
                read += chunk
            headers = [f"{key}: {value}" for key, value in reply.headers.items() if key.lower() not in DULL_HEADERS]
            return reply.status, headers, read.decode(errors="replace")
    except TimeoutError:
        return None, [], f"no whole reply within {show_duration(limit)}"
    except (StepError, aiohttp.ClientError) as error:
        return None, [], str(error)
    except ValueError as error:
        raise InputError(f"the request cannot be sent: {error}") from None


class LogsArguments(Section):
    clone: Word
    services: list[Word] = Field([], description="Default: all.")
    tail: int = Field(30, ge=1, le=500, description="How many of each one's last lines.")


class Logs(Result):
    logs: dict[str, list[str]]
    warnings: Annotated[Sequence[str], Field(description="Crashes, restarts, and names that were refused.")] = []


def logs(connection: Connection, given: LogsArguments, call: Call) -> Logs:
    """Read the last lines that the services of any clone have printed, with secrets masked."""
    live = connection.readable(given.clone)
    by_service: dict[str, list[str]] = {}
    for label, line in live.logs(given.services, given.tail, follow=False):
        by_service.setdefault(label, []).append(clipped(line, LONGEST_LINE))
    crashes = (crash.message.partition(". Its last log lines")[0] for _, crash in live.crashes())
    return Logs(
        logs={label: _last(lines, LOG_CHARACTERS // len(by_service)) for label, lines in by_service.items()},
        warnings=briefly((*crashes, *live.notices())),
    )


def _last(lines: list[str], characters: int) -> list[str]:
    cut = len(lines) - 1
    characters -= len(lines[cut])
    while cut and (characters := characters - len(lines[cut - 1])) >= 0:
        cut -= 1
    return [f"({cut} earlier lines did not fit)", *lines[cut:]] if cut else lines
