import pytest

from envclone.hub.network.addresses import spare_addresses
from envclone.hub.network.exits import LEASE_SECONDS


@pytest.mark.soak
def test_an_allowed_name_is_dialled_outside(world):
    assert world.web.call("API.example.com", 443) == "api.example.com:443"
    assert world.web.call("mail.example.org", 25) == "mail.example.org:25"
    assert world.web.echo_to_the_end("api.example.com", 443, 5 << 20) == (5 << 20) + len("api.example.com:443\n")


def test_an_outside_host_that_is_down_resets(world):
    assert world.web.call("down.example.com", 443) == "ECONNRESET"


def test_what_is_not_allowed_is_refused_and_recorded(world):
    assert world.web.call("example.net", 443) == world.web.call("secret.example.com", 443) == "no such name"
    assert world.web.call("mail.example.org", 587) == world.web.call("api.example.com", 22) == "ECONNREFUSED"
    assert world.hub.refused()[-4:] == [
        ["web", "example.net", None],
        ["web", "secret.example.com", None],
        ["web", "mail.example.org", 587],
        ["web", "api.example.com", 22],
    ]


def test_a_stranger_cannot_use_a_way_out(world):
    assert world.web.call("api.example.com", 443) == "api.example.com:443"
    (address,) = world.web.look_up("api.example.com")
    assert (world.stranger.call(address, 443), world.stranger.call(address, 444)) == ("ECONNRESET", "ECONNREFUSED")


def test_a_spare_address_is_given_away_only_after_its_lease(world):
    names = [f"host{number}.example.com" for number in range(len(spare_addresses(world.layout, "front")) + 1)]
    assert [world.web.call(name, 80) for name in names][-1] == "no such name"
    for name in names:
        world.hub.skip_time(LEASE_SECONDS)
        assert world.web.call(name, 80) == f"{name}:80"
    assert world.web.call("mail.example.org", 80) == "ECONNREFUSED"
    world.hub.skip_time(LEASE_SECONDS)
