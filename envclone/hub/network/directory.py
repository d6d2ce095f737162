"""Who has which address, and what each caller means by a name. No I/O."""

from collections import defaultdict
from typing import NamedTuple

from envclone.hub.network.addresses import as_number, upper_half, virtual_address
from envclone.hub.network.layout import Layout, Member
from envclone.hub.route import Route

AWS = "aws"


class Caller(NamedTuple):
    """A container, as seen on one segment."""

    member: Member
    segment: str
    own_address: str
    """The same on every segment: the one that the hub tries first."""
    replica: int


class Place(NamedTuple):
    member: Member
    segment: str
    replica: int | None = None
    """None where any replica will do."""


class Directory:
    def __init__(self, layout: Layout) -> None:
        self.callers: dict[str, Caller] = {}
        self.residents: defaultdict[str, list[Member]] = defaultdict(list)
        """By real address. There are several where containers share a network namespace."""
        self.places: dict[str, Place] = {}
        """By virtual address."""
        self._virtual: defaultdict[tuple[str, int | None], dict[str, str]] = defaultdict(dict)
        self._named: defaultdict[str, list[Place]] = defaultdict(list)
        self._members = {member.name: member for member in layout.members}
        halves = map(upper_half, layout.segments.values())
        self._halves = [(as_number(first), 32 - length) for first, length in halves]
        for member in layout.members:
            for replica, by_segment in member.all_names():
                for segment, names in by_segment.items():
                    address = virtual_address(layout, member.name, segment, replica)
                    self._virtual[member.name, replica][segment] = address
                    place = self.places[address] = Place(member, segment, replica)
                    for name in names:
                        self._named[_plain(name)].append(place)
            for number, real in enumerate(member.replicas, 1):
                for segment, address in real.items():
                    self.callers.setdefault(address, Caller(member, segment, next(iter(real.values())), number))
                    self.residents[address].append(member)

    def is_virtual(self, address: str) -> bool:
        number = as_number(address)
        return any(number >> bits == first >> bits for first, bits in self._halves)

    def virtual_addresses(self, member: Member, replica: int | None = None) -> list[str]:
        return list(self._virtual[member.name, replica].values())

    def caller_of(self, source: str, target: str) -> Caller | None:
        """Who is at `source`, if it is on the segment of the virtual address `target`."""
        caller = self.callers.get(source)
        return caller if caller and self.places[target].segment in caller.member.names else None

    def is_own_name(self, caller: Caller, name: str) -> bool:
        return any(self._is_at(caller, place) for place in self._named.get(name, ()))

    def find(self, caller: Caller, name: str) -> list[tuple[Member, str]]:
        """The others that the caller knows by that name, each with one virtual address that it can reach."""
        places = self._named.get(name, [])
        for alias, target in caller.member.links.items():
            if _plain(alias) == name and target in self._members:
                places = [Place(self._members[target], segment) for segment in self._virtual[target, None]]
        found: dict[str, tuple[Member, str]] = {}
        if self.is_own_name(caller, name):
            places = [place for place in places if not self._is_at(caller, place)]
        for member, segment, replica in places:
            if segment in caller.member.names:
                found.setdefault(member.name, (member, self._virtual[member.name, replica][segment]))
        return list(found.values())

    def name_at(self, caller: Caller, address: str) -> str | None:
        place = self.places.get(address) or self.callers.get(address)
        if place is None or place.segment not in caller.member.names:
            return None
        names = dict(place.member.all_names()).get(place.replica, place.member.names)
        return next(iter(names.get(place.segment, ())), None)

    def _is_at(self, caller: Caller, place: Place) -> bool:
        return place.member in self.residents[caller.own_address] and place.replica in (None, caller.replica)


def product_at(member: Member, port: int) -> tuple[str, str]:
    """The callee and the protocol."""
    return member.products.get(port) or (f"{member.name}.{port}", "auto")


def route_to(caller: Caller, member: Member, port: int, replica: int | None = None) -> Route:
    if port == member.aws_port:
        return Route(caller.member.name, AWS, "aws", caller_replica=caller.replica)
    return Route(caller.member.name, *product_at(member, port), replica, caller_replica=caller.replica)


def lookup_route(caller: Caller, member: Member) -> Route:
    callee = AWS if member.name == AWS else f"{member.name}.*"
    return Route(caller.member.name, callee, "auto", caller_replica=caller.replica)


def _plain(name: str) -> str:
    return name.lower().removesuffix(".")
