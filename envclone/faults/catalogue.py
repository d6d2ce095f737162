"""Every kind of fault, by the name that users write. `lose-reply` is the class `LoseReply` in `lose_reply.py`."""

from collections.abc import Mapping
from importlib import import_module

NAMES = (
    "latency",
    "bandwidth",
    "slice",
    "truncate",
    "refuse",
    "reset",
    "blackhole",
    "partition",
    "dns",
    "error",
    "throttle",
    "respond",
    "revoke",
    "duplicate",
    "lose-reply",
    "cut-stream",
    "slow-stream",
    "mutate",
    "kill",
    "restart",
    "pause",
    "cpu",
    "memory",
    "disk-full",
    "corrupt",
    "rotate",
    "command",
)


def _kind(name: str) -> type:
    kind: type = getattr(import_module(f"envclone.faults.{name.replace('-', '_')}"), name.title().replace("-", ""))
    return kind


KINDS: Mapping[str, type] = {name: _kind(name) for name in NAMES}
