"""How many clones this machine, and the policy, have room for."""

import math
import os
from contextlib import suppress
from pathlib import Path

import psutil

from envclone.clones.owner import current_owner
from envclone.clones.registry import is_forsaken
from envclone.graph.system import System
from envclone.ledger.clones import CloneLedger
from envclone.ledger.home import Home

MEGABYTE = 1 << 20
BYTES_BESIDE_SERVICES, BYTES_OF_A_REPLICA = 300 * MEGABYTE, 100 * MEGABYTE
USABLE_SHARE = 0.75
MOST_CLONES = 16
CGROUP = Path("/sys/fs/cgroup")


def affordable(system: System, owner: str | None = None) -> int:
    """One clone for each core, as far as free memory and `policy.limits.clones` go. At least 1."""
    most = min(MOST_CLONES, _cores(), int(_free_bytes() * USABLE_SHARE / _bytes_of(system)))
    if (allowed := system.definition.settings.policy.limits.clones) is not None:
        owner, clones = owner or current_owner(), CloneLedger(Home.of_user()).all(str(system.definition.project))
        most = min(most, allowed - sum(clone.owner == owner and not is_forsaken(clone) for clone in clones))
    return max(1, most)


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
