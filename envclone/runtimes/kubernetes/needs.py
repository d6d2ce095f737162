"""What a clone asks of the scheduler."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from envclone.model.container import Container

HUB_CPU, HUB_BYTES = 0.05, 48 << 20
HELPER_CPU, HELPER_BYTES = 0.01, 16 << 20
REPLICA_CPU, REPLICA_BYTES = 0.05, 64 << 20
"""What each asks for, where no file says."""
PODS_AT_A_DEPOT = 8


@dataclass(frozen=True)
class Needs:
    pods: int
    cpu: float
    memory: int


def limits_of(container: Container) -> tuple[float | None, int | None]:
    """Cores and bytes."""
    options = container.options
    cores = options.get("cpus") or max(options.get("cpu_quota", 0), 0) / (options.get("cpu_period") or 100_000)
    return cores or None, options.get("mem_limit") or None


def requests_of(container: Container) -> tuple[float, int]:
    """A limit on memory is also asked for, since a node that lacks it kills, where one short of CPU only slows."""
    cores, most = limits_of(container)
    memory = container.options.get("mem_reservation") or most or REPLICA_BYTES
    return min(REPLICA_CPU, cores or REPLICA_CPU), min(memory, most or memory)


def needs_of(containers: Iterable[Container]) -> Needs:
    replicas = [container for container in containers for _ in range(container.replicas)]
    asked = [requests_of(replica) for replica in replicas]
    depots = math.ceil(sum(bool(replica.mounts) for replica in replicas) / PODS_AT_A_DEPOT)
    return Needs(
        1 + len(replicas) + depots,
        HUB_CPU + sum(cores for cores, _ in asked) + depots * HELPER_CPU,
        HUB_BYTES + sum(memory for _, memory in asked) + depots * HELPER_BYTES,
    )
