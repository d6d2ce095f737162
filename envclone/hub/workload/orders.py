"""What a trial tells the sender in its clone. An order is pickled, and each answer is a JSON object."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from envclone.hub.workload.steps import PreparedStep
from envclone.hub.workload.visits import TimeLimit

LEASE_SECONDS = 5.0
"""A sender that hears nothing for this long while it sends has lost its trial, and stops."""
PAGE_BYTES = 128 << 10
MOST_BACKLOG_BYTES = 64 << 20


class Script(NamedTuple):
    """What all phases share."""

    steps: Sequence[PreparedStep]
    saved: dict[str, Any]
    cookies: dict[str, str]
    limit: TimeLimit
    rate: float
    seed: int
    reuse: bool
    names_items: bool
    most_in_flight: int


class Phase(NamedTuple):
    name: str
    first: int
    """The index of its first pass."""
    passes: int
    keeps_replies: bool


class Open(NamedTuple):
    id: str
    script: Script


class Drive(NamedTuple):
    """Its answer is the next page of events. With only an id, it also serves to read the clock."""

    id: str
    phase: Phase | None = None
    """The next one, which waits for `start`."""
    items: Sequence[str] = ()
    """The next ones, each as JSON."""
    outside: Mapping[str, str] | None = None
    """The values of the other references, if they have changed."""
    start: bool = False
    stop: bool = False
    """Start no more passes, but finish those under way."""


class Close(NamedTuple):
    id: str
