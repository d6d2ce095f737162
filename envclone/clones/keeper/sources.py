"""The files of a clone's processes: each one's copy of its source with `setup` done, and its data."""

import asyncio
import hashlib
import json
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

from envclone.clones.keeper.launches import Launches
from envclone.clones.keeper.saved import saved_data
from envclone.graph.plan import Plan, ServicePlan, SourcePlan, StackPlan
from envclone.ledger.home import CloneFolder, Home
from envclone.model.references import differs_by_clone
from envclone.runtimes.process.data import DataCopier
from envclone.runtimes.process.folders import remove_tree
from envclone.runtimes.process.inventory import Inventory, put_back, take_inventory
from envclone.runtimes.process.source import carried_files, copy_source, enver_of, source_files
from envclone.runtimes.process.threads import to_the_end
from envclone.runtimes.process.workspace import Workspace
from envclone.runtimes.protocol import StartError


@dataclass
class _Copy:
    folder: Path
    plan_number: int
    made_from: object
    """None where it was not worth finding out."""
    inventory: Inventory | None
    """None if it cannot be used again."""


def fingerprint(service: ServicePlan, code: object) -> str:
    """The same in every clone in which the service runs that code in the same way."""
    steps = [(step.command, step.inputs, step.outputs, _within(step.folder, service)) for step in service.setup]
    folder = _within(service.source.folder if service.source else None, service)
    facts = (code, service.command, sorted(service.env.items()), steps, folder)
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()


def _within(folder: Path | None, service: ServicePlan) -> str | None:
    return str(folder.relative_to(service.source.root)) if folder and service.source else None


class Sources:
    def __init__(
        self, plan: Plan, home: Home, clone: CloneFolder, launches: Launches, record: Callable[[str], None]
    ) -> None:
        self._plan, self._home, self._clone, self._launches, self._record = plan, home, clone, launches, record
        self._plan_number = 0
        self._copies: dict[str, _Copy] = {}
        self._listings: dict[Path, asyncio.Future[list[Path]]] = {}
        self._digests: dict[tuple[Path, tuple[str, ...]], asyncio.Future[str]] = {}
        self.fingerprints: dict[str, str] = {}
        """Of what the jobs that have been prepared run."""

    def turn_to(self, plan: Plan, *, is_new: bool) -> None:
        """Unless the plan is new, a copy serves for as long as it is whole, whatever has become of its source."""
        self._plan, self._plan_number = plan, self._plan_number + is_new
        self._listings, self._digests = {}, {}

    async def is_current(self, service: ServicePlan) -> bool:
        """Whether it has a copy that is made of what the plan names."""
        if (copy := self._copies.get(service.name)) is None or self._plan.live:
            return False
        if copy.plan_number != self._plan_number and copy.made_from and copy.made_from == await self._recipe(service):
            copy.plan_number = self._plan_number
        return copy.plan_number == self._plan_number

    def has_data(self, service: str) -> bool:
        """Now, or in the plan's state."""
        folders = [self._clone.data(service), *([saved_data(state, service)] if (state := self._plan.state) else [])]
        return any(any(folder.glob("*")) for folder in folders)

    async def clear(self, services: Collection[ServicePlan]) -> set[str]:
        """Remove all that they have written. Returns those whose copies are used again. Raises OSError."""
        current = {service.name for service in services if await self.is_current(service)}
        copies = {service.name: self._copies.pop(service.name, None) for service in services}
        whole = {name: copy for name, copy in copies.items() if copy and name in current}
        whole = await to_the_end(self._clear, list(copies), whole)
        self._copies |= whole
        return set(whole)

    async def load_data(self, services: Collection[ServicePlan]) -> None:
        """Before any starts, since one may read another's. Raises OSError."""
        for service in services if self._plan.state else ():
            if not _sets_up_data(service):
                await to_the_end(self._load, service.name)

    async def prepare(self, service: ServicePlan, tell: Callable[[str], None]) -> Path:
        """Returns its working folder. Raises StartError."""
        try:
            self._clone.data(service.name).mkdir(parents=True, exist_ok=True)
            if service.name not in self._copies:
                self._copies[service.name] = await self._copy(service, tell)
            if _sets_up_data(service):
                await to_the_end(self._load, service.name)
        except OSError as error:
            raise StartError(f"could not be copied: {error}") from None
        return self._copies[service.name].folder

    def copy_of_program(self, service: ServicePlan, stack: StackPlan) -> Path:
        """Blocks."""
        if service.source and stack.program.is_relative_to(service.source.root):
            return self._clone.source(service.name) / stack.program.relative_to(service.source.root)
        copy = self._clone.of_service(service.name) / "program"
        copy_source(self._list(stack.program), stack.program, copy, self._home.path)
        return copy

    async def _copy(self, service: ServicePlan, tell: Callable[[str], None]) -> _Copy:
        live = self._plan.live and not service.stack  # Pulumi writes into its program's folder.
        workspace = Workspace(service, self._home, self._clone, live=live)
        # To read a source costs half as much as to copy it, so that is done only where it may save more.
        is_worth_reading = service.stateless or service.job or (service.setup and self._plan_number)
        recipe = await self._recipe(service) if is_worth_reading and not service.stack else None
        if recipe and service.job:
            self.fingerprints[service.name] = recipe[0]
        await to_the_end(workspace.fill, await self._files(service.source) if service.source and not live else [])
        for number, step in enumerate(service.setup, 1):
            tell(label := f"setup {number} of {len(service.setup)}")
            launch = self._launches.of_setup(service, step, workspace.folder_of(step))
            try:
                if await workspace.set_up(step, launch, self._record):
                    tell(f"{label}: from the cache")
            except StartError as error:
                error.location = step.location
                raise
        is_reusable = not (live or service.stack or _sets_up_data(service))
        inventory = await to_the_end(take_inventory, self._clone.source(service.name)) if is_reusable else None
        return _Copy(workspace.folder, self._plan_number, recipe, inventory)

    async def _recipe(self, service: ServicePlan) -> tuple[str, object]:
        """Its fingerprint, and what its references may stand for."""
        code: object = None
        if enver := enver_of(service):
            code = (enver.commit, service.source and str(service.source.root.relative_to(enver.top)))
        elif source := service.source:
            if (key := (source.root, source.carry)) not in self._digests:
                self._digests[key] = asyncio.ensure_future(self._digest(source))
            code = await asyncio.shield(self._digests[key])
        values = [each.values for each in self._plan.services]
        return fingerprint(service, code), (self._plan.caller_env, values) if service.setup else None

    async def _digest(self, source: SourcePlan) -> str:
        from envclone.runtimes.process.setup_cache import source_key

        listed, state = await self._files(source), self._home.path

        def read() -> str:
            carried = [path for pattern in source.carry for path in carried_files(source, pattern, state)]
            return source_key({*listed, *carried}, source.root, state)

        return await asyncio.to_thread(read)

    async def _files(self, source: SourcePlan) -> list[Path]:
        if source.root not in self._listings:
            self._listings[source.root] = asyncio.ensure_future(asyncio.to_thread(self._list, source.root))
        return await asyncio.shield(self._listings[source.root])

    def _list(self, root: Path) -> list[Path]:
        try:
            return source_files(root, self._home.path)
        except OSError as error:
            raise StartError(f"could not be copied: {error}") from None

    def _clear(self, services: Collection[str], copies: dict[str, _Copy]) -> dict[str, _Copy]:
        source = self._clone.source
        whole = {name: c for name, c in copies.items() if c.inventory and put_back(source(name), c.inventory)}
        for name in services:
            folder = self._clone.of_service(name)
            for path in [each for each in folder.iterdir() if each != source(name)] if name in whole else [folder]:
                remove_tree(path)
        return whole

    def _load(self, service: str) -> None:
        if self._plan.state and (saved := saved_data(self._plan.state, service)).is_dir():
            remove_tree(data := self._clone.data(service))
            data.parent.mkdir(parents=True, exist_ok=True)
            DataCopier().copy(saved, data)


def _sets_up_data(service: ServicePlan) -> bool:
    """A step that knows the clone's folders, as `initdb` must, runs on an empty one, and the state then replaces it."""
    return any(differs_by_clone(step.command) for step in service.setup)
