"""A container as the engine is asked for it, but for its networks and mounts."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from envclone.model.container import Container
from envclone.runtimes.containers.image import Image, whole_command
from envclone.runtimes.containers.owner import Owner
from envclone.runtimes.protocol import StartError

COMPOSE_LABELS = "com.docker.compose."
CONFIG_KEYS = {
    "user": "User",
    "working_dir": "WorkingDir",
    "hostname": "Hostname",
    "domainname": "Domainname",
    "stop_signal": "StopSignal",
    "tty": "Tty",
    "stdin_open": "OpenStdin",
}
HOST_KEYS = {
    "cap_add": "CapAdd",
    "cap_drop": "CapDrop",
    "cgroup": "CgroupnsMode",
    "cpu_period": "CpuPeriod",
    "cpu_quota": "CpuQuota",
    "cpu_shares": "CpuShares",
    "cpuset": "CpusetCpus",
    "device_cgroup_rules": "DeviceCgroupRules",
    "group_add": "GroupAdd",
    "init": "Init",
    "ipc": "IpcMode",
    "mem_limit": "Memory",
    "mem_reservation": "MemoryReservation",
    "mem_swappiness": "MemorySwappiness",
    "memswap_limit": "MemorySwap",
    "oom_kill_disable": "OomKillDisable",
    "oom_score_adj": "OomScoreAdj",
    "pid": "PidMode",
    "pids_limit": "PidsLimit",
    "privileged": "Privileged",
    "read_only": "ReadonlyRootfs",
    "runtime": "Runtime",
    "shm_size": "ShmSize",
    "userns_mode": "UsernsMode",
    "uts": "UTSMode",
}


def labels_of(owner: Owner, image: Image, wanted: Mapping[str, str]) -> dict[str, str]:
    """An image that Compose built hands its project's labels down, and they can only be blanked."""
    inherited = {name: "" for name in image.config.get("Labels") or {} if name.startswith(COMPOSE_LABELS)}
    kept = {name: value for name, value in wanted.items() if not name.startswith(COMPOSE_LABELS)}
    return inherited | kept | owner.labels


def config_of(container: Container, image: Image, owner: Owner) -> dict[str, Any]:
    return {
        **_renamed(container.options, CONFIG_KEYS),
        "Image": image.id,
        "Cmd": whole_command(container, image) if container.launcher else container.command,
        "Entrypoint": container.launcher or container.entrypoint,
        # A name without a value also unsets what the image gives it.
        "Env": [name if value is None else f"{name}={value}" for name, value in container.environment.items()],
        "Labels": labels_of(owner, image, container.labels),
        "Healthcheck": {"Test": ["NONE"]},
    }


def host_config_of(container: Container, project: Path) -> dict[str, Any]:
    options = container.options
    devices, limits = options.get("devices", ()), options.get("ulimits", {})
    return {
        **_renamed(options, HOST_KEYS),
        **_security(options.get("security_opt", ()), project),
        # The output is read as it comes. The engine's own driver might send it to another machine.
        "LogConfig": {"Type": "none"},
        "NanoCpus": round(options.get("cpus", 0) * 1e9),
        "Sysctls": dict(options.get("sysctls", {})),
        "Ulimits": [{"Name": name, "Soft": soft, "Hard": hard} for name, (soft, hard) in limits.items()],
        "Devices": [_device(device) for device in devices if not _is_cdi(device)],
        "DeviceRequests": [
            *map(_device_request, options.get("gpus", ())),
            *({"Driver": "cdi", "DeviceIDs": [device.partition(":")[0]]} for device in devices if _is_cdi(device)),
        ],
    }


def _renamed(options: Mapping[str, Any], keys: Mapping[str, str]) -> dict[str, Any]:
    return {theirs: options[ours] for ours, theirs in keys.items() if ours in options}


def _security(options: tuple[str, ...], project: Path) -> dict[str, Any]:
    """Two of these are the client's to carry out."""
    settings: dict[str, list[str]] = {"SecurityOpt": []}
    for option in options:
        key, _, value = option.partition("=" if "=" in option else ":")
        if (key, value) == ("systempaths", "unconfined"):
            settings |= {"MaskedPaths": [], "ReadonlyPaths": []}
        elif key == "seccomp" and value not in ("unconfined", "builtin"):
            try:
                settings["SecurityOpt"].append(f"seccomp={(project / value).read_text(errors='replace')}")
            except OSError as error:
                raise StartError(f"needs the seccomp profile {project / value}: {error.strerror}") from None
        else:
            settings["SecurityOpt"].append(option)
    return settings


def _is_cdi(device: str) -> bool:
    return "=" in device and not device.startswith("/")


def _device(device: str) -> dict[str, str]:
    source, target, permissions = [*device.split(":"), "", ""][:3]
    return {"PathOnHost": source, "PathInContainer": target or source, "CgroupPermissions": permissions or "rwm"}


def _device_request(request: Mapping[str, Any]) -> dict[str, Any]:
    ids = list(request.get("device_ids") or ())
    count = request.get("count", 0 if ids else "all")
    return {
        "Driver": request.get("driver") or "",
        "Count": -1 if count == "all" else int(count),
        "DeviceIDs": ids,
        "Capabilities": [list(request.get("capabilities") or ["gpu"])],
        "Options": dict(request.get("options") or {}),
    }
