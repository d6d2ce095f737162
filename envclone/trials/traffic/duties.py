"""Which schemas the traffic of each edge must keep to."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Literal

from envclone.compat.check import format_of
from envclone.compat.limits import Undecided
from envclone.compat.registry import format_named
from envclone.graph.plan import AWS, Edge, edge_name
from envclone.graph.schemas import Named, Schemas
from envclone.graph.system import Link
from envclone.hub.watch.records import ANYONE
from envclone.model.errors import InputError
from envclone.model.product import MESSAGE_KINDS
from envclone.model.references import PYTHON_MODEL

Key = Literal["schema", "expects", "sends"]


@dataclass(frozen=True)
class Duty:
    named: Named
    key: Key
    """Under which its contract names it."""
    is_filtered: bool = False
    """It is a subscriber's, whose filter may keep a message from it."""


class Duties:
    """Edges are spelled as the hub spells them, and their caller may be ANYONE."""

    def __init__(self, schemas: Schemas) -> None:
        self.schemas, self._system = schemas, schemas.system
        self.out_of_scope: dict[Edge, str] = {}
        """Edges with a schema that traffic is not held against, each with the reason."""
        self.ready_paths: dict[str, str | None] = {}
        self._by_edge: defaultdict[Edge, list[Duty]] = defaultdict(list)
        self._carries_messages = False
        links = self._system.links
        only_written = {link.callee for link in links if link.sends} - {link.callee for link in links if link.expects}
        for service, contract in self._system.contracts.items():
            for product in contract.provides:
                if contract.main_name(product) == product:
                    self.ready_paths[_callee(service, product)] = contract.provides[product].ready
                    if f"{service}.{product}" not in only_written or not self._is_one_body(service, product):
                        self._add(ANYONE, service, product, schemas.provided(service, product), "schema")
        for link in self._system.links:
            if link.product and not link.queue:
                self._add_link(link, link.product)
        for link in self._system.links:
            if link.product and link.queue:
                self._add_subscription(link, link.product, link.queue)

    def on(self, edge: Edge) -> list[Duty]:
        return list(dict.fromkeys((*self._by_edge.get((ANYONE, edge[1]), ()), *self._by_edge.get(edge, ()))))

    @property
    def recorded(self) -> tuple[Edge, ...]:
        """What the hub is to record. It is empty if there is nothing to validate."""
        writers = self._system.contracts if self._carries_messages else ()
        return (*self._by_edge, *((edge_name(service), AWS) for service in writers))

    def _add_link(self, link: Link, product: str) -> None:
        caller = edge_name(link.consumer)
        self._add(caller, link.producer, product, self.schemas.sent(link), "sends")
        if link.sends and self._is_one_body(link.producer, product):
            self._add(caller, link.producer, product, self.schemas.provided(link.producer, product), "sends")
        # What a reader of messages expects binds every writer.
        bound = ANYONE if self._system.aws_kind(link) in MESSAGE_KINDS else caller
        self._add(bound, link.producer, product, self.schemas.expected(link), "expects")

    def _is_one_body(self, service: str, product: str) -> bool:
        """Such a schema on a port describes what its consumers say that it does, as in the proof."""
        named = self.schemas.provided(service, product)
        is_port = self._system.contracts[service].protocol_of(product) is not None
        return is_port and named is not None and self._format(named) == "json-schema"

    def _add_subscription(self, link: Link, topic: str, queue: str) -> None:
        """The emulator delivers without crossing the hub, so the queue's readers are served when it is published."""
        contract = self._system.contracts[link.consumer]
        ours = [each for each in contract.provides[queue].subscribe if contract.full_name(each.topic) == link.callee]
        is_filtered = all("FilterPolicy" in str(each.arguments.get("Attributes")) for each in ours)
        for duty in self._by_edge.get((ANYONE, _callee(link.consumer, queue)), ()):
            if duty.key == "schema" or not link.enveloped:
                subscriber = replace(duty, key="expects", is_filtered=is_filtered)
                self._by_edge[ANYONE, _callee(link.producer, topic)].append(subscriber)

    def _add(self, caller: str, service: str, product: str, named: Named | None, key: Key) -> None:
        if named is None:
            return
        contract, edge = self._system.contracts[service], (caller, _callee(service, product))
        kind, protocol, format = contract.provides[product].aws, contract.protocol_of(product), self._format(named)
        held = format_named(format).traffic if format else ("http", "messages")
        is_message = kind in MESSAGE_KINDS and "messages" in held
        if is_message or (protocol in ("http", "auto") and "http" in held):
            self._by_edge[edge].append(Duty(named, key))
            self._carries_messages |= is_message
        else:
            medium = kind or ("a port" if protocol in ("http", "auto") else protocol and f"a {protocol} port")
            self.out_of_scope[edge] = f"{format or 'a schema'} on {medium or 'a value'}"

    def _format(self, named: Named) -> str | None:
        """None if the schema cannot be read, which leaves its traffic undecided."""
        if PYTHON_MODEL.fullmatch(named.written):
            return "json-schema"
        try:
            return format_of(self.schemas.side(named, sending=True))
        except (Undecided, InputError):
            return None


def _callee(service: str, product: str) -> str:
    return f"{edge_name(service)}.{product}"
