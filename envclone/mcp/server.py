"""The protocol's side: listing tools, running each call in a thread, progress, cancellation, and the end."""

import asyncio
import json
import os
import signal
import threading
import time
from collections.abc import Mapping
from concurrent.futures import Future
from contextlib import suppress
from itertools import count
from typing import Any, NoReturn

from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.shared.exceptions import MCPError
from pydantic import ValidationError

import envclone
from envclone.load.validation import problems_of
from envclone.mcp.call import LOOK_EVERY, Call, CancelledError
from envclone.mcp.connection import Connection
from envclone.mcp.listing import INSTRUCTIONS, TOOLS, listed
from envclone.mcp.refusals import explain
from envclone.mcp.terms import Terms
from envclone.mcp.tool import Tool, clipped
from envclone.mcp.worker import as_bug
from envclone.model.errors import EnvcloneError, InputError, PolicyError, Problem
from envclone.model.suggest import suggest

HEARTBEAT_SECONDS = 5.0
"""Clients give up on a call that shows no progress."""
QUIET_SECONDS = 1.0
"""Between two reports of progress. A search has news several times a second."""
CLOSING_SECONDS = 30.0
MOST_CALLS = 32
LONGEST_NAME = 128


def serve(terms: Terms) -> NoReturn:
    terms.bind_process()
    asyncio.run(_Service(Connection(terms)).run())


class _Service:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._calls: dict[Call, threading.Thread] = {}

    async def run(self) -> NoReturn:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, self._end, 130)
        server: Server[Any] = Server(
            "envclone",
            version=envclone.__version__,
            instructions=INSTRUCTIONS,
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
        )
        try:
            async with stdio_server() as (reader, writer):
                await server.run(reader, writer, server.create_initialization_options())
        except* ConnectionError:
            pass
        self._end(0)

    def _end(self, code: int) -> NoReturn:
        """It exits at once, since the SDK's thread that reads the input cannot be stopped."""
        try:
            calls, deadline = dict(self._calls), time.monotonic() + CLOSING_SECONDS
            for call in calls:
                call.cancelled.set()
            self._connection.close()
            for thread in calls.values():
                thread.join(max(0, deadline - time.monotonic()))
        finally:
            os._exit(code)

    async def _list_tools(self, context: object, params: types.PaginatedRequestParams | None) -> types.ListToolsResult:
        if params and params.cursor:
            raise MCPError(types.INVALID_PARAMS, "the tools fit on one page, so there is no cursor")
        return types.ListToolsResult(tools=list(map(listed, TOOLS.values())))

    async def _call_tool(
        self, context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        if params.name not in TOOLS:
            name = clipped(params.name, LONGEST_NAME)
            raise MCPError(types.INVALID_PARAMS, f"there is no tool {name!r}; {suggest(name, TOOLS)}")
        if len(self._calls) >= MOST_CALLS:
            return self._failure(PolicyError(Problem("busy", f"{MOST_CALLS} calls are under way; wait for one to end")))
        call, outcome = Call(), Future[types.CallToolResult]()
        thread = self._calls[call] = threading.Thread(target=self._work, args=(params, call, outcome), daemon=True)
        thread.start()
        try:
            return await _attend(context, call, asyncio.wrap_future(outcome))
        except BaseException:
            call.cancelled.set()
            raise

    def _work(self, params: types.CallToolRequestParams, call: Call, outcome: Future[types.CallToolResult]) -> None:
        try:
            reply = _reply(self._run_tool(TOOLS[params.name], params.arguments or {}, call))
        except EnvcloneError as error:
            reply = self._failure(error)
        except CancelledError:
            reply = self._failure(EnvcloneError(Problem("interrupted", "interrupted")))
        except Exception as error:
            reply = self._failure(as_bug(error))
        del self._calls[call]
        with suppress(RuntimeError):  # The event loop may have closed.
            outcome.set_result(reply)

    def _failure(self, error: EnvcloneError) -> types.CallToolResult:
        return _reply(explain(error, self._connection.terms), is_error=True)

    def _run_tool(self, tool: Tool, arguments: Mapping[str, Any], call: Call) -> dict[str, Any]:
        try:
            given = tool.arguments.model_validate(arguments)
        except ValidationError as error:
            raise InputError(*problems_of(error, None)) from None
        return tool.run(self._connection, given, call).model_dump(mode="json", exclude_defaults=True)


async def _attend(
    context: ServerRequestContext[Any], call: Call, outcome: asyncio.Future[types.CallToolResult]
) -> types.CallToolResult:
    steps, told, latest = count(1), time.monotonic() - QUIET_SECONDS, ["working"]
    while True:
        await asyncio.wait([outcome], timeout=LOOK_EVERY)
        is_done, silence = outcome.done(), time.monotonic() - told
        news = call.take_news() if is_done or silence > QUIET_SECONDS else []
        if news or (not is_done and silence > HEARTBEAT_SECONDS):
            latest, told = news or latest[-1:], time.monotonic()
            for line in latest:
                await context.session.report_progress(next(steps), None, _as_unicode(line))
        if is_done:
            return outcome.result()


def _reply(content: Mapping[str, Any], *, is_error: bool = False) -> types.CallToolResult:
    text = _as_unicode(json.dumps(content, ensure_ascii=False, separators=(",", ":")))
    # TypeScript clients hold an error's structured content to the output schema too, and would hide the error.
    structured = None if is_error else json.loads(text)
    return types.CallToolResult(
        content=[types.TextContent(type="text", text=text)], structured_content=structured, is_error=is_error
    )


def _as_unicode(text: str) -> str:
    """A file's name need not be UTF-8, and the SDK cannot send one that is not."""
    return text.encode(errors="replace").decode()
