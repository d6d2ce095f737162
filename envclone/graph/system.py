"""Who uses what: the links between a project's contracts, and the constellations that follow from them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

from envclone.model.container import Condition
from envclone.model.contract import Contract
from envclone.model.definition import Definition
from envclone.model.errors import InputError, Location, Problem
from envclone.model.product import MESSAGE_KINDS
from envclone.model.suggest import suggest

if TYPE_CHECKING:
    import networkx as nx

    from envclone.graph.cloud_plan import CloudPlan


@dataclass(frozen=True)
class Link:
    """One service's use of another. Without a product, it only needs the other to be there, or to have run."""

    consumer: str
    producer: str
    product: str | None
    location: Location
    env: str | None = None
    expects: str | None = None
    sends: str | None = None
    queue: str | None = None
    """The consumer's queue, if this is its subscription. The emulator delivers along it, so no call crosses the hub."""
    enveloped: bool = False
    """Its messages arrive wrapped in SNS's envelope."""
    from_compose: bool = False
    """No contract states it: it follows from `depends_on`, or from an address in a setting."""

    @property
    def callee(self) -> str:
        return f"{self.producer}.{self.product}" if self.product else self.producer


@dataclass(frozen=True)
class System:
    definition: Definition
    links: tuple[Link, ...]

    @property
    def contracts(self) -> Mapping[str, Contract]:
        return self.definition.contracts

    @cached_property
    def graph(self) -> "nx.DiGraph[str]":
        """An edge from each consumer to each of its producers."""
        # Here and below, loaded on use: it takes 0.2 s, and a clone of a whole project does without it.
        import networkx as nx

        graph: nx.DiGraph[str] = nx.DiGraph()
        graph.add_nodes_from(self.contracts)
        graph.add_edges_from((link.consumer, link.producer) for link in self.links if link.consumer != link.producer)
        return graph

    @cached_property
    def links_from(self) -> Mapping[str, list[Link]]:
        links: dict[str, list[Link]] = {name: [] for name in self.contracts}
        for link in self.links:
            links[link.consumer].append(link)
        return links

    @cached_property
    def runtime(self) -> str:
        def can_be_process(contract: Contract) -> bool:
            run = contract.run
            return run is None or run.runtime == "process" or bool(run.command and not contract.compose)

        default = "process" if all(map(can_be_process, self.contracts.values())) else "docker"
        return self.definition.settings.runtime or default

    @cached_property
    def cloud(self) -> "CloudPlan | None":
        """Worked out once, so that the policy, the faults and the plan see the same hooks and the same variable."""
        from envclone.graph.clouds import plan_cloud

        return plan_cloud(self)

    def in_container(self, service: str) -> bool:
        run = self.contracts[service].run
        return self.runtime != "process" and run is not None and run.runtime != "process"

    def waits_of(self, service: str) -> dict[str, Condition]:
        """What must have happened before it starts."""
        compose, links = self.contracts[service].compose, self.links_from[service]
        needs = compose.depends_on if compose else {}
        waits = {link.producer: needs[link.producer].condition for link in links if link.producer in needs}
        jobs = (link.producer for link in links if not link.from_compose and self.contracts[link.producer].is_job)
        stacks = (link.producer for link in links if self._awaits_stack(link))
        return waits | dict.fromkeys((*jobs, *stacks), "service_completed_successfully")

    def _awaits_stack(self, link: Link) -> bool:
        """In a cycle only a value is waited for, since an address is the hub's and known beforehand."""
        producer = self.contracts[link.producer]
        if producer.stack is None:
            return False
        if link.product is None or (producer.provides[link.product].output and not self.protocol(link)):
            return True
        import networkx as nx

        return not nx.has_path(self.graph, link.producer, link.consumer)

    def with_port(self, service: str, number: int) -> "System":
        contracts = {**self.contracts, service: self.contracts[service].with_ports([number])}
        return System(replace(self.definition, contracts=contracts), self.links)

    def aws_kind(self, link: Link) -> str | None:
        return self.contracts[link.producer].provides[link.product].aws if link.product else None

    def protocol(self, link: Link) -> str | None:
        return self.contracts[link.producer].protocol_of(link.product) if link.product else None

    def reads_messages(self, link: Link) -> bool:
        return self.aws_kind(link) in MESSAGE_KINDS and (link.expects is not None or link.sends is None)

    def cycles(self) -> list[list[str]]:
        """Each group of services that need each other."""
        import networkx as nx

        return sorted(sorted(group) for group in nx.strongly_connected_components(self.graph) if len(group) > 1)

    def constellation(self, roots: Iterable[str] = (), *, dependents: bool = False) -> "System":
        """The part that the roots need, with the readers of its queues and topics. No roots means everything."""
        starts = set(map(str, roots))
        if problems := [problem for root in sorted(starts) if (problem := self.root_problem(root))]:
            raise InputError(*problems)
        wanted = self.contracts.keys() - set(self.definition.settings.skip)
        members = self._reached(starts, wanted, dependents=dependents) if starts else wanted
        contracts = {name: contract for name, contract in self.contracts.items() if name in members}
        definition = replace(self.definition, contracts=contracts)
        return System(definition, tuple(link for link in self.links if link.consumer in members))

    def _reached(self, starts: set[str], wanted: set[str], *, dependents: bool) -> set[str]:
        import networkx as nx

        needs = self.graph.subgraph(wanted).copy()
        if dependents:
            starts = starts.union(*nx.bfs_layers(needs.reverse(copy=False), list(starts)))
        readers = [link for link in self.links if self.reads_messages(link) and link.consumer in wanted]
        needs.add_edges_from((link.producer, link.consumer) for link in readers)
        return {name for layer in nx.bfs_layers(needs, list(starts)) for name in layer}

    def root_problem(self, root: str, location: Location | None = None) -> Problem | None:
        if root in self.definition.settings.skip:
            where = self.definition.settings.origin.at("skip")
            return Problem("skipped-service", f"{root!r} is listed under `skip` at {where}", location)
        if profiles := self.definition.compose and self.definition.compose.inactive.get(root):
            message = f"{root!r} is in a profile that is off; add `profiles: [{profiles[0]}]` to envclone.yaml"
            return Problem("unknown-service", message, location)
        if root not in self.contracts:
            return Problem("unknown-service", f"{root!r} is not a service; {suggest(root, self.contracts)}", location)
        return None
