"""Mistakes of other fault injectors in which traffic a fault reaches."""

import pytest

from envclone.faults.blackhole import Blackhole
from envclone.faults.error import Error
from envclone.faults.latency import Latency
from envclone.faults.lose_reply import LoseReply
from envclone.faults.refuse import Refuse
from envclone.faults.reset import Reset
from tests.hub.messages import GET, OK, read_status
from tests.hub.rig import EDGE, FOREVER, is_reset, passes, turns_away
from tests.hub.test_rules import both_relays, status


@both_relays
@pytest.mark.parametrize("fault", [Refuse(), Reset()], ids=repr)
def test_a_fault_can_be_installed_before_listening_and_every_hit_is_counted(rig, echo, protocol, fault):
    """Shopify/toxiproxy#148: some connections escaped a fault at probability 1."""
    rule = rig.add(fault)
    address = rig.route(protocol, [echo.server_address])
    assert all(turns_away(address, GET) for _ in range(30))
    assert (rig.remove(rule), rig.calls(), echo.seen) == (30, {EDGE: 30}, [])
    assert status(address) == 200


@both_relays
def test_probability_zero_is_identical_to_no_fault(rig, echo, protocol):
    """Shopify/toxiproxy#603: errors were reported at probability 0."""
    faults = [Latency(FOREVER), Refuse(), Reset(), Blackhole(), Error(), LoseReply()]
    rules = [rig.add(fault, probability=0) for fault in faults]
    address = rig.route(protocol, [echo.server_address])
    assert {status(address) for _ in range(20)} == {200}
    assert {rig.remove(rule) for rule in rules} == {0}


@both_relays
@pytest.mark.parametrize("fault", [Refuse(), Reset()], ids=repr)
def test_a_fault_can_count_requests_across_connections(rig, echo, protocol, fault):
    """Shopify/toxiproxy#404: there was no way to fail only the first two requests."""
    rule = rig.add(fault, first=2)
    address = rig.route(protocol, [echo.server_address])
    assert [status(address) for _ in range(4)] == [None, None, 200, 200]
    assert rig.remove(rule) == 2
    if protocol == "http":
        rig.add(Error(503), first=2)
        one, other = rig.connect(address), rig.connect(address)
        statuses = [caller.sendall(GET) or read_status(caller) for caller in (one, other, one, other)]
        assert statuses == [503, 503, 200, 200]


@pytest.mark.parametrize("fault", [Refuse(), Reset()], ids=repr)
def test_a_fault_applies_to_a_pooled_connection_from_its_next_request(rig, fault):
    """chaos-mesh/website#464: HTTP faults missed connections that were already open."""
    caller, callee = rig.wire("http").open(GET)
    assert passes(callee, caller, OK)
    error = rig.add(Error(503))
    caller.sendall(GET)
    assert (read_status(caller), rig.remove(error)) == (503, 1)
    rule = rig.add(fault)
    caller.sendall(GET)
    assert all(map(is_reset, (caller, callee)))
    assert rig.remove(rule) == 1
    assert rig.calls() == {EDGE: 3}
