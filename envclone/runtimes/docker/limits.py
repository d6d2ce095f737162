"""A container's limits on CPU and memory, as the engine's `update` takes them."""

from collections.abc import Mapping
from typing import Any

from envclone.runtimes.protocol import FaultError

PERIOD = 100_000
LEAST_MEMORY = 6 << 20


def cpu_settings(options: Mapping[str, Any], share: float | None) -> dict[str, int]:
    """`options` are the container's own. The engine refuses to mix the two ways of stating a quota."""
    period, quota = options.get("cpu_period") or PERIOD, max(options.get("cpu_quota", 0), 0)
    own = options.get("cpus") or quota / period
    if share is not None and 0 < own <= share:
        raise FaultError(f"it is already limited to {own:.0%} of a core; give it a smaller `share`")
    if options.get("cpus"):
        return {"NanoCpus": round((share or own) * 1e9)}
    if share is None:
        return {"CpuQuota": quota or -1, "CpuPeriod": period}
    return {"CpuQuota": round(share * PERIOD), "CpuPeriod": PERIOD}


def memory_settings(options: Mapping[str, Any], limit: int | None, of_host: int) -> dict[str, int]:
    """A limit cannot be unset, so one that it never had becomes all that the host has."""
    own, reserved = options.get("mem_limit", 0), options.get("mem_reservation", 0)
    if limit is None:
        memory, swap = own or max(of_host, reserved), options.get("memswap_limit") or 2 * own
        # The engine does not pass -1 on to a running container, whose memory then cannot rise past the fault's swap.
        swap = swap if swap > 0 else memory + of_host
        return {"Memory": memory, "MemorySwap": swap, "MemoryReservation": reserved}
    limit = max(limit, LEAST_MEMORY)
    if limit >= (most := own or of_host):
        raise FaultError(f"it can have only {most >> 20}MiB as it is; give it a smaller `limit`")
    return {"Memory": limit, "MemorySwap": limit, "MemoryReservation": min(reserved, limit)}
