"""Who calls whom. An export can show an edge, but never that there is none: an address may be in the code."""

import re
from collections.abc import Iterator, Mapping

from envclone.drift.names import Names
from envclone.drift.production import Production, Service
from envclone.drift.tally import Tally
from envclone.graph.plan import AWS, WORKLOAD, service_of
from envclone.graph.system import System
from envclone.graph.wires import all_wires
from envclone.load.addresses import HOST_VARIABLE, NAME, addresses_in
from envclone.model.enver import plain_name

Pair = tuple[str, str]
ONE_POD = re.compile(r"^[\w-]+-[0-9]+\.")
"""What a StatefulSet's pod has before the name of its Service."""


def configured_edges(production: Production, names: Names, products: Mapping[str, str]) -> set[Pair]:
    """Those that settings, arguments and `depends_on` show, between things that the project has too."""
    hosts = {
        alias.lower(): name
        for service in production.services
        if (name := names.service(service.name, *service.aliases))
        for alias in (service.name, *service.aliases)
    }
    edges = set()
    for service in production.services:
        if caller := hosts.get(service.name.lower()):
            callees = [*(hosts.get(name.lower()) for name in service.needs), *_addressed(service, hosts, names)]
            callees += [products.get(value or "") for value in service.settings.values()]
            edges |= {(caller, callee) for callee in callees if callee and callee != caller}
    return edges


def _addressed(service: Service, hosts: Mapping[str, str], names: Names) -> Iterator[str]:
    texts = [(value, bool(HOST_VARIABLE.search(key))) for key, value in service.settings.items() if value]
    for text, is_host in (*texts, (service.arguments, False)):
        meant = {}
        for host in {found["host"].lower() for found in NAME.finditer(text)}:
            spellings = (host, _without_namespace(host), _without_namespace(ONE_POD.sub("", host)))
            if name := next(filter(None, map(hosts.get, spellings)), None) or names.service(host):
                meant[host] = [name]
        yield from (name for name, _, _ in addresses_in(text, meant, is_host=is_host))


def _without_namespace(host: str) -> str:
    """`stock.shop` is stock in the namespace shop. `stock.example.com` is somebody else."""
    return host.partition(".")[0] if host.count(".") == 1 or ".svc" in host else host


def compare_edges(system: System, real: set[Pair], present: set[str], tally: Tally, *, is_traced: bool) -> None:
    """`present` are the services that both sides have."""
    stated = set[Pair]()
    for link in system.links:
        callee = (AWS if is_traced else link.callee) if system.aws_kind(link) else plain_name(link.producer)
        stated |= set() if link.queue else {(plain_name(link.consumer), callee)}
    wires = list(all_wires(system))
    to_aws = [wire for wire in wires if wire.protocol == "aws" and wire.caller != WORKLOAD]
    implied = {(plain_name(wire.caller), wire.callee) for wire in to_aws}
    unwritten = {name for name, contract in system.contracts.items() if not contract.is_written}
    open_ = {(service_of(wire.caller), service_of(wire.owner)) for wire in wires if wire.is_open}
    for edge in sorted(real):
        subject = " -> ".join(edge)
        if edge in stated or edge in implied:
            tally.agree("edge")
        elif is_traced and edge in open_ and edge[0] in unwritten:
            tally.skip("edge", subject, "a clone allows it, and a Compose file does not say whether it is used")
        elif edge[0] != WORKLOAD:
            tally.differ("edge", subject, None, "called" if is_traced else "configured")
    why = (
        "it is in no trace, and may be rare" if is_traced else "no setting shows it, and its address may be in the code"
    )
    for caller, callee in sorted(stated - real):
        if caller in present and caller != callee:
            tally.skip("edge", f"{caller} -> {callee}", why)
