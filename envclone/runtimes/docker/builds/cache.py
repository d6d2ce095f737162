"""Builds, kept on the engine under a key made from all that goes into them."""

import json
import os
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path

from docker.utils import version_lt

from envclone.model.container import Build
from envclone.runtimes.containers.image import Image
from envclone.runtimes.docker.builds.alias import context_alias
from envclone.runtimes.docker.builds.by_command import Command, build_by_command, find_command
from envclone.runtimes.docker.builds.by_engine import build_by_engine
from envclone.runtimes.docker.builds.context import Context, Survey
from envclone.runtimes.docker.builds.dockerfile import Dockerfile
from envclone.runtimes.docker.builds.job import REPOSITORY, BuildError, Job, Transcript
from envclone.runtimes.docker.builds.recipe import IMAGE, Recipe
from envclone.runtimes.docker.engine import Engine
from envclone.runtimes.docker.images import find_image, inspect_image
from envclone.runtimes.docker.marks import Marks, digest, folder_of, holding
from envclone.runtimes.docker.pulls import PullError
from envclone.runtimes.docker.tasks import Tasks, Tell
from envclone.runtimes.process.folders import remove_tree

DOCKER_23 = "1.42"
"""The API of the first engine whose BuildKit knows heredocs and additional contexts."""
Pull = Callable[[str, str | None, Tell], Image]


class BuildCache:
    def __init__(self, engine: Engine, marks: Marks, tasks: Tasks, pull: Pull) -> None:
        self._engine, self._marks, self._tasks, self._pull = engine, marks, tasks, pull
        self._tags: dict[str, str] = {}

    def image(self, recipe: Recipe, built: Mapping[str, Image], tell: Tell) -> Image:
        """`built` has the images of the recipe's services. Raises BuildError."""
        key = self._key(recipe, built)
        if not find_image(self._engine, f"{REPOSITORY}:{key}") and self._pull_bases(recipe, tell):
            key = self._key(recipe, built)
        mark, tag = self._marks.images / key, f"{REPOSITORY}:{key}"
        with holding(mark, partial(tell, "waiting for the same build elsewhere")):
            mark.touch()
            if not (image := find_image(self._engine, tag)):
                # The key is given only afterwards, so that not even a kill leaves other content under it.
                draft = self._marks.images / os.urandom(16).hex()
                draft.touch()
                tag = f"{REPOSITORY}:{draft.name}"
                try:
                    image = self._build(recipe, built, tag, folder_of(mark), tell)
                except BuildError:
                    draft.unlink()
                    raise
                if self._is_undisturbed(recipe) and key == self._key(recipe, built):
                    self._engine.api.tag(image.id, REPOSITORY, key)
                    self._engine.api.remove_image(tag)
                    draft.unlink()
                    tag = f"{REPOSITORY}:{key}"
        self._tags[image.id] = tag
        return image

    def _key(self, recipe: Recipe, built: Mapping[str, Image]) -> str:
        build = recipe.build
        bases = {name: find_image(self._engine, name) for name, _ in _bases(recipe)}
        is_opaque = recipe.addresses or not recipe.dockerfile.is_resolved
        inputs = [
            self._survey(recipe.context).digest,
            {name: self._survey(context).digest for name, context in recipe.folders.items()},
            {name: image and image.id for name, image in bases.items()},
            {name: image.id for name, image in built.items()},
            # What is behind these cannot be known, so BuildKit's own cache must decide.
            self._tasks.once("nonce", partial(os.urandom, 16)).result().hex() if is_opaque else None,
            [recipe.dockerfile.text, dict(recipe.images), recipe.platform, dict(build.args), dict(build.labels)],
            [build.target, build.network, build.extra_hosts, build.no_cache, build.pull],
            [[secret.target for secret in build.secrets], [agent.partition("=")[0] for agent in build.ssh]],
        ]
        return digest(json.dumps(inputs, sort_keys=True))

    def _survey(self, context: Context) -> Survey:
        """As it was when first needed."""
        return self._tasks.once(context, partial(context.survey, self._marks)).result()

    def _is_undisturbed(self, recipe: Recipe) -> bool:
        contexts = {recipe.context, *recipe.folders.values()}
        return all(context.survey(self._marks) == self._survey(context) for context in contexts)

    def _files(self, recipe: Recipe) -> dict[str, str]:
        return {
            f"{name}:{looks}": content
            for name, context in (("", recipe.context), *recipe.folders.items())
            for looks, content in self._survey(context).files.items()
        }

    def _command(self) -> Command | None:
        return self._tasks.once("command", partial(find_command, self._engine)).result()

    def _pull_bases(self, recipe: Recipe, tell: Tell) -> bool:
        """Whether there were any to pull. The docker command fetches missing ones itself."""
        wanted = [
            (name, platform)
            for name, platform in _bases(recipe)
            if recipe.build.pull or not (self._command() or find_image(self._engine, name, platform))
        ]
        pulls = [self._tasks.once(("base", *base), partial(self._pull, *base, tell)) for base in wanted]
        try:
            return bool([pull.result() for pull in pulls])
        except PullError as error:
            raise BuildError(str(error)) from None

    def _build(self, recipe: Recipe, built: Mapping[str, Image], tag: str, scratch: Path, tell: Tell) -> Image:
        self._tasks.check()
        command = self._command()
        job = self._job(recipe, built, tag, scratch, tell)
        _require_features(job, command)
        tell("building")
        transcript = Transcript(recipe.build, tell)
        try:
            if command:
                is_undisturbed = partial(self._is_undisturbed, recipe)
                with context_alias(recipe, self._files(recipe), self._marks, is_undisturbed) as alias:
                    build_by_command(command, self._engine.endpoint, job, alias, self._tasks, transcript)
            else:
                build_by_engine(self._engine, job, self._marks, self._tasks, transcript)
        except BuildError as error:
            is_new_syntax = "nknown flag" in str(error) or (
                "parse error" in str(error) and "<<" in recipe.dockerfile.text
            )
            if self._has_old_syntax(recipe) and is_new_syntax:
                hint = "Heredocs and newer flags need Docker 23, or the first line `# syntax=docker/dockerfile:1`."
                raise BuildError(f"{error}\n    {hint}") from None
            raise
        finally:
            remove_tree(scratch)
        if image := find_image(self._engine, tag):
            return image
        raise BuildError("the build ended without an image")

    def _has_old_syntax(self, recipe: Recipe) -> bool:
        return version_lt(self._engine.api.api_version, DOCKER_23) and not recipe.dockerfile.syntax

    def _job(self, recipe: Recipe, built: Mapping[str, Image], tag: str, scratch: Path, tell: Tell) -> Job:
        """Images take their places in the Dockerfile's text, which every builder understands."""
        images = {name: image for name, image in recipe.images.items() if name != image}
        for name, image in built.items():
            images[name] = self._tags.get(image.id) or inspect_image(self._engine, image.id)["RepoTags"][0]
        contexts = dict(recipe.addresses)
        command = self._command()
        for name, context in recipe.folders.items():
            if command and command.is_buildx and not self._has_old_syntax(recipe):
                contexts[name] = str(context.folder)
            else:
                whole = Dockerfile("FROM scratch\nCOPY . /\n", {}, None)
                files = Recipe(Build(context.folder), context, whole, platform=recipe.platform)
                images[name] = self._tags[self.image(files, {}, tell).id]
        for name in images.keys() & recipe.build.contexts.keys() & recipe.dockerfile.stage_names:
            contexts[name] = IMAGE + images.pop(name)
        return Job(recipe, tag, recipe.dockerfile.with_images(images), contexts, scratch)


def _bases(recipe: Recipe) -> Iterator[tuple[str, str | None]]:
    """The images that are not the clone's own builds, each with the platform that is needed."""
    platforms = {reference.name: reference.platform for reference in recipe.dockerfile.references}
    for name, image in recipe.images.items():
        yield image, recipe.platform if platforms.get(name) is None else platforms[name] or None
    if recipe.dockerfile.syntax:
        yield recipe.dockerfile.syntax, None


def _require_features(job: Job, command: Command | None) -> None:
    build = job.recipe.build
    needs = {
        "`secrets`": build.secrets and not command,
        "`ssh`": build.ssh and not command,
        **{f"the additional context {name!r}": not (command and command.is_buildx) for name in job.contexts},
    }
    if missing := [feature for feature, is_missing in needs.items() if is_missing]:
        raise BuildError(f"a build with {' and '.join(missing)} needs buildx; install Docker's buildx plugin")
