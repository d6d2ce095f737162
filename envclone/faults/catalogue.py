"""Every kind of fault, by the name that users write."""

from collections.abc import Mapping

from envclone.faults.blackhole import Blackhole
from envclone.faults.dns import Dns
from envclone.faults.error import Error
from envclone.faults.kill import Kill
from envclone.faults.latency import Latency
from envclone.faults.lose_reply import LoseReply
from envclone.faults.partition import Partition
from envclone.faults.pause import Pause
from envclone.faults.refuse import Refuse
from envclone.faults.reset import Reset
from envclone.faults.restart import Restart

KINDS: Mapping[str, type] = {
    "latency": Latency,
    "refuse": Refuse,
    "reset": Reset,
    "blackhole": Blackhole,
    "partition": Partition,
    "dns": Dns,
    "error": Error,
    "lose-reply": LoseReply,
    "kill": Kill,
    "restart": Restart,
    "pause": Pause,
}
