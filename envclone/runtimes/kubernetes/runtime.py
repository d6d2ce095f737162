"""The kubernetes runtime. Its locator is a Locator."""

import json
import os
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from envclone.ledger.home import CloneFolder
from envclone.model.errors import CloneError, EnvcloneError
from envclone.model.extras import missing_extra
from envclone.runtimes.containers.owner import home_id
from envclone.runtimes.containers.runtime import Commission, ContainerRuntime, Progress
from envclone.runtimes.kubernetes.locator import LOGIN_VARIABLE, Locator, has_client, take_lent

if TYPE_CHECKING:
    from envclone.graph.plan import Plan
    from envclone.model.container import Container
    from envclone.model.settings import Settings
    from envclone.runtimes.containers.image import Image
    from envclone.runtimes.containers.site import Site
    from envclone.runtimes.kubernetes.destination import Destination

SETTLE_SECONDS = 1.0
"""For a cluster to finish making a namespace that a killed keeper had asked for."""


class KubernetesRuntime(ContainerRuntime):
    title = "Kubernetes"
    is_far_away = True

    def locate(self, plan: "Plan", environment: Mapping[str, str]) -> str:
        assert plan.cluster
        return Locator.of(plan.cluster.context, environment).to_text()

    def keeper_variables(self, environment: Mapping[str, str]) -> dict[str, str]:
        return {LOGIN_VARIABLE: json.dumps(dict(environment))}

    def load_for_caller(self) -> None:
        import envclone.runtimes.kubernetes.delivery  # noqa: F401

    def supply(
        self, containers: "Mapping[str, Container]", destination: "Destination", progress: Progress
    ) -> "dict[str, Image]":
        from envclone.runtimes.kubernetes.delivery import deliver_images

        return deliver_images(containers, destination, progress)

    def execute(
        self,
        place: Mapping[str, str],
        arguments: Sequence[str],
        variables: Mapping[str, str],
        files: Mapping[str, Path],
    ) -> int:
        from envclone.runtimes.kubernetes.execution import execute

        return execute(place, arguments, variables, files)

    def examine(self, settings: "Settings | None", hub_image: str) -> str:
        if (context := settings.kubernetes.context if settings else None) is None:
            return "no context is named, so no cluster is used"
        locator = Locator.of(context, os.environ)
        from envclone.runtimes.kubernetes.cluster import Cluster
        from envclone.runtimes.kubernetes.namespace import clones_in

        with Cluster(locator) as cluster:
            version, clones = cluster.call("GET", "/version")["gitVersion"], len(list(clones_in(cluster)))
        return f"the context {context}, {version}; clones in it: {clones}"

    def load_for_warden(self) -> None:
        take_lent()
        import envclone.runtimes.kubernetes.namespace  # noqa: F401

    def load_for_keeper(self) -> None:
        import envclone.runtimes.kubernetes.site  # noqa: F401

    def site(self, commission: Commission) -> "Site":
        from envclone.runtimes.kubernetes.cluster import Cluster
        from envclone.runtimes.kubernetes.founding import Grounds
        from envclone.runtimes.kubernetes.namespace import Namespace, machine_mark
        from envclone.runtimes.kubernetes.site import ClusterSite

        plan, folder = commission.plan, commission.home.folder_of(commission.clone_id)
        assert plan.cluster
        namespace = Namespace(Cluster(Locator.from_text(commission.locator), folder.path), commission.clone_id)
        notes = {
            "name": commission.name,
            "project": plan.name,
            "owner": commission.owner,
            "services": ",".join(service.name for service in plan.services),
            "state": "starting",
            "machine": machine_mark(),
        }
        grounds = Grounds(namespace, plan.cluster, home_id(commission.home), notes, commission.enter)
        return ClusterSite(namespace, grounds, plan, plan.cluster, folder, commission.containers, commission.secrets)

    def remove(self, locator: str, folder: CloneFolder, *, unsettled: bool, is_overdue: bool) -> None:
        """A cluster that cannot be reached, and may be no more, removes a clone that `is_overdue` by itself."""
        try:
            if not has_client():
                raise CloneError(missing_extra("kubernetes"))
            from envclone.runtimes.kubernetes.cluster import Cluster
            from envclone.runtimes.kubernetes.namespace import Namespace

            with Cluster(Locator.from_text(locator), folder.path) as cluster:
                namespace = Namespace(cluster, folder.clone_id)
                if not namespace.remove() and unsettled:
                    time.sleep(SETTLE_SECONDS)
                    namespace.remove()
        except (OSError, EnvcloneError) as error:
            if not is_overdue:
                later = "`envclone gc` tries again, and the cluster removes it when its time is over"
                raise CloneError(f"its namespace could not be removed: {error}; {later}") from None


RUNTIME = KubernetesRuntime()
