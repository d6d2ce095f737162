"""Writing a clone's state into a folder, as of one instant: nothing runs while it is copied."""

import asyncio
import signal
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from envclone.clones.keeper.fleet import Fleet
from envclone.clones.keeper.saved import Saved, saved_data, write_saved
from envclone.clones.renewal import require_copyable
from envclone.ledger.room import blaming_full_disk
from envclone.model.errors import CloneError, InputError, Problem
from envclone.runtimes.process.data import DataCopier
from envclone.runtimes.process.folders import remove_tree
from envclone.runtimes.process.identity import pid_of
from envclone.runtimes.process.offspring import wait_until_stopped
from envclone.runtimes.protocol import FaultError


async def capture(fleet: Fleet, state: Path, is_abandoned: Callable[[], bool]) -> list[Problem]:
    """Returns warnings of what is not in it. After a failure, nothing of the copy is left."""
    require_copyable(fleet.plan)
    if fleet.containers:
        fleet.containers.check_copyable()
    state.mkdir(mode=0o700, parents=True, exist_ok=True)
    if any(state.iterdir()):
        raise InputError(f"the clone's state cannot be written to {state}, which is not empty")
    await fleet.prepare(fleet.replicas)
    try:
        with blaming_full_disk(fleet.home.path):  # Before the half copy goes, which frees the room.
            await _write(fleet, state, is_abandoned)
    except Exception:
        with suppress(OSError):
            await asyncio.to_thread(remove_tree, state)
        raise
    return await fleet.containers.left_behind() if fleet.containers else []


async def _write(fleet: Fleet, state: Path, is_abandoned: Callable[[], bool]) -> None:
    async with _all_paused(fleet) as pids:
        copier = DataCopier(fleet.folder.path, pids, is_abandoned)
        parts = [asyncio.to_thread(_copy_data, fleet, state, copier), fleet.cloud.capture(state)]
        await _each([*parts, *([fleet.containers.capture(state)] if fleet.containers else [])])
    if is_abandoned():
        raise CloneError("the copy was interrupted")
    # Last, so that a folder that has it is whole.
    write_saved(state, fleet.plan, Saved(fleet.wiring.secrets, fleet.jobs))


@asynccontextmanager
async def _all_paused(fleet: Fleet) -> AsyncIterator[set[int]]:
    """Gives the pids of the clone's processes. One that a fault has paused stays so afterwards."""
    replicas = list(fleet.replicas.values())
    daemons = fleet.processes.offspring({name for name, _ in fleet.replicas})
    try:
        await _each([asyncio.to_thread(daemons.freeze), *(replica.pause() for replica in replicas)])
        everyone = await asyncio.to_thread(fleet.processes.offspring().members)
        await asyncio.to_thread(wait_until_stopped, everyone)
        yield set(map(pid_of, everyone))
    finally:
        await _each([asyncio.to_thread(daemons.signal, signal.SIGCONT), *(replica.resume() for replica in replicas)])


async def _each(steps: Iterable[Awaitable[object]]) -> None:
    """It raises only once all have ended."""
    for result in await asyncio.gather(*steps, return_exceptions=True):
        if isinstance(result, BaseException):
            raise CloneError(f"the clone could not be paused: {result}") if isinstance(result, FaultError) else result


def _copy_data(fleet: Fleet, state: Path, copier: DataCopier) -> None:
    (state / "data").mkdir(exist_ok=True)
    for service in fleet.processes.services:
        if (data := fleet.folder.data(service.name)).is_symlink():
            message = f"the data of {service.name} cannot be copied: it has replaced its ${{self.data}} with a link"
            raise InputError(Problem("not-copyable", message, service.location))
        try:
            if data.is_dir():
                copier.copy(data, saved_data(state, service.name))
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            raise CloneError(f"the data of {service.name} could not be copied: {place}{error.strerror}") from None
