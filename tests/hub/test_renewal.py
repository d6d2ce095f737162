import socket

import pytest

from envclone.faults.error import Error
from tests.hub.messages import GET, OK
from tests.hub.rig import EDGE, eventually, is_reset, is_silent, passes, read


@pytest.mark.parametrize("protocol", ["tcp", "http"])
def test_nothing_that_was_sent_before_reaches_the_next_backend(rig, protocol):
    address = rig.route(protocol, None)
    held = rig.connect(address)
    held.sendall(GET)
    assert eventually(lambda: rig.open_links() == 1)

    def renew_with_one_unaccepted():
        waiting = rig.own(socket.create_connection(address))
        waiting.sendall(GET)
        rig.hub.renew()
        return waiting

    assert is_reset(rig.call(renew_with_one_unaccepted))
    assert is_reset(held)
    assert rig.calls() == {}
    server = rig.server()
    rig.call(rig.hub.set_backends, EDGE[1], [server.getsockname()])
    assert is_silent(server)


def test_rules_are_gone_and_callers_are_held_again(rig):
    server = rig.server()
    address = rig.route("http", [server.getsockname()])
    rig.add(Error())
    rig.call(rig.hub.renew)
    caller = rig.connect(address)
    caller.sendall(GET)
    assert is_silent(caller)
    assert is_silent(server)
    rig.call(rig.hub.set_backends, EDGE[1], [server.getsockname()])
    callee = rig.own(server.accept()[0])
    assert read(callee, len(GET)) == GET
    assert passes(callee, caller, OK)
    assert rig.calls() == {EDGE: 1}
