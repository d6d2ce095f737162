"""Copying a pod's output as it comes. A stream that breaks is taken up where it stopped."""

import re
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress

from envclone.runtimes.kubernetes.cluster import LOST, NOT_FOUND, ApiError
from envclone.runtimes.kubernetes.pods import Pod
from envclone.runtimes.kubernetes.specs import MAIN
from envclone.runtimes.kubernetes.watch import lines_of

PAUSE, SILENCE_SECONDS = 0.3, 300.0
# The node's own time zone.
STAMP = re.compile(rb"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:\.\d+)?(Z|[+-]\d\d:\d\d) ")


def follow_log(pod: Pod, write: Callable[[bytes], None]) -> None:
    """Blocks until the container has ended, and all that it said is written."""
    # Lines can be asked for again only from the start of a second, and not all come again once the log is rotated.
    second, in_it = b"", Counter[bytes]()
    while not pod.is_gone:
        had_ended, to_skip = pod.has_ended, in_it.copy()
        query = {"container": MAIN, "timestamps": "true", "follow": str(not had_ended).lower()}
        query |= {"sinceTime": second.decode()} if second else {}
        try:
            for line in lines_of(pod.namespace.cluster.follow(f"{pod.path}/log", query, SILENCE_SECONDS)):
                if not (stamp := STAMP.match(line)):
                    continue  # The kubelet's own complaint.
                if to_skip[stamp[0]]:
                    to_skip[stamp[0]] -= 1
                    continue
                if (its := stamp[1] + stamp[2]) > second:
                    second, in_it = its, Counter()
                in_it[stamp[0]] += 1
                write(line[stamp.end() :])
        except ApiError as error:
            if error.status == NOT_FOUND:
                return
        except LOST:
            pass
        if had_ended:
            return
        if not pod.has_ended:
            time.sleep(PAUSE)


def whole_log(pod: Pod) -> bytes:
    """Blocks. Empty if it cannot be had."""
    with suppress(*LOST):
        query = {"container": MAIN, "limitBytes": 1 << 20}
        return b"".join(lines_of(pod.namespace.cluster.follow(f"{pod.path}/log", query, SILENCE_SECONDS)))
    return b""
