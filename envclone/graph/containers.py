"""A service's place among containers: its Compose service, with what its contract changes."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import count
from pathlib import Path

from envclone.graph.external_plan import Origin
from envclone.graph.plan import data_folder_of
from envclone.graph.system import Link, System
from envclone.load.addresses import AddressBook, Mention
from envclone.model.container import DEFAULT_NETWORK, Attachment, Build, Container, Mount
from envclone.model.contract import Contract
from envclone.model.enver import plain_name
from envclone.model.errors import Problem
from envclone.model.references import literal, references_in
from envclone.model.run import Run

FIRST_PORT = 8000


def cannot_run(contract: Contract, system: System) -> Iterator[Problem]:
    name, run, at = contract.service, contract.run, contract.origin.at
    if run is None:
        return
    if not system.in_container(name) and not run.command and not contract.stack:
        remedy = "give it one" if run.runtime else "give it one in a contract, or use the docker runtime"
        yield Problem("no-command", f"{name!r} has no run.command, so it cannot be a process; {remedy}", at("run"))
    elif system.in_container(name) and not (run.image or run.build or contract.compose):
        remedy = "give it `image` or `build`, or `runtime: process` to run it on the host beside the containers"
        yield Problem("no-image", f"{name!r} cannot be a container; {remedy}", at("run"))
    compose = contract.compose if system.in_container(name) else None
    for other in sorted(compose.hosts) if compose else ():
        if other in system.contracts and not system.in_container(other):
            message = f"{name!r} shares the network or volumes of {other!r}, which therefore cannot be a process"
            yield Problem("no-image", message, system.contracts[other].origin.at("run", "runtime"))
    for link in _uses_of_data(contract, system):
        if system.in_container(name) != system.in_container(link.producer):
            message = f"{link.callee} is in the data folder of {link.producer!r}"
            yield Problem("no-image", f"{message}, which a process and a container cannot share", link.location)


def _uses_of_data(contract: Contract, system: System) -> Iterator[Link]:
    """Its uses of values that name another service's ${self.data}."""
    for link in system.links_from[contract.service]:
        if link.product and "self.data" in references_in(system.contracts[link.producer].provides[link.product].value):
            yield link


def container_of(contract: Contract, system: System, environment: Mapping[str, str]) -> Container:
    """Its build arguments still hold references; the keeper fills in those, the command and the environment."""
    run, at = contract.run or Run.model_construct(), contract.origin.at
    base = contract.compose or Container(at("run"), places={(key,): at("run", key) for key in ("image", "build")})
    base = replace(base, networks=attachments_of(contract, system), replicas=run.replicas)
    if not system.in_container(contract.service):
        return replace(base, network_mode=None, mounts=(), payloads=(), volumes_from=())
    base = replace(base, links={**_pinned_names(contract, system), **base.links})
    if run.build:
        # The name would lead other services to this version's build.
        image = None if system.definition.is_pinned(contract.service) else run.image
        base = replace(base, build=_build_of(system.definition.root_of(contract.service) / run.build), image=image)
    elif run.image:
        base = replace(base, build=None, image=run.image)
    if builder := _absent_builder(base, system):
        base = replace(base, build=builder.build, pull_policy=builder.pull_policy)
    if base.build:
        given = {name: literal(environment[name]) for name in run.build_args if name in environment}
        given |= {name: value for name, value in run.build_args.items() if value is not None}
        written = {name: literal(value) for name, value in base.build.args.items()}
        base = replace(base, build=replace(base.build, args=written | given))
    owners = {link.producer for link in _uses_of_data(contract, system)}
    if "self.data" in references_in([text for _, text in contract.texts_and_values()]):
        owners.add(contract.service)
    data = (Mount("volume", f"{name}.envclone-data", data_folder_of(name, contract.service)) for name in sorted(owners))
    return replace(base, mounts=(*base.mounts, *data))


def _pinned_names(contract: Contract, system: System) -> dict[str, str]:
    """To code that has `stock` written into it, that is the version which it is, or consumes."""
    used = {link.producer for link in system.links_from[contract.service]}
    own = {plain_name(contract.service): contract.service} if "@" in contract.service else {}
    return {plain_name(name): name for name in sorted(used) if plain_name(name) not in used} | own


def _absent_builder(container: Container, system: System) -> Container | None:
    """The service that builds its image, if that one is not a container of this clone."""
    if container.build or not container.image or not system.definition.compose:
        return None
    builders = {
        name: other
        for name, other in system.definition.compose.services.items()
        if other.build and other.image == container.image
    }
    is_present = any(
        name in system.contracts and system.in_container(name) and builders[name].replicas
        for name in builders
        if not system.definition.is_pinned(name)
    )
    return None if is_present else next(iter(builders.values()), None)


def _build_of(path: Path) -> Build:
    path = Path(os.path.normpath(path))
    return Build(path.parent, path.name) if path.is_file() else Build(path)


def attachments_of(contract: Contract, system: System) -> Mapping[str, Attachment]:
    """A contract puts a service on the networks of those that it uses or is used by."""
    name, compose = contract.service, contract.compose
    if contract.external:
        # On every network, or some container would resolve an intercepted name to the real host.
        names = (Origin.of(contract.external.url).host,) if contract.external.intercept else ()
        runners = (other for other in system.contracts.values() if other.run and not other.external)
        networks = [network for other in runners for network in attachments_of(other, system)]
        return dict.fromkeys(networks or [DEFAULT_NETWORK], Attachment(names))
    if compose and (compose.networks or system.in_container(name)):
        return compose.networks
    ends = ((link.consumer, link.producer) for link in system.links)
    neighbours = (system.contracts[other].compose for pair in ends if name in pair for other in pair if other != name)
    theirs = {
        key: place for other in neighbours if other for key, place in other.networks.items() if not place.external
    }
    return {DEFAULT_NETWORK: Attachment()} | {key: replace(place, aliases=()) for key, place in theirs.items()}


def container_ports(contract: Contract) -> dict[str, int | None]:
    """The number of each port. One that states none gets the next that is free from 8000."""
    stated = {key: contract.provides[key].port for key in contract.ports}
    free = (number for number in count(FIRST_PORT) if number not in stated.values())
    return {key: number or next(free) for key, number in stated.items()}


def product_at(contract: Contract, port: int | None) -> str | None:
    """The name that the hub gives to calls on that port, if the service has a product there."""
    return next((key for key, number in container_ports(contract).items() if number == port), None)


def published_as(contract: Contract, host_port: int) -> int | None:
    """The container's port behind one that Compose would take on the host, unless the container has that one too."""
    ports = [port for port in (contract.compose.ports if contract.compose else ()) if port.protocol == "tcp"]
    if product_at(contract, host_port) or any(port.number == host_port for port in ports):
        return None
    return next((port.number for port in ports if port.host_port == host_port), None)


def host_environment(contract: Contract, system: System) -> tuple[dict[str, str], list[str]]:
    """A Compose service's environment for a process, which cannot use the others' names. Also the ports it calls."""
    if contract.compose is None:
        return {}, []
    written = {name: value for name, value in contract.compose.environment.items() if value is not None}
    # From the last address in a value to the first, so that the places of those still to come do not move.
    heads, tails, ports, calls = dict(written), dict.fromkeys(written, ""), dict[str, str](), []
    for mention, product in reversed(list(host_addresses(contract, system))):
        if product and (variable := mention.variable) and mention.span[1] <= len(heads[variable]):
            address = f"${{{product}.host}}" + ("" if mention.port_variable else f":${{{product}.port}}")
            tails[variable] = address + literal(heads[variable][mention.span[1] :]) + tails[variable]
            heads[variable] = heads[variable][: mention.span[0]]
            ports |= {mention.port_variable: f"${{{product}.port}}"} if mention.port_variable else {}
            calls.append(product)
    return {name: literal(heads[name]) + tails[name] for name in written} | ports, calls


def host_addresses(contract: Contract, system: System) -> Iterator[tuple[Mention, str | None]]:
    """Each address in its Compose environment, with the product that it means if that can be told."""
    services = {name: other.compose for name, other in system.contracts.items() if other.compose}
    for mention in AddressBook(services).mentions(contract.service):
        callee = system.contracts[mention.service]
        only = next(iter(callee.ports)) if len(callee.ports) == 1 and mention.port_variable else None
        product = callee.main_name(str(mention.port)) if str(mention.port) in callee.provides else only
        if mention.variable:
            yield mention, product and f"{mention.service}.{product}"
