"""Real traffic, as it is held against a schema."""

from dataclasses import dataclass


@dataclass(frozen=True)
class HttpMessage:
    headers: tuple[tuple[str, str], ...]
    """With names in lower case."""
    body: bytes | None
    """With its content coding undone. None if it was not kept whole."""


@dataclass(frozen=True)
class HttpRequest(HttpMessage):
    method: str
    target: str
    """The path and the query, as they were sent."""


@dataclass(frozen=True)
class HttpReply(HttpMessage):
    status: int
