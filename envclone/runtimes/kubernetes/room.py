"""How many more clones a cluster has room for. The scheduler decides where they go."""

import math
from collections.abc import Iterable

from kubernetes.utils.quantity import parse_quantity

from envclone.runtimes.kubernetes.cluster import ApiError, Cluster, Json
from envclone.runtimes.kubernetes.needs import Needs

FORBIDDEN = 403
UNFINISHED = "status.phase!=Succeeded,status.phase!=Failed"
# A renewal starts a clone's new pods while its old ones still go.
ROOM_FOR_A_RENEWAL = 2


def clones_within(pods: float | None, cpu: float | None, memory: float | None, each: Needs) -> float:
    """None is no limit."""
    pairs = ((pods, each.pods), (cpu, each.cpu), (memory, each.memory))
    return min((math.floor(round(most / need, 6)) for most, need in pairs if most is not None), default=math.inf)


def room_in(cluster: Cluster, each: Needs) -> float | None:
    """On the nodes as they are. None for a login that may not see them. Raises ApiError."""
    try:
        nodes = {node["metadata"]["name"]: node for node in cluster.every("/api/v1/nodes") if _takes_pods(node)}
        pods = cluster.every("/api/v1/pods", fieldSelector=UNFINISHED)
    except ApiError as error:
        if error.status != FORBIDDEN:
            raise
        return None
    placed = [pod for pod in pods if pod["spec"].get("nodeName") in nodes]
    asked = [each.get("resources", {}).get("requests", {}) for pod in placed for each in pod["spec"]["containers"]]
    had = [node["status"]["allocatable"] for node in nodes.values()]
    cpu, memory = (_total(had, name) - _total(asked, name) for name in ("cpu", "memory"))
    return clones_within(_total(had, "pods") - len(placed), cpu, memory, each) // ROOM_FOR_A_RENEWAL


def _takes_pods(node: Json) -> bool:
    is_ready = any((c["type"], c["status"]) == ("Ready", "True") for c in node["status"].get("conditions") or ())
    is_tainted = any(taint["effect"] != "PreferNoSchedule" for taint in node["spec"].get("taints") or ())
    is_linux = (node["metadata"].get("labels") or {}).get("kubernetes.io/os") == "linux"
    return is_ready and is_linux and not is_tainted and not node["spec"].get("unschedulable")


def _total(amounts: Iterable[Json], name: str) -> float:
    return float(sum(parse_quantity(each.get(name, 0)) for each in amounts))
