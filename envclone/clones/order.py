"""What a caller hands a new keeper."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from envclone.clones.places import Places
from envclone.graph.plan import Plan


@dataclass(frozen=True)
class Order:
    plan: Plan
    name: str
    owner: str
    caller: str
    """The identity of the process that sends this."""
    inherited: Mapping[str, str]
    """The few variables that every service gets from the caller."""
    places: Places = field(default_factory=dict)
    hub_image: str = ""
