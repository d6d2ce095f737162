"""Which schemas meet on an edge, and in which direction."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from envclone.graph.schemas import Named, Schemas
from envclone.graph.system import Link


class End(NamedTuple):
    """One service's part in a flow. Without a schema, it says nothing of what it sends or accepts."""

    schemas: Schemas
    service: str
    named: Named | None

    @property
    def enver(self) -> str:
        return self.schemas.enver(self.service)

    def __str__(self) -> str:
        owner = self.schemas.system.contracts[self.service].owner
        facts = [*([self.schemas.label(self.named)] if self.named else []), *([f"owned by {owner}"] if owner else [])]
        return f"{self.enver} ({', '.join(facts)})" if facts else self.enver


class Flow(NamedTuple):
    """`near` is the consumer of the edge. `far` is the product's owner, or another service that writes into it."""

    near: End
    far: End
    near_sends: bool
    may_be_calls: bool

    @property
    def sender(self) -> End:
        return self.near if self.near_sends else self.far

    @property
    def receiver(self) -> End:
        return self.far if self.near_sends else self.near


class Flows:
    """Of one version of a system."""

    def __init__(self, schemas: Schemas) -> None:
        self.schemas, self.system = schemas, schemas.system
        self._writers: defaultdict[str, list[End]] = defaultdict(list)
        for link in self.system.links:
            if link.sends and self.system.aws_kind(link):
                self._writers[link.callee].append(End(schemas, link.consumer, schemas.sent(link)))
        # A proof does not carry through a middle schema, which may be silent on a property that both ends name.
        for link in self.system.links:
            if link.queue:
                sources = (self._owner(link), *self._writers[link.callee])
                self._writers[f"{link.consumer}.{link.queue}"] += [end for end in sources if end.named]

    def provides(self, link: Link) -> bool:
        contract = self.system.contracts.get(link.producer)
        return contract is not None and link.product in contract.provides

    def meeting(self, link: Link, consumer: Schemas) -> Iterator[Flow]:
        """The flows of a link to this version, from a consumer that may be of another."""
        owner, is_port = self._owner(link), not self.system.aws_kind(link)
        if link.sends:
            yield Flow(End(consumer, link.consumer, consumer.sent(link)), owner, True, is_port)
        if link.expects or not link.sends:
            reader = End(consumer, link.consumer, consumer.expected(link))
            yield from (Flow(reader, far, False, is_port) for far in (owner, *self._writers.get(link.callee, ())))

    def _owner(self, link: Link) -> End:
        return End(self.schemas, link.producer, self.schemas.provided(link.producer, str(link.product)))
