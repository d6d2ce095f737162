"""When what a gateway has recorded goes into the project's file.

A trial or a command does that once it has ended well. For any other clone, its gateways do it as they go.
"""

import fcntl
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from envclone.clones.external.folder import GatewayFolder
from envclone.clones.external.messages import LARGEST_RECORDING, MEGABYTE
from envclone.ledger.home import CloneFolder
from envclone.model.errors import InputError, Problem


def publish_as_it_goes(clone: CloneFolder) -> None:
    for folder in GatewayFolder.recording(clone):
        folder.publishing.touch()


def publish_all(clone: CloneFolder, failure: str | None) -> Iterator[Problem]:
    """Unless there was a failure. It yields a warning for each file that is not written."""
    for folder in GatewayFolder.recording(clone):
        name, _, shown = json.loads(folder.destination.read_bytes())
        if complaint := f"was not recorded in {shown}, since {failure}" if failure else publish(folder):
            yield Problem("not-recorded", f"{name} {complaint}")


def publish(folder: GatewayFolder) -> str | None:
    """Returns what it left out and why, as the rest of a sentence about the third party."""
    from envclone.clones.external.har_reading import as_entry
    from envclone.clones.external.har_writing import write_har
    from envclone.clones.external.merging import earlier_entries, merge

    _, name, shown = json.loads(folder.destination.read_bytes())
    file = Path(name)
    try:
        recorded = [as_entry(json.loads(line)) for line in folder.entries.read_bytes().split(b"\n")[:-1]]
        if not recorded:
            return f"had no exchange to record, so {shown} was not written"
        with _turn_in(file.parent):
            lines, passed_over = merge(earlier_entries(file, shown), recorded)
            if sum(map(len, lines)) > LARGEST_RECORDING:
                limit = f"the limit of {LARGEST_RECORDING // MEGABYTE} MB"
                return f"was not recorded in {shown}, which would pass {limit}; delete it to start afresh"
            write_har(lines, file, folder.path)
    except InputError as error:
        return f"was not recorded: {error}"
    except OSError as error:
        return f"could not be recorded in {shown}: {error.strerror}"
    if passed_over:
        requests = "1 request" if passed_over == 1 else f"{passed_over} requests"
        return f"answered {requests} only with errors, so {shown} keeps the earlier replies; delete it to record errors"
    return None


@contextmanager
def _turn_in(folder: Path) -> Iterator[None]:
    """Several clones may add to one file. The lock is on its folder, since the file itself is replaced."""
    folder.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
