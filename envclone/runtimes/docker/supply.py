"""Getting every service its image. This runs in the caller's process, which has the user's logins and terminal."""

import re
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import FIRST_EXCEPTION, Future, wait
from functools import partial

from envclone.ledger.home import Home
from envclone.model.container import Container
from envclone.model.errors import CloneError, EnvcloneError, InputError, Problem
from envclone.runtimes.containers.image import Image
from envclone.runtimes.containers.references import familiar
from envclone.runtimes.containers.runtime import Progress
from envclone.runtimes.docker.builds.cache import BuildCache
from envclone.runtimes.docker.builds.job import BuildError
from envclone.runtimes.docker.builds.recipe import Recipe, circles, read_recipe
from envclone.runtimes.docker.builds.remote import fetch_contexts, is_remote
from envclone.runtimes.docker.engine import ENGINE_ERRORS, Engine, explain
from envclone.runtimes.docker.images import CONTENT_WITH_LOCAL, builders, find_image
from envclone.runtimes.docker.marks import Marks, age, digest
from envclone.runtimes.docker.pulls import PullError, pull
from envclone.runtimes.docker.tasks import Tasks

GATHERING_SECONDS = 1.0
"""After one failure, how long the others get to add theirs."""
SECONDS = {"w": 604800, "d": 86400, "h": 3600, "m": 60, "s": 1}
PERIODS = {"always": "0s", "refresh": "0s", "daily": "1d", "weekly": "1w"}


def supply_images(engine: Engine, containers: Mapping[str, Container], progress: Progress) -> dict[str, Image]:
    """Raises InputError or CloneError. However it ends, no pull or build goes on."""
    tasks = Tasks()
    try:
        supply = _Supply(engine, containers, tasks, progress)
        futures = {service: supply.image(service) for service in containers}
        wait(futures.values(), return_when=FIRST_EXCEPTION)
        finished, _ = wait(futures.values(), GATHERING_SECONDS)
    finally:
        tasks.stop()
    errors = [error for future in finished if (error := future.exception())]
    if errors and all(isinstance(error, EnvcloneError) for error in errors):
        kind = InputError if all(isinstance(error, InputError) for error in errors) else CloneError
        raise kind(*(problem for error in errors if isinstance(error, EnvcloneError) for problem in error.problems))
    for error in errors:
        if not isinstance(error, EnvcloneError):
            raise error
    return {service: future.result() for service, future in futures.items()}


def _freshness(policy: str | None) -> float:
    """For how many seconds a pull is good."""
    if policy is None or policy in CONTENT_WITH_LOCAL:
        return float("inf")
    period = PERIODS.get(policy, policy.removeprefix("every_"))
    return sum(int(count) * SECONDS[unit] for count, unit in re.findall(r"(\d+)([wdhms])", period))


def _prefers_registry(container: Container) -> bool:
    return bool(container.image) and container.pull_policy not in (None, "build", "never")


class _Supply:
    def __init__(self, engine: Engine, containers: Mapping[str, Container], tasks: Tasks, progress: Progress) -> None:
        self._engine, self._containers, self._tasks, self._progress = engine, containers, tasks, progress
        self._builders = builders(containers)
        self._marks = Marks(Home.of_user(), engine.endpoint)
        self._marks.create()
        self._cache = BuildCache(engine, self._marks, tasks, self._pull)
        self._telling = threading.Lock()
        self._name_locks: dict[str, threading.Lock] = {}
        self._told: set[str] = set()
        self._recipes = self._read_recipes()

    def image(self, service: str) -> Future[Image]:
        return self._tasks.once(("image", service), partial(self._supply, service))

    def _read_recipes(self) -> dict[str, Recipe]:
        """All of them before any work starts, so that every mistake is reported, and at once."""
        recipes, problems = {}, list[Problem]()
        for service, container in self._containers.items():
            if build := container.build:
                try:
                    if is_remote(build):
                        build = fetch_contexts(build, self._marks, self._tasks, partial(self._tell, service))
                    recipes[service] = read_recipe(service, build, self._containers, self._engine.platform)
                except BuildError as error:
                    if not _prefers_registry(container):
                        raise self._failure(service, "build", error) from None
                except InputError as error:
                    if not _prefers_registry(container):
                        problems += error.problems
        if problems := problems + list(circles(recipes, self._containers)):
            raise InputError(*problems)
        return recipes

    def _supply(self, service: str) -> Image:
        container = self._containers[service]
        if not container.build and (builder := self._builders.get(familiar(container.image or ""))):
            return self.image(builder).result()
        try:
            image = self._pull_or_build(service, container)
        except PullError as error:
            raise self._failure(service, "image", error) from None
        except BuildError as error:
            raise self._failure(service, "build", error) from None
        except ENGINE_ERRORS as error:
            raise self._failure(service, "build" if container.build else "image", explain(error)) from None
        if service in self._told:
            self._tell(service, "has its image", done=True)
        return image

    def _pull_or_build(self, service: str, container: Container) -> Image:
        if not container.build or _prefers_registry(container):
            try:
                return self._named_image(service, container)
            except PullError:
                if service not in self._recipes:
                    raise
        recipe = self._recipes[service]
        futures = {name: self.image(other) for name, other in recipe.services.items()}
        built = {name: future.result() for name, future in futures.items()}
        return self._cache.image(recipe, built, partial(self._tell, service))

    def _named_image(self, service: str, container: Container) -> Image:
        name, platform, policy = container.image or "", container.platform, container.pull_policy
        mark = self._marks.pulls / digest(f"{familiar(name)} {platform}")
        local = find_image(self._engine, name, platform)
        if local and age(mark) <= _freshness(policy):
            return local
        if policy == "never":
            wanted = f"{name} for {platform}" if platform else name
            raise PullError(f"the engine does not have {wanted}, and pull_policy is never; pull, load or build it")
        image = self._pull(name, platform, partial(self._tell, service))
        mark.touch()
        return image

    def _pull(self, name: str, platform: str | None, tell: Callable[[str], None]) -> Image:
        def work() -> Image:
            # A name stands for one platform's image at a time.
            with self._name_locks.setdefault(familiar(name), threading.Lock()):
                return pull(self._engine, name, platform, self._tasks, tell)

        return self._tasks.once(("pull", familiar(name), platform), work).result()

    def _tell(self, service: str, text: str, done: bool = False) -> None:
        with self._telling:
            if not self._tasks.is_stopped:
                self._told.add(service)
                self._progress(service, text, done)

    def _failure(self, service: str, key: str, cause: object) -> CloneError:
        return CloneError(Problem(CloneError.code, f"{service}: {cause}", self._containers[service].at(key)))
