"""Where each runtime of containers puts a clone. The place is in the ledger before anything is made there."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from envclone.clones import removal
from envclone.clones.order import Order
from envclone.ledger.clones import CloneLedger
from envclone.ledger.home import Home
from envclone.model.container import Container
from envclone.runtimes.containers.site import Site
from envclone.runtimes.docker.owner import Owner, home_id

Finals = Mapping[str, Container]


def _on_engine(order: Order, home: Home, clone_id: str, final: Finals, secrets: Sequence[str]) -> Site:
    from envclone.runtimes.docker.endpoint import Endpoint
    from envclone.runtimes.docker.engine import Engine
    from envclone.runtimes.docker.site import EngineSite

    owner = Owner.of(home, clone_id)
    engine = Engine(Endpoint.from_text(order.engine), owner)
    CloneLedger(home).add_resource(clone_id, removal.ENGINE, order.engine)
    return EngineSite(engine, owner, order.plan, home.folder_of(clone_id), final)


def _in_cluster(order: Order, home: Home, clone_id: str, final: Finals, secrets: Sequence[str]) -> Site:
    from envclone.runtimes.kubernetes.cluster import Cluster
    from envclone.runtimes.kubernetes.founding import Grounds
    from envclone.runtimes.kubernetes.locator import Locator
    from envclone.runtimes.kubernetes.namespace import Namespace, machine_mark
    from envclone.runtimes.kubernetes.site import ClusterSite

    plan, folder = order.plan, home.folder_of(clone_id)
    assert plan.cluster
    namespace = Namespace(Cluster(Locator.from_text(order.cluster), folder.path), clone_id)
    services = ",".join(service.name for service in plan.services)
    notes = {"name": order.name, "project": plan.name, "owner": order.owner, "services": services, "state": "starting"}
    notes["machine"] = machine_mark()
    enter = partial(CloneLedger(home).add_resource, clone_id, removal.CLUSTER, order.cluster)
    grounds = Grounds(namespace, plan.cluster, home_id(home), notes, enter)
    return ClusterSite(namespace, grounds, plan, plan.cluster, folder, final, secrets)


SITES: Mapping[str, Callable[[Order, Home, str, Finals, Sequence[str]], Site]] = {
    "docker": _on_engine,
    "kubernetes": _in_cluster,
}
