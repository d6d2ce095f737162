"""Rules come and go while callers misbehave."""

import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from random import Random

import pytest

from envclone.faults.blackhole import Blackhole
from envclone.faults.error import Error
from envclone.faults.latency import Latency
from envclone.faults.lose_reply import LoseReply
from envclone.faults.refuse import Refuse
from envclone.faults.reset import Reset
from tests.hub.messages import GET, UPGRADE, post_head
from tests.hub.rig import eventually, free_port, send_reset

FAULTS = [Latency(0.01, 0.01), Refuse(), Reset(), Blackhole(), Error(), LoseReply()]
PIECES = [GET, GET * 3, GET[:9], UPGRADE, post_head(3) + b"abc", post_head(100_000) + bytes(100_000), b"\x16\x03\r\n"]


def misbehave(address, seed):
    rng = Random(seed)
    with suppress(OSError), socket.create_connection(address, timeout=0.02) as caller:
        for _ in range(rng.randrange(4)):
            caller.sendall(rng.choice(PIECES))
            if rng.random() < 0.6:
                caller.recv(1 << 16)
        if rng.random() < 0.3:
            send_reset(caller)
        else:
            caller.shutdown(socket.SHUT_WR)
            caller.recv(1 << 16)


@pytest.mark.parametrize("protocol", ["tcp", "http"])
def test_no_connection_is_left_and_nothing_raises(rig, echo, protocol):
    echo.socket.listen(512)
    address = rig.route(protocol, [echo.server_address] * 5 + [("127.0.0.1", free_port())])
    rng, rules = Random(1), []
    with ThreadPoolExecutor(8) as pool:
        for caller in [pool.submit(misbehave, address, seed) for seed in range(400)]:
            rules.append(rig.add(rng.choice(FAULTS), seed=str(rng.random()), probability=0.3))
            if len(rules) > 3:
                rig.remove(rules.pop(rng.randrange(len(rules))))
            caller.result()
    for rule in rules:
        rig.remove(rule)
    assert eventually(lambda: rig.open_links() == 0)
