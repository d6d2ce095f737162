"""The addresses, secrets and folders of one clone: what each reference stands for, as each service sees it."""

import os
import re
import socket
import sys
from collections.abc import Iterator
from functools import partial

from envclone.cloud.addresses import NO_METADATA, client_environment, resource_attributes
from envclone.graph.plan import AWS, WORKLOAD, Plan, ServicePlan
from envclone.hub.route import Route
from envclone.ledger.home import CloneFolder
from envclone.model.references import Lookup, expand
from envclone.runtimes.process.ports import LOOPBACK, PortLeases, listening_socket

SCHEMES = {"http": "http", "grpc": "http", "tcp": "tcp"}


class Wiring:
    def __init__(self, plan: Plan, folder: CloneFolder) -> None:
        self._plan, self._folder = plan, folder
        self._services = {service.name: service for service in plan.services}
        self._resources = {resource.product: resource for resource in plan.resources}
        self._protocols = {f"{s.name}.{port.product}": port.protocol for s in plan.services for port in s.ports}
        self._protocols |= dict.fromkeys(plan.absent_products, "http")
        self._leases = PortLeases()
        self._own_ports: dict[tuple[str, int, str], int] = {}
        self.secrets = {
            (owner, name): os.urandom(16).hex() for service in plan.services for name, owner in service.secrets.items()
        }
        self.listeners: dict[Route, socket.socket] = {route: listening_socket() for route in self._routes()}
        self._hub_ports = {(route.caller, route.callee): s.getsockname()[1] for route, s in self.listeners.items()}

    def _routes(self) -> set[Route]:
        edges = {(WORKLOAD, product) for product in self._protocols}
        edges |= {(service.name, product) for service in self._plan.services for product in service.calls}
        routes = {Route(caller, product, self._protocols[product]) for caller, product in edges}
        if self._plan.resources:
            callers = [service.name for service in self._plan.services if service.command]
            routes |= {Route(caller, AWS, "aws") for caller in (*callers, WORKLOAD, AWS)}
        return routes

    def own_port(self, service: str, replica: int, product: str) -> int:
        """The port that a replica listens on. Only the hub connects to it."""
        if (key := (service, replica, product)) not in self._own_ports:
            self._own_ports[key] = self._leases.take()
        return self._own_ports[key]

    def aws_endpoint(self, caller: str) -> str:
        return f"http://{LOOPBACK}:{self._hub_ports[caller, AWS]}"

    def aws_settings(self, caller: str) -> dict[str, str]:
        if not self._plan.resources:
            return dict(NO_METADATA)
        return client_environment(self.aws_endpoint(caller))

    def lookup(self, viewer: str, replica: int = 1) -> Lookup:
        return partial(self._value, viewer, replica, viewer)

    def _value(self, viewer: str, replica: int, me: str, name: str) -> str:
        """`me` is whose text holds the reference: the viewer's, or that of the owner of a value."""
        if name.startswith("env."):
            return self._plan.caller_env[name.removeprefix("env.")]
        if name in ("self.data", "self.python"):
            return str(self._folder.data(me)) if name == "self.data" else sys.executable
        is_own = name.startswith("self.")
        name = f"{me}.{name.removeprefix('self.')}" if is_own else name
        product, _, attribute = name.rpartition(".")
        service, _, key = product.rpartition(".")
        caller = WORKLOAD if attribute == "public_url" else viewer
        if resource := self._resources.get(product):
            return resource_attributes(resource, self.aws_endpoint(caller))[attribute.removeprefix("public_")]
        if product in self._protocols:
            # A service reaches itself directly, unless it consumes its own product and names it in full.
            is_direct = service == caller and (is_own or (caller, product) not in self._hub_ports)
            port = self.own_port(service, replica, key) if is_direct else self._hub_ports[caller, product]
            url = f"{SCHEMES[self._protocols[product]]}://{LOOPBACK}:{port}"
            return {"host": LOOPBACK, "port": str(port)}.get(attribute, url)
        if key == "secrets" and service in self._services:
            return self.secrets[self._services[service].secrets[attribute], attribute]
        if service not in self._services or key not in self._services[service].values:
            service, key = product, attribute
        return expand(self._services[service].values[key], partial(self._value, viewer, replica, service))

    def outside_references(self) -> dict[str, str]:
        """Every reference that an experiment can use, as seen from outside the clone."""
        names = ["self.python", *(f"{s.name}.secrets.{name}" for s in self._plan.services for name in s.secrets)]
        for service in self._plan.services:
            names += [f"{service.name}.{key}" for key in service.values]
            for key, attributes in self._attributes(service):
                names += [f"{service.name}.{key}.{attribute}" for attribute in attributes]
                names += [f"{service.name}.{key}.public_url"] if "url" in attributes else []
        return {name: self.lookup(WORKLOAD)(name) for name in names}

    def outside_variables(self) -> dict[str, str]:
        """What commands and probes are given."""
        lookup, variables = self.lookup(WORKLOAD), self.aws_settings(WORKLOAD)
        for service in self._plan.services:
            for key, attributes in self._attributes(service):
                for name in (f"{service.name}.{key}.{attribute}" for attribute in attributes):
                    variables["ENVCLONE_" + re.sub(r"\W", "_", name).upper()] = lookup(name)
        return variables

    def endpoints(self, service: ServicePlan) -> dict[str, str]:
        unserved = set() if service.command and not service.job else {port.product for port in service.ports}
        return {
            key: self.lookup(WORKLOAD)(f"{service.name}.{key}.url")
            for key, attributes in self._attributes(service)
            if "url" in attributes and key not in unserved
        }

    def _attributes(self, service: ServicePlan) -> Iterator[tuple[str, tuple[str, ...]]]:
        yield from ((port.product, ("url", "host", "port")) for port in service.ports)
        for owner, _, key in (product.rpartition(".") for product in self._resources):
            if owner == service.name:
                yield key, ("url", "host", "port", "name", "arn")
        yield from ((key, ("value",)) for key in service.values)
