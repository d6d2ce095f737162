"""What a shell may complete a word to. Each only reads, imports little, and says nothing if it fails."""

import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from envclone.cli.common import project_if_any, project_root

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

    from envclone.ledger.clones import CloneRecord

Completer = Callable[[click.Context, click.Parameter, str], "list[CompletionItem]"]
PLAIN_WORD = r"[\w./@+=-]+"
"""click's scripts put a word on the command line unquoted."""
LARGEST_FILE = 1 << 20


def _completer(words: Callable[[click.Context], Iterable[str]]) -> Completer:
    def complete(context: click.Context, _: click.Parameter, start: str) -> "list[CompletionItem]":
        from click.shell_completion import CompletionItem

        with suppress(Exception):
            here = Path.cwd()
            os.chdir(Path(context.find_root().params["folder"] or ".").expanduser())
            try:
                found = {word for word in words(context) if word.startswith(start) and re.fullmatch(PLAIN_WORD, word)}
            finally:
                os.chdir(here)
            return [CompletionItem(word) for word in sorted(found)]
        return []

    return complete


def files(context: click.Context, parameter: click.Parameter, start: str) -> "list[CompletionItem]":
    return click.Path().shell_complete(context, parameter, start)


def folders(context: click.Context, parameter: click.Parameter, start: str) -> "list[CompletionItem]":
    return click.Path(file_okay=False).shell_complete(context, parameter, start)


def experiments(context: click.Context, parameter: click.Parameter, start: str) -> "list[CompletionItem]":
    """Those of the project, or else any file, which the shell finds and quotes itself."""
    return _experiments(context, parameter, start) or files(context, parameter, start)


@_completer
def _experiments(_: click.Context) -> Iterable[str]:
    from envclone.load.layout import shown_path, yaml_files

    root = project_root()
    return (shown_path(path, root) for path in yaml_files(root / "experiments", "**/*"))


@_completer
def clones(_: click.Context) -> Iterable[str]:
    return (record.name for record in _records())


@_completer
def services_of_clone(context: click.Context) -> Iterable[str]:
    return (name for record in _records() if record.name == context.params["clone"] for name in record.services)


@_completer
def services(_: click.Context) -> Iterable[str]:
    """Only the names are read, since loading a project takes long and may fetch other repositories."""
    from envclone.load.layout import compose_files, contract_files, settings_files

    root = project_root()
    named = next(filter(None, (_top_key(path, "compose") for path in settings_files(root))), None)
    composed = (
        [root / name for name in ([named] if isinstance(named, str) else named)] if named else compose_files(root)
    )
    names = [_top_key(path, "service") for path in contract_files(root)]
    names += [name for path in composed for name in _top_key(path, "services") or ()]
    return (name for name in names if isinstance(name, str))


@_completer
def snapshots(_: click.Context) -> Iterable[str]:
    from envclone.clones.snapshots import Snapshots
    from envclone.ledger.home import Home

    return (snapshot.name for snapshot in Snapshots(Home.of_user()).all(project_if_any())[0])


@_completer
def fault_kinds(_: click.Context) -> Iterable[str]:
    from envclone.faults.catalogue import KINDS

    return KINDS


@_completer
def fault_settings(context: click.Context) -> Iterable[str]:
    from dataclasses import fields

    from envclone.faults.catalogue import KINDS

    return (
        f"{name}=" for name in ("after", "duration", *(field.name for field in fields(KINDS[context.params["kind"]])))
    )


@_completer
def runtimes(_: click.Context) -> Iterable[str]:
    from envclone.model.runtimes import RUNTIMES

    return RUNTIMES


@_completer
def formats(_: click.Context) -> Iterable[str]:
    from envclone.compat.registry import FORMATS

    return FORMATS


def _records() -> "list[CloneRecord]":
    from envclone.ledger.clones import CloneLedger
    from envclone.ledger.home import Home

    return CloneLedger(Home.of_user()).all(project_if_any())


def _top_key(path: Path, key: str) -> Any:
    import yaml

    # The base loader leaves every scalar as text, and takes Compose's own tags.
    with suppress(OSError, yaml.YAMLError, AttributeError, RecursionError):
        if path.is_file() and path.stat().st_size <= LARGEST_FILE:
            return yaml.load(path.read_bytes(), yaml.BaseLoader).get(key)
    return None
