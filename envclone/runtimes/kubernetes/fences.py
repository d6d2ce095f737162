"""What keeps a clone within its namespace: its network policies, and its quota."""

import asyncio
import time

from envclone.hub.cluster.remote import PodHub
from envclone.runtimes.containers.image import Image
from envclone.runtimes.kubernetes import specs
from envclone.runtimes.kubernetes.cluster import Json
from envclone.runtimes.kubernetes.needs import HELPER_BYTES, HELPER_CPU, Needs
from envclone.runtimes.kubernetes.specs import PART_LABEL, amounts
from envclone.runtimes.tools.tool import arguments_of

QUOTA = "envclone"
SPARE_HELPERS = 4


def network_policies() -> dict[str, Json]:
    hub, services, reaper = ({"matchLabels": {PART_LABEL: part}} for part in ("hub", "service", "reaper"))
    both = ["Ingress", "Egress"]
    # The hub sends no query there. That it can connect shows that the policy, and no outage, keeps it from the rest.
    control = {"ports": [{"port": 53, "protocol": "TCP"}]}
    return {
        "default-deny": {"podSelector": {}, "policyTypes": both},
        "services-and-hub": {
            "podSelector": services,
            "policyTypes": both,
            "ingress": [{"from": [{"podSelector": hub}]}],
            "egress": [{"to": [{"podSelector": hub}]}],
        },
        "hub": {
            "podSelector": hub,
            "policyTypes": both,
            "ingress": [{"from": [{"podSelector": services}, {"podSelector": hub}]}],
            "egress": [{"to": [{"podSelector": services}, {"podSelector": hub}]}, control],
        },
        # No selector names the API server on every network plugin.
        "reaper": {"podSelector": reaper, "policyTypes": ["Egress"], "egress": [{}]},
    }


async def are_enforced(hub: PodHub, patience: float) -> bool:
    deadline = time.monotonic() + patience
    while not (is_held_in := await hub.is_held_in()) and time.monotonic() < deadline:
        await asyncio.sleep(0.5)
    return is_held_in


def gate(image: Image, hub: str) -> Json:
    """The container that holds a service back until the policies hold for its pod."""
    container = specs.python(image, [*arguments_of("gate"), hub], ()) | specs.small()
    return container | {"name": specs.GATE, "terminationMessagePolicy": "FallbackToLogsOnError"}


def quota(needs: Needs, services: int) -> Json:
    """A pod counts until it has gone, by when a renewal has started its successor. Helpers come and go beside them."""
    helpers = needs.pods + SPARE_HELPERS
    most = amounts(3 * needs.cpu + helpers * HELPER_CPU, 3 * needs.memory + helpers * HELPER_BYTES)
    counts = {"pods": 3 * needs.pods + helpers, "services": services, "persistentvolumeclaims": needs.pods}
    counts |= {"services.nodeports": 0, "services.loadbalancers": 0}
    return {"hard": {name: str(n) for name, n in counts.items()} | {f"requests.{name}": n for name, n in most.items()}}
