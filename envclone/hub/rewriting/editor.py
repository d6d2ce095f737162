"""The hits that rewrite one side of an exchange, applied to each JSON value that passes there."""

import json
from collections.abc import Callable, Hashable
from functools import partial
from hashlib import md5
from random import Random
from typing import Any

from envclone.faults.edge import Rewrite
from envclone.faults.mutate import CANARY
from envclone.hub.hits import Encounter, Hit
from envclone.hub.rewriting.document import Document, is_same
from envclone.hub.rewriting.events import DONE, encode_json
from envclone.hub.rewriting.operations import Means, apply, plant

MOST_REMEMBERED = 100_000
MOST_FROZEN_BYTES = 64 << 20
MOST_CANARIES = 1000  # In one stream. Its later events share the last.

Edits = list[tuple[Hit, Rewrite]]


class Memory:
    """What one rule keeps between exchanges."""

    def __init__(self) -> None:
        self._turns: dict[Hashable, int] = {}
        self._frozen: dict[Hashable, str] = {}
        self._frozen_bytes = 0

    def next_turn(self, key: Hashable) -> int:
        turn = self._turns[key] = self._turns.pop(key, -1) + 1
        if len(self._turns) > MOST_REMEMBERED:
            del self._turns[next(iter(self._turns))]
        return turn

    def first_seen(self, source: Hashable, location: Hashable, text: str) -> str:
        """Raises ValueError when it can keep no more."""
        if (key := (source, location)) not in self._frozen:
            if len(self._frozen) >= MOST_REMEMBERED or self._frozen_bytes > MOST_FROZEN_BYTES:
                raise ValueError("too many frozen values")
            self._frozen[key] = text
            self._frozen_bytes += len(text)
        return self._frozen[key]


class Editor:
    def __init__(self, encounter: Encounter, side: str, *, is_aws: bool = False, is_for_model: bool = False) -> None:
        self.is_aws, self.is_for_model = is_aws, is_for_model
        self._encounter, self._side = encounter, side
        self._generators: dict[int, Random] = {}
        self._missed: set[int] = set()

    @property
    def edits(self) -> Edits:
        """Faults begin and end while a stream passes, and other messages use up their `first`."""
        hits = (hit for hit in self._encounter.rewrites if hit.rule.in_force and (hit.landed or not hit.rule.is_spent))
        pairs = ((hit, hit.action) for hit in hits)
        return [(hit, action) for hit, action in pairs if isinstance(action, Rewrite) and action.side == self._side]

    def miss(self) -> None:
        """The message could not be read, so a trial must not hold."""
        for hit, _ in self.edits:
            self._miss(hit)

    def edit_text(
        self, text: bytes, edits: Edits, *, must_be_json: bool = False, may_be_cut: bool = False
    ) -> bytes | None:
        """None if nothing changed."""
        if not (start := text.lstrip()[: len(DONE)]) or start == DONE or not edits:
            return None
        try:
            value = json.loads(text)
        except (ValueError, RecursionError):
            if must_be_json or (start.startswith((b"{", b"[")) and not may_be_cut):
                self.miss()
            return None
        return self.edit_value(value, edits, encode_json, lambda new: is_same(json.loads(new), json.loads(text)))

    def edit_value(
        self, value: Any, edits: Edits, encode: Callable[[Any], bytes], says_the_same: Callable[[bytes], bool]
    ) -> bytes | None:
        """The changed value as text, or None. `value` is used up."""
        planted: list[tuple[Hit, str | None]] = []
        try:
            for hit, rewrite in edits:
                document, means = Document(value), self._means(hit)
                apply(rewrite, document, means)
                if document.is_changed:
                    planted.append((hit, self._plant(hit, rewrite, document, means.canary)))
                value = document.closed()
            if self.is_aws and planted:
                _renew_digests(value)
            # A later fault can undo a change, and so can the encoding.
            if not planted or says_the_same(text := encode(value)):
                return None
        except (ValueError, RecursionError):
            self.miss()
            return None
        for hit, canary in planted:
            if not hit.landed:
                hit.rule.count_pick()
                hit.land()
            if canary and canary.encode() not in text:
                self._miss(hit)  # It was put where the message has no room, or a later fault removed it.
            elif canary and canary not in hit.canaries[-1:]:
                hit.canaries = (*hit.canaries, canary)
        return text

    def _plant(self, hit: Hit, rewrite: Rewrite, document: Document, canary: str) -> str | None:
        if rewrite.canary is not None and not plant(document, rewrite.canary, canary):
            self._miss(hit)
        return canary if rewrite.canary is not None or CANARY in str(rewrite.value) else None

    def _means(self, hit: Hit) -> Means:
        armed, exchange = hit.rule, self._encounter.exchange
        memory = armed.memory = armed.memory or Memory()
        if id(hit) not in self._generators:
            key = (exchange.edges[0], exchange.item)
            self._generators[id(hit)] = Random(f"{armed.rule.seed}/{key}/{memory.next_turn(key)}")
        rng = self._generators[id(hit)]
        canary = f"canary{rng.getrandbits(64):016x}" if len(hit.canaries) < MOST_CANARIES else hit.canaries[-1]
        source = (exchange.edges[0], exchange.path, exchange.operation, exchange.tool)
        return Means(rng, canary, partial(memory.first_seen, source))

    def _miss(self, hit: Hit) -> None:
        if id(hit) not in self._missed:
            self._missed.add(id(hit))
            hit.rule.escaped += 1


def _renew_digests(reply: Any) -> None:
    """SQS's clients compare each message that they receive with its digest."""
    messages = reply.get("Messages") if isinstance(reply, dict) else None
    for message in messages if isinstance(messages, list) else ():
        if isinstance(message, dict) and "MD5OfBody" in message and isinstance(body := message.get("Body"), str):
            message["MD5OfBody"] = md5(body.encode(errors="replace"), usedforsecurity=False).hexdigest()
