"""Which of a container's mounts are the clone's alone. The engine is asked, so that no plan can be mistaken."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from envclone.runtimes.containers.owner import Owner
from envclone.runtimes.docker.engine import Engine


@dataclass(frozen=True)
class OwnData:
    volume: str
    part: str
    target: str
    is_writable: bool


@dataclass(frozen=True)
class Mounted:
    own: list[OwnData]
    foreign: list[str]
    """The targets of the rest but for tmpfs: the user's files, external volumes, and single files."""
    in_memory: list[str]


def mounted_in(engine: Engine, owner: Owner, container: str) -> Mounted:
    """Blocks. A volume with options may be a folder of the host under another name."""
    filters: dict[str, Any] = {"label": [f"{name}={value}" for name, value in owner.labels.items()]}
    listed = engine.api.volumes(filters=filters)["Volumes"] or []
    ours = {v["Name"]: v["Mountpoint"] for v in listed if v["Driver"] == "local" and not v.get("Options")}
    about = engine.api.inspect_container(container)
    asked = {mount["Target"]: mount for mount in about["HostConfig"].get("Mounts") or ()}
    found = Mounted([], [], list(about["HostConfig"].get("Tmpfs") or ()))
    for mount in about["Mounts"]:
        target = mount["Destination"]
        if mount["Type"] == "tmpfs":
            found.in_memory.append(target)
        elif place := _place(mount, asked.get(target, {}), ours):
            found.own.append(OwnData(*place, target, mount["RW"]))
        else:
            found.foreign.append(target)
    found.own.sort(key=lambda data: data.target)
    return found


def _place(mount: Mapping[str, Any], asked: Mapping[str, Any], ours: Mapping[str, str]) -> tuple[str, str] | None:
    if mount["Type"] == "volume":
        return (mount["Name"], (asked.get("VolumeOptions") or {}).get("Subpath", "")) if mount["Name"] in ours else None
    # An older engine is given a part of a volume as a bind.
    source = PurePosixPath(mount["Source"])
    inside = ((name, str(source.relative_to(top))) for name, top in ours.items() if source.is_relative_to(top))
    return None if ".." in source.parts else next(inside, None)
