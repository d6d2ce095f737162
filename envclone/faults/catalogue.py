"""Every kind of fault, by the name that users write."""

from collections.abc import Mapping

from envclone.faults.bandwidth import Bandwidth
from envclone.faults.blackhole import Blackhole
from envclone.faults.command import Command
from envclone.faults.corrupt import Corrupt
from envclone.faults.cpu import Cpu
from envclone.faults.cut_stream import CutStream
from envclone.faults.disk_full import DiskFull
from envclone.faults.dns import Dns
from envclone.faults.duplicate import Duplicate
from envclone.faults.error import Error
from envclone.faults.kill import Kill
from envclone.faults.latency import Latency
from envclone.faults.lose_reply import LoseReply
from envclone.faults.memory import Memory
from envclone.faults.mutate import Mutate
from envclone.faults.partition import Partition
from envclone.faults.pause import Pause
from envclone.faults.refuse import Refuse
from envclone.faults.reset import Reset
from envclone.faults.respond import Respond
from envclone.faults.restart import Restart
from envclone.faults.revoke import Revoke
from envclone.faults.rotate import Rotate
from envclone.faults.slice import Slice
from envclone.faults.slow_stream import SlowStream
from envclone.faults.throttle import Throttle
from envclone.faults.truncate import Truncate

KINDS: Mapping[str, type] = {
    "latency": Latency,
    "bandwidth": Bandwidth,
    "slice": Slice,
    "truncate": Truncate,
    "refuse": Refuse,
    "reset": Reset,
    "blackhole": Blackhole,
    "partition": Partition,
    "dns": Dns,
    "error": Error,
    "throttle": Throttle,
    "respond": Respond,
    "revoke": Revoke,
    "duplicate": Duplicate,
    "lose-reply": LoseReply,
    "cut-stream": CutStream,
    "slow-stream": SlowStream,
    "mutate": Mutate,
    "kill": Kill,
    "restart": Restart,
    "pause": Pause,
    "cpu": Cpu,
    "memory": Memory,
    "disk-full": DiskFull,
    "corrupt": Corrupt,
    "rotate": Rotate,
    "command": Command,
}
