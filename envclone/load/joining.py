"""Compose services as contracts, with what a contract of the same name adds to each."""

import re
from collections.abc import Iterator, Mapping

from envclone.load.addresses import AddressBook
from envclone.model.container import ComposeProject, Container
from envclone.model.contract import Contract
from envclone.model.errors import Problem
from envclone.model.origin import Origin
from envclone.model.product import Product
from envclone.model.references import references_in
from envclone.model.run import MOST_REPLICAS, Run

# Each product holds a port on the host. Containers reach the others all the same.
MOST_PORTS = 64
NUMBERED = re.compile(r"(.+)\.([1-9][0-9]{0,4})")


def join_compose(
    written: Mapping[str, Contract], compose: ComposeProject, problems: list[Problem]
) -> dict[str, Contract]:
    services = compose.services
    jobs = {
        name
        for container in services.values()
        for name, need in container.depends_on.items()
        if need.condition == "service_completed_successfully"
    }
    book = AddressBook(services)
    called = [(mention.service, mention.port) for name in services for mention in book.mentions(name)]
    named = [port for contract in written.values() for port in ports_named_by(contract)]
    contracts = {name: contract for name, contract in written.items() if name not in compose.inactive}
    for name, container in services.items():
        contract = (
            _with_numbered_ports(written[name], container, problems) if name in written else _bare(name, container)
        )
        given = contract.run or Run.model_construct()
        defaults = {"replicas": container.replicas, "job": name in jobs}
        run = given.model_copy(
            update={key: value for key, value in defaults.items() if key not in given.model_fields_set}
        )
        if run.replicas > MOST_REPLICAS:
            message = f"{name!r} has {run.replicas:,} replicas, and the limit is {MOST_REPLICAS}"
            advice = "set a lower `run.replicas` in a contract of that name"
            problems.append(Problem("too-large", f"{message}; {advice}", container.location))
            run = run.model_copy(update={"replicas": 1})
        udp = {port.number for port in container.ports if port.protocol != "tcp"}
        ports = [*_tcp_ports(container)[:MOST_PORTS], *(n for to, n in called if to == name and n and n not in udp)]
        ports += [number for to, number in named if to == name]
        contracts[name] = contract.upon(container, run, is_written=name in written).with_ports(ports)
    return contracts


def numbered_port(product: str) -> tuple[str, int] | None:
    """`web.80` as a service and a port."""
    found = NUMBERED.fullmatch(product)
    return (found[1], int(found[2])) if found and int(found[2]) < 65536 else None


def _bare(name: str, container: Container) -> Contract:
    origin = Origin(container.location.file, {("run",): container.location.line, ("service",): container.location.line})
    return Contract.model_construct(service=name, labels=dict(container.labels)).written_at(origin)


def _tcp_ports(container: Container) -> list[int]:
    ports = sorted(container.ports, key=lambda port: not port.published)
    return list(dict.fromkeys(port.number for port in ports if port.protocol == "tcp"))


def ports_named_by(contract: Contract) -> Iterator[tuple[str, int]]:
    references = (name for _, text in contract.texts_and_values() for name in references_in(text))
    for service, port in filter(None, (numbered_port(name.rpartition(".")[0]) for name in references)):
        yield (contract.service if service == "self" else service), port
    yield from filter(None, map(numbered_port, contract.consumes))


def _with_numbered_ports(contract: Contract, container: Container, problems: list[Problem]) -> Contract:
    provides: dict[str, Product] = {}
    ports = _tcp_ports(container)
    for name, product in contract.provides.items():
        numbered = numbered_port(f"{contract.service}.{name}")
        if not (product.port or product.aws or product.value is not None):
            if numbered or len(ports) == 1:
                product = product.model_copy(update={"port": numbered[1] if numbered else ports[0]})
            elif product.protocol or product.ready:
                choices = f"; its Compose service has {', '.join(map(str, ports[:10]))}" if ports else ""
                message = f"provides.{name}: say with `port` which port of the container this is{choices}"
                problems.append(Problem("missing-key", message, contract.origin.at("provides", name)))
        provides[name] = product
    return contract.model_copy(update={"provides": provides, "labels": {**container.labels, **contract.labels}})
