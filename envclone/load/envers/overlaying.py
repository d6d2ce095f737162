"""A contract whose source is elsewhere, laid over the one that the source brings."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from envclone.load import layout
from envclone.model.contract import Contract
from envclone.model.enver import Enver
from envclone.model.section import Section
from envclone.model.source import Source

FILE_KEYS = {"provides": ("schema_file", "seed"), "consumes": ("expects", "sends")}


def with_files_from(contract: Contract, project: Path, commit: Path) -> Contract:
    """The schemas and seeds that the commit lacks are the project's."""

    def placed(part: Section, keys: tuple[str, ...]) -> Section:
        written = {key: text for key in keys if (text := getattr(part, key))}
        is_in = {
            (key, root): os.path.lexists(root / layout.file_and_fragment(text, root)[0])
            for key, text in written.items()
            for root in (project, commit)
        }
        ours = {key: str(project / text) for key, text in written.items() if is_in[key, project] > is_in[key, commit]}
        return part.model_copy(update=ours)

    return contract.model_copy(
        update={
            section: {name: placed(part, keys) for name, part in getattr(contract, section).items()}
            for section, keys in FILE_KEYS.items()
        }
    )


def overlaid(brought: Contract | None, own: Contract, folders: Source, enver: Enver) -> Contract:
    """What the project's own contract states holds over what the repository brings."""
    theirs = brought.source.model_copy(update={"git": None, "ref": None}) if brought and brought.source else None
    source: Source | None = folders if not folders.is_empty else theirs
    if carry := tuple(dict.fromkeys((*(theirs.carry if theirs else ()), *folders.carry))):
        source = (source or Source(path=".")).model_copy(update={"carry": carry})
    joined: Contract = _over(brought, own).model_copy(update={"source": source})
    if own.compose and own.run and not (brought and brought.compose):
        context = (source or Source()).folders(enver.root)[1]
        build = own.compose.build and replace(own.compose.build, context=context)
        joined = joined.upon(replace(own.compose, build=build), joined.run or own.run, is_written=True)
    return joined.written_at(own.origin) if own.run else joined


def _over(below: Any, above: Any) -> Any:
    if isinstance(below, Section) and isinstance(above, Section):
        stated = above.model_fields_set
        return below.model_copy(update={key: _over(getattr(below, key), getattr(above, key)) for key in stated})
    if isinstance(below, dict) and isinstance(above, dict):
        return below | {key: _over(below.get(key), value) for key, value in above.items()}
    return above
