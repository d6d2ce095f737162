"""The addresses, secrets and folders of one clone: what each reference stands for, as each service sees it."""

import os
import re
import socket
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import partial

from envclone.cloud.addresses import NO_METADATA, client_environment, resource_attributes
from envclone.graph.external_plan import AUTHORITY_REFERENCE, PROXY_REFERENCE, ROOTS_REFERENCE
from envclone.graph.plan import (
    AWS,
    AWS_HOST,
    AWS_PORT,
    WORKLOAD,
    Edge,
    Plan,
    PortPlan,
    ServicePlan,
    data_folder_of,
    edge_name,
    service_of,
)
from envclone.hub.route import Route
from envclone.ledger.home import CloneFolder
from envclone.model.enver import enver_meant, host_name, plain_name
from envclone.model.references import Lookup, expand
from envclone.runtimes.process.ports import LOOPBACK, PortLeases, listening_sockets
from envclone.runtimes.stdio.placing import wrapper_in_container, wrapper_on_host


class Wiring:
    """Callers are spelled as in edges. Only those on the host have listeners; containers go by name."""

    def __init__(self, plan: Plan, folder: CloneFolder) -> None:
        self._folder = folder
        self._generated: dict[tuple[str, str], str] = defaultdict(lambda: os.urandom(16).hex())
        self.turn_to(plan, {})
        self._contained = {edge_name(service.name) for service in plan.services if not service.on_host}
        self._ports = {
            f"{service.name}.{key}": port
            for service in plan.services
            for port in service.ports
            for key in (port.product, *port.aliases)
        }
        self._ports |= {product: PortPlan(product.rpartition(".")[2], "http") for product in plan.absent_products}
        self.roots_file, self.authority_file = folder.path / "roots.pem", folder.path / "authority.pem"
        self._leases = PortLeases()
        self.outputs: dict[tuple[str, str], str] = {}
        """Stacks' values by service and product, each from when its stack is up."""
        self.hidden: list[str] = []
        """All that is to be redacted, which grows with stacks' secret outputs."""
        self._own_ports: dict[tuple[str, int, str], int] = {}
        kept = {route: plan.kept_ports.get((route.caller, route.callee)) for route in self._routes()}
        self.listeners: dict[Route, socket.socket] = listening_sockets(kept)
        self._hub_ports: dict[Edge, int] = {
            (route.caller, route.callee): s.getsockname()[1] for route, s in self.listeners.items()
        }

    def turn_to(self, plan: Plan, saved: Mapping[tuple[str, str], str]) -> None:
        """The plan has the same ports and edges. Secrets are the `saved` ones, or else as before any rotation."""
        self._plan = plan
        self._services = {service.name: service for service in plan.services}
        self._resources = {resource.product: resource for resource in plan.resources}
        self._paths = {service.name: service.external.path for service in plan.services if service.external}
        keys = [(owner, name) for service in plan.services for name, owner in service.secrets.items()]
        self.secrets = {key: saved.get(key) or self._generated[key] for key in keys}

    def _routes(self) -> set[Route]:
        processes = [service for service in self._plan.services if service.on_host and service.runs]
        edges = {(WORKLOAD, product) for product in self._ports}
        edges |= {(edge_name(service.name), product) for service in processes for product in service.calls}
        routes = {Route(caller, self._callee(product), self._ports[product].protocol) for caller, product in edges}
        if self._plan.has_cloud:
            routes = {route for route in routes if route.callee != AWS}
            callers = [edge_name(service.name) for service in processes]
            routes |= {Route(caller, AWS, "aws") for caller in (*callers, WORKLOAD, AWS)}
        return routes

    def _callee(self, product: str) -> str:
        callee = f"{edge_name(product.rpartition('.')[0])}.{self._ports[product].product}"
        return AWS if self._plan.cloud and callee == self._plan.cloud.product else callee

    def outside_ports(self) -> dict[str, int]:
        """The hub's port for each callee, as used from outside the clone."""
        return {callee: port for (caller, callee), port in self._hub_ports.items() if caller == WORKLOAD}

    def own_port(self, service: str, replica: int, product: str) -> int:
        """The port that a replica listens on. Only the hub connects to it."""
        if (key := (service, replica, product)) not in self._own_ports:
            self._own_ports[key] = self._leases.take()
        return self._own_ports[key]

    def hub_port(self, service: str, product: str) -> int:
        """Where a process reaches a product that it consumes."""
        return self._hub_ports[edge_name(service), self._callee(product)]

    def proxy_port(self, service: str) -> int:
        """That of a process's HTTPS proxy, which its replicas share."""
        return self.own_port(service, 0, PROXY_REFERENCE)

    def stdio_port(self, service: ServicePlan) -> str | None:
        """Where envclone listens for it, if it is an MCP server on standard input and output."""
        ports = (port.product for port in service.ports if port.is_stdio)
        return next((self.lookup(service.name)(f"self.{product}.port") for product in ports), None)

    def stdio_addresses(self, service: ServicePlan) -> dict[str, tuple[str, int]]:
        """Where it finds each such server that it consumes."""
        used = (name for name in service.calls if name in self._ports and self._ports[name].is_stdio)
        lookup = self.lookup(service.name)
        return {name: (lookup(f"{name}.host"), int(lookup(f"{name}.port"))) for name in used}

    def aws_endpoint(self, caller: str) -> str:
        if caller in self._contained:
            return f"http://{AWS_HOST}:{AWS_PORT}"
        return f"http://{LOOPBACK}:{self._hub_ports[caller, AWS]}"

    def aws_settings(self, service: str | None) -> dict[str, str]:
        """None is what runs outside the clone, here and below."""
        if not (cloud := self._plan.cloud) or (service and service == cloud.service):
            return dict(NO_METADATA)
        return client_environment(self.aws_endpoint(edge_name(service) if service else WORKLOAD), cloud)

    def lookup(self, service: str | None, replica: int = 1) -> Lookup:
        return partial(self._value, edge_name(service) if service else WORKLOAD, replica, service or WORKLOAD)

    def _value(self, viewer: str, replica: int, me: str, name: str) -> str:
        """`me` is whose text holds the reference: the viewer's, or that of the owner of a value."""
        if name.startswith("env.") and name.count(".") == 1:
            return self._plan.caller_env[name.removeprefix("env.")]
        if name == "self.data":
            if edge_name(me) not in self._contained:
                return str(self._folder.data(me))
            return data_folder_of(me, service_of(viewer) if viewer in self._contained else me)
        if name == "self.python":
            return "python3" if viewer in self._contained else sys.executable
        if name == PROXY_REFERENCE:
            return f"http://{LOOPBACK}:{self.proxy_port(me)}"
        if name in (ROOTS_REFERENCE, AUTHORITY_REFERENCE):
            return str(self.roots_file if name == ROOTS_REFERENCE else self.authority_file)
        is_own = name.startswith("self.") and name.rpartition(".")[0] not in self._ports
        name = f"{me}.{name.removeprefix('self.')}" if is_own else name
        product, _, attribute = name.rpartition(".")
        service, _, key = product.rpartition(".")
        caller = WORKLOAD if attribute == "public_url" else viewer
        if resource := self._resources.get(product):
            return resource_attributes(resource, self.aws_endpoint(caller))[attribute.removeprefix("public_")]
        if product in self._ports:
            host, port = self._address(caller, replica, product, is_own=is_own)
            if attribute == "command" and caller in self._contained:
                return wrapper_in_container(product)
            if attribute == "command":
                return wrapper_on_host(self._folder.path, product, port or 0)
            url = f"{self._ports[product].scheme}://{host}:{port}{self._paths.get(service, '')}"
            return {"host": host, "port": str(port)}.get(attribute, url)
        if key == "secrets" and service in self._services:
            return self.secrets[self._services[service].secrets[attribute], attribute]
        if service not in self._services or key not in self._services[service].values:
            service, key = product, attribute
        if (service, key) in self.outputs:
            return self.outputs[service, key]
        return expand(self._services[service].values[key], partial(self._value, viewer, replica, service))

    def _address(self, caller: str, replica: int, product: str, *, is_own: bool) -> tuple[str, int | None]:
        service, port, edge = product.rpartition(".")[0], self._ports[product], (caller, self._callee(product))
        if caller in self._contained:
            return host_name(service), port.declared_port
        # A service reaches itself directly, unless it consumes its own product and names it in full.
        if edge_name(service) == caller and (is_own or edge not in self._hub_ports):
            return LOOPBACK, self.own_port(service, replica, port.product)
        return LOOPBACK, self._hub_ports[edge]

    def references(self, container: str | None = None) -> dict[str, str]:
        """Every reference that an experiment can use, as seen from outside the clone or from a container."""
        names = ["self.python", *(f"{s.name}.secrets.{name}" for s in self._plan.services for name in s.secrets)]
        for service in self._plan.services:
            names += [f"{service.name}.{key}" for key in service.values]
            for key, attributes in self._attributes(service):
                names += [f"{service.name}.{key}.{attribute}" for attribute in attributes]
                names += [f"{service.name}.{key}.public_url"] if "url" in attributes else []
        return {name: self.lookup(container)(name) for name in names}

    def product_variables(self, container: str | None = None) -> dict[str, str]:
        lookup, variables = self.lookup(container), {}
        envers = [service.name for service in self._plan.services]
        for service in self._plan.services:
            is_sole = "@" in service.name and enver_meant(plain_name(service.name), envers) == service.name
            owners = (service.name, plain_name(service.name)) if is_sole else (service.name,)
            for key, attributes in self._attributes(service):
                for owner, attribute in ((owner, attribute) for owner in owners for attribute in attributes):
                    variable = "ENVCLONE_" + re.sub(r"\W", "_", f"{owner}.{key}.{attribute}").upper()
                    variables[variable] = lookup(f"{service.name}.{key}.{attribute}")
        return variables

    def outside_variables(self) -> dict[str, str]:
        """What commands and probes are given."""
        return self.aws_settings(None) | self.product_variables()

    def endpoints(self, service: ServicePlan) -> dict[str, str]:
        is_served = service.runs and service.replicas and not service.job
        is_apart = not service.on_host and service.container and service.container.is_apart
        unserved = {key for port in service.ports for key in (port.product, *port.aliases) if is_apart or not is_served}
        return {
            key: self.lookup(None)(f"{service.name}.{key}.url")
            for key, attributes in self._attributes(service)
            if "url" in attributes and key not in unserved
        }

    def _attributes(self, service: ServicePlan) -> Iterator[tuple[str, tuple[str, ...]]]:
        yield from ((key, ("url", "host", "port")) for port in service.ports for key in (port.product, *port.aliases))
        yield from ((port.product, ("command",)) for port in service.ports if port.is_stdio)
        for owner, _, key in (product.rpartition(".") for product in self._resources):
            if owner == service.name:
                yield key, ("url", "host", "port", "name", "arn")
        yield from ((key, ("value",)) for key in service.values)
