"""Which traffic a rule picks."""

import http.client

import pytest

from envclone.faults.error import Error
from envclone.faults.latency import Latency
from envclone.faults.refuse import Refuse
from envclone.faults.reset import Reset
from envclone.faults.rule import Match, Rule
from tests.hub.rig import EDGE, PATIENCE

both_relays = pytest.mark.parametrize("protocol", ["tcp", "http"])


def status(address, method="GET", path="/"):
    connection = http.client.HTTPConnection(*address, timeout=PATIENCE)
    try:
        connection.request(method, path)
        return connection.getresponse().status
    except ConnectionError:
        return None
    finally:
        connection.close()


def test_first_counts_only_what_matches(rig, echo):
    rig.add(Error(), first=1, match=Match(method="post", path="/orders/*"))
    address = rig.route("http", [echo.server_address])
    requests = [("GET", "/orders/1"), ("POST", "/stock?/orders/1"), ("POST", "/orders/1?a=b"), ("POST", "/orders/1")]
    assert [status(address, *request) for request in requests] == [200, 200, 503, 200]


def test_a_rule_touches_only_its_own_edges(rig, echo):
    edges = [EDGE, ("workload", "stock.api"), ("orders", "stock.admin")]
    addresses = [rig.route("http", [echo.server_address], edge) for edge in edges]
    rig.add(Error())
    assert [status(address) for address in addresses] == [503, 200, 200]
    assert rig.calls() == dict.fromkeys(edges, 1)


@both_relays
def test_the_seed_decides_the_hits_whatever_other_rules_exist(rig, echo, protocol):
    def failures(caller, *seeded_faults):
        edge = (caller, "stock.api")
        address = rig.route(protocol, [echo.server_address], edge)
        for seed, fault in seeded_faults:
            rig.add(fault, edge, seed, probability=0.3)
        return {index for index in range(30) if status(address) is None}

    reset, refused = failures("a", ("one", Reset())), failures("b", ("two", Refuse()))
    assert set() != reset != refused != set()
    assert failures("c", ("two", Refuse()), ("three", Latency(0.001, 0.001)), ("one", Reset())) == reset | refused


def test_lifting_is_always_safe_and_the_count_outlives_the_rule(rig, echo):
    rule = rig.add(Error())
    assert status(rig.route("http", [echo.server_address])) == 503
    assert (rig.remove(rule), rig.remove(rule), rig.fired(rule), rig.remove("never added")) == (1, 1, 1, 0)


def test_an_id_that_is_in_force_cannot_be_added_again(rig):
    rule = rig.add(Error())
    with pytest.raises(ValueError, match=rule):
        rig.call(rig.hub.add_rule, rule, Rule(Reset(), frozenset([EDGE]), "seed"))
