from collections import Counter
from dataclasses import dataclass

from envclone.hub.aws.resources import Resources
from envclone.hub.backends import Backends
from envclone.hub.hits import ArmedRule
from envclone.hub.route import Route
from envclone.hub.watch.operations import EdgeOperations


@dataclass
class Lane:
    """What the connections of one route share. The hub changes `rules` in place, so open ones see each change."""

    route: Route
    backends: Backends
    rules: list[ArmedRule]
    calls: Counter[tuple[str, str]]
    aws_resources: Resources
    operations: EdgeOperations
    callee_speaks_first: bool = False
