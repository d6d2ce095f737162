"""The docker runtime. Its locator is an Endpoint."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from envclone.ledger.home import CloneFolder, Home
from envclone.model.errors import CloneError
from envclone.runtimes.containers.owner import Owner, has_used_an_engine
from envclone.runtimes.containers.runtime import Commission, ContainerRuntime, Progress
from envclone.runtimes.docker.endpoint import Endpoint, find_endpoint

if TYPE_CHECKING:
    from envclone.graph.plan import Plan
    from envclone.model.container import Container
    from envclone.model.settings import Settings
    from envclone.runtimes.containers.image import Image
    from envclone.runtimes.containers.site import Site


class DockerRuntime(ContainerRuntime):
    title = "Docker"

    def locate(self, plan: "Plan", environment: Mapping[str, str]) -> str:
        return find_endpoint(environment).to_text()

    def keeper_variables(self, environment: Mapping[str, str]) -> dict[str, str]:
        needs_agent = find_endpoint(environment).host.startswith("ssh://") and "SSH_AUTH_SOCK" in environment
        return {"SSH_AUTH_SOCK": environment["SSH_AUTH_SOCK"]} if needs_agent else {}

    def supply(
        self, containers: "Mapping[str, Container]", destination: Endpoint, progress: Progress
    ) -> "dict[str, Image]":
        from envclone.runtimes.docker.engine import Engine
        from envclone.runtimes.docker.supply import supply_images

        return supply_images(Engine(destination), containers, progress)

    def execute(
        self,
        place: Mapping[str, str],
        arguments: Sequence[str],
        variables: Mapping[str, str],
        files: Mapping[str, Path],
    ) -> int:
        from envclone.runtimes.docker.execution import execute

        return execute(Endpoint.from_text(place["engine"]), place["container"], arguments, variables, files)

    def examine(self, settings: "Settings | None", hub_image: str) -> str:
        from envclone.runtimes.docker.engine import Engine
        from envclone.runtimes.docker.images import find_image

        engine = Engine(find_endpoint(os.environ))
        later = "" if find_image(engine, hub_image) else ", which the first clone pulls"
        return f"{engine.endpoint}, API {engine.api.api_version}; the hub's image is {hub_image}{later}"

    def collect(self, home: Home) -> dict[str, str]:
        if not has_used_an_engine(home):
            return {}
        from envclone.runtimes.docker.builds.pruning import prune_builds
        from envclone.runtimes.docker.engine import Engine
        from envclone.runtimes.docker.sweep import orphans

        try:
            engine = Engine(find_endpoint(os.environ))
            prune_builds(engine, home)
            return dict.fromkeys(orphans(engine, home), engine.endpoint.to_text())
        except CloneError:
            return {}

    def load_for_warden(self) -> None:
        import envclone.runtimes.docker.sweep  # noqa: F401

    def load_for_keeper(self) -> None:
        import envclone.runtimes.docker.site  # noqa: F401

    def site(self, commission: Commission) -> "Site":
        from envclone.runtimes.docker.engine import Engine
        from envclone.runtimes.docker.site import EngineSite

        home, clone_id = commission.home, commission.clone_id
        owner = Owner.of(home, clone_id)
        engine = Engine(Endpoint.from_text(commission.locator), owner)
        commission.enter()
        return EngineSite(engine, owner, commission.plan, home.folder_of(clone_id), commission.containers)

    def remove(self, locator: str, folder: CloneFolder, *, unsettled: bool, is_overdue: bool) -> None:
        from envclone.runtimes.docker.engine import Engine
        from envclone.runtimes.docker.sweep import sweep

        home = Home(folder.home)
        is_intact = has_used_an_engine(home) and folder.path.exists()
        owner = Owner.of(home, folder.clone_id) if is_intact else Owner(folder.clone_id, None)
        sweep(Engine(Endpoint.from_text(locator)), owner, unsettled=unsettled)


RUNTIME = DockerRuntime()
