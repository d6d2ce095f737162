"""The edges that a clone's hub has seen."""

from collections.abc import Mapping
from dataclasses import dataclass

from envclone.graph.plan import AWS, WORKLOAD, Edge


@dataclass(frozen=True, order=True)
class Observation:
    consumer: str
    producer: str
    product: str
    calls: int


def observations(calls: Mapping[Edge, int]) -> list[Observation]:
    """Between services. What came from outside the clone, and AWS calls that name no resource, are left out."""
    return sorted(
        Observation(caller.strip('"'), producer.strip('"'), product, count)
        for (caller, callee), count in calls.items()
        if count and caller not in (WORKLOAD, AWS)
        for producer, _, product in [callee.rpartition(".")]
        if producer and producer != caller
    )
