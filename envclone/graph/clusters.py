"""A constellation's place in a cluster, and what of a Compose file a pod cannot do."""

import os
from collections.abc import Iterator
from pathlib import Path

from envclone.graph.cluster_plan import ClusterPlan
from envclone.graph.system import System
from envclone.load.chosen_cluster import chosen_context
from envclone.model.container import Container
from envclone.model.errors import InputError, Problem
from envclone.model.system_paths import is_special, is_system_path

KUBERNETES = "kubernetes"
REFUSED_OPTIONS = ("pid", "uts", "userns_mode", "cgroup", "devices", "device_cgroup_rules", "gpus", "use_api_socket")
IGNORED_OPTIONS = (
    "ulimits", "cpuset", "cpu_shares", "pids_limit", "memswap_limit", "mem_swappiness", "oom_kill_disable",
    "oom_score_adj", "runtime", "domainname",
)  # fmt: skip


def plan_cluster(system: System, *, live: bool = False) -> ClusterPlan | None:
    """Raises InputError."""
    if system.runtime != KUBERNETES:
        if chosen_context():
            raise InputError(
                f"--context names a cluster, but the runtime is {system.runtime}; add --runtime kubernetes"
            )
        return None
    settings = system.definition.settings
    given, at = settings.kubernetes, settings.origin.at
    problems = list(beyond_pods(system))
    if live:
        problems.append(Problem("not-on-kubernetes", "--live needs your own folders, which a cluster cannot mount"))
    built = [name for name in system.contracts if system.in_container(name) and _is_built(name, system)]
    if built and not (given.registry or given.load):
        message = (
            f"the image of {built[0]!r} is built here, and must get to the cluster; in envclone.yaml, set "
            "kubernetes.registry to a repository, or kubernetes.load to a command such as `kind load image-archive`"
        )
        problems.append(Problem("no-registry", message, system.contracts[built[0]].origin.at("run", "build")))
    login = system.definition.project / os.path.expanduser(given.pull_secret) if given.pull_secret else None  # noqa: PTH111
    if login and not os.path.isfile(login):  # noqa: PTH113 (never raises)
        message = f"pull_secret: there is no file {given.pull_secret!r}"
        problems.append(Problem("missing-file", message, at(KUBERNETES, "pull_secret")))
    if given.context is None:
        remedy = "give --context NAME, or set `kubernetes: {context: NAME}` in envclone.yaml"
        raise InputError(Problem("no-context", f"no cluster is named, and the current context is never used; {remedy}"))
    if problems:
        raise InputError(*problems)
    return ClusterPlan(
        given.context,
        given.registry,
        given.load,
        given.platform,
        login,
        given.storage_class,
        given.storage_size,
        given.schedule_within,
        settings.policy.sealed,
    )


def beyond_pods(system: System) -> Iterator[Problem]:
    """To go on without one of these could give a false result."""
    for name, container in _composed(system):
        for what, keys in _beyond_a_pod(container):
            remedy = f"use the docker runtime, or add {name!r} to `skip`"
            yield Problem(
                "not-on-kubernetes",
                f"{name!r} has {what}, which Kubernetes cannot give it; {remedy}",
                container.at(*keys),
            )


def ignored_by_pods(system: System) -> Iterator[Problem]:
    for name, container in _composed(system):
        keys = [key for key in IGNORED_OPTIONS if container.options.get(key)]
        security, is_privileged = container.options.get("security_opt", ()), container.options.get("privileged")
        keys += ["security_opt"] * any(is_privileged or "no-new-privileges" not in option for option in security)
        keys += ["group_add"] * any(not group.isdecimal() for group in container.options.get("group_add", ()))
        if keys:
            message = f"on Kubernetes, {name!r} runs without its {', '.join(f'`{key}`' for key in keys)}"
            yield Problem("ignored-key", message, container.at(keys[0]))


def _composed(system: System) -> Iterator[tuple[str, Container]]:
    for name, contract in system.contracts.items() if system.runtime == KUBERNETES else ():
        if contract.compose and contract.compose.replicas and system.in_container(name):
            yield name, contract.compose


def _is_built(name: str, system: System) -> bool:
    run, compose = system.contracts[name].run, system.contracts[name].compose
    return bool(run and (run.build or (compose and compose.build and not run.image)))


def _beyond_a_pod(container: Container) -> Iterator[tuple[str, tuple[str, ...]]]:
    if container.network_mode not in (None, "none"):
        yield f"`network_mode: {container.network_mode}`", ("network_mode",)
    yield from (
        (f"`{key}`", (key,))
        for key in REFUSED_OPTIONS
        if container.options.get(key) not in (None, False, (), "private")
    )
    if container.options.get("ipc") not in (None, "private", "shareable", "none"):
        yield f"`ipc: {container.options['ipc']}`", ("ipc",)
    if container.volumes_from:
        yield "`volumes_from`", ("volumes_from",)
    if any(hook.user or hook.privileged for hook in container.post_start):
        yield "a `post_start` hook with a `user` or privileges of its own", ("post_start",)
    yield from (
        (f"the external network {key}", ("networks", key)) for key, it in container.networks.items() if it.external
    )
    for mount in container.mounts:
        if mount.external:
            yield f"the external volume {mount.source}", ("volumes",)
        elif mount.kind == "bind" and _is_of_the_machine(Path(mount.source or "")):
            yield f"a mount of this machine's {mount.source}", ("volumes",)


def _is_of_the_machine(source: Path) -> bool:
    """What no copy could stand in for. /dev/null becomes an empty file."""
    real = Path(os.path.realpath(source))
    return str(real) != "/dev/null" and (is_special(real) or is_system_path(real) or is_system_path(source))
