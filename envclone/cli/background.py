"""Going on in the background, so that git need not wait."""

import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path


def detach(log: Path, keep: Collection[int]) -> bool:
    """Fork. True in the child, which has left the terminal and holds no file but the log and those in `keep`."""
    output = os.open(log, os.O_WRONLY | os.O_APPEND)
    parent_waits, child_is_free = os.pipe()
    if os.fork():
        # A terminal that closes right after the commit must find the child gone from it.
        os.close(child_is_free)
        os.read(parent_waits, 1)
        return False
    os.setsid()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(output, 1)
    os.dup2(output, 2)
    # An editor that runs git waits for each pipe that it gave it to close.
    for descriptor in {int(path.name) for path in Path("/dev/fd").iterdir()} - {0, 1, 2, *keep}:
        with suppress(OSError):
            os.close(descriptor)
    return True
