"""One build, as either builder takes it, and what it prints."""

import re
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from envclone.model.container import Build
from envclone.runtimes.docker.builds.recipe import Recipe
from envclone.runtimes.docker.tasks import Tell

REPOSITORY, BUILD_LABEL = "envclone-build", "envclone.build"
LAST_LINES = 20
SHORTEST_SECRET = 4
LONGEST_STEP = 100
_ESCAPES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f]")


class BuildError(Exception):
    """The message says what failed."""


@dataclass(frozen=True)
class Job:
    recipe: Recipe
    tag: str
    dockerfile: str
    """Its text, in which the clone's own builds have their places."""
    contexts: Mapping[str, str]
    scratch: Path

    @property
    def labels(self) -> dict[str, str]:
        return {**self.recipe.build.labels, BUILD_LABEL: "true"}

    @property
    def is_as_written(self) -> bool:
        return self.recipe.file is not None and self.dockerfile == self.recipe.dockerfile.text


class Transcript:
    """BuildKit prints steps with their arguments filled in, so the values are taken out again."""

    def __init__(self, build: Build, tell: Tell) -> None:
        self._tell = tell
        self._steps: set[str] = set()
        self._lines: deque[str] = deque(maxlen=LAST_LINES)
        self._unfinished = ""
        values = {f"${{{name}}}": value for name, value in build.args.items()}
        for secret in build.secrets:
            with suppress(OSError):
                text = secret.file.read_text(errors="replace") if secret.file else secret.text
                values[f"<secret {secret.name}>"] = text or ""
        self._names = {
            line.strip(): name
            for name, value in values.items()
            for line in value.splitlines()
            if len(line.strip()) >= SHORTEST_SECRET
        }
        self._values = re.compile("|".join(map(re.escape, sorted(self._names, key=len, reverse=True))) or "(?!)")

    def step(self, name: str) -> None:
        if re.match(r"\[[^\]]*\d+/\d+\]", name) and name not in self._steps:
            self._steps.add(name)
            self._tell(f"building {self._clean(name)[:LONGEST_STEP]}")

    def line(self, text: str) -> None:
        self._lines.extend(line for line in (self._unfinished, text) if line.strip())
        self._unfinished = ""

    def output(self, piece: str) -> None:
        """A piece may end in the middle of a line, and so of a secret."""
        *lines, self._unfinished = (self._unfinished + piece).split("\n")
        self._lines.extend(filter(str.strip, lines))

    def failure(self) -> BuildError:
        return BuildError("\n    ".join(["the build failed:", *map(self._clean, self._lines)]))

    def _clean(self, text: str) -> str:
        return self._values.sub(lambda match: self._names[match[0]], _ESCAPES.sub("", text)).rstrip()
