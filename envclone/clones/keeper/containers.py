"""The services of a clone that run in containers, and the hub among them."""

import asyncio
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from envclone.clones.keeper.launches import aws_safe_settings
from envclone.clones.keeper.replica import by_label
from envclone.clones.keeper.wiring import Wiring
from envclone.clones.order import Order
from envclone.clones.places import enter_place
from envclone.cloud.addresses import NO_METADATA
from envclone.graph.plan import Plan, ServicePlan, edge_name
from envclone.hub.tunnel.remote import RemoteHub
from envclone.ledger.home import Home
from envclone.model.container import Container
from envclone.model.errors import CloneError, InputError, Location, Problem
from envclone.model.references import expand, expand_command
from envclone.runtimes.containers.background import in_thread, shared
from envclone.runtimes.containers.files.uncopyable import uncopyable
from envclone.runtimes.containers.image import Image
from envclone.runtimes.containers.instance import ContainerInstance
from envclone.runtimes.containers.keeping import Makeup, makeup_of, self_contained
from envclone.runtimes.containers.runtime import Commission, container_runtime
from envclone.runtimes.containers.site import Supplier
from envclone.runtimes.containers.topology import have_same_layout
from envclone.runtimes.stdio.placing import with_host, with_wrappers

HUB = "hub (ENVCLONE_HUB_IMAGE)"


class Containers:
    def __init__(self, order: Order, home: Home, clone_id: str, wiring: Wiring, supply: Supplier) -> None:
        self._plan, self._wiring, self._home = order.plan, wiring, home.path.resolve()
        final = self._finals()
        runtime, locator = order.plan.runtime, order.places[order.plan.runtime]
        enter = partial(enter_place, home, clone_id, runtime, locator)
        self._site = container_runtime(runtime).site(
            Commission(locator, home, clone_id, order.name, order.owner, order.plan, final, wiring.hidden, enter)
        )
        self._hub_image = order.hub_image
        self._find_images(final, supply)
        self._instances: dict[str, list[ContainerInstance]] = {}
        self._makeups: dict[str, Makeup] = {}
        self.image_ids: dict[str, str] = {}
        self._hub: RemoteHub

    async def open_hub(self) -> RemoteHub:
        image = await self._image(HUB)
        self._hub = await self._site.open(replace(image, name=image.name or self._hub_image))
        return self._hub

    async def is_sealed(self) -> bool:
        return await self._site.is_sealed()

    async def last_until(self, expires: float) -> None:
        await self._site.last_until(expires)

    async def catch_up(self) -> None:
        await self._site.catch_up()

    async def supplied(self) -> None:
        """Wait for every pull and build, so that no service's time to start is spent on another's."""
        await asyncio.shield(self._supplied)

    async def instances(self, service: ServicePlan, tell: Callable[[str], None]) -> list[ContainerInstance]:
        """One for each replica, not yet started. Raises StartError."""
        if service.container and any(other.stack for other in self._plan.services if other.name in service.waits_for):
            self._site.revise(service.name, self._final(service, service.container))
        if service.stateless:
            self._makeups[service.name] = await self._makeup(service.name, self._site.settings_of(service.name))
        made = [shared(self._instance(service, number, tell)) for number in range(1, service.replicas + 1)]
        try:
            instances = self._instances[service.name] = await asyncio.gather(*made)
        finally:
            for task in made:  # Or one could take the name of a container of the next renewal.
                task.cancel()
        lacking = self._site.unsaved(service.name)
        instances[0].doubts += [f"starts with {key} as new, since the saved state lacks it" for key in lacking]
        return instances

    def check_copyable(self, state: Path | None = None) -> None:
        """Raises InputError if containers write to what is not the clone's own, or cannot start from `state`."""
        if problems := list(uncopyable(self._plan)):
            raise InputError(*problems)
        if state:
            self._site.check_state(state)

    async def capture(self, folder: Path) -> None:
        """Write the volumes into a state folder. Every replica must be frozen. Raises InputError and CloneError."""
        self.check_copyable()
        await self._site.capture(folder, await self._image(HUB))

    async def left_behind(self) -> list[Problem]:
        """Warnings of the files that containers hold outside their mounts. Nothing need be frozen."""
        # A job makes its files again, and no other container sees them.
        lasting = [s for s in self._plan.services if any(i.is_alive for i in self._instances.get(s.name, ()))]
        image = await self._image(HUB)
        found = await asyncio.gather(*(in_thread(self._own_files, s, image) for s in lasting if not s.stateless))
        return [problem for problem in found if problem]

    async def renew(self, plan: Plan, wiring: Wiring, keep: Collection[str], supply: Supplier | None) -> set[str]:
        """Remove the containers and volumes, so that `instances` makes new ones, from `plan.state`.

        The hub and the networks stay. So do those of `keep` that are unchanged and mount no state, which it returns.
        Without `supply`, the images stay as they are. Raises CloneError.
        """
        if not have_same_layout(self._plan, plan):
            raise CloneError("the clone cannot be renewed with other services, ports or networks")
        self._plan, self._wiring = plan, wiring
        final = self._finals()
        if supply:
            self._find_images(final, supply)
        unchanged = {name for name in keep if name in self._instances and await self._is_as_new(name, final[name])}
        kept = self_contained(unchanged, final)
        await self._site.renew(plan, final, kept)
        self._instances = {name: self._instances[name] for name in kept}
        self._makeups = {name: self._makeups[name] for name in kept}
        return kept

    def revise(self, service: ServicePlan) -> bool:
        """Fill in its references again, for its next start. Returns whether that changes anything."""
        if not service.container or not (instances := self._instances.get(service.name)):
            return False
        has_changed = self._site.revise(service.name, self._final(service, service.container))
        for instance in instances:
            instance.is_outdated |= has_changed
        return has_changed

    async def prepare(self, replicas: Collection[tuple[str, int]]) -> None:
        every = ((name, *numbered) for name, those in self._instances.items() for numbered in enumerate(those, 1))
        await asyncio.gather(*(instance.prepare() for name, number, instance in every if (name, number) in replicas))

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
                "place": {"runtime": self._plan.runtime, **self._site.context_of(instance)},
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

    async def _is_as_new(self, name: str, final: Container) -> bool:
        is_sound = all(each.is_alive and not each.exits and not each.is_outdated for each in self._instances[name])
        if not is_sound or name not in self._makeups or final.environment != self._site.settings_of(name).environment:
            return False
        # An image's own volume is state like any other.
        has_volumes = bool((await self._image(name)).config.get("Volumes"))
        return not has_volumes and self._makeups[name] == await self._makeup(name, final)

    async def _makeup(self, name: str, final: Container) -> Makeup:
        return await in_thread(makeup_of, final, (await self._image(name)).id, self._plan.project, self._home)

    def _own_files(self, service: ServicePlan, image: Image) -> Problem | None:
        text = self._site.own_files(self._instances[service.name], image)
        return (
            Problem("uncopied-files", f"{service.name} {text}; only volumes are copied", service.location)
            if text
            else None
        )

    def _find_images(self, final: Mapping[str, Container], supply: Supplier) -> None:
        async def ask_for(missing: Mapping[str, Container]) -> Mapping[str, Image]:
            return await self._site.supplied(missing, supply) if missing else {}

        wanted = {s.name: final[s.name] for s in self._plan.services if not s.on_host and s.replicas}
        wanted[HUB] = Container(Location(""), image=self._hub_image)
        self._present = self._site.present_images(wanted)
        self._supplied = shared(ask_for({name: c for name, c in wanted.items() if name not in self._present}))

    def _finals(self) -> dict[str, Container]:
        return {s.name: self._final(s, s.container) for s in self._plan.services if s.container}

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
        if port := self._wiring.stdio_port(service):
            container = with_host(container, port)
        if servers := self._wiring.stdio_addresses(service):
            container = with_wrappers(container, servers)
        if build := container.build:
            arguments_now = {name: expand(value, lookup) for name, value in build.args.items()}
            container = replace(container, build=replace(build, args=arguments_now))
        return replace(container, environment=settings)
