"""A project with each service at the version that `--with`, its `source` and its consumers ask for."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import partial

from envclone.load.envers.landing import moves_with
from envclone.load.envers.renaming import as_second_version, redirected
from envclone.load.envers.repositories import Repositories
from envclone.load.envers.tags import Pin
from envclone.load.envers.taking import Taken, Taker
from envclone.load.joining import ports_named_by
from envclone.model.container import ComposeProject
from envclone.model.contract import Contract
from envclone.model.definition import Definition
from envclone.model.enver import REF_IN_NAME, Choices, plain_name
from envclone.model.errors import InputError, Location, Problem


class Resolver:
    def __init__(
        self,
        definition: Definition,
        repositories: Repositories,
        replaced: Mapping[str, str],
        apart: Collection[str],
        landing: frozenset[str],
    ) -> None:
        """Those named in `apart` are envers of their own, even at the commit of the plain service.

        A pin on a branch in `landing` leads to the project's own service.
        """
        self.problems: list[Problem] = []
        self._definition, self._repositories, self._taker = definition, repositories, Taker(repositories)
        self._replaced, self._apart, self._landing = replaced, apart, landing
        self._stated: dict[str, Taken] = {}
        self._taken: dict[str, Taken] = {}
        self._damaged = set(definition.damaged)
        self._leads: dict[str, dict[str, str]] = {}
        self.unsettled_pins: list[Pin] = []
        """Those on what is not a tag."""

    def resolve(self) -> Definition:
        for name, contract in self._definition.contracts.items():
            self._add_plain(name, Taken(contract, self._definition.at, self._definition))
        self._add_needs()
        for name in [name for name in self._replaced if name not in self._stated and name not in self._damaged]:
            self._add_replacement(name, partial(self._taker.at, name, None, self._replaced[name]))
        self._add_needs()
        plain = {name: taken.contract for name, taken in self._taken.items() if "@" not in name}
        named = [port for taken in self._taken.values() for port in ports_named_by(taken.contract)]
        contracts = {name: self._final(name, taken, plain, named) for name, taken in self._taken.items()}
        return replace(
            self._definition,
            contracts=contracts,
            damaged=frozenset(self._damaged),
            compose=self._compose(contracts),
            envers={name: taken.enver for name, taken in self._taken.items() if taken.enver},
            choices=Choices(dict(self._replaced), dict(self._repositories.commits)),
            warnings=self._repositories.warnings,
        )

    def _add_plain(self, name: str, stated: Taken) -> None:
        self._stated[name] = self._taken[name] = stated
        if name in self._replaced:
            self._add_replacement(name, partial(self._taker.version, stated, self._replaced[name]))
        elif name not in self._damaged:
            at = stated.contract.origin.at("source")
            self._taken[name] = self._attempt(name, partial(self._taker.version, stated, None), at) or stated

    def _add_replacement(self, name: str, take: Callable[[], Taken]) -> None:
        if taken := self._attempt(name, take, None, f"--with {name}@{self._replaced[name]}: "):
            self._taken[name] = taken

    def _attempt(
        self, name: str, take: Callable[[], Taken | None], at: Location | None, lead: str = ""
    ) -> Taken | None:
        try:
            return take()
        except InputError as error:
            self._damaged.add(name)
            self.problems += [p if p.location else Problem(p.code, lead + p.message, at) for p in error.problems]
            return None

    def _add_needs(self) -> None:
        while waiting := [name for name in self._taken if name not in self._leads]:
            for name in waiting:
                self._bring_along(self._taken[name])
            for name in waiting:
                self._leads[name] = self._pins_of(name)

    def _producer(self, key: str, consumer: Taken) -> str:
        return key if key in self._taken or key in consumer.among.contracts else key.rpartition(".")[0] or key

    def _bring_along(self, taken: Taken) -> None:
        """What it needs and the project lacks comes from its own commit."""
        contract, compose = taken.contract, self._definition.compose
        if taken.enver is None or taken.among is self._definition:
            return
        topics = [each.topic for product in contract.provides.values() for each in product.subscribe]
        keys = (*(key for key, use in contract.consumes.items() if not use.ref), *topics)
        needs = [
            *(self._producer(key, taken) for key in keys),
            *(contract.compose.depends_on if contract.compose else ()),
        ]
        for name in needs:
            if name in self._taken or name in self._damaged or (compose and name in compose.inactive):
                continue
            if found := self._attempt(name, partial(self._taker.written_at, name, taken.enver), None):
                self._add_plain(name, found)

    def _pins_of(self, name: str) -> dict[str, str]:
        consumer = self._taken[name]
        leads, by_producer = dict[str, str](), dict[str, set[str]]()
        for key, use in consumer.contract.consumes.items():
            producer = self._producer(key, consumer)
            at = consumer.contract.origin.at("consumes", key, "ref")
            unpinned = name if producer == plain_name(name) else producer
            leads[key] = self._pinned(name, producer, use.ref, at) if use.ref else unpinned
            by_producer.setdefault(producer, set()).add(leads[key])
        # All else that it names of a service is of the version that it consumes, if that is only one.
        leads |= {producer: min(envers) for producer, envers in by_producer.items() if len(envers) == 1}
        return {plain_name(name): name} | leads

    def _pinned(self, consumer: str, producer: str, ref: str, at: Location) -> str:
        name = f"{producer}@{ref}"
        if stated := self._stated.get(producer):
            take = partial(self._taker.version, stated, ref)
        else:
            take = partial(self._taker.at, producer, self._taken[consumer].enver, ref)
        if (taken := self._attempt(name, take, at, "ref: ")) is None or (enver := taken.enver) is None:
            return name
        if moves_with(enver, self._landing) and stated and self._taken[producer].enver == self._definition.at:
            return producer
        if not enver.is_tag:
            self.unsettled_pins.append((consumer, producer, ref, at))
        name = name if re.fullmatch(REF_IN_NAME, ref) else f"{producer}@{enver.commit[:12]}"
        for other, known in self._taken.items():
            is_eligible = other == name if name in self._apart else plain_name(other) == producer
            if is_eligible and known.enver and known.enver.commit == enver.commit:
                refs = tuple(dict.fromkeys((*known.enver.other_refs, ref)))
                merged = replace(known.enver, other_refs=refs, is_tag=known.enver.is_tag or enver.is_tag)
                self._taken[other] = replace(known, enver=merged)
                return other
        self._taken[name] = taken
        return name

    def _final(self, name: str, taken: Taken, plain: Mapping[str, Contract], named: list[tuple[str, int]]) -> Contract:
        """`named` are the numbered ports that contracts use, which a Compose service has at any commit."""
        contract, leads = taken.contract, self._leads[name]
        if contract.compose:
            contract = contract.with_ports(number for service, number in named if service == plain_name(name))
        if contract.run and contract.run.like and contract.run.like not in plain:
            contract = contract.model_copy(update={"run": contract.run.model_copy(update={"like": None})})
        if any("@" in enver for enver in leads.values()):
            contract = redirected(contract, leads, plain)
        return as_second_version(contract, name, taken.among) if "@" in name else contract

    def _compose(self, contracts: Mapping[str, Contract]) -> ComposeProject | None:
        """With the Compose services that commits have added, and the variables that tell their secrets."""
        compose = self._definition.compose
        for name, taken in self._taken.items():
            theirs, container = taken.among.compose, contracts[name].compose
            if theirs and container and taken.among is not self._definition and plain_name(name) in theirs.services:
                compose = compose or replace(theirs, services={}, inactive={}, warnings=())
                services, variables = {name: container, **compose.services}, {**theirs.variables, **compose.variables}
                compose = replace(compose, services=services, variables=variables)
        return compose
