"""The edges that a clone's hub has seen."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from envclone.graph.plan import AWS, WORKLOAD, Edge, service_of

if TYPE_CHECKING:
    from envclone.graph.system import System


@dataclass(frozen=True, order=True)
class Observation:
    consumer: str
    producer: str
    product: str
    calls: int


def observations(calls: Mapping[Edge, int]) -> list[Observation]:
    """Between services. What came from outside the clone, and AWS calls that name no resource, are left out."""
    return sorted(
        Observation(service_of(caller), service_of(producer), product, count)
        for (caller, callee), count in calls.items()
        if count and caller not in (WORKLOAD, AWS)
        for producer, _, product in [callee.rpartition(".")]
        if producer and producer != caller
    )


def undeclared(calls: Mapping[Edge, int], system: "System") -> list[Observation]:
    """The products that services called without consuming them."""
    return [seen for seen in observations(calls) if not _is_declared(seen, system)]


def _is_declared(seen: Observation, system: "System") -> bool:
    from envclone.graph.wires import holder_of

    def behind(name: str) -> list[str]:
        """The hub cannot tell apart the services that share a network."""
        return [other for other in system.contracts if name in (other, holder_of(other, system))]

    producers = behind(seen.producer)
    for link in (link for consumer in behind(seen.consumer) for link in system.links_from[consumer]):
        if link.producer not in producers:
            continue
        producer = system.contracts[link.producer]
        is_named = seen.product in producer.provides and producer.promises(seen.product)
        # Where either end has no contract to name the product in, `depends_on` is all that a file can say.
        is_loose = not system.contracts[link.consumer].is_written or (link.product is None and not is_named)
        if link.product == seen.product or is_loose:
            return True
    return False
