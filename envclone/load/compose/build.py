"""A service's `build`."""

from collections.abc import Mapping

from envclone.load.compose.node import Node
from envclone.load.compose.payloads import payloads_of
from envclone.load.compose.resources import Resources
from envclone.model.container import Build


def build_of(name: str, service: Node, variables: Mapping[str, str], resources: Resources) -> Build | None:
    build = service.child("build")
    if build.value is None:
        return None
    if build.get("dockerfile") and build.get("dockerfile_inline"):
        message = f"{name!r} has both dockerfile and dockerfile_inline; keep one"
        resources.findings.refuse("conflict", message, build.child("dockerfile_inline").location)
    platform, platforms = service.child("platform"), build.values("platforms")
    if platform.value and platforms and platform.value not in platforms:
        message = f"{name!r} runs on {platform.shown()}, which is not among its build.platforms"
        resources.findings.refuse("conflict", message, platform.location)
    return Build(
        context=build.get("context"),
        dockerfile=build.get("dockerfile") or None,
        inline=build.get("dockerfile_inline") or None,
        args=build.child("args").filled(variables),
        target=build.get("target") or None,
        tags=tuple(dict.fromkeys(build.values("tags"))),
        labels={key: node.value or "" for key, node in build.child("labels").entries.items()},
        contexts=build.child("additional_contexts").plain() or {},
        secrets=tuple(payloads_of(name, build.child("secrets"), "secrets", "", resources)),
        ssh=tuple(f"{key}={node.value}" if node.value else key for key, node in build.child("ssh").entries.items()),
        cache_from=tuple(dict.fromkeys(build.values("cache_from"))),
        extra_hosts=tuple(dict.fromkeys(build.values("extra_hosts"))),
        network=build.get("network") or None,
        shm_size=build.get("shm_size"),
        no_cache=bool(build.get("no_cache")),
        pull=bool(build.get("pull")),
    )
