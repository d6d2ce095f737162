"""How many clones this machine or the cluster, and the policy, have room for."""

import math
import os
from contextlib import suppress
from pathlib import Path

import psutil

from envclone.clones.owner import current_owner
from envclone.clones.registry import is_forsaken
from envclone.graph.clusters import plan_cluster
from envclone.graph.containers import container_of
from envclone.graph.system import System
from envclone.ledger.clones import CloneLedger
from envclone.ledger.home import Home
from envclone.model.errors import CloneError, PolicyError, Problem
from envclone.runtimes.kubernetes.locator import Locator
from envclone.runtimes.kubernetes.needs import needs_of

MEGABYTE = 1 << 20
BYTES_BESIDE_SERVICES, BYTES_OF_A_REPLICA = 300 * MEGABYTE, 100 * MEGABYTE
USABLE_SHARE = 0.75
MOST_CLONES = 16
CGROUP = Path("/sys/fs/cgroup")


def affordable(system: System, owner: str | None = None) -> int:
    """One clone for each core, or a cluster's fill, as far as free memory and the policy go. At least 1."""
    if cluster := plan_cluster(system):
        most = int(min(_in_cluster(system, cluster.context), _free_bytes() * USABLE_SHARE / BYTES_BESIDE_SERVICES))
    else:
        most = min(MOST_CLONES, _cores(), int(_free_bytes() * USABLE_SHARE / _bytes_of(system)))
    if (allowed := system.definition.settings.policy.limits.clones) is not None:
        owner, clones = owner or current_owner(), CloneLedger(Home.of_user()).all(str(system.definition.project))
        most = min(most, allowed - sum(clone.owner == owner and not is_forsaken(clone) for clone in clones))
    return max(1, most)


def _in_cluster(system: System, context: str) -> float:
    """A quota is taken at its word on a cluster that adds nodes. Otherwise there must also be room."""
    locator = Locator.of(context, os.environ)
    from envclone.runtimes.kubernetes.cluster import Cluster
    from envclone.runtimes.kubernetes.room import clones_within, room_in

    settings = system.definition.settings.kubernetes
    contained = (contract for name, contract in system.contracts.items() if system.in_container(name))
    each = needs_of(container_of(contract, system, {}) for contract in contained)
    allowed = clones_within(settings.quota.pods, settings.quota.cpu, settings.quota.memory, each)
    if allowed < 1:
        asks = f"{each.pods} pods, {each.cpu:.2f} cores and {math.ceil(each.memory / MEGABYTE)}MiB"
        at = system.definition.settings.origin.at("kubernetes", "quota")
        raise PolicyError(
            Problem("over-quota", f"kubernetes.quota has no room for one clone, which asks for {asks}", at)
        )
    if allowed < math.inf and "schedule_within" in settings.model_fields_set:
        return allowed
    try:
        with Cluster(locator) as cluster:
            room = room_in(cluster, each)
    except OSError as error:
        raise CloneError(str(error)) from None
    # Unasked, a search takes no more of a cluster that others share than it could of a large machine.
    most = allowed if allowed < math.inf else _cores() if room is None else MOST_CLONES
    return most if room is None else min(most, room)


def _bytes_of(system: System) -> int:
    """An estimate, but for services that state a limit."""
    return BYTES_BESIDE_SERVICES + sum(
        each.run.replicas * int((each.compose and each.compose.options.get("mem_limit")) or BYTES_OF_A_REPLICA)
        for each in system.contracts.values()
        if each.run
    )


def _cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError):
        quota, period = map(int, (CGROUP / "cpu.max").read_text().split())
        return min(cores, math.ceil(quota / period))
    return cores


def _free_bytes() -> int:
    free: int = psutil.virtual_memory().available
    with suppress(OSError, ValueError):
        used = dict(line.split() for line in (CGROUP / "memory.stat").read_text().splitlines()).get("anon", 0)
        return min(free, int((CGROUP / "memory.max").read_text()) - int(used))
    return free
