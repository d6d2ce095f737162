"""The files that a service runs in: its copy of the source, with `setup` done."""

import asyncio
import os
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

from envclone.graph.plan import ServicePlan, SetupPlan
from envclone.ledger.home import CloneFolder, Home
from envclone.load.layout import matches
from envclone.model.references import differs_by_clone
from envclone.runtimes.process.launch import Launch, describe_exit, spawn
from envclone.runtimes.process.source import carried_files, copy_commit, copy_source, enver_of, walk, with_link_targets
from envclone.runtimes.process.table import MARK_VARIABLE
from envclone.runtimes.process.threads import to_the_end
from envclone.runtimes.protocol import StartError

SETUP_SECONDS = 3600


class Workspace:
    def __init__(self, service: ServicePlan, home: Home, clone: CloneFolder, *, live: bool) -> None:
        self._service, self._home, self._clone = service, home, clone
        self._source = service.source
        self._in_place = live and service.source is not None and enver_of(service) is None
        self._root = service.source.root if self._in_place and service.source else clone.source(service.name)
        self._may_cache = not self._in_place
        self._earlier_steps = ""
        self._whole_source = ""

    @property
    def folder(self) -> Path:
        """The service's working folder."""
        return self._counterpart(self._source.folder) if self._source else self._root

    def _counterpart(self, original: Path) -> Path:
        return self._root / original.relative_to(self._source.root) if self._source else self._root

    def folder_of(self, step: SetupPlan) -> Path:
        return self._counterpart(step.folder) if step.folder else self.folder

    def fill(self, files: Iterable[Path]) -> None:
        """Copy the source, whose `files` the caller has listed. Blocks."""
        try:
            self._clone.data(self._service.name).mkdir(parents=True, exist_ok=True)
            if self._in_place:
                return
            self.folder.mkdir(parents=True, exist_ok=True)
            if self._source and (enver := enver_of(self._service)):
                copy_commit(self._source, enver, self._root, self._home.path)
            elif self._source:
                wanted = dict.fromkeys(files)
                for pattern in self._source.carry:
                    wanted |= dict.fromkeys(carried_files(self._source, pattern, self._home.path))
                copy_source(wanted, self._source.root, self._root, self._home.path)
        except OSError as error:
            raise StartError(f"could not be copied: {error}") from None

    async def set_up(self, step: SetupPlan, launch: Launch, record: Callable[[str], None]) -> bool:
        """Run a step, or restore what it made before. Returns whether it was restored."""
        # What a step makes from one clone's ports, secrets or folders is good for no other, nor is what follows it.
        self._may_cache &= not differs_by_clone(step.command)
        if not self._may_cache:
            await _run(launch, record)
            return False
        from envclone.runtimes.process.setup_cache import CacheEntry, snapshot

        clone_id = self._clone.clone_id
        self._earlier_steps = key = await to_the_end(self._key, step, launch)
        entry = CacheEntry(self._home.setup_cache, key)
        try:
            while not entry.exists and not entry.try_lock():
                await asyncio.sleep(0.05)
            if entry.exists:
                entry.unlock()
                await to_the_end(entry.restore, self._root, clone_id)
                return True
            if self._service.is_throwaway:
                entry.unlock()
                await _run(launch, record)
                return False
            before = {} if step.outputs else await to_the_end(snapshot, self._root)
            await _run(launch, record)
            if step.outputs:
                made, removed = await to_the_end(self._named, step, step.outputs, "output"), []
            else:
                after = await to_the_end(snapshot, self._root)
                made = [path for path, state in after.items() if before.get(path) != state]
                removed = [path for path in before if not os.path.lexists(path)]
            scratch = self._clone.of_service(self._service.name) / "setup-outputs"
            await to_the_end(entry.store, made, removed, self._root, clone_id, scratch)
            return False
        except OSError as error:
            raise StartError(f"could not use the setup cache: {error}") from None
        finally:
            entry.unlock()

    def _key(self, step: SetupPlan, launch: Launch) -> str:
        from envclone.runtimes.process.setup_cache import content_key

        facts = (
            (sys.platform, os.uname().machine, self._service.name, self._earlier_steps),
            (launch.arguments, self._settings(launch), str(launch.folder.relative_to(self._root)), step.outputs),
        )
        # Hashed before any step has run. The keys of those stand for what they made, which may name this clone.
        if not self._earlier_steps and not all(other.inputs for other in self._service.setup):
            self._whole_source = content_key((), walk(self._root), self._root)
        if step.inputs:
            return content_key(
                facts, with_link_targets(self._named(step, step.inputs, "input"), self._root), self._root
            )
        return content_key((facts, self._whole_source), (), self._root)

    def _settings(self, launch: Launch) -> list[tuple[str, str]]:
        return sorted(item for item in launch.environment.items() if item[0] not in ("HOME", "TMPDIR", MARK_VARIABLE))

    def _named(self, step: SetupPlan, patterns: Iterable[str], role: str) -> list[Path]:
        files: dict[Path, None] = {}
        for pattern in patterns:
            tops = matches(pattern, (self.folder_of(step),), self._root)
            if self._source and not Path(pattern).is_absolute():
                from_root = os.path.relpath(self._source.project / pattern, self._source.root)
                tops += [] if from_root.startswith("../") else matches(from_root, (self._root,), self._root)
            if not tops:
                raise StartError(f"names the setup {role} {pattern!r}, which matches nothing in its copy of the source")
            files |= dict.fromkeys(path for top in tops for path in walk(top))
        return list(files)


async def _run(launch: Launch, record: Callable[[str], None]) -> None:
    launch.folder.mkdir(parents=True, exist_ok=True)
    process, _ = await spawn(launch, record)
    try:
        code = await asyncio.wait_for(process.wait(), SETUP_SECONDS)
    except TimeoutError:
        raise StartError(f"had not finished its setup after {SETUP_SECONDS // 60} minutes") from None
    if code:
        raise StartError(f"failed this step of its setup, which {describe_exit(code)}")
