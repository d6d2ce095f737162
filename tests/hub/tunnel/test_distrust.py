"""What the host does with a hub that breaks the rules. The test plays the hub."""

import asyncio
import json
import pickle
import socket

import pytest

from envclone.hub.network.layout import Layout
from envclone.hub.tunnel.dialing import dial_outside
from envclone.hub.tunnel.remote import RemoteHub
from envclone.hub.tunnel.wire import HEADER, MAX_FRAME, Kind, Wire
from tests.hub.rig import Rig, is_silent, read


class PlayedRig(Rig):
    async def make_hub(self, aws_resources):
        async def account():
            return "closed"

        near, far = socket.socketpair()
        far.settimeout(20)
        self._sockets.append(far)
        self.far, wire = far, Wire()
        hub = RemoteHub(wire, Layout({}, ()), account)
        await asyncio.get_running_loop().connect_accepted_socket(lambda: wire, near)
        return hub

    def next_frame(self):
        kind, number, size = HEADER.unpack(read(self.far, HEADER.size))
        return kind, number, read(self.far, size)

    def answered(self, method, value):
        answer = asyncio.run_coroutine_threadsafe(method(), self._loop)
        self.far.sendall(control(self.next_frame()[1], {"value": value}))
        return answer.result(20)


@pytest.fixture
def rig():
    with PlayedRig() as rig:
        yield rig


def control(number, message):
    payload = message if isinstance(message, bytes) else json.dumps(message).encode()
    return HEADER.pack(Kind.CONTROL, number, len(payload)) + payload


def test_only_a_backend_that_is_registered_now_can_be_reached(rig):
    withdrawn, registered, bystander = rig.server(), rig.server(), rig.server()
    for server in (withdrawn, registered):
        rig.call(rig.hub.set_backends, "stock.api", [server.getsockname()])
        rig.next_frame()
    for number, server in ((2, withdrawn), (4, bystander)):
        rig.far.sendall(control(number, ["backend", "stock.api", *server.getsockname()]))
        assert rig.next_frame() == (Kind.RESET, number, b"")
    rig.far.sendall(control(6, ["backend", "stock.api", *registered.getsockname()]))
    registered.accept()[0].close()
    assert (is_silent(withdrawn), is_silent(bystander)) == (True, True)


NONSENSE = {
    "a pickle": control(2, pickle.dumps({"value": 1})),
    "an unknown request": control(2, ["shell", "true"]),
    "a port that is not a number": control(2, ["outside", "localhost", "80"]),
    "a channel of the host's": control(1, ["backend", "stock.api", "127.0.0.1", 0]),
    "a channel that is used twice": control(2, ["backend", "stock.api", "127.0.0.1", 0]) * 2,
    "an unknown kind of frame": HEADER.pack(99, 0, 0),
    "an endless frame": HEADER.pack(Kind.DATA, 2, MAX_FRAME + 1),
}


@pytest.mark.parametrize("frames", NONSENSE.values(), ids=NONSENSE.keys())
def test_nonsense_cuts_the_hub_off(rig, frames):
    rig.far.sendall(frames)
    assert rig.call(rig.hub.ended).startswith("the hub was cut off")


def test_an_answer_is_checked_and_made_safe_to_print(rig):
    assert rig.answered(rig.hub.refused, [["web", "a\x1b[2J", None]]) == [("web", "a [2J", None)]
    with pytest.raises(ConnectionError, match="malformed answer to calls"):
        rig.answered(rig.hub.calls, [["web", "db.5432", "many"]])


POLICIES = {
    "an allowed name": ("localhost", ["localhost"], [], True),
    "the host's own name in Docker": ("Host.Docker.Internal.", ["*.internal"], [], True),
    "a name that is not allowed": ("localhost", ["host.docker.internal"], [], False),
    "another port": ("localhost", ["localhost:1"], [], False),
    "never wins": ("localhost", ["*"], ["local*"], False),
    "never names where the name leads": ("localhost", ["*"], ["127.*"], False),
    "never names the host's loopback": ("host.docker.internal", ["*"], ["127.0.0.1"], False),
    "another spelling of the address": ("0x7f.1", ["*"], ["127.0.0.1"], False),
}


@pytest.mark.parametrize(("name", "allow", "never", "reaches"), POLICIES.values(), ids=POLICIES.keys())
def test_the_host_applies_policy_itself(name, allow, never, reaches):
    with socket.create_server(("127.0.0.1", 0)) as server:
        dial = dial_outside(name, server.getsockname()[1], Layout({}, (), tuple(allow), tuple(never)))
        if reaches:
            with asyncio.run(dial) as sock:
                assert sock.getpeername() == server.getsockname()
        else:
            with pytest.raises(PermissionError, match="policy"):
                asyncio.run(dial)
