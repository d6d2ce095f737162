"""Rules for one replica of a callee."""

import grpc
import pytest

from envclone.faults.blackhole import Blackhole
from envclone.faults.duplicate import Duplicate
from envclone.faults.error import Error
from envclone.faults.latency import Latency
from envclone.faults.partition import Partition
from envclone.faults.refuse import Refuse
from envclone.faults.rule import Strand
from tests.hub.http2.stock import Client, Stock
from tests.hub.messages import GET, OK, read_status
from tests.hub.rig import EDGE, FOREVER, PATIENCE, eventually, is_reset, is_silent, passes, read, turns_away


def on(replica):
    return frozenset([Strand(EDGE, callee=replica)])


class Pair:
    """Two replicas, which are bare sockets."""

    def __init__(self, rig, protocol):
        self._rig = rig
        self.servers = {1: rig.server(), 2: rig.server()}
        self.address = rig.route(protocol, None)
        self.serve(1, 2)

    def serve(self, *numbers):
        self._rig.call(self._rig.hub.set_backends, EDGE[1], {n: self.servers[n].getsockname() for n in numbers})

    def send(self):
        caller = self._rig.connect(self.address)
        caller.sendall(GET)
        return caller

    def receive(self, number):
        callee = self._rig.own(self.servers[number].accept()[0])
        assert read(callee, len(GET)) == GET
        return callee

    def open(self, number):
        caller, callee = self.send(), self.receive(number)
        assert passes(callee, caller, OK)
        return caller, callee


every_protocol = pytest.mark.parametrize("protocol", ["tcp", "http", "auto"])


@every_protocol
def test_new_connections_take_turns_and_only_that_replicas_are_hit(rig, protocol):
    pair = Pair(rig, protocol)
    rule = rig.add(Refuse(), strands=on(2))
    for _ in range(3):
        pair.open(1)
        assert turns_away(pair.address, GET)
    assert rig.remove(rule) == 3
    pair.open(1), pair.open(2)


@every_protocol
@pytest.mark.parametrize("fault", [Latency(FOREVER), Blackhole(), Partition()], ids=repr)
def test_it_reaches_the_open_connections_of_that_replica_alone(rig, protocol, fault):
    pair = Pair(rig, protocol)
    spared, (caller, callee) = pair.open(1), pair.open(2)
    rule = rig.add(fault, strands=on(2))
    if fault == Partition():
        assert is_reset(caller)
    else:
        caller.sendall(GET)
        if protocol != "tcp" and fault != Blackhole():
            assert read(callee, len(GET)) == GET
            callee.sendall(OK)
        assert eventually(lambda: rig.fired(rule))
        assert is_silent(caller)
    assert passes(*spared, GET)
    assert passes(*spared[::-1], OK)
    assert rig.remove(rule) == 1


def test_a_replica_keeps_its_number_while_another_is_down_and_when_it_moves(rig):
    pair = Pair(rig, "http")
    rule = rig.add(Error(), strands=on(1))
    pair.serve(2)
    pair.open(2), pair.open(2)
    pair.servers[1] = rig.server()
    pair.serve(1, 2)
    assert read_status(pair.send()) == 503
    pair.open(2)
    assert rig.remove(rule) == 1


def test_a_connection_that_only_the_hub_has_answered_moves_on_when_its_replica_goes(rig):
    pair = Pair(rig, "http")
    rig.add(Error(501), strands=on(1))
    second = rig.add(Error(502), strands=on(2))
    caller = pair.send()
    assert read_status(caller) == 501
    pair.serve(2)
    caller.sendall(GET)
    assert read_status(caller) == 502
    rig.remove(second)
    caller.sendall(GET)
    assert passes(pair.receive(2), caller, OK)


def test_a_duplicate_for_one_replica_goes_to_that_one(rig):
    pair = Pair(rig, "http")
    rule = rig.add(Duplicate(), strands=on(1))
    caller = pair.send()
    pair.receive(1).sendall(OK)
    pair.receive(1).sendall(OK)
    assert read(caller, len(OK)) == OK
    assert eventually(lambda: rig.fired(rule) == 1)
    assert is_silent(pair.servers[2])


def test_a_duplicate_goes_to_the_next_replica_and_takes_nobodys_turn(rig):
    pair = Pair(rig, "http")
    rig.add(Duplicate())
    for original, copy in [(1, 2), (2, 1)]:
        caller = pair.send()
        pair.receive(original).sendall(OK)
        pair.receive(copy).sendall(OK)
        assert read(caller, len(OK)) == OK


def test_a_duplicate_does_not_slip_past_a_fault_on_another_replica(rig):
    pair = Pair(rig, "http")
    rig.add(Duplicate())
    rig.add(Partition(), strands=on(2))
    pair.send()
    pair.receive(1).sendall(OK)
    assert is_silent(pair.servers[2])
    pair.receive(1)


@pytest.mark.parametrize("fault", [Error(), Refuse()], ids=repr)
def test_grpc_channels_are_hit_by_their_replica_whether_open_or_new(rig, fault):
    stocks, clients = [Stock(), Stock()], []
    address = rig.route("grpc", [stock.address for stock in stocks])

    def connect():
        clients.append(Client(address))
        return clients[-1]

    try:
        for _ in stocks:
            grpc.channel_ready_future(connect().channel).result(PATIENCE)
        rule = rig.add(fault, strands=on(1))
        assert [client.status() for client in clients] == ["UNAVAILABLE", "OK"]
        assert (connect().status(), stocks[0].seen) == ("UNAVAILABLE", [])
        assert rig.remove(rule) >= 2
        assert (clients[0].status(), stocks[0].seen) == ("OK", [b"hi"])
    finally:
        for client in clients:
            client.channel.close()
        for stock in stocks:
            stock.server.stop(0).wait()


@every_protocol
def test_uses_grow_only_for_the_replica_that_is_sent_something_and_outlast_its_connection(rig, protocol):
    pair = Pair(rig, protocol)
    first, second = pair.open(1), pair.open(2)
    before = rig.call(rig.hub.uses)
    assert passes(*second, GET)
    for sock in (*first, *second):
        sock.close()
    assert eventually(lambda: not rig.open_links())
    assert rig.call(rig.hub.uses) == before | {(EDGE[1], 2): before[EDGE[1], 2] + 1}
