import pytest

from envclone.faults.reset import Reset
from envclone.hub.network.directory import Directory
from tests.hub.network.world import eventually

REFUSED, RESET = "ECONNREFUSED", "ECONNRESET"


@pytest.mark.parametrize("port", [1, 53, 40000, 61001, 65535])
def test_any_port_refuses_until_it_is_opened_and_then_takes_the_very_first_call(world, port):
    before = world.hub.calls("web", f"api.{port}")
    assert world.web.call("api", port) == REFUSED
    world.api.serve(port)
    assert world.web.call("api", port) == "api/1"
    assert world.web.call("api", port) == "api/1"
    assert world.api.connections(port) == world.hub.calls("web", f"api.{port}") - before == 2
    assert world.web.call("api", 65534) == REFUSED


def test_no_syn_of_a_burst_is_lost(world):
    address = world.virtual("api")
    assert world.web.call_at_once(address, 7000, 100) == {REFUSED: 100}
    for port in range(7000, 7005):
        world.api.serve(port)
        assert world.web.call_at_once(address, port, 50) == {"api/1": 50}
        assert world.api.connections(port) == 50


def test_a_wait_loop_waits_for_redis(world):
    address = world.virtual("db", "back")
    script = f"""
        knock() {{ nc {address} 6379 -e true 2>/dev/null; }}  # As nc -z, which not every busybox has.
        knock || redis-server --save '' --daemonize yes >/dev/null
        until knock; do :; done; redis-cli -h {address} ping"""
    assert world.in_db(script) == "PONG"
    assert world.web.connect("database", 6379, "redis") == "connected"
    assert world.web.say("redis", "PING\r\n") == "+PONG"


def test_members_can_use_the_same_port_and_bind_their_own_names(world):
    world.api.serve(7020, "api")
    world.web.serve(7020, "web.back")
    assert (world.web.call("api", 7020), world.api.call("web", 7020)) == ("api/1", "web")


def test_a_callee_that_listens_on_only_its_second_network_is_found(world):
    world.web.serve(7021, world.real("web", "back"))
    assert world.api.call("web", 7021) == "web"


def test_a_stopped_member_refuses_and_that_counts_as_a_call(world):
    world.api.serve(7030)
    assert world.web.connect("api", 7030, "old") == "connected"
    assert world.web.say("old", "") == "api/1"
    world.hub.set_serving("api", [])
    assert world.web.call("api", 7030) == REFUSED
    assert world.hub.calls("web", "api.7030") == 2
    assert world.web.say("old", "still here") == "still here"
    world.hub.set_serving("api", [1])
    assert world.web.call("api", 7030) == "api/1"


def test_a_port_that_closes_resets_one_caller_and_refuses_the_rest(world):
    world.api.serve(7040)
    assert world.web.call("api", 7040) == "api/1"
    world.api.stop_serving(7040)
    assert [world.web.call("api", 7040) for _ in range(3)] == [RESET, REFUSED, REFUSED]
    world.api.serve(7040)
    assert world.web.call("api", 7040) == "api/1"


def test_only_replicas_with_the_port_open_get_calls(world):
    world.hub.set_serving("api", [1, 2])
    world.api2.serve(7050)
    assert {world.web.call("api", 7050) for _ in range(4)} == {"api/2"}
    world.api.serve(7050)
    eventually(lambda: world.web.call("api", 7050) == "api/1")
    assert {world.web.call("api", 7050) for _ in range(2)} == {"api/1", "api/2"}
    world.hub.set_serving("api", [1])
    assert {world.web.call("api", 7050) for _ in range(4)} == {"api/1"}


def test_the_host_reaches_a_known_product_that_no_container_has_called(world):
    world.api.serve(8000)
    assert world.hub.call_from_host("api.main") == "api/1"
    assert world.web.call("api", 8000) == "api/1"
    assert world.hub.calls("web", "api.main") == 1


def test_a_member_that_holds_keeps_calls_waiting_until_it_first_serves(world):
    assert world.web.connect("late", 8000, "early") == "connected"
    assert world.web.call("late", 7060) == REFUSED
    world.late.serve(8000)
    world.hub.set_serving("late", [1])
    assert world.web.say("early", "") == "late"
    assert world.web.call("late", 8001) == REFUSED


def test_a_member_on_the_host_is_open_while_it_has_backends(world):
    assert world.web.call("local", 80) == REFUSED
    world.hub.set_host_backends("local.main", [world.hub.serve("process")])
    assert (world.web.call("local", 80), world.web.call("local", 81)) == ("process", REFUSED)
    world.hub.set_host_backends("local.main", [])
    assert world.web.call("local", 80) == REFUSED


def test_aws_holds_from_the_start(world):
    assert world.web.connect("envclone-aws", 4566, "aws") == "connected"


def test_a_fault_knows_the_caller(world):
    world.api.serve(7070)
    with world.fault(Reset(), "web", "api.7070") as fired:
        assert (world.web.call("api", 7070), world.late.call("api", 7070), fired()) == (RESET, "api/1", 1)


def test_a_stranger_never_reaches_a_member(world):
    world.api.serve(7080)
    assert world.stranger.call(world.virtual("api"), 7080) == REFUSED
    assert world.web.call("api", 7080) == "api/1"
    assert world.stranger.call(world.virtual("api"), 7080) == RESET
    assert world.api.connections(7080) == 1


def test_a_member_is_no_caller_on_a_network_that_it_is_not_on(world):
    """The engine's firewall drops such packets first, where it has one."""
    directory, source = Directory(world.layout), world.real("api")
    assert directory.caller_of(source, world.virtual("web")).member.name == "api"
    assert directory.caller_of(source, world.virtual("db", "back")) is None


def test_a_virtual_address_answers_ping(world):
    assert "1 packets received" in world.in_db("ping -c 1 web")


def test_a_scan_leaves_nothing_open_and_is_not_counted(world):
    address, before = world.virtual("api"), world.hub.descriptors()
    assert {world.web.call(address, port) for port in range(9000, 9100)} == {REFUSED}
    assert world.hub.descriptors() <= before
    assert world.hub.calls("web", "api.9000") == 0


def test_without_its_capabilities_it_says_what_it_needs(world):
    assert "(Operation not permitted); it needs the capabilities NET_ADMIN" in world.start_hub({}, []).open(
        world.layout
    )


def test_a_replica_s_own_name_never_leads_to_another(world):
    world.api.serve(7301)
    world.api2.serve(7301)
    world.hub.set_serving("api", [1, 2])
    assert [world.web.call(f"api-{number}", 7301) for number in (2, 2, 1, 1)] == ["api/2", "api/2", "api/1", "api/1"]
    assert world.hub.calls("web", "api.7301") == 4
    world.hub.set_serving("api", [1])
    assert [world.web.call(name, 7301) for name in ("api-2", "api")] == ["ECONNREFUSED", "api/1"]


def test_a_port_that_the_hub_dials_from_can_still_be_a_service_s(world):
    world.api2.serve(7302)
    port = world.hub.take_source_port(world.real("api", replica=2), 7302)
    world.api.serve(port)
    assert world.web.call("api", port) == "api/1"
