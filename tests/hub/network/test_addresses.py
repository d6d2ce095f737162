import pytest

from envclone.hub.network.addresses import as_text, spare_addresses, virtual_address
from envclone.hub.network.layout import Layout, Member, Segment


def layout(members):
    segments = {"net": Segment("10.1.2.16/29", "10.1.2.18")}
    return Layout(segments, tuple(Member(name, {"net": (name,)}) for name in members))


def test_members_come_first_in_the_upper_half_and_the_broadcast_address_is_left_out():
    assert [virtual_address(layout("ab"), name, "net") for name in "ab"] == ["10.1.2.20", "10.1.2.21"]
    assert [as_text(number) for number in spare_addresses(layout("ab"), "net")] == ["10.1.2.22"]


def test_a_subnet_that_is_too_small_is_an_error():
    with pytest.raises(ValueError, match="has room for 3 services, not 4"):
        virtual_address(layout("abcd"), "d", "net")
