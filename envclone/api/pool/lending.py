"""`envclone.ClonePool`."""

import queue
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Self

from envclone.api.checking import cautions
from envclone.api.clone import Clone, Quiet
from envclone.api.cloning import CloneOptions, plan_admitted
from envclone.api.gates import admit_clone
from envclone.api.pool.slot import Slot
from envclone.clones.constellations import pack
from envclone.clones.live import LiveClone
from envclone.clones.owner import current_owner
from envclone.graph.edge_profiles import background_rules, required_profile
from envclone.graph.schemas import Schemas
from envclone.graph.system import System
from envclone.ledger.home import Home
from envclone.model.errors import CloneError, InputError

MOST_CLONES = 64


class _Lent(Clone):
    def __init__(self, live: LiveClone, constellation: System, give_back: Callable[[], None]) -> None:
        self._held: LiveClone | None = live
        self._constellation, self._give_back, self._name = constellation, give_back, live.record.name

    @property
    def _live(self) -> LiveClone:  # type: ignore[override]
        if self._held is None:
            raise CloneError(f"the clone {self._name} has gone back to its pool")
        return self._held

    @property
    def name(self) -> str:
        return self._name

    def close(self) -> None:
        held, self._held = self._held, None
        if held:
            self._give_back()


class ClonePool:
    """Clones that are started before they are needed, and renewed after each use. Made by `Project.pool`."""

    def __init__(self, _system: System, _services: Sequence[str], _size: int, /) -> None:
        if type(_size) is not int or not 1 <= _size <= MOST_CLONES:
            raise InputError(f"size: {_size!r} is not a whole number from 1 to {MOST_CLONES}")
        part = self._part = _system.constellation(_services)
        plan = plan_admitted(_system, Schemas(part), CloneOptions())
        self._plan = replace(
            plan, background=background_rules(required_profile(_system), part), constellation=pack(part)
        )
        for warning in cautions(part):
            Quiet().warn(warning)
        admit_clone(plan)
        self._slots = [Slot(Home.of_user(), current_owner()) for _ in range(_size)]
        self._ready: queue.SimpleQueue[tuple[Slot, Exception | None] | None] = queue.SimpleQueue()
        self._warming: dict[Slot, threading.Thread] = {}
        self._lock, self._is_closed = threading.Lock(), False
        for slot in self._slots:
            self._warm(slot)

    def wait(self) -> None:
        """Wait until each clone that is not in use is ready, or has failed to start."""
        with self._lock:
            threads = list(self._warming.values())
        for thread in threads:
            thread.join()

    def clone(self, *, timeout: float | None = None) -> Clone:
        """A clone that nobody has used, as soon as there is one. Closing it gives it back. `timeout` is in seconds."""
        try:
            ready = None if self._is_closed else self._ready.get(timeout=timeout)
        except queue.Empty:
            raise CloneError(f"no clone of the pool was free within {timeout}s") from None
        if ready is None or self._is_closed:
            self._ready.put(None)  # For the next one who waits.
            raise CloneError("the pool is closed")
        slot, error = ready
        try:
            if error:
                raise error
            return _Lent(slot.take(self._plan), self._part, lambda: self._warm(slot))
        except BaseException:
            self._warm(slot)
            raise

    def close(self) -> None:
        """Remove every clone, also those in use."""
        with self._lock:
            self._is_closed = True
        self._ready.put(None)
        for slot in self._slots:
            slot.give_up()
        self.wait()
        for slot in self._slots:
            slot.empty()

    def _warm(self, slot: Slot) -> None:
        def prestart() -> None:
            try:
                slot.prestart(self._plan)
            except Exception as error:
                self._ready.put((slot, error))
            else:
                self._ready.put((slot, None))

        with self._lock:
            if not self._is_closed:
                self._warming[slot] = threading.Thread(target=prestart, daemon=True)
                self._warming[slot].start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<ClonePool of {len(self._slots)}>"
