"""All that one clone has in a cluster."""

import asyncio
from collections.abc import Callable, Coroutine, Mapping, Sequence, Set
from contextlib import AsyncExitStack
from dataclasses import dataclass
from functools import partial
from ipaddress import IPv4Network
from pathlib import Path

from envclone.graph.cluster_plan import ClusterPlan
from envclone.graph.plan import Plan
from envclone.hub.cluster.remote import PodHub
from envclone.hub.tunnel.remote import printable
from envclone.ledger.home import CloneFolder
from envclone.model.container import Container
from envclone.model.errors import CloneError, PolicyError, Problem
from envclone.runtimes.containers.background import in_thread, shared
from envclone.runtimes.containers.image import Image
from envclone.runtimes.containers.instance import ContainerInstance
from envclone.runtimes.containers.life.health import check_of
from envclone.runtimes.containers.life.ports import Ports
from envclone.runtimes.containers.opening import HubOpening
from envclone.runtimes.containers.site import Site, Supplier
from envclone.runtimes.kubernetes import errands, fences
from envclone.runtimes.kubernetes.body import PodBody
from envclone.runtimes.kubernetes.cluster import Json
from envclone.runtimes.kubernetes.depot import Depots, clear_after
from envclone.runtimes.kubernetes.destination import Destination
from envclone.runtimes.kubernetes.founding import Grounds
from envclone.runtimes.kubernetes.fronts import Fronts
from envclone.runtimes.kubernetes.handle import PodHandle
from envclone.runtimes.kubernetes.hub_pod import HubPod
from envclone.runtimes.kubernetes.instance import PodInstance
from envclone.runtimes.kubernetes.namespace import NAMESPACES, Namespace, valid_name
from envclone.runtimes.kubernetes.needs import needs_of
from envclone.runtimes.kubernetes.objects import Objects
from envclone.runtimes.kubernetes.pods import Pod, Pods
from envclone.runtimes.kubernetes.replica_spec import Placing, Settings, replica_spec
from envclone.runtimes.kubernetes.specs import REPLICA_LABEL
from envclone.runtimes.kubernetes.storage import Mounted, Storage
from envclone.runtimes.protocol import StartError

# The layout's addresses are only names here. These are reserved, so that no cluster has the same.
FIRST_SUBNET, SUBNET_STEP = 240 << 24, 1 << 16
POLICY_SECONDS = 10.0
"""How long a cluster is given to enforce the policies, where the clone must be sealed."""
CATCH_UP_SECONDS = 40.0
NOWHERE = "127.0.0.1"


@dataclass
class _Replica:
    instance: PodInstance
    handle: PodHandle
    mounted: Mounted
    latest_start: object = None


class ClusterSite(Site):
    def __init__(
        self,
        namespace: Namespace,
        grounds: Grounds,
        plan: Plan,
        settings: ClusterPlan,
        folder: CloneFolder,
        containers: Mapping[str, Container],
        secrets: Sequence[str],
    ) -> None:
        """`secrets` is kept up to date by its owner."""
        self._namespace, self._grounds, self._settings, self._folder = namespace, grounds, settings, folder
        self._secrets, self._home = secrets, folder.home
        self._pods, self._objects = Pods(namespace, settings.schedule_within, self._forget_image), Objects(namespace)
        self._depots = Depots(self._pods, settings, lambda: self._hub_image)
        self._take(plan, containers)
        subnets = {
            segment: IPv4Network((FIRST_SUBNET + number * SUBNET_STEP, self._topology.prefix_length(segment)))
            for number, segment in enumerate(self._topology.segments)
        }
        self._layout = self._topology.layout(subnets)
        self._replicas: dict[tuple[str, int], _Replica] = {}
        self._images: Mapping[str, Image] = {}
        self._destination: Destination | None = None
        self._opening = HubOpening[PodHub]()
        self._chores: set[asyncio.Task[None]] = set()

    def _take(self, plan: Plan, containers: Mapping[str, Container]) -> None:
        super()._take(plan, containers)
        self._storage = Storage(plan, self._containers, self._home, self._pods, self._objects, self._depots.numbered)

    def present_images(self, wanted: Mapping[str, Container]) -> Mapping[str, Image]:
        return {}

    async def supplied(self, missing: Mapping[str, Container], supply: Supplier) -> Mapping[str, Image]:
        if self._destination is None:
            try:
                first = await in_thread(self._namespace.cluster.call, "GET", f"{NAMESPACES}/kube-system")
            except OSError as error:
                raise CloneError(printable(error)) from None
            # A test cluster is often made anew under the same name, and then lacks what it was given.
            places = self._plan.project, self._home, self._folder.path
            self._destination = Destination(self._settings, first["metadata"]["uid"], *places)
        self._images = await supply(self._plan.runtime, missing, self._destination)
        return self._images

    async def open(self, hub_image: Image) -> PodHub:
        return await self._opening.open(partial(self._begin, hub_image))

    async def is_sealed(self) -> bool:
        return await asyncio.shield(self._seal)

    async def catch_up(self) -> None:
        try:
            async with asyncio.timeout(CATCH_UP_SECONDS):
                await self._pods.watch.catch_up()
        except OSError as error:
            why = printable(error) or "the cluster does not answer"
            raise CloneError(f"it cannot be told whether the clone's services still run: {why}") from None
        # An end is told once the last lines of its log are in.
        await asyncio.gather(*(replica.handle.end_told() for replica in self._replicas.values()))

    async def last_until(self, expires: float) -> None:
        await self._grounds.last_until(expires, is_sealed=self._plan.sealed and await self.is_sealed())

    async def instance(self, service: str, number: int, image: Image, tell: Callable[[str], None]) -> ContainerInstance:
        container, plan, member = self._containers[service], self._services[service], self.member_of(service)
        await self._ground()
        try:
            mounted = await self._storage.mounted(service, number, image)
        except OSError as error:
            raise StartError(f"could not be given its files: {printable(error)}") from None
        written = container.options.get("user")
        user = await errands.numbers_of(self._pods, image, written) if written else None
        name = valid_name(service if plan.replicas == 1 else f"{service}/{number}")
        make_pod = partial(self._make_pod, service, number, name, image, user, mounted)
        handle = PodHandle(name, self._folder.log(service, number), make_pod, self._hub_image, tell, self._secrets)
        places = next((each.replicas for each in self._layout.members if each.name == member), None)
        address = next(iter(places[number - 1].values())) if places else None
        body = partial(PodBody, handle, mounted)
        # Each pod is made from the settings of its moment, so new ones need nothing more.
        instance = PodInstance(plan, container, image, handle, address, self._opening.running, tell, body, _nothing)
        known = self._ports_of(service, image)
        instance.widen = partial(self._widen, member, known)
        instance.has_unknown_ports = plan.from_compose and not plan.job and not (known and image.config)
        instance.doubts += mounted.doubts
        self._replicas[service, number] = _Replica(instance, handle, mounted)
        return instance

    def context_of(self, instance: ContainerInstance) -> dict[str, str]:
        place = {"cluster": self._namespace.cluster.locator.to_text(), "clone": self._namespace.clone_id}
        return place | {"container": instance.name, "private": str(self._folder.path)}

    async def renew(self, plan: Plan, containers: Mapping[str, Container], kept: set[str]) -> None:
        """It does not wait for the old pods. The hub no longer knows them, and their folders are not used again."""
        hub, before = await self._opening.running(), self._storage
        going = {key: self._replicas.pop(key) for key in list(self._replicas) if key[0] not in kept}
        self._take(plan, containers)
        async with AsyncExitStack() as retired:
            for (service, number), replica in going.items():
                await retired.enter_async_context(replica.instance.retiring())
                if member := self.member_of(service):
                    hub.place(member, number, None)
        staying = [replica.mounted for replica in self._replicas.values()]
        self._objects.renew({name for mounted in staying for name in mounted.objects})
        in_use = {str(mount.get("subPath")).partition("/")[0] for mounted in staying for mount in mounted.mounts}
        for depot, folders in before.folders.items():
            self._storage.folders[depot] |= folders & in_use
        old = {depot: folders - in_use for depot, folders in before.folders.items()}
        self._chores.add(chore := shared(clear_after([r.handle.pod for r in going.values() if r.handle.pod], old)))
        chore.add_done_callback(self._chores.discard)
        await self._grounds.allow(self._quota())

    async def capture(self, state: Path, image: Image) -> None:
        await in_thread(self._storage.save, state)

    def check_state(self, state: Path) -> None:
        self._storage.check_state(state)

    def unsaved(self, service: str) -> list[str]:
        return list(self._storage.unsaved[service])

    def own_files(self, instances: list[ContainerInstance], image: Image) -> str | None:
        """A cluster does not tell what a container has written. But an image that it alone knows may have a VOLUME."""
        names = {name for (name, _), replica in self._replicas.items() if replica.instance in instances}
        is_unknown = any(not self._images[name].config and not self._containers[name].mounts for name in names)
        return "has no volume, and its image was not here to say whether it wants one" if is_unknown else None

    def _begin(self, hub_image: Image) -> Coroutine[None, None, PodHub]:
        self._hub_image = hub_image
        self._fronts = Fronts(self._namespace, self._plan, self._layout, self._ports_of_images())
        self._laid = shared(self._grounds.lay(hub_image, self._plan.ttl, self._quota()))
        return self._start_hub()

    async def _start_hub(self) -> PodHub:
        pod = HubPod(self._pods)
        try:
            await self._laid
            self._pods.watch.begin()
            await pod.make(self._hub_image)
            fronts, hub = await asyncio.gather(self._fronts.make(), pod.reach(self._layout))
            self._name_server = await hub.expect(fronts)
            await hub.open(self._plan.products_by_name)
            self._seal = shared(fences.are_enforced(hub, POLICY_SECONDS * self._settings.must_be_sealed))
            if self._settings.must_be_sealed and not await self._seal:
                why = f"the cluster of the context {self._settings.context!r} does not enforce NetworkPolicy"
                raise PolicyError(Problem("unsealed", f"policy.sealed asks for a sealed clone, and {why}"))
        except (OSError, ValueError) as error:
            raise CloneError(f"the clone could not be made in the cluster: {printable(error)}") from None
        return hub

    async def _ground(self) -> None:
        await self._opening.has_begun.wait()
        await asyncio.wait([self._laid])
        if self._laid.exception():
            await self._opening.running()

    async def _make_pod(
        self, service: str, number: int, name: str, image: Image, user: tuple[int, int | None] | None, mounted: Mounted
    ) -> Pod:
        container, member, hub = self._containers[service], self.member_of(service), await self._opening.running()
        settings, replica = Settings.of(container, image, self._secrets), self._replicas[service, number]
        try:
            mounted.objects.add(secret := await self._objects.holding(name, settings.data, is_secret=True))
        except OSError as error:
            raise StartError(f"could not be given its settings: {printable(error)}") from None
        hostname = container.options.get("hostname") or self._topology.given_hostnames.get((service, number))
        placing = Placing(number, self._name_server if member else NOWHERE, hostname, user, mounted)
        told: str | None = None
        start = replica.latest_start = object()
        if member:
            hub.place(member, number, None)

        def tell_hub(pod: Pod) -> None:
            nonlocal told
            is_latest = replica.latest_start is start and self._replicas.get((service, number)) is replica
            if member and pod.address != told and is_latest:
                hub.place(member, number, told := pod.address)

        spec = replica_spec(container, image, settings, secret, placing)
        if self._plan.sealed and await self.is_sealed():
            spec["initContainers"] = [fences.gate(self._hub_image, self._name_server)]
        return await self._pods.make(name, "service", spec, {REPLICA_LABEL: name}, tell_hub)

    async def _widen(self, member: str | None, known: Set[int], found: Set[int], is_ready: bool) -> None:
        hub = await self._opening.running()
        if member:
            await self._fronts.widen(hub, member, {*known, *found}, is_last=is_ready)
        await hub.routed()

    def _ports_of(self, service: str, image: Image) -> set[int]:
        container = self._containers[service]
        ports, check = (
            Ports.of(self._services[service], container, image.config),
            check_of(container.health, image.config),
        )
        return {*ports.expected, *ports.exposed, *(check.ports if check else ())}

    def _ports_of_images(self) -> dict[str, set[int]]:
        members = ((self.member_of(service), service) for service in self._containers)
        return {member: self._ports_of(service, self._images[service]) for member, service in members if member}

    def _quota(self) -> Json:
        return fences.quota(needs_of(self._containers.values()), len(self._fronts))

    def _forget_image(self, name: str) -> None:
        if self._destination:
            self._destination.mark_of(name).unlink(missing_ok=True)


async def _nothing() -> None:
    pass
