"""Each replica's mounts in a cluster. What several share is made once."""

import asyncio
import hashlib
import os
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from envclone.graph.plan import DATA_FOLDER, Plan
from envclone.model.container import Container, Payload
from envclone.model.errors import CloneError
from envclone.runtimes.containers.background import in_thread, shared
from envclone.runtimes.containers.files import edits, packing, saved, sources
from envclone.runtimes.containers.files.archive import TOP
from envclone.runtimes.containers.image import Image
from envclone.runtimes.kubernetes import errands, pieces
from envclone.runtimes.kubernetes.cluster import Json
from envclone.runtimes.kubernetes.depot import STORE, VOLUME, Depot
from envclone.runtimes.kubernetes.objects import Objects
from envclone.runtimes.kubernetes.pieces import Use
from envclone.runtimes.kubernetes.pods import Pod, Pods


@dataclass(frozen=True)
class OwnData:
    folder: str
    """In the depot."""
    part: str
    target: str
    is_writable: bool


@dataclass
class Mounted:
    volumes: list[Json] = field(default_factory=list)
    mounts: list[Json] = field(default_factory=list)
    depot: Pod | None = None
    own: list[OwnData] = field(default_factory=list)
    foreign: list[str] = field(default_factory=list)
    """The targets of single files, and of copies that nothing may change."""
    objects: set[str] = field(default_factory=set)
    doubts: list[str] = field(default_factory=list)

    def add(self, volume: Json, target: str, **mount: object) -> None:
        self.volumes.append({"name": (name := f"volume-{len(self.volumes)}"), **volume})
        self.mounts.append({"name": name, "mountPath": target, **mount})


@dataclass(frozen=True)
class Piece:
    depot: Depot
    folder: str
    is_state: bool
    given: Mapping[str, str] = field(default_factory=dict)
    doubt: str | None = None


class Storage:
    def __init__(
        self,
        plan: Plan,
        containers: Mapping[str, Container],
        home: Path,
        pods: Pods,
        objects: Objects,
        depot: Callable[[int], Awaitable[Depot]],
    ) -> None:
        """Raises InputError if the plan's state is damaged."""
        self._plan, self._containers, self._home = plan, containers, home
        self._pods, self._objects, self._depot = pods, objects, depot
        self._saved = saved.read_index(plan.state) if plan.state else {}
        self._copies = sources.plan_copies(containers, plan.project, is_local=False)
        self._depots = pieces.depots_of(containers, self._copies, plan.project)
        self._made: dict[str, asyncio.Task[Piece]] = {}
        self.unsaved: defaultdict[str, dict[str, None]] = defaultdict(dict)
        """By service: the keys of what it mounts that the plan's state lacks."""
        self.folders: defaultdict[Depot, set[str]] = defaultdict(set)
        """All that it has in each depot."""

    async def mounted(self, service: str, number: int, image: Image) -> Mounted:
        """Raises StartError and OSError."""
        container, found = self._containers[service], Mounted()
        packing.require_sources(container)
        volumes = list(image.config.get("Volumes") or ())
        uses = list(pieces.uses(service, number, container, self._copies, self._plan.project, volumes))
        for use in uses:
            if use.key not in self._made:
                self._made[use.key] = shared(self._make(service, use, image))
        for payload in pieces.small_files(container, self._copies):
            await self._add_file(found, payload)
        for mount in (mount for mount in pieces.mounts_of(container) if mount.kind == "tmpfs"):
            found.add(_in_memory(mount.options.get("size")), mount.target, readOnly=mount.read_only)
        if size := container.options.get("shm_size"):
            found.add(_in_memory(size), "/dev/shm")
        for use in uses:
            self._add_piece(found, service, use, await asyncio.shield(self._made[use.key]))
        found.mounts.sort(key=lambda mount: len(PurePosixPath(mount["mountPath"]).parts))
        found.own.sort(key=lambda own: own.target)
        return found

    def save(self, state: Path) -> None:
        """Blocks. Raises CloneError."""
        key, written = "the volumes", {}
        try:
            (state / saved.FOLDER).mkdir(mode=0o700, parents=True)
            for key, task in self._made.items():
                if (piece := task.result()).is_state:
                    file = saved.archive_file(state, key)
                    written[key] = saved.SavedVolume(file, piece.depot.save(piece.folder, file), piece.given)
            saved.write_index(state, written)
        except OSError as error:
            raise CloneError(f"cannot save {key}: {error.strerror or error}") from None

    def check_state(self, state: Path) -> None:
        packing.check_state(state, self._copies, self._plan.project, self._home)

    async def _add_file(self, found: Mounted, payload: Payload) -> None:
        content = {"file": packing.content_of(payload)}
        found.objects.add(name := await self._objects.holding("file", content, is_secret=payload.is_secret))
        kind, key = ("secret", "secretName") if payload.is_secret else ("configMap", "name")
        volume = {kind: {key: name, "defaultMode": packing.mode_of(payload) & 0o777}}
        found.add(volume, payload.target, subPath="file", readOnly=True)
        found.foreign.append(payload.target)

    def _add_piece(self, found: Mounted, service: str, use: Use, piece: Piece) -> None:
        if found.depot is None:
            found.depot = piece.depot.pod
            found.volumes.append(piece.depot.volume)
        inside, mount = PurePosixPath(piece.folder, TOP), use.mount
        found.mounts.append(
            {"name": VOLUME, "mountPath": mount.target, "subPath": str(inside / use.part), "readOnly": mount.read_only}
        )
        if piece.is_state and not (use.copy and use.copy.is_file):
            part = str(use.part) if use.part.parts else ""
            found.own.append(OwnData(f"{STORE}/{inside}", part, mount.target, not mount.read_only))
        else:
            found.foreign.append(mount.target)
        if piece.is_state and self._plan.state and use.key not in self._saved:
            self.unsaved[service][use.key] = None
        found.doubts += filter(None, [piece.doubt])

    async def _make(self, service: str, use: Use, image: Image) -> Piece:
        depot = await self._depot(self._depots[service])
        # No folder is used again after a renewal, so that a pod that lingers cannot write to its successor's.
        folder = f"{hashlib.sha256(os.fsencode(use.key)).hexdigest()[:8]}-{os.urandom(4).hex()}"
        self.folders[depot].add(folder)
        is_new_volume, doubt = use.mount.kind == "volume" and use.key not in self._saved, None
        if is_new_volume and not use.mount.options.get("nocopy") and not use.mount.target.startswith(DATA_FOLDER):
            if await errands.seed(self._pods, image, depot, f"{folder}/{TOP}", use.mount.target):
                return Piece(depot, folder, True)
            doubt = f"starts with {use.key} empty, since its image has no shell to copy what it holds there"
        with packing.reading():
            given = await in_thread(self._fill, depot, folder, use)
        return Piece(depot, folder, use.copy.is_written if use.copy else not use.payload, given, doubt)

    def _fill(self, depot: Depot, folder: str, use: Use) -> Mapping[str, str]:
        copy, kept = use.copy, self._saved.get(use.key)
        given = edits.source_digests(copy, self._plan.project, self._home) if copy and copy.is_written else {}
        if copy:
            is_kept = kept and copy.is_written
            depot.fill(
                folder, packing.merged(copy, kept, given) if kept and is_kept else packing.of_copy(copy, self._home)
            )
        elif use.payload:
            depot.fill(folder, packing.of_payload(use.payload))
        else:
            depot.fill(folder, kept.chunks() if kept else packing.open_folder())
        return given


def _in_memory(size: int | None) -> Json:
    return {"emptyDir": {"medium": "Memory", **({"sizeLimit": str(size)} if size else {})}}
