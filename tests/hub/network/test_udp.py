import pytest

from envclone.faults.blackhole import Blackhole
from envclone.faults.latency import Latency
from envclone.hub.network.flows import IDLE_SECONDS, MOST_FLOWS
from tests.hub.network.world import eventually


@pytest.mark.soak
def test_a_burst_arrives_whole_and_in_order_and_is_one_call(world):
    world.api.serve_udp(53)
    before, texts = world.hub.calls("web", "api.53"), ["", *map(str, range(50))]
    world.web.send("burst", "api", 53, texts)
    assert world.web.receive("burst", len(texts)) == [f"api/1 {text}" for text in texts]
    assert world.hub.calls("web", "api.53") == before + 1


def test_a_datagram_may_be_larger_than_a_packet(world):
    world.api.serve_udp(6001)
    world.web.send("large", "api", 6001, ["x" * 60000])
    assert world.web.receive("large") == ["api/1 " + "x" * 60000]


def test_datagrams_that_are_sent_as_one_arrive_apart(world):
    world.api.serve_udp(6002)
    world.web.send("segments", "api", 6002, ["aaabbbc"], 3)
    assert world.web.receive("segments", 3) == ["api/1 aaa", "api/1 bbb", "api/1 c"]


def test_a_closed_port_refuses_until_it_is_opened(world):
    world.web.send("closed", "api", 6003, ["one"])
    assert world.web.receive("closed") == "ECONNREFUSED"
    world.api.serve_udp(6003)
    world.web.send("closed", "api", 6003, ["two"])
    assert world.web.receive("closed") == ["api/1 two"]


def test_a_flow_keeps_its_replica_while_that_serves(world):
    world.api.serve_udp(6004)
    world.api2.serve_udp(6004)
    world.web.send("sticky", "api", 6004, ["a"])
    assert world.web.receive("sticky") == ["api/1 a"]
    for serving, reply in [([1, 2], ["api/1 b"]), ([2], ["api/2 b"]), ([], "ECONNREFUSED")]:
        world.hub.set_serving("api", serving)
        world.web.send("sticky", "api", 6004, ["b"])
        assert world.web.receive("sticky") == reply


def test_a_replica_s_own_name_keeps_to_it(world):
    world.api2.serve_udp(6008)
    world.hub.set_serving("api", [1, 2])
    for key in ("one", "two"):
        world.web.send(key, "api-2", 6008, [key])
        assert world.web.receive(key) == [f"api/2 {key}"]


def test_a_stranger_is_refused(world):
    world.api.serve_udp(6005)
    world.stranger.send("stranger", world.virtual("api"), 6005, ["x"])
    assert world.stranger.receive("stranger") == "ECONNREFUSED"


def test_faults_drop_and_delay(world):
    world.api.serve_udp(6006)
    with world.fault(Blackhole(), "web", "api.6006") as fired:
        world.web.send("faults", "api", 6006, ["lost"])
        eventually(lambda: fired() == 1)
    with world.fault(Latency(3600), "web", "api.6006") as fired:
        world.web.send("faults", "api", 6006, ["late"])
        eventually(lambda: fired() == 1)
    with world.fault(Latency(0.01), "web", "api.6006") as fired:
        world.web.send("faults", "api", 6006, ["slow"])
        assert (world.web.receive("faults"), fired()) == (["api/1 slow"], 2)


def test_flows_are_bounded_at_the_greediest_caller_s_cost_and_expire_and_then_nothing_wakes_the_hub(world):
    world.api.serve_udp(6007)
    world.late.send("quiet", "api", 6007, ["a"])
    assert world.late.receive("quiet") == ["api/1 a"]
    before, count = world.hub.descriptors(), MOST_FLOWS + 100
    assert world.web.send_from_many(world.virtual("api"), 6007, count) == count
    assert world.hub.descriptors() <= before + MOST_FLOWS
    world.late.send("quiet", "api", 6007, ["b"])
    assert (world.late.receive("quiet"), world.hub.calls("late", "api.6007")) == (["api/1 b"], 1)
    world.hub.skip_time(IDLE_SECONDS + 3600)
    eventually(lambda: world.hub.descriptors() <= before and world.hub.timers() == 0)
