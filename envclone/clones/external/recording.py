"""Keeping the exchanges with a real third party."""

import asyncio
import json
import os
import time

from envclone.clones.external.folder import GatewayFolder
from envclone.clones.external.har_reading import as_entry
from envclone.clones.external.har_writing import Timing, har_entry, har_messages
from envclone.clones.external.log import Log
from envclone.clones.external.messages import LARGEST_RECORDING, MEGABYTE, Reply, Request, UnreadableError
from envclone.clones.external.publishing import publish
from envclone.clones.external.scrubbing import Scrubber
from envclone.graph.external_plan import ExternalPlan

# Some clients sign each request anew, so the whole cannot be searched for each new credential.
SEARCHED_AGAIN = MEGABYTE
LOOK_EVERY = 0.1
REST_PER_SECOND_OF_WRITING = 10


class Recorder:
    def __init__(self, plan: ExternalPlan, folder: GatewayFolder, scrubber: Scrubber, log: Log) -> None:
        self._plan, self._folder, self._scrubber, self._log = plan, folder, scrubber, log
        self._file = folder.entries.open("a+b", buffering=0)
        self._size = 0
        self._is_published = True
        self._searched_for: set[str] = set()

    def add(self, request: Request, reply: Reply, timing: Timing) -> None:
        try:
            entry = har_entry(self._plan.origin, *self._scrubber.exchange(request, reply), timing)
            self._scrub_earlier()
            self._append(json.dumps(entry).encode() + b"\n")
        except UnreadableError as error:
            self.skip(request, f"a body {error}")
        except OSError as error:
            self._file.truncate(self._size)
            self.skip(request, str(error))

    def skip(self, request: Request, reason: str) -> None:
        what = f"{request.method} {request.target}"
        self._log.trouble(f"answered {what}, and that was not recorded: {reason}", spoils_trial=False)

    async def keep_publishing(self) -> None:
        while True:
            began = time.monotonic()
            self.catch_up()
            await asyncio.sleep(max(LOOK_EVERY, (time.monotonic() - began) * REST_PER_SECOND_OF_WRITING))

    def catch_up(self) -> None:
        if not self._is_published and self._folder.publishing.exists():
            self._is_published = True
            if complaint := publish(self._folder):
                self._log.trouble(complaint, spoils_trial=False)

    def _append(self, line: bytes) -> None:
        if self._size + len(line) > LARGEST_RECORDING:
            raise OSError(f"the recording has reached its limit of {LARGEST_RECORDING // MEGABYTE} MB")
        if self._file.write(line) != len(line):
            raise OSError("the disk is full")
        self._size, self._is_published = self._size + len(line), False

    def _scrub_earlier(self) -> None:
        """A login may hand out a credential under any name. Only its use, later on, shows what it is."""
        spellings = set(self._scrubber.spellings())
        new = [json.dumps(spelling)[1:-1].encode() for spelling in spellings - self._searched_for]
        latest = os.pread(self._file.fileno(), SEARCHED_AGAIN, max(0, self._size - SEARCHED_AGAIN)) if new else b""
        if found := [spelling for spelling in new if spelling in latest]:
            lines = self._folder.entries.read_bytes().splitlines(keepends=True)
            clean = (self._scrubbed(line) if any(each in line for each in found) else line for line in lines)
            draft = self._folder.entries.with_suffix(".new")
            self._size, self._is_published = draft.write_bytes(b"".join(clean)), False
            draft.replace(self._folder.entries)
            self._file.close()
            self._file = self._folder.entries.open("a+b", buffering=0)
        self._searched_for = spellings

    def _scrubbed(self, line: bytes) -> bytes:
        written, _, request, reply = as_entry(json.loads(line))
        assert reply is not None, "only answered requests are recorded"
        messages = har_messages(self._plan.origin, *self._scrubber.exchange(request, reply))
        return json.dumps(written | messages).encode() + b"\n"
