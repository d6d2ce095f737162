import asyncio
from collections import Counter
from dataclasses import dataclass, field

from envclone.faults.item_clock import ItemClock
from envclone.hub.aws.resources import Resources
from envclone.hub.backends import Backends
from envclone.hub.hits import ArmedRule
from envclone.hub.route import Route
from envclone.hub.watch.operations import EdgeOperations


@dataclass
class Lane:
    """What the connections of one route share. Of `rules`, each has those that are for its replicas."""

    route: Route
    backends: Backends
    rules: list[ArmedRule]
    calls: Counter[tuple[str, str]]
    aws_resources: Resources
    operations: EdgeOperations
    hidden: Counter[tuple[str, str]]
    """Grows whenever a caller sends what may be requests, on a connection that the hub cannot read."""
    item_clock: ItemClock = field(default_factory=ItemClock)
    """All the lanes of a hub have the same one."""
    callee_speaks_first: bool = False
    errands: set[asyncio.Task[None]] = field(default_factory=set)
    """Work that outlives its connection. The hub cancels it when it closes."""
