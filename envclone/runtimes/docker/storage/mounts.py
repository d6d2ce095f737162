"""Each container's mounts, as the engine is asked for them. What several share is made once."""

import asyncio
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from functools import partial
from pathlib import Path, PurePath, PurePosixPath
from typing import Any

from docker.errors import NotFound

from envclone.graph.plan import DATA_FOLDER, Plan
from envclone.ledger.home import CloneFolder
from envclone.model.container import Container, Mount, Payload
from envclone.runtimes.containers.background import in_thread, shared
from envclone.runtimes.containers.files import packing, saved, sources
from envclone.runtimes.containers.image import Image
from envclone.runtimes.docker.storage import capture
from envclone.runtimes.docker.storage.copies import Copier, Stored
from envclone.runtimes.docker.storage.engine_socket import engine_socket
from envclone.runtimes.docker.storage.volumes import WHOLE, EngineMount, Volumes, bind
from envclone.runtimes.protocol import StartError

ANONYMOUS = re.compile(r"[0-9a-f]{64}")


class Storage:
    def __init__(self, volumes: Volumes, plan: Plan, folder: CloneFolder, containers: Mapping[str, Container]) -> None:
        """Raises InputError if the plan's state is damaged."""
        self._engine, self._volumes, self._plan, self._containers = volumes.engine, volumes, plan, containers
        self._saved = saved.read_index(plan.state) if plan.state else {}
        self._pieces: dict[str, Stored] = {}
        """The clone's state by its keys in a state folder, but for the volumes that the engine names."""
        self.unsaved: defaultdict[str, dict[str, None]] = defaultdict(dict)
        """By service: the keys of what it mounts that the plan's state lacks."""
        self._copier, self._home = Copier(self._volumes, folder), folder.home
        # Even a live clone must not write to the cache of commits.
        copied = {
            s.name: containers[s.name] for s in plan.services if s.name in containers and (s.enver or not plan.live)
        }
        self._copies = sources.plan_copies(copied, plan.project, is_local=volumes.engine.endpoint.is_local)
        self._made: dict[object, asyncio.Task[Stored]] = {}

    async def settings(self, service: str, number: int, image: Image) -> dict[str, Any]:
        """Keys of the engine's HostConfig. Raises StartError, and the engine's errors."""
        container = self._containers[service]
        packing.require_sources(container, self._stays)
        wanted = list({posixpath.normpath(mount.target): mount for mount in sources.mounts_of(container)}.values())
        wanted += self._written_inside(wanted)
        legacy = [mount for mount in wanted if self._needs_legacy_bind(mount)]
        mounts = await asyncio.gather(
            *(self._mount(service, number, m, image) for m in wanted if m.kind != "tmpfs" and m not in legacy),
            *(self._payload(service, p, image) for p in container.payloads if not sources.is_plain_file(p)),
        )
        taken = {posixpath.normpath(t) for t in (*(m.target for m in wanted), *(m["Target"] for m in mounts))}
        for target in sorted({posixpath.normpath(target) for target in image.config.get("Volumes") or {}} - taken):
            # The engine would make these by itself, but without the clone's labels. It may also borrow them.
            is_own = not container.volumes_from or saved.anonymous_key(service, number, target) in self._saved
            if is_own and target[0] == "/":
                mounts.append(await self._volume(service, number, Mount("volume", None, target), image))
        return {
            "Mounts": mounts,
            "Binds": [_legacy_bind(mount) for mount in legacy],
            "Tmpfs": {mount.target: _tmpfs_options(mount) for mount in wanted if mount.kind == "tmpfs"},
        }

    async def resolver_file(self, name_server: str, target: str) -> EngineMount:
        content = f"nameserver {name_server}\noptions ndots:0\n".encode()
        key = f"resolv-{name_server}.conf"
        return await self._stored(key, partial(self._copier.write, key, content, 0o644), WHOLE, target, True)

    def save(self, mounted: Mapping[tuple[str, int], list[Any]], image: Image, state: Path) -> None:
        """Blocks. `mounted` has the engine's account of each replica's mounts. Raises CloneError."""
        pieces = dict(self._pieces)
        for (service, number), mounts in mounted.items():
            container = self._containers[service]
            others = {
                mount.get("Name") for lender, _ in container.volumes_from for mount in mounted.get((lender, 1), ())
            }
            others |= {mount.source for mount in container.mounts if mount.external}
            for mount in mounts:
                if ANONYMOUS.fullmatch(name := mount.get("Name") or "") and name not in others:
                    pieces[saved.anonymous_key(service, number, mount["Destination"])] = Stored(WHOLE, name)
        capture.save(self._volumes, pieces, image, state)

    def check_state(self, state: Path) -> None:
        """Blocks. Raises InputError if it is damaged, or is at odds with the user's files."""
        packing.check_state(state, self._copies, self._plan.project, self._home)

    def remove_files(self, spared: Collection[str]) -> None:
        """Those of earlier renewals, but for the paths that containers still mount."""
        self._copier.remove_files(spared)

    def _saved_as(self, key: str, service: str) -> saved.SavedVolume | None:
        if self._plan.state and key not in self._saved:
            self.unsaved[service][key] = None
        return self._saved.get(key)

    def _stays(self, mount: Mount) -> bool:
        is_socket = engine_socket(mount, self._engine.endpoint) is not None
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

    async def _mount(self, service: str, number: int, mount: Mount, image: Image) -> EngineMount:
        if mount.kind == "volume":
            return await self._volume(service, number, mount, image)
        source = sources.real_source(mount)
        for copy in () if self._stays(mount) else self._copies:
            if source.is_relative_to(copy.root):
                key = saved.copy_key(copy.root, self._plan.project)
                kept = self._saved_as(key, service) if copy.is_written else None
                stored = await self._once(key, partial(self._copier.copy, copy, self._plan.project, kept, image))
                if copy.is_written:
                    self._pieces[key] = stored
                part = source.relative_to(copy.root)
                return await in_thread(self._copier.mount, stored, part, mount.target, mount.read_only)
        path = engine_socket(mount, self._engine.endpoint) or str(mount.source)
        options = {"Propagation": mount.options["propagation"]} if mount.options.get("propagation") else None
        return bind(path, mount.target, mount.read_only) | {"BindOptions": options}

    async def _volume(self, service: str, number: int, mount: Mount, image: Image) -> EngineMount:
        name, is_filled = (mount.source, False) if mount.external else await self._own(service, number, mount, image)
        if name and mount.external:
            try:
                await in_thread(self._engine.api.inspect_volume, name)
            except NotFound:
                raise StartError(f"mounts the external volume {name!r}, which does not exist") from None
        if name and (part := mount.options.get("subpath")):
            if PurePosixPath(part).is_absolute() or ".." in PurePosixPath(part).parts:
                raise StartError(f"mounts the subpath {part!r}, which is not inside the volume {mount.source!r}")
            return await in_thread(self._volumes.mount_part, name, PurePosixPath(part), mount.target, mount.read_only)
        stays_as_it_is = is_filled or bool(mount.options.get("nocopy"))
        return self._volumes.mount(name, mount.target, mount.read_only, NoCopy=stays_as_it_is)

    async def _own(self, service: str, number: int, mount: Mount, image: Image) -> tuple[str | None, bool]:
        """A volume's name, unless the engine chooses it, and whether it has its content."""
        if mount.source:
            key, name = saved.named_key(mount.source), self._volumes.name(f"volume-{mount.source}")
        else:
            key = saved.anonymous_key(service, number, mount.target)
            name = self._volumes.name(f"anonymous-{service}-{number}-{posixpath.normpath(mount.target)}")
        if kept := self._saved_as(key, service):
            await self._once(key, partial(self._copier.restore, name, kept, image))
        elif mount.target.startswith(DATA_FOLDER):
            await self._once(key, partial(self._copier.open_folder, name, image))
        elif not mount.source:
            return None, False
        self._pieces[key] = Stored(WHOLE, name)
        return name, key in self._made

    async def _payload(self, service: str, payload: Payload, image: Image) -> EngineMount:
        place = f"{list(self._containers).index(service)}-{self._containers[service].payloads.index(payload)}"
        key = f"{'secret' if payload.is_secret else 'config'}-{place}"
        return await self._stored(key, partial(self._copier.payload, payload, key, image), WHOLE, payload.target, True)

    async def _stored(
        self, key: object, make: Callable[[], Stored], part: PurePath, target: str, read_only: bool
    ) -> EngineMount:
        return await in_thread(self._copier.mount, await self._once(key, make), part, target, read_only)

    async def _once(self, key: object, make: Callable[[], Stored]) -> Stored:
        if key not in self._made:
            self._made[key] = shared(in_thread(make))
        return await asyncio.shield(self._made[key])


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
