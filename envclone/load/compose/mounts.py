"""A service's `volumes` and `tmpfs`."""

import posixpath
import re
from dataclasses import replace
from typing import Any

from envclone.load.compose.node import Node, record
from envclone.load.compose.resources import Resources
from envclone.load.compose.shapes import Scope, section
from envclone.load.compose.values import boolean, file_mode, host_path, not_a, one_of, pairs, size, text
from envclone.model.container import Mount

# A single letter before a colon is a Windows drive, to Compose on every system.
PART = re.compile(r"((?:[^\W\d_]:)?[^:]*)(?::|\Z)")
HOST_PATH = re.compile(r"[./~]|\\\\|[^\W\d_]:")
PROPAGATIONS = ("private", "rprivate", "shared", "rshared", "slave", "rslave")
LONG = section(
    "type target",
    type=one_of("bind", "volume", "tmpfs", "image", "npipe", "cluster"),
    source=text,
    target=text,
    read_only=boolean,
    consistency=text,
    bind=section(
        propagation=text,
        create_host_path=boolean,
        recursive=one_of("enabled", "disabled", "writable", "readonly"),
        selinux=one_of("z", "Z"),
    ),
    volume=section(nocopy=boolean, subpath=text, labels=pairs),
    tmpfs=section(size=size, mode=file_mode),
    image=section(subpath=text),
)
OPTIONS = {
    "bind": ("propagation", "selinux", "create_host_path"),
    "volume": ("nocopy", "subpath"),
    "tmpfs": ("size", "mode"),
}


def mount(node: Node, scope: Scope) -> Node:
    long = LONG(_expand(node) if isinstance(node.value, str) else node, scope)
    entries = dict(long.entries)
    if long.get("target"):
        entries["target"] = long.holding(_clean(long.get("target")))
    if long.get("type") == "bind":
        if long.get("source") is None:
            raise ValueError("has a bind mount with no source")
        entries["source"] = host_path(long.child("source"), scope)
    return long.holding(entries)


def _expand(node: Node) -> Node:
    parts = [node.value] if len(node.value) <= 2 else PART.findall(node.value)[:-1]
    if len(parts) > 3 or not all(parts) or node.value.endswith(":"):
        raise not_a(node, "[SOURCE:]TARGET[:ro], with no empty part")
    if len(parts) == 1:
        return record(node, type="volume", target=parts[0])
    flags = parts[2].split(",") if parts[2:] else []

    def last(*choices: str) -> str | None:
        return next((flag for flag in reversed(flags) if flag in choices), None)

    return record(
        node,
        type="bind" if HOST_PATH.match(parts[0]) else "volume",
        source=parts[0],
        target=parts[1],
        read_only=last("ro", "rw") == "ro",
        bind={"propagation": last(*PROPAGATIONS), "selinux": last("z", "Z")},
        volume={"nocopy": "nocopy" in flags or None},
    )


def mounts_of(name: str, service: Node, resources: Resources) -> tuple[Mount, ...]:
    mounts = []
    for entry in service.child("tmpfs").members:
        target, _, flags = entry.value.partition(":")
        if target:
            mounts.append(_tmpfs(Mount("tmpfs", None, _clean(target), location=entry.location), flags))
    in_memory = {made.target for made in mounts}
    for entry in service.child("volumes").members:
        kind, source = entry.get("type"), entry.get("source")
        if entry.get("target") in in_memory:
            message = f"{name!r} has {entry.get('target')!r} in both volumes and tmpfs; keep one"
            resources.findings.refuse("conflict", message, entry.location)
        if kind is None:
            continue
        if kind not in OPTIONS:
            reason = "a clone has bind mounts, volumes and tmpfs only"
            resources.findings.ignore(f"a mount of type {kind}", reason, name, entry.location)
            continue
        options = {key: value for key in OPTIONS[kind] if (value := entry.get(kind, key)) is not None}
        if kind == "bind":
            options.setdefault("create_host_path", True)
        source = str(source) if source and kind != "tmpfs" else None
        made = Mount(kind, source, entry.get("target"), bool(entry.get("read_only")), False, options, entry.location)
        mounts.append(_named(name, made, entry, resources) if kind == "volume" and source else made)
    return tuple({made.target: made for made in mounts}.values())


def _named(service: str, made: Mount, entry: Node, resources: Resources) -> Mount:
    if not (volume := resources.look_up("volumes", entry.get("source"), service, entry.location)):
        return made
    if volume.external:
        return replace(made, source=volume.name, external=True)
    driver, settings = volume.node.child("driver"), volume.node.child("driver_opts")
    flags = settings.get("o") or ""
    reason = "the clone gets a plain, empty volume of its own"
    if driver.value not in (None, "", "local"):
        resources.findings.ignore("a volume's driver", reason, service, driver.location)
    elif volume.node.get("folder"):
        folder = posixpath.normpath(volume.node.get("folder") / made.options.get("subpath", "").lstrip("/"))
        read_only = made.read_only or "ro" in flags.split(",")
        return replace(made, kind="bind", source=folder, read_only=read_only, options={"create_host_path": False})
    elif settings.get("type") == "tmpfs":
        return _tmpfs(replace(made, kind="tmpfs", source=None), flags)
    elif settings.value:
        resources.findings.ignore("a volume's driver_opts", reason, service, settings.location)
    return replace(made, source=volume.key)


def _tmpfs(made: Mount, flags: str) -> Mount:
    options: dict[str, Any] = {}
    others = []
    for flag in filter(None, flags.split(",")):
        if found := re.fullmatch(r"size=([0-9]{1,19})([kmgt]?)", flag.lower()):
            options["size"] = int(found[1]) * 1024 ** " kmgt".index(found[2] or " ")
        elif found := re.fullmatch(r"mode=([0-7]{1,6})", flag):
            options["mode"] = int(found[1], 8)
        elif flag not in ("ro", "rw"):
            others.append(flag)
    if others:
        options["flags"] = tuple(others)
    return replace(made, read_only=made.read_only or "ro" in flags.split(","), options=options)


def _clean(target: str) -> str:
    return re.sub("^//", "/", posixpath.normpath(target))
