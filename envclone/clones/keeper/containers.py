"""The services of a clone that run on a Docker engine, and the hub among them."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Mapping
from dataclasses import replace

from envclone.clones import removal
from envclone.clones.keeper.launches import aws_safe_settings
from envclone.clones.keeper.replica import by_label
from envclone.clones.keeper.wiring import Wiring
from envclone.clones.order import Order
from envclone.cloud.addresses import NO_METADATA
from envclone.graph.plan import ServicePlan, edge_name
from envclone.hub.tunnel.remote import RemoteHub
from envclone.ledger.clones import CloneLedger
from envclone.ledger.home import Home
from envclone.model.container import Container
from envclone.model.errors import Location
from envclone.model.references import expand, expand_command
from envclone.runtimes.docker.endpoint import Endpoint
from envclone.runtimes.docker.engine import Engine
from envclone.runtimes.docker.images import Image, present_images
from envclone.runtimes.docker.instance import ContainerInstance
from envclone.runtimes.docker.owner import Owner
from envclone.runtimes.docker.site import Site

HUB = "hub (ENVCLONE_HUB_IMAGE)"
Supplier = Callable[[Mapping[str, Container]], Awaitable[Mapping[str, Image]]]
"""Pulls and builds. That is the caller's work, since the keeper never holds its credentials."""


class Containers:
    def __init__(self, order: Order, home: Home, clone_id: str, wiring: Wiring, supply: Supplier) -> None:
        plan, owner = order.plan, Owner.of(home, clone_id)
        self._plan, self._wiring, self._supply = plan, wiring, supply
        self._engine = Engine(Endpoint.from_text(order.engine), owner)
        CloneLedger(home).add_resource(clone_id, removal.ENGINE, order.engine)
        final = {s.name: self._final(s, s.container) for s in plan.services if s.container}
        self._site = Site(self._engine, owner, plan, home.folder_of(clone_id), final)
        wanted = {s.name: final[s.name] for s in plan.services if not s.on_host and s.replicas}
        wanted[HUB] = Container(Location(""), image=order.hub_image)
        self._present = present_images(self._engine, wanted)
        self._supplied = asyncio.ensure_future(
            self._ask_for({n: c for n, c in wanted.items() if n not in self._present})
        )
        self._instances: dict[str, list[ContainerInstance]] = {}
        self._hub_image = order.hub_image
        self.image_ids: dict[str, str] = {}
        self._hub: RemoteHub

    async def open_hub(self) -> RemoteHub:
        await self._image(HUB)
        self._hub = await self._site.open(self._hub_image)
        return self._hub

    async def supplied(self) -> None:
        """Wait for every pull and build, so that no service's time to start is spent on another's."""
        await asyncio.shield(self._supplied)

    async def instances(self, service: ServicePlan, tell: Callable[[str], None]) -> list[ContainerInstance]:
        """One for each replica, not yet started. Raises StartError."""
        if service.container and any(other.stack for other in self._plan.services if other.name in service.waits_for):
            self._site.revise(service.name, self._final(service, service.container))
        made = [self._instance(service, number, tell) for number in range(1, service.replicas + 1)]
        instances = self._instances[service.name] = await asyncio.gather(*made)
        return instances

    async def healthy(self, service: str) -> None:
        await asyncio.gather(*(instance.healthy() for instance in self._instances[service]))

    def set_serving(self, service: ServicePlan, replicas: list[int]) -> None:
        # One that shares another's network is reached at that one's address, for as long as that one is.
        if (member := self._site.member_of(service.name)) == edge_name(service.name):
            self._hub.set_serving(member, replicas)
        elif member is None:
            for port in service.ports:
                self._hub.set_backends(f"{edge_name(service.name)}.{port.product}", [])

    def contexts(self) -> dict[str, dict[str, object]]:
        """Where, and with what, a command runs that is `in` a service."""
        return {
            label: {
                "engine": self._engine.endpoint.to_text(),
                "container": instance.name,
                "environment": self._wiring.product_variables(name),
                "references": self._wiring.references(name),
            }
            for name, instances in self._instances.items()
            for label, instance in by_label(name, instances).items()
        }

    def unreachable(self) -> dict[str, str]:
        return self._hub.unreachable()

    def remarks(self, up_since: float) -> Iterator[tuple[str, str]]:
        """What is worth a warning, each with its service."""
        for name, instances in self._instances.items():
            yield from ((name, doubt) for doubt in dict.fromkeys(d for each in instances for d in each.doubts))
            exits = sorted((entry for instance in instances for entry in instance.exits), key=lambda entry: entry[0])
            early = [ending for moment, ending in exits if moment < up_since and ending.code]
            late = [ending for moment, ending in exits if moment >= up_since]
            for endings, when in ((early, "while the clone started"), (late, "after the clone was up")):
                if endings:
                    times = f" ({len(endings)} exits in all)" if len(endings) > 1 else ""
                    policy = ", and its `restart` policy starts it again" if endings[-1].code else ""
                    yield name, f"{endings[-1].story} {when}{times}{policy}"

    async def _instance(self, service: ServicePlan, number: int, tell: Callable[[str], None]) -> ContainerInstance:
        image = await self._image(service.name)
        self.image_ids[service.name] = image.id
        return await self._site.instance(service.name, number, image, lambda why: tell(f"not ready: {why}"))

    async def _ask_for(self, missing: Mapping[str, Container]) -> Mapping[str, Image]:
        return await self._supply(missing) if missing else {}

    async def _image(self, name: str) -> Image:
        return self._present.get(name) or (await asyncio.shield(self._supplied))[name]

    def _final(self, service: ServicePlan, container: Container) -> Container:
        """With the contract's settings, and every reference filled in."""
        if service.on_host:
            return container
        lookup, settings = self._wiring.lookup(service.name), {**NO_METADATA, **container.environment}
        if not service.from_compose:
            settings = {"PYTHONUNBUFFERED": "1"} | settings
        settings |= {name: expand(value, lookup) for name, value in aws_safe_settings(service, self._plan).items()}
        if service.has_contract:
            settings |= self._wiring.aws_settings(service.name)
        if service.command:
            arguments, variables = expand_command(service.command, lookup)
            container, settings = replace(container, command=tuple(arguments)), settings | variables
        if build := container.build:
            arguments_now = {name: expand(value, lookup) for name, value in build.args.items()}
            container = replace(container, build=replace(build, args=arguments_now))
        return replace(container, environment=settings)
