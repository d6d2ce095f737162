"""The clones of one connection. A tool that changes a clone can get it only from here."""

import os
import re
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from itertools import count

from envclone.clones.finding import find_running
from envclone.clones.live import LiveClone
from envclone.clones.owner import current_user
from envclone.clones.registry import Registry, is_forsaken
from envclone.ledger.clones import CloneRecord, name_taken
from envclone.ledger.home import Home
from envclone.mcp.call import LOOK_EVERY, Call
from envclone.mcp.terms import Terms
from envclone.model.errors import CloneError, InputError, PolicyError, Problem
from envclone.model.suggest import suggest

LONGEST_STEM = 90


class NameTakenError(InputError):
    """To go ahead under another name would let a caller that missed it use the old clone as if it were the new."""

    def __init__(self, name: str, free_name: str) -> None:
        message = f"the name {name} is taken, so nothing was started; {free_name} is free, or leave `name` out"
        super().__init__(Problem("name-taken", message))
        self.free_name = free_name


class Connection:
    def __init__(self, terms: Terms) -> None:
        self.terms, self._registry = terms, Registry(Home.of_user())
        self._clones: dict[str, LiveClone] = {}
        self._promised: set[str] = set()
        """The names of those that are starting."""
        self._naming, self._measuring = threading.Lock(), threading.Lock()

    def records(self) -> list[CloneRecord]:
        """Of every clone of the project, whoever owns it."""
        return self._registry.all(str(self.terms.root))

    def running(self) -> list[LiveClone]:
        return [live for live in list(self._clones.values()) if live.is_alive]

    def own(self, name: str) -> LiveClone:
        if (live := self._clones.get(name)) and live.is_alive:
            return live
        record = self._record(name)
        if record.owner == self.terms.owner:
            raise CloneError(f"the clone {name} is still starting, is being removed, or belongs to a trial")
        message = (
            f"the clone {name} belongs to {record.owner}, so you cannot change, use or remove it, and nothing can "
            "hand it over; make your own with `up`"
        )
        raise PolicyError(Problem("not-owner", message))

    def readable(self, name: str) -> LiveClone:
        if (live := self._clones.get(name)) and live.is_alive:
            return live
        return find_running(str(self.terms.root), self._record(name).name)

    def forkable(self, name: str) -> LiveClone:
        """A fork pauses its original for a moment. The user has agreed to that, and another connection has not."""
        live = self.readable(name)
        return live if live.record.owner == current_user() else self.own(name)

    def make(self, wanted: str | None, start: Callable[[str], LiveClone], call: Call) -> LiveClone:
        """`start` is given the name that was wanted, or else a random one."""
        stem = re.sub(r"[^\w.-]+", "-", self.terms.root.name).strip("-.")[:40] or "clone"
        name = f"{stem}-{os.urandom(4).hex()}" if wanted is None else wanted
        try:
            with self._promising(name):
                live = self._clones[name] = self._start(name, start, call)
                return live
        except InputError as error:
            if error.problems[0].code != "name-taken":
                raise
        taken, others = self._taken_names(), (f"{name[:LONGEST_STEM]}-{number}" for number in count(2))
        raise NameTakenError(name, next(other for other in others if other not in taken))

    def remove(self, name: str) -> None:
        """Also of one that has expired, unless its name has gone to another."""
        live = self._clones.get(name)
        if live is None or any(each.name == name and each.id != live.record.id for each in self.records()):
            live = self.own(name)
        live.remove()
        with self._naming:
            if self._clones.get(name) is live:
                del self._clones[name]

    @contextmanager
    def turn_to_measure(self, call: Call) -> Iterator[None]:
        """Two trials at once would slow each other, and so change each other's verdict."""
        if self._measuring.locked():
            call.progress("waiting", "for an earlier trial, comparison or exploration", False)
        while not self._measuring.acquire(timeout=LOOK_EVERY):
            call.stop_if_cancelled()
        try:
            yield
        finally:
            self._measuring.release()

    def close(self) -> None:
        """Their keepers would see to it, but a client may take the server's exit to mean that all is gone."""
        with suppress(CloneError):
            self._registry.remove_each([live.record for live in list(self._clones.values())])

    def _record(self, name: str) -> CloneRecord:
        records = self.records()
        if record := next((record for record in records if record.name == name), None):
            return record
        if name in self._clones:
            raise CloneError(f"the clone {name} is no longer running: it was removed, killed, or expired")
        message = f"no clone here is named {name!r}; {suggest(name, list(self._clones))}"
        raise InputError(Problem("unknown-clone", message))

    def _taken_names(self) -> set[str]:
        return self._promised | {record.name for record in self.records() if not is_forsaken(record)}

    @contextmanager
    def _promising(self, name: str) -> Iterator[None]:
        with self._naming:
            if name in self._taken_names():
                raise name_taken(name)
            self._promised.add(name)
        try:
            yield
        finally:
            self._promised.discard(name)

    def _start(self, name: str, start: Callable[[str], LiveClone], call: Call) -> LiveClone:
        """A service may take minutes to be ready. To cancel the wait is to remove the clone."""
        with ThreadPoolExecutor(1) as thread:
            starting = thread.submit(start, name)
            while not wait([starting], LOOK_EVERY).done:
                if call.cancelled.is_set():
                    ours = (name, self.terms.owner)
                    self._registry.remove_each([each for each in self.records() if (each.name, each.owner) == ours])
        if call.cancelled.is_set() and not starting.exception():
            starting.result().remove()
        call.stop_if_cancelled()
        return starting.result()
