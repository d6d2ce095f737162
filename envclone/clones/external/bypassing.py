"""Catching a process that calls an intercepted host directly, since its client ignores HTTPS_PROXY."""

import socket
from contextlib import suppress

import psutil

from envclone.graph.external_plan import Origin
from envclone.runtimes.process.table import process_table


def is_connected(clone_id: str, service: str, origin: Origin) -> bool:
    """Clients keep a connection for some seconds after a call. One that is already closed is not seen."""
    peers = set[str]()
    for entry in process_table():
        if entry.mark.startswith(f"{clone_id}/{service}/"):
            with suppress(psutil.Error):
                remotes = (connection.raddr for connection in psutil.Process(entry.pid).net_connections("tcp"))
                peers |= {
                    remote.ip.removeprefix("::ffff:") for remote in remotes if remote and remote.port == origin.port
                }
    # Only now, so that a replay which nothing goes round does not even look the name up.
    return bool(peers) and bool(peers & _addresses(origin))


def _addresses(origin: Origin) -> set[str]:
    try:
        return {str(found[4][0]) for found in socket.getaddrinfo(origin.host, origin.port, type=socket.SOCK_STREAM)}
    except OSError:
        return set()  # Then the process has not found it either.
