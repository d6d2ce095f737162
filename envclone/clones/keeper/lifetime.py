"""A clone's life, from the ledger's first row to the moment that it is to be removed.

On the lifeline the caller sends its Order, attends the start, and sends "detach" if the clone is to outlive it.
"""

import asyncio
import os
import signal
import socket
import time
from collections.abc import Callable, Coroutine
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NoReturn

from envclone.clones.keeper import control
from envclone.clones.keeper.caller import Caller
from envclone.clones.keeper.faults import Faults
from envclone.clones.keeper.fleet import Fleet
from envclone.clones.keeper.operations import Operations
from envclone.clones.keeper.saved import read_saved
from envclone.clones.keeper.startup import Startup
from envclone.clones.logs import cut_if_large
from envclone.clones.order import Order
from envclone.clones.quota import require_room
from envclone.clones.removal import PROCESS, WARDEN
from envclone.ledger.clones import FOR_TRIAL, CloneLedger, CloneRecord, name_taken
from envclone.ledger.halts import HaltWatch
from envclone.ledger.home import Home
from envclone.ledger.room import blaming_full_disk
from envclone.runtimes.process.identity import identify, identify_self, is_running, this_machine
from envclone.runtimes.process.limits import raise_open_file_limit

LOOK_EVERY = 2.0
CALLER_SECONDS = 0.5
HEAL_SECONDS = 3.0


def keep(
    home: Path, clone_id: str, warden: int, leave: Callable[[], NoReturn], on_order: Callable[[Order], object]
) -> None:
    lifeline = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    raise_open_file_limit()
    asyncio.run(_Keeper(Home(home), clone_id, warden, leave).run(lifeline, on_order))


class _Keeper:
    def __init__(self, home: Home, clone_id: str, warden: int, leave: Callable[[], NoReturn]) -> None:
        self._home, self._id, self._warden, self._leave = home, clone_id, warden, leave
        self._folder, self._ledger = home.folder_of(clone_id), CloneLedger(home)
        self._fleet: Fleet
        self._operations: Operations | None = None
        self._winding_down: Callable[[], Coroutine[None, None, NoReturn]] | None = None
        self._ending: asyncio.Task[NoReturn] | None = None
        self._writer: asyncio.StreamWriter

    async def run(self, lifeline: socket.socket, on_order: Callable[[Order], object]) -> NoReturn:
        # A handler, unlike an inherited "ignore", is reset for each service, so that faults' signals reach them.
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGQUIT):
            asyncio.get_running_loop().add_signal_handler(number, self._end)
        reader, self._writer = await asyncio.open_connection(sock=lifeline)
        self._caller = Caller(self._writer)
        try:
            order: Order = await control.receive(reader)
            on_order(order)
            self._watching = asyncio.create_task(self._watch_caller(reader, order.caller))
            with blaming_full_disk(self._home.path):
                operations = await self._bring_up(order)
            await self._until_expired(operations)
        except EOFError:
            pass
        except Exception as error:
            self._caller.send_failure(error, "made")
        self._writer.close()
        with suppress(OSError):
            await asyncio.wait_for(self._writer.wait_closed(), 1)
        await self._end()

    def _end(self) -> "asyncio.Task[NoReturn]":
        """At once, unless there are stacks, or faults to undo. Those go first, while the hub still leads somewhere."""
        if self._winding_down is None and self._operations and self._operations.faults.must_be_lifted:
            self._winding_down = partial(self._wind_down, self._operations.faults, partial(asyncio.sleep, 0))
        if self._winding_down is None:
            self._leave()
        self._ending = self._ending or asyncio.create_task(self._winding_down())
        return self._ending

    async def _wind_down(self, faults: Faults, destroy: Callable[[], Coroutine[None, None, None]]) -> NoReturn:
        try:
            await asyncio.wait([asyncio.create_task(faults.lift_all())], timeout=HEAL_SECONDS)
            await destroy()
        finally:
            self._leave()

    async def _bring_up(self, order: Order) -> Operations:
        saved = read_saved(order.plan)
        record = self._register(order)
        if order.plan.is_trial:
            HaltWatch(self._home, order.plan.halt_mark).check()
        self._folder.path.mkdir(mode=0o700)
        self._folder.logs.mkdir()
        with self._folder.keeper_log.open("ab") as log:
            os.dup2(log.fileno(), 2)
        fleet = self._fleet = Fleet(order, saved, self._home, self._id, self._caller.supply)
        operations = self._operations = Operations(fleet, record)
        if stacks := fleet.processes.stacks:
            self._winding_down = partial(self._wind_down, operations.faults, partial(stacks.destroy, fleet.replicas))
        self._server = await control.serve(self._folder.control_socket, operations.questions(), operations.errands())
        await Startup(fleet, self._caller).run()
        self._caller.send("ready", await operations.mark_running(time.time() + order.plan.ttl))
        return operations

    def _register(self, order: Order) -> CloneRecord:
        plan, me, now = order.plan, identify_self(), time.time()
        record = CloneRecord(
            id=self._id,
            project=str(plan.project),
            name=order.name,
            owner=order.owner,
            runtime=plan.runtime,
            sealed=plan.sealed and not plan.cluster,  # A cluster is yet to be tested.
            state="starting",
            machine=this_machine(),
            keeper=me,
            created=now,
            expires=now + plan.ttl,
        )
        warden = identify(self._warden) if os.getppid() == self._warden else None
        self._home.create()
        admit = partial(require_room, order.owner, plan.most_clones)
        resources = [(PROCESS, me), *([(WARDEN, warden)] if warden else []), *([FOR_TRIAL] if plan.is_trial else [])]
        if not self._ledger.add(record, resources, admit):
            raise name_taken(order.name)
        return record

    async def _watch_caller(self, reader: asyncio.StreamReader, caller: str) -> None:
        outliving = asyncio.create_task(self._leave_after(caller))
        try:
            while (message := await control.receive(reader)) != "detach":
                self._caller.hear(message)
        except EOFError:
            await self._end()
        outliving.cancel()
        self._writer.close()

    async def _leave_after(self, caller: str) -> None:
        """A child that the caller forked keeps the lifeline open when the caller is killed."""
        while is_running(caller):
            await asyncio.sleep(CALLER_SECONDS)
        await asyncio.sleep(CALLER_SECONDS)  # Its last word, "detach", may still be unread.
        await self._end()

    async def _until_expired(self, operations: Operations) -> None:
        # By the time of day, which goes on while a laptop sleeps. A clone whose folder was deleted ends too.
        hub_lost = self._fleet.hub_ending
        while (left := operations.record.expires - time.time()) > 0 and self._folder.path.is_dir():
            if (await asyncio.wait([hub_lost], timeout=min(left, LOOK_EVERY)))[0]:
                return
            for log in self._folder.logs.glob("*.log"):
                cut_if_large(log)
