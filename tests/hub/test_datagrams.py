"""What a switchboard asks of the hub: lookups, datagrams, and connections to ports that nobody declared."""

import pytest

from envclone.faults.blackhole import Blackhole
from envclone.faults.dns import Dns
from envclone.faults.edge import Break, Delay, Moment, Swallow
from envclone.faults.error import Error
from envclone.faults.latency import Latency
from envclone.faults.lose_reply import LoseReply
from envclone.faults.partition import Partition
from envclone.faults.refuse import Refuse
from envclone.faults.reset import Reset
from envclone.hub.route import Route
from tests.hub.messages import GET, read_status
from tests.hub.rig import EDGE, passes

ROUTE = Route(*EDGE, "auto")
ON_DATAGRAMS = {
    Latency(3): Delay(1.5),
    Latency(0): None,
    Refuse(): Break(),
    Reset(): Break(),
    Blackhole(): Swallow(),
    Partition(): Swallow(),
    Error(): None,
    LoseReply(): None,
    Dns(): None,
}
LOOKUPS = {
    "one product stands for the name": (("orders", "stock.api"), "stock.*", True),
    "so do all of them": (("orders", "stock.*"), "stock.*", True),
    "the emulator": (("orders", "aws"), "aws", True),
    "a name with a dot": (("orders", "stock.eu.80"), "stock.eu.*", True),
    "a name that only begins alike": (("orders", "stock.eu.80"), "stock.*", False),
    "another caller": (("mailer", "stock.api"), "stock.*", False),
}


@pytest.mark.parametrize(("fault", "action"), ON_DATAGRAMS.items(), ids=map(repr, ON_DATAGRAMS))
def test_each_kind_on_a_datagram(rig, fault, action):
    rule = rig.add(fault)
    assert rig.call(rig.hub.judge, ROUTE, Moment.DATAGRAM) == action
    assert rig.remove(rule) == (action is not None)
    assert rig.call(rig.hub.judge, ROUTE, Moment.DATAGRAM) is None


def test_delays_add_and_do_not_fire_on_what_is_dropped(rig):
    rules = [rig.add(Latency(1)), rig.add(Latency(2)), rig.add(Refuse(), first=1)]
    rig.call(rig.hub.count, ROUTE)
    assert [rig.call(rig.hub.judge, ROUTE, Moment.DATAGRAM) for _ in range(2)] == [Break(), Delay(1.5)]
    assert ([rig.remove(rule) for rule in rules], rig.calls()) == ([1, 1, 1], {EDGE: 1})


@pytest.mark.parametrize(("edge", "name", "fails"), LOOKUPS.values(), ids=LOOKUPS.keys())
def test_dns_fails_lookups_of_the_service(rig, edge, name, fails):
    lookup = (rig.hub.judge, Route("orders", name, "auto"), Moment.RESOLVING)
    rule, other = rig.add(Dns(), edge), rig.add(Partition(), edge)
    assert rig.call(*lookup) == (Break() if fails else None)
    assert (rig.remove(rule), rig.call(*lookup), rig.remove(other), rig.calls()) == (fails, None, 0, {})


def test_dns_leaves_connections_alone(rig):
    rule = rig.add(Dns())
    assert passes(*rig.wire("auto").open(), b"more")
    assert rig.remove(rule) == 0


def test_a_rule_on_all_of_a_service_reaches_a_port_that_appears_later(rig, echo):
    rule = rig.add(Error(), ("orders", "stock.*"))
    door, statuses = rig.server(), []
    for callee in ("stock.9000", "stock.eu.9000"):
        rig.call(rig.hub.set_backends, callee, [echo.server_address])
        caller = rig.connect(door.getsockname())
        rig.call(rig.hub.admit, Route("orders", callee, "auto"), door.accept()[0])
        statuses.append(caller.sendall(GET) or read_status(caller))
    assert (statuses, rig.remove(rule)) == ([503, 200], 1)
    assert rig.calls() == {("orders", "stock.9000"): 1, ("orders", "stock.eu.9000"): 1}
