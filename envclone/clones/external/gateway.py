"""What stands for a third party behind the hub. Faults act before it, so it sees and records none of their answers."""

import asyncio
import json
import re
from collections.abc import Callable
from contextlib import closing, suppress
from urllib.parse import urlsplit

import h11

from envclone.clones.external.connection import Connection, headers_of, on_the_wire
from envclone.clones.external.folder import GatewayFolder, GatewayOrder
from envclone.clones.external.har_reading import read_har
from envclone.clones.external.log import Log
from envclone.clones.external.messages import MEGABYTE, OF_FRAMING, Reply, Request, header, without
from envclone.clones.external.recording import Recorder
from envclone.clones.external.replay import MissError, Replay
from envclone.clones.external.rewriting import for_caller
from envclone.clones.external.scrubbing import Scrubber
from envclone.clones.external.upstream import UnreachableError, Upstream, verifying_context

LARGEST_REQUEST = 64 * MEGABYTE
EVENT_END = re.compile(rb"(?<=\n\n)|(?<=\r\n\r\n)")


class UnfitError(Exception):
    """A request that is not passed on. The message continues a sentence that starts with the third party's name."""


class Gateway:
    def __init__(self, order: GatewayOrder, secrets: Callable[[], list[str]]) -> None:
        """`secrets` are the clone's, which grow while it runs. Raises InputError."""
        plan, folder = order.plan, GatewayFolder.of(order.clone, order.name)
        self._order, self._secrets, self._scrubber = order, secrets, Scrubber()
        self._scrubber.know(known := secrets())
        self.log = Log(order.name, folder, self._scrubber)
        self.recorder = Recorder(plan, folder, self._scrubber, self.log) if plan.record else None
        self._replay: Replay | None = None
        if plan.replay:
            self._replay = Replay(read_har(plan.replay, plan.shown_file, plan.origin), self._scrubber, known)
        self._context = verifying_context() if plan.origin.scheme == "https" and not plan.replay else None

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        caller = Connection(h11.SERVER, reader, writer)
        with closing(caller), closing(Upstream(self._order, self._context, self.recorder, caller)) as upstream:
            try:
                while isinstance(head := await caller.receive(), h11.Request):
                    await self._exchange(head, caller, upstream)
                    if not caller.next_cycle():
                        break
            except (OSError, h11.RemoteProtocolError):
                caller.reset()
            except Exception as error:
                self.log.trouble(f"failed a call through a bug in envclone: {error!r}", spoils_trial=True)
                caller.reset()

    async def _exchange(self, head: h11.Request, caller: Connection, upstream: Upstream) -> None:
        method, target = head.method.decode(), head.target.decode()
        try:
            request = Request(method, _path_and_query(method, target), headers_of(head), await _read_body(caller))
            self._scrubber.learn_from(request.headers)
            if self._replay or self.recorder:
                with suppress(OSError, EOFError):  # The keeper has gone, and so makes no more of them.
                    self._scrubber.know(self._secrets())
            status = await (self._answer(self._replay, request, caller) if self._replay else upstream.exchange(request))
        except MissError as miss:
            cause = f"has no entry in {self._order.plan.shown_file} for {miss}"
            await self._fail("replay_miss", cause, method, caller)
        except (UnreachableError, UnfitError) as error:
            await self._fail("not_sent", str(error), method, caller)
        except (OSError, h11.RemoteProtocolError) as error:
            self.log.say(f"{method} {target} broke off: {error}")
            raise
        else:
            self.log.say(f"{method} {target} {status}")

    async def _answer(self, replay: Replay, request: Request, caller: Connection) -> int:
        reply, plan = replay.answer(request), self._order.plan
        headers = for_caller(reply.headers, plan.origin, request, is_intercepted=plan.intercept)
        await _send(Reply(reply.status, headers, reply.body, reply.reason), request.method, caller)
        return reply.status

    async def _fail(self, kind: str, cause: str, method: str, caller: Connection) -> None:
        message = self.log.trouble(cause, spoils_trial=True)
        body = json.dumps({"error": {"type": f"envclone_{kind}", "message": f"envclone: {message}"}}).encode()
        headers = (("Content-Type", "application/json"), ("X-Should-Retry", "false"))
        await _send(Reply(502, headers, body, "Bad Gateway"), method, caller)


def _path_and_query(method: str, target: str) -> str:
    if method == "CONNECT":
        raise UnfitError("was sent a CONNECT, and is no proxy")
    if target.startswith("/"):
        return target
    try:
        url = urlsplit(target)
    except ValueError:
        raise UnfitError("was sent a request with no path") from None
    return f"/{url.path.removeprefix('/')}" + (f"?{url.query}" if url.query else "")


async def _read_body(caller: Connection) -> bytes:
    if caller.http.they_are_waiting_for_100_continue:
        await caller.send(h11.InformationalResponse(status_code=100, headers=[]))
    body = bytearray()
    while isinstance(event := await caller.receive(), h11.Data):
        body += event.data
        if len(body) > LARGEST_REQUEST:
            raise UnfitError(f"was sent a request larger than the limit of {LARGEST_REQUEST // MEGABYTE} MB")
    return bytes(body)


async def _send(reply: Reply, method: str, caller: Connection) -> None:
    headers, parts = without(reply.headers, *OF_FRAMING), [reply.body]
    if method == "HEAD" or reply.status in (204, 304):
        size, parts = header(reply.headers, "content-length"), []
        headers += (("Content-Length", size),) if method == "HEAD" and re.fullmatch("[0-9]{1,18}", size) else ()
    elif header(headers, "content-type").startswith("text/event-stream"):
        parts = EVENT_END.split(reply.body)  # A chunk for each event, as a server sends them.
    else:
        headers += (("Content-Length", str(len(reply.body))),)
    head = h11.Response(status_code=reply.status, headers=on_the_wire(headers), reason=reply.reason)
    await caller.send(head, *(h11.Data(part) for part in parts if part), h11.EndOfMessage())
