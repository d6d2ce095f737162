"""An ASGI application in front of ministack's, which takes the keeper's orders."""

import asyncio
import hmac
import json
import os
import threading
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from envclone.cloud.emulator import KEY_FILE, KEY_HEADER, ORDERS_PATH, stores
from envclone.cloud.emulator.places import Places

Receive = Callable[[], Awaitable[dict[str, Any]]]
Send = Callable[[dict[str, Any]], Awaitable[None]]
Application = Callable[[dict[str, Any], Receive, Send], Awaitable[None]]

DELIVERY_SECONDS = 2.0
LOOK_EVERY = 0.002
RECONFIGURES = "/_ministack/config"


class Steered:
    def __init__(self, ministack: Application) -> None:
        self._ministack = ministack
        self._key = os.urandom(16).hex().encode()
        with open(KEY_FILE, "wb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.write(self._key)
        self._calls: set[asyncio.Task[Any]] = set()
        self._lasting: set[threading.Thread] = set()
        self._is_reconfigured = False

    async def __call__(self, scope: dict[str, Any], receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._ministack(scope, receive, send)
        elif scope["path"].startswith(ORDERS_PATH) and self._has_key(scope):
            await self._answer(scope["path"].removeprefix(ORDERS_PATH), receive, send)
        else:
            self._lasting = self._lasting or set(threading.enumerate())
            self._is_reconfigured |= scope["path"] == RECONFIGURES
            call = asyncio.current_task()
            assert call
            self._calls.add(call)
            try:
                await self._ministack(scope, receive, send)
            finally:
                self._calls.discard(call)

    def _has_key(self, scope: dict[str, Any]) -> bool:
        return hmac.compare_digest(dict(scope["headers"]).get(KEY_HEADER.encode(), b""), self._key)

    async def _answer(self, verb: str, receive: Receive, send: Send) -> None:
        body, message = b"", {"more_body": True}
        while message.get("more_body"):
            body += (message := await receive()).get("body", b"")
        answer: dict[str, object]
        try:
            answer = {"result": await self._obey(verb, json.loads(body))}
        except Exception as error:
            answer = {"error": str(error) or type(error).__name__}
        await send({"type": "http.response.start", "status": 200, "headers": []})
        await send({"type": "http.response.body", "body": json.dumps(answer).encode()})

    async def _obey(self, verb: str, arguments: dict[str, Any]) -> bool:
        if verb == "empty":
            return await self._empty()
        if verb == "save":
            # A delivery to a paused service cannot end. It is lost to the copy, as is any call in flight.
            deadline = time.monotonic() + DELIVERY_SECONDS
            while self._is_delivering() and time.monotonic() < deadline:
                await asyncio.sleep(LOOK_EVERY)
        {"save": stores.save, "load": stores.load}[verb](Path(arguments["folder"]), Places(**arguments["places"]))
        return True

    async def _empty(self) -> bool:
        """False if only a new process is sure to keep nothing."""
        # A long poll outlives its caller, and an upload may be half read.
        await asyncio.sleep(LOOK_EVERY)
        deadline = time.monotonic() + DELIVERY_SECONDS
        while self._calls and time.monotonic() < deadline:
            for call in self._calls:
                call.cancel()
            await asyncio.sleep(LOOK_EVERY)
        if self._calls or self._is_reconfigured or self._is_delivering() or stores.used_services() - stores.PLAIN:
            return False
        stores.empty()
        return True

    def _is_delivering(self) -> bool:
        """Notifications, imports and the like run in threads that outlast the call which caused them."""
        return any(
            not thread.name.startswith(("ministack-worker", "dynamodb-ttl-reaper"))
            for thread in set(threading.enumerate()) - self._lasting
        )
