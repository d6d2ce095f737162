"""A clone's third parties. Each is a process, its gateway, which the hub calls as it would any service."""

import json
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from envclone.clones import channel, removal
from envclone.clones.external.folder import GatewayFolder, GatewayOrder, ProxyOrder
from envclone.clones.keeper.wiring import Wiring
from envclone.clones.order import Order
from envclone.graph.plan import ServicePlan, edge_name
from envclone.ledger.clones import CloneLedger
from envclone.ledger.home import Home
from envclone.model.errors import CloneError, Problem
from envclone.runtimes.process.folders import remove_tree
from envclone.runtimes.process.instance import ProcessInstance, Surroundings
from envclone.runtimes.process.launch import Launch
from envclone.runtimes.process.table import MARK_VARIABLE
from envclone.runtimes.protocol import Instance

if TYPE_CHECKING:
    from envclone.hub.tunnel.remote import RemoteHub


class Externals:
    def __init__(self, order: Order, home: Home, clone_id: str, wiring: Wiring) -> None:
        self._plan, self._folder, self._wiring = order.plan, home.folder_of(clone_id), wiring
        self._record = partial(CloneLedger(home).add_resource, clone_id, removal.PROCESS)
        self._externals = {service.name: service.external for service in self._plan.services if service.external}
        self._intercepted = {name: plan.origin for name, plan in self._externals.items() if plan.intercept}
        if trust := self._plan.trust:
            wiring.roots_file.write_text(trust.roots)
            wiring.authority_file.write_text(trust.authority)

    def instances(self, service: ServicePlan, tell: Callable[[str], None]) -> Sequence[Instance]:
        name, plan, trust = service.name, self._externals[service.name], self._plan.trust
        ports = {port.product: self._wiring.own_port(name, 1, port.product) for port in service.ports}
        # A process has one proxy for all intercepted hosts, so one gateway runs them all.
        proxies = tuple(self._proxies()) if name == next(iter(self._intercepted), None) else ()
        policy, identity = (self._plan.allow, self._plan.never), trust.identity if trust and proxies else ""
        order = GatewayOrder(name, plan, self._folder, tuple(ports.values()), *policy, proxies, identity)
        folder = GatewayFolder.of(self._folder, name)
        folder.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.order.write_bytes(channel.encode(order))
        if plan.record:
            folder.destination.write_text(json.dumps([name, str(plan.record), plan.shown_file]))
        # The keeper's own variables are only those that Python needs.
        environment = {**os.environ, **dict(plan.roots), MARK_VARIABLE: f"{self._folder.clone_id}/{name}/1"}
        arguments = [sys.executable, "-P", "-m", "envclone.clones.external", str(folder.order)]
        launch = Launch(arguments, environment, folder.path, self._folder.log(name, 1))
        around = Surroundings(self._record, tell, lambda: False, self._folder)
        return [ProcessInstance(service, launch, ports, around)]

    def clear(self) -> None:
        """Forget what the gateways have noted, once they have ended. A recording goes on."""
        for name in (name for name, plan in self._externals.items() if not plan.record):
            remove_tree(GatewayFolder.of(self._folder, name).path)

    async def intercept_in(self, hub: "RemoteHub") -> None:
        for name, origin in self._intercepted.items():
            try:
                await hub.intercept(edge_name(name), origin.port, self._plan.trust.identity if self._plan.trust else "")
            except OSError as error:
                raise CloneError(f"{origin.host} could not be intercepted: {error}") from None

    def notices(self) -> Iterator[Problem]:
        for name in self._externals:
            with suppress(OSError, ValueError):  # Its gateway is not up yet.
                troubles = GatewayFolder.of(self._folder, name).read_troubles()
                yield from (Problem("external", trouble.message) for trouble in troubles)

    def _proxies(self) -> Iterator[ProxyOrder]:
        for service in (service for service in self._plan.services if service.on_host and service.runs):
            hub_ports = {
                (origin.host, origin.port): self._wiring.hub_port(service.name, product)
                for product in service.calls
                if (origin := self._intercepted.get(product.rpartition(".")[0]))
            }
            if hub_ports:
                yield ProxyOrder(service.name, self._wiring.proxy_port(service.name), hub_ports)
