"""Which envers a name in a target stands for."""

from envclone.graph.plan import edge_name
from envclone.graph.system import System
from envclone.model.enver import plain_name
from envclone.model.target import End


def envers_named(name: str, system: System) -> list[str]:
    """`stock` is every version, and `stock@v2` the one at that ref. They are spelled as in edges."""
    service, _, ref = name.partition("@")
    envers = system.definition.envers

    def is_at_ref(other: str) -> bool:
        return other == name or (other in envers and ref in (envers[other].ref, *envers[other].other_refs))

    versions = (other for other in system.contracts if edge_name(plain_name(other)) == service)
    return [edge_name(other) for other in versions if not ref or is_at_ref(other)]


def whole_name(end: End, system: System) -> End:
    """In `stock@release/1`, the number may be part of the ref and no replica."""
    return End(str(end)) if end.replica is not None and envers_named(str(end), system) else end
