"""What answers on a stack's ports of the hub while that stack is destroyed, once the hub has died."""

import socket
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from envclone.cloud.embedded import emulator_command, emulator_environment
from envclone.ledger.home import CloneFolder
from envclone.runtimes.process.family import Family
from envclone.runtimes.process.ports import LOOPBACK
from envclone.runtimes.process.table import MARK_VARIABLE
from envclone.runtimes.protocol import Address
from envclone.runtimes.pulumi.record import StackFolder, StackRecord

EMULATOR_SECONDS = 60


@contextmanager
def stand_ins(clone: CloneFolder, folder: StackFolder, record: StackRecord) -> Iterator[None]:
    """Raises OSError if something else has taken one of the ports, which the stack must then not call."""
    with ExitStack() as stack:
        for hub_port, service, host, port in dict.fromkeys(map(tuple, record.routes)):
            listener = stack.enter_context(socket.create_server((LOOPBACK, hub_port)))
            # The port of a service that has ended may be another's by now.
            if Family(f"{clone.clone_id}/{service}").members():
                threading.Thread(target=_relay, args=(listener, (host, port)), daemon=True).start()
                stack.callback(_shut, listener)
                continue
            listener.close()
            if hub_port == record.cloud_port:
                stack.enter_context(_empty_cloud(clone, folder, record))
        yield


def _relay(listener: socket.socket, backend: Address) -> None:
    with suppress(OSError):
        while True:
            threading.Thread(target=_join, args=(listener.accept()[0], backend), daemon=True).start()


def _join(near: socket.socket, backend: Address) -> None:
    with near, suppress(OSError), socket.create_connection(backend) as far:
        replies = threading.Thread(target=_pour, args=(far, near), daemon=True)
        replies.start()
        _pour(near, far)
        replies.join()


def _pour(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_WR)


def _shut(listener: socket.socket) -> None:
    with suppress(OSError):
        listener.shutdown(socket.SHUT_RDWR)


@contextmanager
def _empty_cloud(clone: CloneFolder, folder: StackFolder, record: StackRecord) -> Iterator[None]:
    """What the stack had in the clone's cloud goes with that cloud. Its providers need only be told so."""
    data = Path(tempfile.mkdtemp(prefix="cloud-", dir=folder.path))
    environment = emulator_environment(record.cloud_port, data, record.environment["AWS_ENDPOINT_URL"])
    environment |= {"HOME": str(data), "TMPDIR": str(data), MARK_VARIABLE: f"{clone.clone_id}/{record.service}/cloud"}
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        emulator_command(), env=environment, cwd=data, stdin=quiet, stdout=quiet, stderr=quiet
    ) as cloud:
        try:
            deadline = time.monotonic() + EMULATOR_SECONDS
            while cloud.poll() is None and time.monotonic() < deadline and not _listens(record.cloud_port):
                time.sleep(0.05)
            yield
        finally:
            cloud.kill()


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0
