"""What a caller hands a new keeper."""

from collections.abc import Mapping
from dataclasses import dataclass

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
    engine: str = ""
    """The Docker engine's endpoint, as text."""
    hub_image: str = ""
    cluster: str = ""
    """The cluster's locator, as text."""
