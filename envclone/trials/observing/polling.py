"""Asking services for their state at a steady pace, by a way on which no fault acts."""

import asyncio
import json
import time
from collections.abc import Iterator, Mapping
from typing import Any

import aiohttp
from yarl import URL

from envclone.faults.item_clock import HEADER, traceparent
from envclone.hub.workload.failures import MOST_BODY_BYTES, StepError
from envclone.trials.client import failure_of
from envclone.trials.observing.room import Room
from envclone.trials.observing.run import Poll

POLL_EVERY, PATIENCE_SECONDS = 0.1, 1.0


class Poller:
    def __init__(self, urls: Mapping[str, str], cookies: Mapping[str, str], seed: int, room: Room) -> None:
        """`urls` are by address."""
        self.polls: list[Poll] = []
        self._urls, self._seed, self._room = urls, seed, room
        self._headers = {"Cookie": "; ".join(f"{name}={value}" for name, value in cookies.items())} if cookies else {}
        self._latest: dict[str, tuple[bytes, Any]] = {}
        self._failures: dict[str, str] = {}
        self._answered_at = 0.0

    async def keep_polling(self, session: aiohttp.ClientSession) -> None:
        """One round at a time, so that readings are in order and a slow service is not swamped."""
        due = time.monotonic()
        while True:
            due = max(due + POLL_EVERY, time.monotonic())
            await asyncio.sleep(due - time.monotonic())
            await self.poll(session)

    async def poll(self, session: aiohttp.ClientSession) -> None:
        """Its time is that of its last reply, so that nothing seems to have been known before it was."""
        self._answered_at = time.monotonic()
        replies = await asyncio.gather(*(self._reply(session, address) for address in self._urls))
        if self._room.take(0):
            self.polls.append(Poll(self._answered_at, dict(zip(self._urls, replies, strict=True))))

    def silences(self) -> Iterator[str]:
        for address, why in self._failures.items():
            if address not in self._latest:
                yield f"`GET {address}` never answered with JSON: {why}"

    async def _reply(self, session: aiohttp.ClientSession, address: str) -> Any:
        try:
            async with asyncio.timeout(PATIENCE_SECONDS):
                body = await self._body(session, address)
            # State seldom changes, and equal readings share their memory.
            if address not in self._latest or self._latest[address][0] != body:
                self._latest[address] = body, json.loads(body)
                self._room.take(len(body))
        except TimeoutError:
            self._failures[address] = f"no answer in {PATIENCE_SECONDS:.0f}s"
        except StepError as error:
            self._failures[address] = str(error)
        except (ValueError, RecursionError):
            self._failures[address] = "the reply is not JSON"
        else:
            self._answered_at = time.monotonic()
            return self._latest[address][1]
        return None

    async def _body(self, session: aiohttp.ClientSession, address: str) -> bytes:
        # What a service calls in order to answer must not be taken for the work of an item.
        headers = {**self._headers, HEADER: traceparent("poll", len(self.polls), self._seed)}
        url, body = URL(self._urls[address], encoded=True), bytearray()
        try:
            async with session.get(url, headers=headers, allow_redirects=False) as reply:
                while chunk := await reply.content.readany():
                    body += chunk
                    if len(body) > MOST_BODY_BYTES:
                        raise StepError(f"the reply is over {MOST_BODY_BYTES >> 20} MB")
        except (aiohttp.ClientError, OSError) as error:
            raise failure_of(error) from None
        if not 200 <= reply.status < 300:
            raise StepError(f"status {reply.status}")
        return bytes(body)
