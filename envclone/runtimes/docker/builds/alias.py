"""The name under which the docker command is shown a context.

BuildKit keeps a copy of the files that a build was sent, under the name of its context, and fetches a file again only
if its size or time differs. So we choose the name, remember all that was sent under it, and drop it when in doubt.
"""

import json
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from envclone.runtimes.docker.builds.job import BuildError
from envclone.runtimes.docker.builds.recipe import Recipe
from envclone.runtimes.docker.marks import Marks, digest, folder_of


@contextmanager
def context_alias(
    recipe: Recipe, files: Mapping[str, str], marks: Marks, is_undisturbed: Callable[[], bool]
) -> Iterator[Path]:
    """A link to the context. `files` has the digests in all contexts, by what BuildKit compares."""
    build = recipe.build
    mark = marks.digests / digest(json.dumps([str(recipe.context.folder), str(recipe.file), build.target]))
    mark.touch()
    folder_of(mark).mkdir(exist_ok=True)
    record = folder_of(mark) / "sent"
    name, sent = _take(record)
    if not name or any(sent.get(looks, content) != content for looks, content in files.items()):
        name, sent = os.urandom(16).hex(), {}

    def give_back() -> None:
        link.unlink()
        if is_undisturbed():
            with suppress(OSError):
                draft = link.with_suffix(".draft")
                draft.write_text(json.dumps([name, {**sent, **files}]))
                draft.replace(record)

    link = folder_of(mark) / name
    link.symlink_to(recipe.context.folder.absolute())
    try:
        yield link
    except BuildError:
        give_back()
        raise
    except BaseException:
        link.unlink()
        raise
    give_back()


def _take(record: Path) -> tuple[str, dict[str, str]]:
    """It is gone while a build uses it, so a name is neither shared nor used again after a kill."""
    taken = record.with_name(f"{os.urandom(16).hex()}.taken")
    try:
        name, sent = json.loads(record.rename(taken).read_bytes())
    except (OSError, ValueError):
        return "", {}
    finally:
        taken.unlink(missing_ok=True)
    return name, sent
