import pytest

from envclone.faults.dns import Dns
from tests.hub.network.queries import EDNS, code_and_count, query

UNKNOWN = "no such name"


@pytest.mark.soak
def test_a_name_gives_the_virtual_address_in_any_case(world):
    assert world.web.look_up("api") == world.web.look_up("API.") == [world.virtual("api")]
    assert world.virtual("web", "back") in world.in_db("nslookup web.back")


def test_its_own_name_gives_each_replica_itself(world):
    assert world.api2.look_up("api") == world.api2.look_up("api-2") == [world.real("api", replica=2)]
    assert world.api2.look_up("api-1") == [world.virtual("api", replica=1)]
    assert world.api2.name_of(world.virtual("api", replica=1)) == "api-1"


def test_a_shared_name_gives_all_its_members(world):
    assert world.web.look_up("pool") == [world.virtual("api"), world.virtual("late")]
    assert set(world.api2.look_up("pool")) == {world.real("api", replica=2), world.virtual("late")}


def test_names_keep_to_their_networks_and_links_to_their_owner(world):
    assert world.web.look_up("database") == [world.virtual("db", "back")]
    assert {world.api.look_up(name) for name in ("db", "database", "web.back")} == {UNKNOWN}


def test_a_stopped_member_still_resolves(world):
    world.hub.set_serving("api", [])
    assert world.web.look_up("api") == [world.virtual("api")]


def test_a_stranger_learns_nothing(world):
    assert world.stranger.look_up("api") == UNKNOWN


def test_reverse_lookups_are_answered_and_not_recorded(world):
    assert world.web.name_of(world.virtual("api")) == "api"
    assert "NXDOMAIN" in world.in_db("nslookup 192.0.2.1")
    assert not [name for _, name, _ in world.hub.refused() if name.endswith("arpa")]


def test_tcp_takes_several_queries_of_any_type(world):
    queries = [query(b"api", extra=EDNS), query(b"api", kind=28), query(b"api", kind=33), query(b"nobody")]
    replies = world.web.dns_over_tcp(world.layout.segments["front"].hub, [one.hex() for one in queries])
    assert [code_and_count(bytes.fromhex(reply)) for reply in replies] == [(0, 1), (0, 0), (0, 0), (3, 0)]


def test_junk_does_not_stop_the_server(world):
    texts = ["", "\xff" * 3000, query(b"api").decode("latin-1")]
    world.web.send("junk", world.layout.segments["front"].hub, 53, texts)
    assert code_and_count(world.web.receive("junk")[0].encode("latin-1")) == (0, 1)


def test_the_dns_fault_fails_one_edge_and_counts_each_lookup_once(world):
    with world.fault(Dns(), "web", "api.main") as fired:
        assert (world.web.look_up("api"), fired()) == (UNKNOWN, 1)
        assert world.late.look_up("api") == [world.virtual("api")]
        assert world.web.look_up("pool") == [world.virtual("late")]
    assert world.web.look_up("api") == [world.virtual("api")]
    assert ["web", "api", None] not in world.hub.refused()


def test_the_dns_fault_reaches_aws_and_can_end_after_one_lookup(world):
    with world.fault(Dns(), "web", "aws", first=1):
        assert [world.web.look_up("envclone-aws") for _ in range(2)] == [UNKNOWN, [world.virtual("aws")]]
