"""The keys that go to the engine as they are, and those that `deploy` can state as well."""

from typing import Any, Literal

from envclone.load.compose.findings import Findings
from envclone.load.compose.node import Node

SINGLE = (
    *("user", "working_dir", "hostname", "domainname", "stop_signal", "cpuset", "pid", "ipc", "uts", "userns_mode"),
    *("cgroup", "runtime", "tty", "stdin_open", "init", "read_only", "privileged", "oom_kill_disable"),
    *("use_api_socket", "shm_size", "mem_limit", "mem_reservation", "memswap_limit", "mem_swappiness", "cpu_shares"),
    *("cpu_quota", "cpu_period", "pids_limit", "oom_score_adj", "cpus", "stop_grace_period"),
)
LISTS = ("cap_add", "cap_drop", "security_opt", "group_add", "device_cgroup_rules")
IN_DEPLOY = {
    "cpus": ("deploy", "resources", "limits", "cpus"),
    "mem_limit": ("deploy", "resources", "limits", "memory"),
    "pids_limit": ("deploy", "resources", "limits", "pids"),
    "mem_reservation": ("deploy", "resources", "reservations", "memory"),
}
RESERVED_DEVICES = ("deploy", "resources", "reservations", "devices")

Restart = Literal["no", "always", "on-failure"]
RESTARTS: dict[str, Restart] = {
    "": "no",
    "no": "no",
    "none": "no",
    "always": "always",
    "any": "always",
    "unless-stopped": "always",
    "on-failure": "on-failure",
}


def options_of(name: str, service: Node, findings: Findings) -> dict[str, Any]:
    options = {key: service.get(key) for key in SINGLE if key in service.entries}
    options |= {key: tuple(dict.fromkeys(service.values(key))) for key in LISTS if key in service.entries}
    for key, path in IN_DEPLOY.items():
        if limit := service.get(*path):
            if options.get(key) and options[key] != limit:
                _disagree(name, service, key, path, findings)
            options[key] = limit
    options["devices"] = tuple(
        f"{item.get('source')}:{item.get('target') or item.get('source')}:{item.get('permissions') or 'rwm'}"
        for item in service.child("devices").members
    )
    options["sysctls"] = {key: node.value or "" for key, node in service.child("sysctls").entries.items()}
    limits = service.child("ulimits").entries
    options["ulimits"] = {key: (node.get("soft"), node.get("hard")) for key, node in limits.items()}
    options["gpus"] = (
        *(_request(node, "gpu") for node in service.child("gpus").members),
        *(_request(node) for node in service.child(*RESERVED_DEVICES).members),
    )
    return {key: value for key, value in options.items() if value not in (None, "", (), {})}


def replicas_of(name: str, service: Node, findings: Findings) -> int:
    stated = {service.get("scale"), service.get("deploy", "replicas")} - {None}
    if len(stated) > 1:
        _disagree(name, service, "scale", ("deploy", "replicas"), findings)
    replicas: int = max(stated, default=1)
    if replicas > 1 and service.get("container_name"):
        message = f"{name!r} has {replicas} replicas, which cannot share one container_name; remove the name"
        findings.refuse("conflict", message, service.child("container_name").location)
    return replicas


def restart_of(name: str, service: Node, findings: Findings) -> tuple[Restart, int | None]:
    policy = service.child("deploy", "restart_policy")
    node = service.child("restart") if policy.value is None else policy.child("condition")
    word, _, times = (node.value or "").partition(":")
    if word not in RESTARTS:
        reason = "it is none of no, always, on-failure and unless-stopped"
        findings.ignore("a restart policy", reason, name, node.location)
    most = int(times) if times.isdecimal() and len(times) < 10 else policy.get("max_attempts")
    return RESTARTS.get(word, "no"), most or None


def _request(node: Node, *implied: str) -> dict[str, Any]:
    request: dict[str, Any] = node.plain()
    request["capabilities"] = list(dict.fromkeys((*node.values("capabilities"), *implied)))
    if "device_ids" not in request:
        request.setdefault("count", -1)
    return request


def _disagree(name: str, service: Node, key: str, path: tuple[str, ...], findings: Findings) -> None:
    message = f"{name!r} gives {key} and {'.'.join(path)} different values; keep one"
    findings.refuse("conflict", message, service.child(key).location)
