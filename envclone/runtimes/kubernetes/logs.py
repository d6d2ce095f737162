"""Copying a pod's output as it comes. A stream that breaks is taken up where it stopped."""

import time
from collections.abc import Callable
from contextlib import suppress

from envclone.runtimes.kubernetes.cluster import LOST, NOT_FOUND, ApiError
from envclone.runtimes.kubernetes.pods import Pod
from envclone.runtimes.kubernetes.specs import MAIN
from envclone.runtimes.kubernetes.watch import lines_of

PAUSE, SILENCE_SECONDS = 0.3, 300.0
SECOND = len("2026-01-01T00:00:00")


def follow_log(pod: Pod, write: Callable[[bytes], None]) -> None:
    """Blocks until the container has ended, and all that it said is written."""
    second, in_it = b"", 0  # Lines can be asked for again only from the start of a second.
    while not pod.is_gone:
        had_ended, to_skip = pod.has_ended, in_it
        query = {"container": MAIN, "timestamps": "true", "follow": str(not had_ended).lower()}
        query |= {"sinceTime": f"{second.decode()}Z"} if second else {}
        try:
            for line in lines_of(pod.namespace.cluster.follow(f"{pod.path}/log", query, SILENCE_SECONDS)):
                stamp, _, text = line.partition(b" ")
                if not (stamp[:4].isdigit() and stamp.endswith(b"Z")):
                    continue  # The kubelet's own complaint.
                if to_skip:
                    to_skip -= 1
                    continue
                second, in_it = (stamp[:SECOND], 1) if stamp[:SECOND] > second else (second, in_it + 1)
                write(text)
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
