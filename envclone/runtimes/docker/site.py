"""All that one clone has on the engine."""

import asyncio
import posixpath
from collections.abc import Callable, Mapping
from contextlib import AsyncExitStack, closing
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import Any, cast

from docker.utils import version_gte

from envclone.graph.plan import Plan
from envclone.hub.network.layout import Layout, Member
from envclone.hub.tunnel.remote import RemoteHub, printable
from envclone.ledger.home import CloneFolder
from envclone.model.container import Container, named_service
from envclone.model.errors import CloneError
from envclone.runtimes.containers.background import in_thread, shared
from envclone.runtimes.containers.image import Image
from envclone.runtimes.containers.instance import ContainerInstance
from envclone.runtimes.containers.life.handle import Handle
from envclone.runtimes.containers.opening import HubOpening
from envclone.runtimes.containers.owner import Owner
from envclone.runtimes.containers.site import Site, Supplier
from envclone.runtimes.containers.topology import hostnames
from envclone.runtimes.docker import placement, spec
from envclone.runtimes.docker.body import ContainerBody, Place
from envclone.runtimes.docker.creation_order import CreationOrder
from envclone.runtimes.docker.engine import ENGINE_ERRORS, Engine, explain
from envclone.runtimes.docker.handle import EngineHandle
from envclone.runtimes.docker.hub_container import start_hub
from envclone.runtimes.docker.images import present_images
from envclone.runtimes.docker.networks import create_network
from envclone.runtimes.docker.storage.layers import own_files
from envclone.runtimes.docker.storage.mounts import Storage
from envclone.runtimes.docker.storage.volumes import Volumes
from envclone.runtimes.docker.sweep import clear
from envclone.runtimes.protocol import StartError

RESOLVER_FILE = "/etc/resolv.conf"
# Some releases of engines 25 and 26 pass no lookup on from an internal network, even to a server that is on it.
APIS_WITHOUT_FORWARDING = ("1.44", "1.45")
MANY_NETWORKS_API = "1.44"


@dataclass(frozen=True)
class _Networks:
    ids: Mapping[str, str]
    layout: Layout


class EngineSite(Site):
    def __init__(
        self, engine: Engine, owner: Owner, plan: Plan, folder: CloneFolder, containers: Mapping[str, Container]
    ) -> None:
        self._engine, self._owner, self._folder = engine, owner, folder
        self._renewals = 0
        self._take(plan, containers)
        self._instances: dict[tuple[str, int], ContainerInstance] = {}
        self._opening = HubOpening[RemoteHub]()
        self._hub_image = ""

    def _take(self, plan: Plan, containers: Mapping[str, Container]) -> None:
        super()._take(plan, containers)
        running = self._containers
        self._storage = Storage(Volumes(self._engine, self._owner, self._renewals), plan, self._folder, running)
        self._order = CreationOrder(self._services, running)
        self._hostnames = {name.lower() for container in running.values() for name in hostnames(container)}

    def present_images(self, wanted: Mapping[str, Container]) -> Mapping[str, Image]:
        return present_images(self._engine, wanted)

    async def supplied(self, missing: Mapping[str, Container], supply: Supplier) -> Mapping[str, Image]:
        return await supply(self._plan.runtime, missing, self._engine.endpoint)

    def context_of(self, instance: ContainerInstance) -> dict[str, str]:
        return {"engine": self._engine.endpoint.to_text(), "container": instance.name}

    def own_files(self, instances: list[ContainerInstance], image: Image) -> str | None:
        try:
            for instance in instances:
                with closing(own_files(Volumes(self._engine, self._owner), instance.name, image)) as found:
                    if files := list(islice(found, 2)):
                        return f"has written {printable(files[0])}{' and more' * len(files[1:])} outside its volumes"
        except ENGINE_ERRORS as error:
            return f"may have files outside its volumes ({explain(error)})"
        return None

    async def renew(self, plan: Plan, containers: Mapping[str, Container], kept: set[str]) -> None:
        going = {name for (service, _), name in self._names().items() if service not in kept}
        self._renewals += 1
        self._take(plan, containers)
        async with AsyncExitStack() as retired:
            for key in [key for key in self._instances if key[0] not in kept]:
                await retired.enter_async_context(self._instances.pop(key).retiring())
            self._storage.remove_files(await in_thread(clear, self._engine, self._owner, going))
        for service in kept:
            self._order.announce(service)

    async def capture(self, state: Path, image: Image) -> None:
        names = self._names()
        try:
            found = await asyncio.gather(*(in_thread(self._engine.api.inspect_container, n) for n in names.values()))
        except ENGINE_ERRORS as error:
            raise CloneError(f"cannot find the clone's volumes: {explain(error)}") from None
        mounted = {key: about["Mounts"] for key, about in zip(names, found, strict=True)}
        await in_thread(self._storage.save, mounted, image, state)

    def check_state(self, state: Path) -> None:
        self._storage.check_state(state)

    def unsaved(self, service: str) -> list[str]:
        return list(self._storage.unsaved[service])

    async def open(self, hub_image: Image) -> RemoteHub:
        return await self._opening.open(partial(self._start_hub, hub_image.name))

    async def instance(self, service: str, number: int, image: Image, tell: Callable[[str], None]) -> ContainerInstance:
        container = self._containers[service]
        name, log = self._name(service, number), self._folder.log(service, number)
        handle = EngineHandle(self._engine, name, log, has_tty=bool(container.options.get("tty")))
        with self._order.announcing(service, number):
            try:
                await self._create(service, number, image)
                await in_thread(handle.attach)
            except ENGINE_ERRORS as error:
                raise StartError(f"could not be created: {explain(error)}") from None
        address = None
        if member := await self._member(service):
            is_guest = self._topology.holder(service) != service
            address = next(iter(member.replicas[0 if is_guest else number - 1].values()))
        place = Place(self._engine, self._owner, lambda: self._hub_image)
        body = partial(ContainerBody, place, handle, container.options)
        recreate = partial(self._recreate, service, number, image, handle)
        self._instances[service, number] = ContainerInstance(
            self._services[service], container, image, handle, address, self._opening.running, tell, body, recreate
        )
        return self._instances[service, number]

    async def _recreate(self, service: str, number: int, image: Image, handle: Handle) -> None:
        """A container's environment is fixed. The new one takes over its anonymous volumes, as under Compose."""
        try:
            mounts = (await in_thread(self._engine.api.inspect_container, handle.name))["Mounts"]
            volumes = {mount["Destination"]: mount["Name"] for mount in mounts if mount["Type"] == "volume"}
            handle.detach()
            await in_thread(self._engine.api.remove_container, handle.name, force=True)
            await self._create(service, number, image, volumes)
            await cast(ContainerBody, self._instances[service, number].body).renew_limits()
        except ENGINE_ERRORS as error:
            raise StartError(f"could not be created again: {explain(error)}") from None

    @cached_property
    def _networks(self) -> asyncio.Task[_Networks]:
        return shared(self._create_networks())

    async def _create_networks(self) -> _Networks:
        segments = self._topology.segments
        lengths = {segment: self._topology.prefix_length(segment) for segment in segments}
        made = await asyncio.gather(
            *(in_thread(create_network, self._engine, self._owner, *s) for s in lengths.items())
        )
        ids, subnets = zip(*made, strict=True)
        layout = self._topology.layout(dict(zip(segments, subnets, strict=True)))
        return _Networks(dict(zip(segments, ids, strict=True)), layout)

    async def _start_hub(self, image: str) -> RemoteHub:
        self._hub_image = image
        networks = await asyncio.shield(self._networks)
        resources = self._plan.products_by_name
        return await start_hub(self._engine, self._owner, image, networks.ids, networks.layout, resources)

    async def _member(self, service: str) -> Member | None:
        layout = (await asyncio.shield(self._networks)).layout
        return next((member for member in layout.members if member.name == self.member_of(service)), None)

    def _name(self, service: str, number: int) -> str:
        return self._owner.name(f"{service}-{number}")

    def _names(self) -> dict[tuple[str, int], str]:
        replicas = ((name, n) for name in self._containers for n in range(1, self._services[name].replicas + 1))
        return {replica: self._name(*replica) for replica in replicas}

    def _namespace(self, mode: str) -> str:
        return f"container:{self._name(other, 1)}" if (other := named_service(mode)) else mode

    async def _create(self, service: str, number: int, image: Image, volumes: Mapping[str, str] | None = None) -> None:
        container = self._containers[service]
        self._order.check(service)
        host = spec.host_config_of(container, self._plan.project) | await self._storage.settings(service, number, image)
        host |= {key: self._namespace(host[key]) for key in ("PidMode", "IpcMode") if key in host}
        for mount in host["Mounts"]:
            if volumes and mount["Type"] == "volume" and not mount["Source"]:
                mount["Source"] = volumes[posixpath.normpath(mount["Target"])]
        host["VolumesFrom"] = [
            f"{source.removeprefix('container:') if source.startswith('container:') else self._name(source, 1)}"
            f":{'ro' if read_only else 'rw'}"
            for source, read_only in container.volumes_from
        ]
        networks, member = await asyncio.shield(self._networks), await self._member(service)
        if member and container.networks:
            pinned = self._pinned(service, number, networks.layout)
            place = placement.on_networks(container, member, number, networks.layout, networks.ids, pinned)
        else:
            place = placement.in_mode(container, self._namespace(container.network_mode or "none"))
        has_own = any(mount["Target"] == RESOLVER_FILE for mount in host["Mounts"])
        if member and self._bypasses_engine_dns(self._topology.holder(service)) and not has_own:
            server = placement.name_server(networks.layout, member)
            host["Mounts"].append(await self._storage.resolver_file(server, RESOLVER_FILE))
        config = spec.config_of(container, image, self._owner) | {"HostConfig": host | dict(place.settings)}
        config["Env"] = [f"ENVCLONE_REPLICA={number}", *config["Env"]]
        if hostname := self._topology.given_hostnames.get((service, number)):
            config["Hostname"] = hostname
        async with self._order.turn(service):
            await in_thread(self._send, self._name(service, number), config, place, container.platform)

    def _bypasses_engine_dns(self, service: str) -> bool:
        """The engine answers for a `hostname` with the real container, which would lead past the hub."""
        is_needed = bool(self._hostnames) or self._engine.api.api_version in APIS_WITHOUT_FORWARDING
        return is_needed and self._engine.endpoint.is_local and not self._is_external(service)

    def _is_external(self, service: str) -> bool:
        return any(place.external for place in self._containers[service].networks.values())

    def _pinned(self, service: str, number: int, layout: Layout) -> set[str]:
        if self._is_external(service):
            # The user's own containers may be on that network, under the very same names.
            everyone = (by_segment for member in layout.members for _, by_segment in member.all_names())
            return {name for by_segment in everyone for names in by_segment.values() for name in names}
        given = {hostname for other, hostname in self._topology.given_hostnames.items() if other != (service, number)}
        return set() if self._bypasses_engine_dns(service) else self._hostnames | given

    def _send(self, name: str, config: dict[str, Any], place: placement.Placement, platform: str | None) -> None:
        api, endpoints = self._engine.api, list(place.endpoints.items())
        at_once = len(endpoints) if version_gte(api.api_version, MANY_NETWORKS_API) else 1
        config["NetworkingConfig"] = {"EndpointsConfig": dict(endpoints[:at_once])}
        api.create_container_from_config(config, name, platform)  # type: ignore[no-untyped-call]
        for network, endpoint in endpoints[at_once:]:
            api.connect_container_to_network(name, network, endpoint.get("IPAMConfig", {}).get("IPv4Address"))
