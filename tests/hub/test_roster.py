from envclone.hub.cluster.roster import Roster
from envclone.hub.network.directory import Directory
from envclone.hub.network.layout import Layout, Member, Segment


def test_the_late_end_of_a_pod_does_not_take_its_address_from_the_next():
    members = tuple(Member(name, {"net": (name,)}, ({"net": f"240.0.0.{n}"},)) for n, name in enumerate("ab", 3))
    layout = Layout({"net": Segment("240.0.0.0/24", "240.0.0.2")}, members)
    roster = Roster(layout, Directory(layout))
    roster.place("a", 1, "10.0.0.9")
    roster.place("b", 1, "10.0.0.9")
    assert roster.address_of("a", 1) is None
    roster.place("a", 1, None)
    assert roster.caller_at("10.0.0.9").member.name == "b"
