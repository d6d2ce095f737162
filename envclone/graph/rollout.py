"""A rolling deployment from a commit: its consumers meet today's producers, and today's consumers meet its own."""

import re
from collections import defaultdict
from collections.abc import Container, Iterator
from dataclasses import replace

from envclone.graph.flows import Flow, Flows
from envclone.graph.private_queues import private_queues
from envclone.graph.proof import Finding, Outcome, Prover, by_edge, edge_check, finding
from envclone.graph.schemas import Schemas
from envclone.graph.system import Link
from envclone.model.errors import Location, Problem

EdgeKey = tuple[str, str]
Order = tuple[str, str]
"""Two services, of which the first must be deployed before the second."""
LINE = re.compile(r":\d+\b")


class Rollout:
    """Only a pair in which both sides have changed is new: any other is an edge of today, or already ran."""

    def __init__(self, prover: Prover, old: Schemas) -> None:
        self.warnings: list[Problem] = []
        self._prover, self._new, self._old = prover, prover.flows, Flows(old)
        self._edges = {version: by_edge(version.system.links) for version in (self._new, self._old)}
        self._later: defaultdict[str, set[str]] = defaultdict(set)
        """For each service, those that must be deployed after it."""

    def prove(self, services: Container[str]) -> list[Finding]:
        """Of the edges with an end among these services."""
        for version in (self._new, self._old):
            version.schemas.prepare(version.schemas)
        found: list[tuple[Finding, list[Order]]] = []
        for consumer, producer in ((self._old, self._new), (self._new, self._old)):
            for key, (link, *_) in sorted(self._edges[consumer].items(), key=lambda item: item[0][::-1]):
                if link.consumer in services or (consumer is self._old and link.producer in services):
                    found += self._mixed(key, consumer, producer)
        private = private_queues(self._prover, self._old, services)
        return [*(self._advised(each, orders) for each, orders in found), *private]

    def _mixed(self, key: EdgeKey, consumer: Flows, producer: Flows) -> Iterator[tuple[Finding, list[Order]]]:
        links = self._edges[consumer][key]
        link = replace(links[0], location=self._location(key, links[0]))
        if not producer.provides(link) or self._is_other_kind(link):
            if found := self._other_product(link, consumer, producer):
                others = [link.producer] if found.victims else []
                yield found, self._orders(link.consumer, others, consumer)
            return
        unmixed = {_identity(flow) for version in (self._new, self._old) for _, flow in self._flows(key, version)}
        mixed = ((each, flow) for each in links for flow in producer.meeting(each, consumer.schemas))
        outcomes = [
            self._prover.decide(flow, enveloped=each.enveloped)
            for each, flow in mixed
            if _identity(flow) not in unmixed
        ]
        if outcomes := [outcome for outcome in outcomes if not self._was_broken(key, outcome, link)]:
            found = finding(link, outcomes, consumer.schemas, producer.schemas)
            others = [each.flow.far.service for each in outcomes if each.verdict == "incompatible"]
            yield found, self._orders(link.consumer, others, consumer)

    def _flows(self, key: EdgeKey, version: Flows) -> Iterator[tuple[Link, Flow]]:
        for link in self._edges[version].get(key, ()):
            yield from ((link, flow) for flow in version.meeting(link, version.schemas))

    def _was_broken(self, key: EdgeKey, outcome: Outcome, link: Link) -> bool:
        """A change that mends an edge from both ends passes through the break that it mends."""
        if outcome.verdict != "incompatible":
            return False
        before = (self._prover.decide(flow, enveloped=each.enveloped) for each, flow in self._flows(key, self._old))
        if not any(self._facts(each) == self._facts(outcome) for each in before):
            return False
        message = f"{link.consumer} -> {link.callee} was already incompatible at {self._old.schemas.ref}"
        self.warnings.append(Problem("was-incompatible", f"{message}, and stays so during the rollout", link.location))
        return True

    def _facts(self, outcome: Outcome) -> object:
        """Of a break, without what tells the versions apart: the first reason, which names them, and the lines."""
        reasons = {LINE.sub("", reason.replace(f"{self._old.schemas.ref}:", "")) for reason in outcome.reasons[1:]}
        return outcome.verdict, outcome.flow.far.service, outcome.flow.near_sends, reasons

    def _other_product(self, link: Link, consumer: Flows, producer: Flows) -> Finding | None:
        """For a product that the other version lacks, or has as another kind of thing."""
        ref, user = self._old.schemas.ref, consumer.schemas.enver(link.consumer)
        versions = consumer.schemas, producer.schemas
        if link.producer in self._old.system.definition.damaged:
            reason = f"the contract of {link.producer} cannot be read at {ref}"
            return Finding(edge_check(link, *versions, "unknown", None, (reason,)), link.location)
        # A pinned version is there for as long as a consumer pins it.
        if link.from_compose or ("@" in link.producer and link.producer not in producer.system.contracts):
            return None
        if link.producer not in self._old.system.contracts:
            if link.consumer in self._old.system.contracts:
                message = f"{link.producer} is new since {ref}; deploy it before {link.consumer}"
                self.warnings.append(Problem("new-producer", message, link.location))
            return None
        if producer.provides(link):
            lack = f"it was {self._kind(link, self._old)} at {ref} and is now {self._kind(link, self._new)}"
        elif link.producer in producer.system.contracts:
            place = self._place(producer, producer.system.contracts[link.producer].origin.at("provides"))
            lack = f"{producer.schemas.enver(link.producer)} does not provide it ({place})"
        elif link.consumer in self._new.system.contracts:
            lack = f"{link.producer} has been removed"
        else:
            return None
        stated = self._place(consumer, self._edges[consumer][link.consumer, link.callee][0].location)
        owner = consumer.system.contracts[link.consumer].owner
        reason = f"{user} uses {link.callee} ({stated}{f', owned by {owner}' if owner else ''}), but {lack}"
        edge = edge_check(link, *versions, "incompatible", {"product": link.callee}, (reason,))
        return Finding(edge, link.location, (link.consumer,))

    def _is_other_kind(self, link: Link) -> bool:
        """A port whose protocol one version leaves open may well be the same port."""
        kinds = {self._kind(link, version) for version in (self._old, self._new)}
        has_resource = any(version.system.aws_kind(link) for version in (self._old, self._new))
        return len(kinds) > 1 and (has_resource or kinds == {"http", "grpc"})

    def _kind(self, link: Link, version: Flows) -> str:
        return version.system.aws_kind(link) or version.system.protocol(link) or "no AWS resource"

    def _place(self, version: Flows, location: Location) -> str:
        return f"{version.schemas.ref}:{location}" if version is self._old else str(location)

    def _location(self, key: EdgeKey, link: Link) -> Location:
        """In today's files, which are the ones that can be annotated and edited."""
        if links := self._edges[self._new].get(key):
            return links[0].location
        contracts = self._new.system.contracts
        if link.producer in contracts:
            return contracts[link.producer].origin.at("provides", str(link.product))
        return contracts[link.consumer].origin.at("consumes") if link.consumer in contracts else link.location

    def _orders(self, user: str, others: list[str], consumer: Flows) -> list[Order]:
        """The side that is old here must be replaced first."""
        orders = [(user, other) if consumer is self._old else (other, user) for other in dict.fromkeys(others)]
        for first, then in orders:
            self._later[first].add(then)
        return orders

    def _advised(self, found: Finding, orders: list[Order]) -> Finding:
        advice = [
            f"this happens if {then} is deployed before {first}; release the change to {first} by itself first"
            for first, then in orders
        ]
        if any(self._must_precede(then, first) for first, then in orders):
            advice = ["no order of deployment is safe; first release a version that works with both"]
        return replace(found, edge=replace(found.edge, reasons=(*found.edge.reasons, *advice)))

    def _must_precede(self, first: str, then: str) -> bool:
        seen, pending = {first}, [first]
        while pending and then not in seen:
            later = self._later[pending.pop()] - seen
            seen |= later
            pending += later
        return then in seen


def _identity(flow: Flow) -> object:
    contents = (end.named and end.schemas.fingerprint(end.named) for end in (flow.near, flow.far))
    return flow.near_sends, flow.far.service, *contents
