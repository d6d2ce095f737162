"""A rolling deployment from a commit: its consumers meet today's producers, and today's consumers meet its own."""

from collections.abc import Container, Iterator
from dataclasses import replace

from envclone.graph.flows import Flow, Flows
from envclone.graph.proof import Finding, Outcome, Prover, by_edge, edge_check, finding
from envclone.graph.schemas import Schemas
from envclone.graph.system import Link
from envclone.model.errors import Location, Problem

EdgeKey = tuple[str, str]


class Rollout:
    """Only a pair in which both sides have changed is new: any other is an edge of today, or already ran."""

    def __init__(self, prover: Prover, old: Schemas) -> None:
        self.warnings: list[Problem] = []
        self._prover, self._new, self._old = prover, prover.flows, Flows(old)
        self._edges = {version: by_edge(version.system.links) for version in (self._new, self._old)}
        self._orders: set[tuple[str, str]] = set()
        """Each pair of services of which the first must be deployed before the second."""

    def prove(self, services: Container[str]) -> list[Finding]:
        """Of the edges with an end among these services."""
        self._old.schemas.prepare(self._old.schemas)
        skipped = set(self._new.system.definition.settings.skip)
        found: list[tuple[Finding, tuple[str, str]]] = []
        for consumer, producer in ((self._old, self._new), (self._new, self._old)):
            for key, (link, *_) in sorted(self._edges[consumer].items(), key=lambda item: item[0][::-1]):
                is_wanted = link.consumer in services or (consumer is self._old and link.producer in services)
                if is_wanted and link.consumer not in skipped:
                    found += self._mixed(key, consumer, producer)
        return [self._advised(each, order) for each, order in found]

    def _mixed(self, key: EdgeKey, consumer: Flows, producer: Flows) -> Iterator[tuple[Finding, tuple[str, str]]]:
        links = self._edges[consumer][key]
        link = replace(links[0], location=self._location(key, links[0]))
        ends, needed = (link.consumer, link.producer), producer.provides(link)
        if not needed or self._kind(link, consumer) != self._kind(link, producer):
            if found := self._other_product(link, consumer, producer):
                yield found, self._order(ends, consumer, found)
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
            far = next((each.flow.far.service for each in outcomes if each.verdict == "incompatible"), link.producer)
            yield found, self._order((link.consumer, far), consumer, found)

    def _flows(self, key: EdgeKey, version: Flows) -> Iterator[tuple[Link, Flow]]:
        for link in self._edges[version].get(key, ()):
            yield from ((link, flow) for flow in version.meeting(link, version.schemas))

    def _was_broken(self, key: EdgeKey, outcome: Outcome, link: Link) -> bool:
        """A change that mends an edge from both ends passes through the break that it mends."""
        if outcome.verdict != "incompatible":
            return False
        before = (self._prover.decide(flow, enveloped=each.enveloped) for each, flow in self._flows(key, self._old))
        if not any(_is_same_break(each, outcome) for each in before):
            return False
        message = f"{link.consumer} -> {link.callee} was already incompatible at {self._old.schemas.ref}"
        self.warnings.append(Problem("was-incompatible", f"{message}, and stays so during the rollout", link.location))
        return True

    def _other_product(self, link: Link, consumer: Flows, producer: Flows) -> Finding | None:
        """For a product that the other version lacks, or has as another kind of thing."""
        ref, user = self._old.schemas.ref, consumer.schemas.enver(link.consumer)
        versions = consumer.schemas, producer.schemas
        if link.producer in self._old.system.definition.damaged:
            reason = f"the contract of {link.producer} cannot be read at {ref}"
            return Finding(edge_check(link, *versions, "unknown", None, (reason,)), link.location)
        if link.from_compose:
            return None
        if link.producer not in self._old.system.contracts:
            if link.consumer in self._old.system.contracts:
                message = f"{link.producer} is new since {ref}; deploy it before {link.consumer}"
                self.warnings.append(Problem("new-producer", message, link.location))
            return None
        if producer.provides(link):
            kinds = [self._kind(link, version) for version in (self._old, self._new)]
            if None in kinds:
                return None
            lack = f"it was {kinds[0]} at {ref} and is now {kinds[1]}"
        elif link.producer in producer.system.contracts:
            place = self._place(producer, producer.system.contracts[link.producer].origin.at("provides"))
            lack = f"{producer.schemas.enver(link.producer)} does not provide it ({place})"
        elif link.consumer in self._new.system.contracts:
            lack = f"{link.producer} has been removed"
        else:
            return None
        stated = self._place(consumer, self._edges[consumer][link.consumer, link.callee][0].location)
        reason = f"{user} uses {link.callee} ({stated}), but {lack}"
        edge = edge_check(link, *versions, "incompatible", {"product": link.callee}, (reason,))
        return Finding(edge, link.location, (link.consumer,))

    def _kind(self, link: Link, version: Flows) -> str | None:
        protocol = version.system.protocol(link)
        return version.system.aws_kind(link) or (protocol if protocol in ("http", "grpc") else None)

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

    def _order(self, ends: tuple[str, str], consumer: Flows, found: Finding) -> tuple[str, str]:
        """The side that is old here must be replaced first."""
        order = ends if consumer is self._old else (ends[1], ends[0])
        if found.edge.verdict == "incompatible":
            self._orders.add(order)
        return order

    def _advised(self, found: Finding, order: tuple[str, str]) -> Finding:
        if found.edge.verdict != "incompatible":
            return found
        first, then = order
        if (then, first) in self._orders:
            advice = "no order of deployment is safe; first release a version that works with both"
        else:
            advice = f"this happens if {then} is deployed before {first}; release the change to {first} by itself first"
        return replace(found, edge=replace(found.edge, reasons=(*found.edge.reasons, advice)))


def _identity(flow: Flow) -> object:
    contents = (end.named and end.schemas.fingerprint(end.named) for end in (flow.near, flow.far))
    return flow.near_sends, flow.far.service, *contents


def _is_same_break(before: Outcome, during: Outcome) -> bool:
    def facts(outcome: Outcome) -> object:
        return outcome.verdict, outcome.flow.far.service, outcome.flow.near_sends, outcome.witness, len(outcome.reasons)

    return facts(before) == facts(during)
