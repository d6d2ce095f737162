"""What all of a clone's pods have in common."""

from collections.abc import Iterable, Sequence

from envclone.runtimes.containers.image import Image
from envclone.runtimes.kubernetes.cluster import Json
from envclone.runtimes.kubernetes.needs import HELPER_BYTES, HELPER_CPU

MAIN, GATE = "main", "envclone-gate"
"""The name of each pod's container, and of the one that comes before it in a sealed clone."""
ACCOUNT, PULL_SECRET = "envclone", "envclone-pull"
PART_LABEL, REPLICA_LABEL = "envclone.part", "envclone.replica"
LOADED = "envclone.invalid/image"
"""The repository of images that a load command has brought. No registry can answer for it."""


def amounts(cpu: float | None, memory: int | None) -> dict[str, str]:
    return ({"cpu": f"{max(1, round(cpu * 1000))}m"} if cpu else {}) | ({"memory": str(memory)} if memory else {})


def literal(words: Iterable[str]) -> list[str]:
    """The kubelet would fill in $(NAME), and make one $ of two."""
    return [word.replace("$", "$$") for word in words]


def of_image(image: Image, *, is_always_pulled: bool = False) -> Json:
    policy = "Never" if image.name.startswith(LOADED) else "Always" if is_always_pulled else "IfNotPresent"
    return {"image": image.name, "imagePullPolicy": policy}


def pod_spec(container: Json, **more: object) -> Json:
    """It has no key to the cluster. envclone starts it again, so that no exit goes unseen."""
    return {
        "containers": [{"name": MAIN, **container}],
        "restartPolicy": "Never",
        "terminationGracePeriodSeconds": 1,
        "serviceAccountName": ACCOUNT,
        "automountServiceAccountToken": False,
        "enableServiceLinks": False,
        "nodeSelector": {"kubernetes.io/os": "linux"},
        **more,
    }


def python(image: Image, arguments: Sequence[str], capabilities: Sequence[str]) -> Json:
    """A container of the hub's image, for one of our programs."""
    powers = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"], "add": list(capabilities)}}
    return {
        **of_image(image),
        "command": ["python3", *literal(arguments)],
        "workingDir": "/",
        "securityContext": {"runAsUser": 0, "runAsGroup": 0, "seccompProfile": {"type": "RuntimeDefault"}, **powers},
    }


def idle(image: Image, capabilities: Sequence[str]) -> Json:
    """One in which programs are run later."""
    wait = "import os, _signal as s; s.signal(s.SIGTERM, lambda *_: os._exit(0)); s.pause()"
    return python(image, ["-I", "-S", "-c", wait], capabilities)


def small() -> Json:
    return {"resources": {"requests": amounts(HELPER_CPU, HELPER_BYTES)}}


def on_node(node: str) -> Json:
    term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]}
    return {
        "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}}
    }
