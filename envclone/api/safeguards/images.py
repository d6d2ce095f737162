"""Stored data that only an image tells of. That is known once the clone has its images."""

import os
from collections.abc import Iterable
from contextlib import closing

from envclone.faults.kill import Kill
from envclone.graph.plan import FaultPlan
from envclone.graph.storage import may_hold_data
from envclone.ledger.clones import CloneRecord
from envclone.model.errors import CloneError


def killed_with_volumes(clone: CloneRecord, faults: Iterable[FaultPlan]) -> list[str]:
    """The services that are killed, and whose image has a VOLUME, or may have: only a cluster has seen it."""
    killed = {name for fault in faults if isinstance(fault.fault, Kill) for name, _ in fault.instances}
    images = {name: image for name in sorted(killed) if (image := clone.services[name].get("image"))}
    found = [name for name, image in images.items() if not image.startswith("sha256:")]
    if not (images := {name: image for name, image in images.items() if name not in found}):
        return found
    from envclone.runtimes.docker.endpoint import find_endpoint
    from envclone.runtimes.docker.engine import Engine
    from envclone.runtimes.docker.images import find_image

    engine = Engine(find_endpoint(os.environ))
    with closing(engine.api):
        for name, image_id in images.items():
            if (image := find_image(engine, image_id)) is None:
                raise CloneError(f"the Docker engine at {engine.endpoint} does not have the image of {name}")
            if any(map(may_hold_data, image.config.get("Volumes") or ())):
                found.append(name)
    return found
