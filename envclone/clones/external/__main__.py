"""`python -m envclone.clones.external ORDER`: the gateway of one third party, as a process of its clone."""

import asyncio
import os
import signal
import socket
import sys
from functools import partial
from pathlib import Path

from envclone.clones import channel
from envclone.clones.external.folder import GatewayOrder
from envclone.clones.external.gateway import Gateway
from envclone.clones.external.proxy import Proxy
from envclone.hub.network.tls_front import server_context
from envclone.model.errors import InputError
from envclone.runtimes.process.ports import LOOPBACK

KEEPER_SECONDS = 60


def ask_for_secrets(control_socket: Path) -> list[str]:
    with socket.socket(socket.AF_UNIX) as connection, channel.socket_address(control_socket) as address:
        connection.settimeout(KEEPER_SECONDS)
        connection.connect(address)
        connection.sendall(channel.encode(("secrets", ())))
        return list(channel.receive(connection))


async def run(order_file: Path) -> None:
    order: GatewayOrder = channel.decode(order_file.read_bytes()[channel.LENGTH.size :])
    try:
        order_file.write_text(order.identity)  # OpenSSL reads a key only from a file.
        context = server_context(str(order_file)) if order.proxies else None
    finally:
        order_file.unlink()
    gateway = Gateway(order, partial(ask_for_secrets, order.clone.control_socket))
    ending = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, ending.set)
    # The proxies come first, since the keeper takes an open port for readiness.
    kept: list[object] = [Proxy(each, context, order.never, gateway.log) for each in order.proxies if context]
    kept += [await asyncio.start_server(gateway.serve, LOOPBACK, p, backlog=socket.SOMAXCONN) for p in order.ports]
    if gateway.recorder:
        kept.append(asyncio.create_task(gateway.recorder.keep_publishing()))
    await ending.wait()
    if gateway.recorder:
        gateway.recorder.catch_up()
    os._exit(0)


if __name__ == "__main__":
    try:
        asyncio.run(run(Path(sys.argv[1])))
    except InputError as error:
        sys.exit(str(error))
