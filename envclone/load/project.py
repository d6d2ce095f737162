"""A project's settings and contracts into one Definition."""

import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from envclone.load import layout
from envclone.load.chosen_cluster import on_chosen_cluster
from envclone.load.fixed_policy import under_fixed_policy
from envclone.load.joining import join_compose
from envclone.load.like import apply_likes
from envclone.load.validation import read_model
from envclone.model.container import ComposeProject
from envclone.model.contract import Contract
from envclone.model.definition import Definition
from envclone.model.errors import Location, Problem
from envclone.model.references import PYTHON_MODEL, RESERVED_WORDS
from envclone.model.settings import Settings
from envclone.model.suggest import suggest


def load_definition(
    root: Path, runtime: str | None = None, lent: Callable[[Path], Path] = Path
) -> tuple[Definition, list[Problem]]:
    """`runtime` takes the place of the project's own setting. `lent` finds the files that a commit does not hold."""
    problems: list[Problem] = []
    settings = load_settings(root, problems)
    settings = settings.model_copy(update={"runtime": runtime}) if runtime else settings
    compose, unread = _load_compose(root, settings, lent)
    if unread:
        # Every contract and setting that names one of its services would be blamed wrongly.
        return Definition(root, Settings(), {}), problems + unread
    contracts: dict[str, Contract] = {}
    damaged: set[str] = set()
    for path in layout.contract_files(root):
        contract, found = read_model(Contract, path, layout.shown_path(path, root))
        problems += found
        if found:
            damaged.add(contract.service if contract else path.stem)
        if contract is None:
            continue
        if not (contract.source and contract.source.is_elsewhere):
            problems += missing_files(contract, root)
        if (first := contracts.setdefault(contract.service, contract)) is not contract:
            message = f"two services are named {contract.service!r}; the other is at {first.origin.at('service')}"
            problems.append(Problem("duplicate-service", message, contract.origin.at("service")))
            damaged.add(contract.service)
    problems += _incomplete(contracts, compose, damaged)
    if compose:
        contracts = join_compose(contracts, compose, problems)
    if not contracts and not problems:
        problems.append(_no_services(root, compose))
    contracts = apply_likes(contracts, damaged, problems)
    return Definition(root, settings, contracts, frozenset(damaged), compose, asked_runtime=runtime), problems


def _load_compose(
    root: Path, settings: Settings, lent: Callable[[Path], Path]
) -> tuple[ComposeProject | None, list[Problem]]:
    if settings.compose == () or not (settings.compose or layout.may_use_compose(root)):
        return None, []
    from envclone.load.compose.project import load_compose

    missing = [
        problem
        for key in ("compose", "env_file")
        for index, name in enumerate(getattr(settings, key) or ())
        if not os.path.exists(lent(root / name))  # noqa: PTH110 (never raises)
        for problem in missing_path(root, name, settings.origin.at(key, index))
    ]
    if missing:
        return None, missing
    return load_compose(root, settings.compose or (), settings.profiles, settings.env_file, os.environ, lent)


def _incomplete(contracts: Mapping[str, Contract], compose: ComposeProject | None, damaged: set[str]) -> list[Problem]:
    """What only a contract that adds to a Compose service may do."""
    problems = []
    for name, contract in contracts.items():
        if compose and (name in compose.services or name in compose.inactive):
            continue
        at, run = contract.origin.at, contract.run
        if name in RESERVED_WORDS:
            message = f"{name!r} is a reserved word; a service cannot be named {', '.join(RESERVED_WORDS)}"
            problems.append(Problem("invalid-value", f"service: {message}", at("service")))
        elif contract.source and contract.source.is_elsewhere:
            continue  # It may add to the contract that its repository brings.
        elif run and name not in damaged and not (run.command or run.like or run.image or run.build or contract.stack):
            other = f". Or name a Compose service; {suggest(name, compose.services)}" if compose else ""
            message = f"run: it needs one of: command, like, image, build{other}"
            problems.append(Problem("invalid-value", message, at("run")))
    return problems


def load_settings(root: Path, problems: list[Problem]) -> Settings:
    paths = layout.settings_files(root)
    if len(paths) > 1:
        problems.append(Problem("duplicate-file", f"there is also {paths[0].name}; keep one", Location(paths[1].name)))
    settings, found = read_model(Settings, paths[0], paths[0].name) if paths else (None, [])
    problems += found
    return on_chosen_cluster(under_fixed_policy(settings or Settings()))


def _no_services(root: Path, compose: ComposeProject | None) -> Problem:
    if compose:
        profiles = sorted({profile for profiles in compose.inactive.values() for profile in profiles})
        hint = f"; set `profiles` in envclone.yaml to some of: {', '.join(profiles)}" if profiles else ""
        location = Location(layout.shown_path(compose.files[0], root))
        return Problem("no-contracts", f"it has no {'active ' if profiles else ''}service{hint}", location)
    return Problem("no-contracts", f"there is no contract in {root / 'contracts'}; `envclone init` writes a first one")


def missing_path(root: Path, written: str, location: Location, *, folder: bool = False) -> Iterator[Problem]:
    # These never raise, and are quicker than pathlib.
    if (os.path.isdir if folder else os.path.exists)(os.path.join(root, written)):  # noqa: PTH118
        return
    path = root / written
    message = f"there is no {'folder' if folder else 'file'} {written!r} (paths start at the project's root)"
    if os.path.isdir(path.parent):  # noqa: PTH112
        beside = [p.name for p in path.parent.glob("[!.]*") if p.is_dir() or not folder]
        message += f"; {suggest(written, (str(Path(written).with_name(name)) for name in beside))}" if beside else ""
    yield Problem("missing-file", message, location)


def _is_inside(path: Path, folder: Path) -> bool:
    # Path.resolve raises on a loop of links.
    return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder))


def missing_files(contract: Contract, root: Path) -> Iterator[Problem]:
    at, source = contract.origin.at, contract.source
    if source:
        for key, written in (("path", source.path), ("root", source.root)):
            if written is not None:
                yield from missing_path(root, written, at("source", key), folder=True)
        if source.path and source.root and not _is_inside(root / source.path, root / source.root):
            message = f"source.path {source.path!r} must be inside source.root {source.root!r}"
            yield Problem("invalid-value", message, at("source", "path"))
    files = [
        *((product.schema_file, ("provides", name, "schema")) for name, product in contract.provides.items()),
        *((product.seed, ("provides", name, "seed")) for name, product in contract.provides.items()),
        *((use.expects, ("consumes", name, "expects")) for name, use in contract.consumes.items()),
        *((use.sends, ("consumes", name, "sends")) for name, use in contract.consumes.items()),
    ]
    for written, keys in files:
        if written is not None and ".py:" in written:
            message = f"{written!r} names a file; name the model as it is imported, such as package.module:Model"
            yield Problem("missing-file", message, at(*keys))
        elif written is not None and not PYTHON_MODEL.fullmatch(written):
            name = written if keys[-1] == "seed" else layout.file_and_fragment(written, root)[0]
            yield from missing_path(root, name, at(*keys))
