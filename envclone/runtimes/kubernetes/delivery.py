"""Getting images to a cluster. This runs in the caller's process, which has the user's logins."""

import os
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import replace

from envclone.hub.tunnel.remote import printable
from envclone.ledger.home import Home
from envclone.model.container import Container
from envclone.model.errors import CloneError
from envclone.runtimes.containers.image import Image
from envclone.runtimes.containers.references import familiar
from envclone.runtimes.containers.runtime import Progress
from envclone.runtimes.docker.credentials import Login
from envclone.runtimes.docker.endpoint import find_endpoint
from envclone.runtimes.docker.engine import ENGINE_ERRORS, Engine, explain
from envclone.runtimes.docker.images import builders, find_image, inspect_image
from envclone.runtimes.docker.marks import holding
from envclone.runtimes.docker.pulls import failure_in
from envclone.runtimes.docker.supply import supply_images
from envclone.runtimes.docker.tasks import Tasks
from envclone.runtimes.kubernetes.destination import Destination
from envclone.runtimes.kubernetes.specs import LOADED

LOAD_SECONDS = 1800
SHOWN_LINES = 5


def deliver_images(
    containers: Mapping[str, Container], destination: Destination, progress: Progress
) -> dict[str, Image]:
    """Raises InputError or CloneError."""
    settings, built = destination.settings, builders(containers)
    containers = {name: replace(c, platform=c.platform or settings.platform) for name, c in containers.items()}
    ours = {name: c for name, c in containers.items() if _is_ours(c) or familiar(c.image or "") in built}
    images = {name: Image(str(c.image), {}, str(c.image)) for name, c in containers.items() if name not in ours}
    try:
        engine = Engine(find_endpoint(os.environ))
    except CloneError:
        if ours:
            raise
        return images
    with closing(engine.api):
        named = {name: (str(containers[name].image), containers[name].platform) for name in images}
        found = {request: find_image(engine, *request) for request in set(named.values())}
        local = {name: image for name, request in named.items() if (image := found[request])}
        images |= {name: replace(image, name=named[name][0]) for name, image in local.items()}
        to_take = supply_images(engine, ours, progress) if ours else {}
        if settings.load:
            to_take |= {name: image for name, image in local.items() if containers[name].pull_policy != "always"}
        for name, image in to_take.items():
            images[name] = _take(engine, name, image, destination, progress)
    return images


def _is_ours(container: Container) -> bool:
    """No registry has it."""
    return container.build is not None or str(container.image).startswith("sha256:")


def _take(engine: Engine, service: str, image: Image, destination: Destination, progress: Progress) -> Image:
    """It is named by its content there, so that no node can have another of that name."""
    repository, tag = destination.settings.registry or LOADED, image.id.removeprefix("sha256:")[:32]
    mark = destination.mark_of(name := f"{repository}:{tag}")
    if not mark.exists():
        Home(destination.home).create()
        mark.parent.mkdir(parents=True, exist_ok=True)
        progress(service, "taking its image to the cluster", False)
        try:
            with holding(mark.with_suffix(".lock"), lambda: None):
                if not mark.exists():
                    with _tagged(engine, image, repository, tag):
                        if destination.settings.registry:
                            _push(engine, repository, tag)
                        else:
                            _load(engine, name, destination)
                    mark.touch()
                mark.with_suffix(".lock").unlink()
        except ENGINE_ERRORS as error:
            raise CloneError(f"{service}: its image could not be taken to the cluster: {explain(error)}") from None
    return replace(image, name=name)


@contextmanager
def _tagged(engine: Engine, image: Image, repository: str, tag: str) -> Iterator[None]:
    engine.api.tag(image.id, repository, tag)
    try:
        yield
    finally:
        with suppress(*ENGINE_ERRORS):
            # To take away an image's last name is to delete it.
            if len(inspect_image(engine, image.id)["RepoTags"]) > 1:
                engine.api.remove_image(f"{repository}:{tag}", noprune=True)


def _push(engine: Engine, repository: str, tag: str) -> None:
    login, tasks = Login(repository), Tasks()
    headers = {"X-Registry-Auth": "e30="} | login.headers  # An engine refuses to push with none at all.
    path, query = f"/images/{repository}/push", {"tag": tag}
    try:
        for event in tasks.events(
            engine.api.call("POST", path, params=query, headers=headers, stream=True, timeout=None)
        ):
            if failure := failure_in(event):
                remedy = f"check kubernetes.registry, and log in with `docker login {login.registry}`"
                raise CloneError(f"cannot push to {repository}: {printable(failure).rstrip('.')}; {remedy}")
    finally:
        tasks.stop()


def _load(engine: Engine, name: str, destination: Destination) -> None:
    written, archive = destination.settings.load or (), destination.scratch / "image.tar"
    command = ["sh", "-c", f'{written.strip()} "$1"', "sh"] if isinstance(written, str) else list(written)
    try:
        with archive.open("wb") as file:
            file.writelines(engine.api.get_image(name))
        try:
            done = subprocess.run(
                [*command, str(archive)],
                cwd=destination.project,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                timeout=LOAD_SECONDS,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            why = getattr(error, "strerror", None) or "it did not finish in time"
            raise CloneError(f"kubernetes.load could not be run: {command[0]}: {why}") from None
    finally:
        archive.unlink(missing_ok=True)
    if done.returncode:
        said = done.stdout.decode(errors="replace").strip().splitlines()[-SHOWN_LINES:]
        raise CloneError("\n  ".join([f"kubernetes.load exited with code {done.returncode}", *map(printable, said)]))
