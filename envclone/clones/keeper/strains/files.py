"""A full disk, and damaged files."""

import asyncio
from dataclasses import dataclass, field

from envclone.clones.keeper.replica import Replica
from envclone.clones.keeper.strains.strain import OnReplica
from envclone.model.references import Lookup, expand
from envclone.runtimes.protocol import FaultError
from envclone.runtimes.tools.full_disk import FullPaths
from envclone.runtimes.tools.tool import Tool


class FullFolders(OnReplica):
    def __init__(self, kind: str, replica: Replica, path: str | None, lookup: Lookup) -> None:
        super().__init__(kind, replica)
        self._path, self._lookup, self._claim = path, lookup, FullPaths(())

    @property
    def fired(self) -> int:
        return self._claim.has_refused

    @property
    def failure(self) -> str | None:
        return self._claim.failure

    @property
    def why_idle(self) -> str | None:
        return f"no write needed more space in {self._path or 'its data'} while it was in force"

    async def _apply(self) -> None:
        self._claim.paths = await self._replica.body.disk_paths(self._path and expand(self._path, self._lookup))
        await self._replica.body.disk.add(self._claim)

    async def _undo(self) -> None:
        await self._replica.body.disk.remove(self._claim)


@dataclass
class DamagedFiles:
    """Of a whole clone, since replicas and services share data."""

    by_fault: dict[str, object] = field(default_factory=dict)
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    repairs: dict[object, list[asyncio.Event]] = field(default_factory=dict)


class Corruption(OnReplica):
    def __init__(
        self, kind: str, replica: Replica, path: str, lookup: Lookup, seed: str, damaged: DamagedFiles, fault: object
    ) -> None:
        """`fault` is the same for all the replicas of one fault."""
        super().__init__(kind, replica)
        self._path, self._lookup, self._seed, self._damaged, self._fault = path, lookup, seed, damaged, fault
        self._tool: Tool | None = None
        self._files: list[str] = []
        self._repaired = asyncio.Event()

    async def _apply(self) -> None:
        async with self._damaged.turn:
            pattern, known = expand(self._path, self._lookup), self._damaged.by_fault
            tool, roots, hidden = await self._replica.body.open_data()
            shared = [file for file, fault in known.items() if fault is self._fault]
            taken = [file for file, fault in known.items() if fault is not self._fault]
            tool.send(roots=roots, hidden=hidden, pattern=pattern, seed=self._seed, shared=shared, taken=taken)
            try:
                self._files = (await tool.answer())["damaged"]
            except FaultError:
                tool.close()
                raise
            self._tool = tool
            known |= dict.fromkeys(self._files, self._fault)
            self._damaged.repairs.setdefault(self._fault, []).append(self._repaired)

    async def _undo(self) -> None:
        try:
            if self._tool:
                self._tool.end_input()
                await self._tool.answer()
        finally:
            self._repaired.set()
            if self._tool:
                self._tool.close()
            for file in self._files:
                del self._damaged.by_fault[file]
        # It must not start again on files that another replica's program is still repairing.
        for repaired in self._damaged.repairs.get(self._fault, ()):
            await repaired.wait()
        self._damaged.repairs.pop(self._fault, None)
