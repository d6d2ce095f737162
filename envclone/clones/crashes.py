"""Which services of running clones have died, as far as their keepers say at once."""

import threading
from collections.abc import Sequence
from contextlib import suppress

from envclone.clones import channel
from envclone.graph.plan import service_of
from envclone.ledger.clones import CloneRecord
from envclone.ledger.home import Home
from envclone.runtimes.process.identity import this_machine

PATIENCE_SECONDS = 2.0
Crashed = Sequence[str] | None
"""None if that cannot be told."""


def crashed_services(records: Sequence[CloneRecord]) -> dict[str, Crashed]:
    """By the clone's id. All are asked at once, so that keepers which hang cost one wait between them."""
    found: dict[str, Crashed] = dict.fromkeys(record.id for record in records)

    def ask(record: CloneRecord) -> None:
        socket = Home.of_user().folder_of(record.id).control_socket
        # A keeper of another version may answer anything, and its clone must still be listed.
        with suppress(Exception):
            crashes = channel.ask(socket, "crashes", (False,), PATIENCE_SECONDS)
            found[record.id] = sorted({service_of(name) for name, _ in crashes})

    running = (record for record in records if record.state == "running" and record.machine == this_machine())
    threads = [threading.Thread(target=ask, args=(record,), daemon=True) for record in running]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    return found
