"""Ending with envclone, even if that is killed while an import hangs."""

import os
import select
import shutil
import signal


def end_with_parent(scratch: str, most_seconds: int) -> None:
    """Standard input is a pipe that envclone holds open. Ordinarily envclone ends this group, with the watcher in it.

    The watcher is a process, since an import may never let a thread run.
    """
    group = os.getpid()
    if os.fork() == 0:
        try:
            select.select([0], [], [], most_seconds)
            os.setpgid(0, 0)
            os.killpg(group, signal.SIGKILL)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
            os._exit(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
