"""State that no snapshot can hold."""

from collections.abc import Iterator

from envclone.graph.plan import Plan
from envclone.model.errors import Problem
from envclone.runtimes.containers.files import sources


def uncopyable(plan: Plan) -> Iterator[Problem]:
    """What its containers may write that is not the clone's own, and so can be neither copied nor put back."""
    for service in plan.services:
        if service.on_host or not service.replicas or not (container := service.container):
            continue
        shared = [
            (f"the volumes of {source}", container.at("volumes_from"))
            for source, read_only in container.volumes_from
            if source.startswith("container:") and not read_only
        ]
        for mount in (mount for mount in container.mounts if not mount.read_only):
            is_live = mount.kind == "bind" and plan.live and not service.enver
            if mount.external:
                shared.append((f"the external volume {mount.source!r}", mount.location or container.location))
            elif is_live and not sources.is_of_the_system(mount, plan.project):
                shared.append((f"{mount.source} in place (--live)", mount.location or container.location))
        for what, location in shared:
            message = f"{service.name} writes to {what}, which is not the clone's own and cannot be copied or reset"
            yield Problem("not-copyable", message, location)
