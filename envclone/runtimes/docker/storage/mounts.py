"""Each container's mounts, as the engine is asked for them. What several share is made once."""

import asyncio
import posixpath
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import PurePath, PurePosixPath
from typing import Any

from docker.errors import NotFound

from envclone.graph.plan import DATA_FOLDER, Plan
from envclone.ledger.home import CloneFolder
from envclone.model.container import Container, Mount, Payload
from envclone.runtimes.docker.background import in_thread, shared
from envclone.runtimes.docker.engine import Engine
from envclone.runtimes.docker.images import Image
from envclone.runtimes.docker.owner import Owner
from envclone.runtimes.docker.storage import sources
from envclone.runtimes.docker.storage.copies import Copier, Stored
from envclone.runtimes.docker.storage.volumes import WHOLE, EngineMount, Volumes, bind
from envclone.runtimes.protocol import StartError


class Storage:
    def __init__(
        self, engine: Engine, owner: Owner, plan: Plan, folder: CloneFolder, containers: Mapping[str, Container]
    ) -> None:
        self._engine, self._owner, self._plan, self._containers = engine, owner, plan, containers
        self._volumes = Volumes(engine, owner)
        self._copier = Copier(self._volumes, folder)
        # Even a live clone must not write to the cache of commits.
        copied = {
            s.name: containers[s.name] for s in plan.services if s.name in containers and (s.enver or not plan.live)
        }
        self._copies = sources.plan_copies(copied, plan.project, engine.endpoint)
        self._made: dict[object, asyncio.Task[Stored]] = {}

    async def settings(self, service: str, image: Image) -> dict[str, Any]:
        """Keys of the engine's HostConfig. Raises StartError, and the engine's errors."""
        container = self._containers[service]
        self._check_sources(container)
        wanted = list({posixpath.normpath(mount.target): mount for mount in sources.mounts_of(container)}.values())
        wanted += self._written_inside(wanted)
        legacy = [mount for mount in wanted if self._needs_legacy_bind(mount)]
        mounts = await asyncio.gather(
            *(self._mount(service, mount, image) for mount in wanted if mount.kind != "tmpfs" and mount not in legacy),
            *(self._payload(service, p, image) for p in container.payloads if not sources.is_plain_file(p)),
        )
        if not container.volumes_from:
            # The engine would make these by itself, but without the clone's labels.
            taken = {posixpath.normpath(t) for t in (*(m.target for m in wanted), *(m["Target"] for m in mounts))}
            targets = {posixpath.normpath(target) for target in image.config.get("Volumes") or {}}
            mounts += [self._volumes.mount(None, target) for target in sorted(targets - taken) if target[0] == "/"]
        return {
            "Mounts": mounts,
            "Binds": [_legacy_bind(mount) for mount in legacy],
            "Tmpfs": {mount.target: _tmpfs_options(mount) for mount in wanted if mount.kind == "tmpfs"},
        }

    async def resolver_file(self, name_server: str, target: str) -> EngineMount:
        content = f"nameserver {name_server}\noptions ndots:0\n".encode()
        key = f"resolv-{name_server}.conf"
        return await self._stored(key, partial(self._copier.write, key, content, 0o644), WHOLE, target, True)

    def _check_sources(self, container: Container) -> None:
        for payload in container.payloads:
            if payload.file and not sources.exists(payload.file):
                kind = "secret" if payload.is_secret else "config"
                raise StartError(
                    f"needs the file {payload.file} for the {kind} {payload.name!r}, but it does not exist"
                )
        for mount in container.mounts:
            is_needed = mount.kind == "bind" and not mount.options.get("create_host_path")
            if is_needed and not self._stays(mount) and not sources.exists(sources.real_source(mount)):
                raise StartError(f"mounts {mount.source}, which does not exist")

    def _stays(self, mount: Mount) -> bool:
        is_socket = sources.engine_socket(mount, self._engine.endpoint) is not None
        return is_socket or sources.is_of_the_system(mount, self._plan.project)

    def _needs_legacy_bind(self, mount: Mount) -> bool:
        """Only that form makes the engine create or relabel a source."""
        if not self._plan.live or mount.kind != "bind" or self._stays(mount):
            return False
        if any(sources.real_source(mount).is_relative_to(copy.root) for copy in self._copies):
            return False
        return bool(mount.options.get("selinux")) or not sources.exists(sources.real_source(mount))

    def _written_inside(self, mounts: list[Mount]) -> list[Mount]:
        """A read-only bind shows the clone's copies of the parts that other mounts write."""
        found = []
        for outer in (mount for mount in mounts if mount.kind == "bind" and not self._stays(mount)):
            source, base = sources.real_source(outer), PurePosixPath(outer.target)
            inner = [other.target for other in mounts if base in PurePosixPath(other.target).parents]
            for copy in (copy for copy in self._copies if source in copy.root.parents):
                target = base / copy.root.relative_to(source)
                if not any(target.is_relative_to(other) for other in inner):
                    found.append(Mount("bind", str(copy.root), str(target), read_only=True))
        return found

    async def _mount(self, service: str, mount: Mount, image: Image) -> EngineMount:
        if mount.kind == "volume":
            return await self._volume(service, mount, image)
        source = sources.real_source(mount)
        for copy in () if self._stays(mount) else self._copies:
            if source.is_relative_to(copy.root):
                make, part = partial(self._copier.copy, copy, image), source.relative_to(copy.root)
                return await self._stored(copy.root, make, part, mount.target, mount.read_only)
        path = sources.engine_socket(mount, self._engine.endpoint) or str(mount.source)
        options = {"Propagation": mount.options["propagation"]} if mount.options.get("propagation") else None
        return bind(path, mount.target, mount.read_only) | {"BindOptions": options}

    async def _volume(self, service: str, mount: Mount, image: Image) -> EngineMount:
        name = mount.source if mount.external or not mount.source else self._owner.name(f"volume-{mount.source}")
        if mount.target.startswith(DATA_FOLDER) and not mount.external:
            name = name or self._owner.name(f"data-{service}")
            return await self._stored(name, partial(self._copier.open_folder, name, image), WHOLE, mount.target, False)
        if name and mount.external:
            try:
                await in_thread(self._engine.api.inspect_volume, name)
            except NotFound:
                raise StartError(f"mounts the external volume {name!r}, which does not exist") from None
        if name and (part := mount.options.get("subpath")):
            if PurePosixPath(part).is_absolute() or ".." in PurePosixPath(part).parts:
                raise StartError(f"mounts the subpath {part!r}, which is not inside the volume {mount.source!r}")
            return await in_thread(self._volumes.mount_part, name, PurePosixPath(part), mount.target, mount.read_only)
        return self._volumes.mount(name, mount.target, mount.read_only, NoCopy=bool(mount.options.get("nocopy")))

    async def _payload(self, service: str, payload: Payload, image: Image) -> EngineMount:
        place = f"{list(self._containers).index(service)}-{self._containers[service].payloads.index(payload)}"
        key = f"{'secret' if payload.is_secret else 'config'}-{place}"
        return await self._stored(key, partial(self._copier.payload, payload, key, image), WHOLE, payload.target, True)

    async def _stored(
        self, key: object, make: Callable[[], Stored], part: PurePath, target: str, read_only: bool
    ) -> EngineMount:
        if key not in self._made:
            self._made[key] = shared(in_thread(make))
        return await in_thread(self._copier.mount, await asyncio.shield(self._made[key]), part, target, read_only)


def _legacy_bind(mount: Mount) -> str:
    flags = ("ro" if mount.read_only else "rw", mount.options.get("selinux"), mount.options.get("propagation"))
    return f"{mount.source}:{mount.target}:{','.join(filter(None, flags))}"


def _tmpfs_options(mount: Mount) -> str:
    options = list(mount.options.get("flags", ()))
    if size := mount.options.get("size"):
        options.append(f"size={size}")
    if (mode := mount.options.get("mode")) is not None:
        options.append(f"mode={mode:o}")
    return ",".join([*options, "ro"] if mount.read_only else options)
