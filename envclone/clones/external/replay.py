"""Answering from a recording, by exact match."""

import json
import re
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from difflib import SequenceMatcher
from typing import AnyStr, NamedTuple
from urllib.parse import parse_qsl, unquote, urlencode

from envclone.clones.external.messages import Reply, Request, UnreadableError, header
from envclone.clones.external.scrubbing import Scrubber
from envclone.clones.external.volatile import addressed_to, mcp_housekeeping, steady

BOUNDARY = re.compile(r'multipart/.*boundary="?([^";]+)', re.I)
MOST_COMPARED, LONGEST_TARGET = 500, 200
BEFORE, AFTER = 20, 40


class MissError(LookupError):
    """The message names the request, and the entry that is nearest."""


class Key(NamedTuple):
    """A scrubbed request, less what two clients, or two runs, may spell differently."""

    method: str
    target: str
    body: bytes

    @classmethod
    def of(cls, request: Request) -> "Key":
        path, _, query = request.target.partition("?")
        path = re.sub("%(?!2[Ff5]|3[Ff])[0-7][0-9A-Fa-f]", lambda found: unquote(found[0]), path)
        return cls(request.method, path + (f"?{_form(query)}" if query else ""), _body(request, path))

    def __str__(self) -> str:
        return f"{self.method} {self.target[:LONGEST_TARGET]}"


class Replay:
    def __init__(self, exchanges: Iterable[tuple[Request, Reply]], scrubber: Scrubber, secrets: Iterable[str]) -> None:
        self._scrubber = scrubber
        self._replies: dict[Key, deque[Reply]] = {}
        # Apart, so that what a browser's file holds is not looked for in the requests to come.
        (of_file := Scrubber()).know(secrets)
        for request, reply in exchanges:
            with suppress(UnreadableError):
                self._replies.setdefault(Key.of(of_file.request(request)), deque()).append(reply)

    def answer(self, request: Request) -> Reply:
        """Repeats get their replies in order, and then the last one again. Raises MissError."""
        try:
            key = Key.of(self._scrubber.request(request))
        except UnreadableError as error:
            raise MissError(f"{request.method} {request.target}, whose body {error}") from None
        if replies := self._replies.get(key):
            return addressed_to(request, replies.popleft() if len(replies) > 1 else replies[0])
        if reply := mcp_housekeeping(request):
            return reply
        raise MissError(f"{key}; {self._nearest(key)}")

    def _nearest(self, key: Key) -> str:
        if bodies := [other.body for other in self._replies if other[:2] == key[:2]]:
            same, body = max((_alike_for(key.body, body), body) for body in bodies)
            theirs, ours = (_around(same, each) for each in (body, key.body))
            return f"the nearest is {key} with another body: it has {theirs} where this one has {ours}"
        if not self._replies:
            return "it has no entries"
        alike = sorted(self._replies, key=lambda other: -_alike_for(other.target, key.target))
        nearest = max(alike[:MOST_COMPARED], key=lambda other: SequenceMatcher(None, str(other), str(key)).ratio())
        return f"the nearest is {nearest}"


def _form(text: str) -> str:
    pairs = parse_qsl(text, keep_blank_values=True, errors="surrogateescape")
    return urlencode(sorted(pairs, key=lambda pair: pair[0]), safe="*/:,", errors="surrogateescape")


def _body(request: Request, path: str) -> bytes:
    with suppress(ValueError, RecursionError):
        return json.dumps(steady(path, json.loads(request.body)), sort_keys=True).encode()
    kind = header(request.headers, "content-type")
    if boundary := BOUNDARY.match(kind):
        return request.body.replace(boundary[1].encode("latin-1"), b"boundary")
    if kind.lower().startswith("application/x-www-form-urlencoded"):
        return _form(request.body.decode(errors="surrogateescape")).encode()
    return request.body


def _alike_for(one: AnyStr, other: AnyStr) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((at for at, (ours, theirs) in pairs if ours != theirs), min(len(one), len(other)))


def _around(place: int, body: bytes) -> str:
    return f"`{body[max(0, place - BEFORE) : place + AFTER].decode(errors='replace')}`" if body else "none"
