"""A clone's life, from the ledger's first row to the moment that it is to be removed.

On the lifeline the keeper sends ("progress", service, text, done), ("emulator-starting", url), ("emulator-ready",),
("images-wanted", containers), ("warning", problem), and at last ("ready", record) or ("failed", error). The caller
sends its Order, then "provisioned" once it has made the AWS resources, the images once it has pulled or built them,
and "detach" if the clone is to outlive it.
"""

import asyncio
import os
import signal
import socket
import time
import traceback
from collections.abc import Callable, Coroutine
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from envclone.clones import channel
from envclone.clones.keeper import control
from envclone.clones.keeper.faults import Faults
from envclone.clones.keeper.fleet import Fleet
from envclone.clones.order import Order
from envclone.clones.removal import PROCESS, WARDEN
from envclone.ledger.clones import CloneLedger, CloneRecord
from envclone.ledger.home import Home
from envclone.model.errors import CloneError, EnvcloneError, InputError, Problem
from envclone.runtimes.process.identity import identify, identify_self, is_running, this_machine
from envclone.runtimes.process.limits import raise_open_file_limit

LOOK_EVERY = 2.0
CALLER_SECONDS = 0.5
HEAL_SECONDS = 3.0


def keep(home: Path, clone_id: str, warden: int, leave: Callable[[], NoReturn], on_order: Callable[[], None]) -> None:
    lifeline = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    raise_open_file_limit()
    asyncio.run(_Keeper(Home(home), clone_id, warden, leave).run(lifeline, on_order))


class _Keeper:
    def __init__(self, home: Home, clone_id: str, warden: int, leave: Callable[[], NoReturn]) -> None:
        self._home, self._id, self._warden, self._leave = home, clone_id, warden, leave
        self._folder, self._ledger = home.folder_of(clone_id), CloneLedger(home)
        self._provisioned = asyncio.Event()
        self._images: asyncio.Queue[Any] = asyncio.Queue()
        self._fleet: Fleet
        self._winding_down: Callable[[], Coroutine[None, None, NoReturn]] | None = None
        self._ending: asyncio.Task[NoReturn] | None = None
        self._writer: asyncio.StreamWriter

    async def run(self, lifeline: socket.socket, on_order: Callable[[], None]) -> NoReturn:
        # A handler, unlike an inherited "ignore", is reset for each service, so that faults' signals reach them.
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGQUIT):
            asyncio.get_running_loop().add_signal_handler(number, self._end)
        reader, self._writer = await asyncio.open_connection(sock=lifeline)
        try:
            order: Order = await control.receive(reader)
            on_order()
            self._watching = asyncio.create_task(self._watch_caller(reader, order.caller))
            await self._until(await self._bring_up(order))
        except EOFError:
            pass
        except EnvcloneError as error:
            self._send("failed", error)
        except OSError as error:
            self._send("failed", CloneError(f"the clone could not be made: {error}"))
        except Exception:
            self._send("failed", EnvcloneError(f"a bug in envclone's keeper:\n{traceback.format_exc()}"))
        self._writer.close()
        with suppress(OSError):
            await asyncio.wait_for(self._writer.wait_closed(), 1)
        await self._end()

    def _end(self) -> "asyncio.Task[NoReturn]":
        """At once, unless there are stacks. Those are destroyed first, while the hub still leads to what they use."""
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

    async def _bring_up(self, order: Order) -> float:
        """Returns the time of day at which the clone expires."""
        record = self._register(order)
        self._folder.path.mkdir(mode=0o700)
        self._folder.logs.mkdir()
        with self._folder.keeper_log.open("ab") as log:
            os.dup2(log.fileno(), 2)
        fleet = self._fleet = Fleet(order, self._home, self._id, partial(self._send, "progress"), self._ask_for_images)
        faults = Faults(fleet)
        if fleet.stacks:
            self._winding_down = partial(self._wind_down, faults, partial(fleet.stacks.destroy, fleet.replicas))
        operations: dict[str, Callable[..., Any]] = {
            "details": fleet.details,
            "crashes": fleet.current_crashes,
            "notices": fleet.notices,
            "refused": fleet.refused,
            "calls": lambda: fleet.hub.calls(),
            "operations": lambda: fleet.hub.operations(),
            "take_recording": lambda only_backlog: fleet.hub.take_recording(only_backlog),
            "end_recording": lambda: fleet.hub.end_recording(),
            "settled": lambda: asyncio.gather(*(replica.settled() for replica in fleet.replicas.values())),
            "add_faults": faults.add,
            "lift_faults": faults.lift,
            "fault_states": faults.states,
        }
        self._server = await control.serve(self._folder.control_socket, operations)
        starting: asyncio.Future[Any] = asyncio.gather(self._start_cloud(order, fleet), fleet.start_services())
        crash: asyncio.Future[Any] = asyncio.create_task(fleet.first_crash())
        await asyncio.wait([starting, crash], return_when=asyncio.FIRST_COMPLETED)
        for notice in await fleet.notices():
            self._send("warning", notice)
        for _, problem in fleet.crashes():
            raise CloneError(problem)
        crash.cancel()
        starting.result()
        record = replace(record, state="running", expires=time.time() + order.plan.ttl, services=fleet.summary())
        self._ledger.mark_running(self._id, record.expires, record.services)
        self._send("ready", record)
        return record.expires

    def _register(self, order: Order) -> CloneRecord:
        plan, me, now = order.plan, identify_self(), time.time()
        record = CloneRecord(
            id=self._id,
            project=str(plan.project),
            name=order.name,
            owner=order.owner,
            runtime=plan.runtime,
            sealed=plan.sealed,
            state="starting",
            machine=this_machine(),
            keeper=me,
            created=now,
            expires=now + plan.ttl,
        )
        warden = identify(self._warden) if os.getppid() == self._warden else None
        self._home.create()
        if not self._ledger.add(record, [(PROCESS, me), *([(WARDEN, warden)] if warden else [])]):
            message = f"this project already has a clone named {order.name!r}; choose another name, or remove that one"
            raise InputError(Problem("name-taken", message))
        return record

    async def _start_cloud(self, order: Order, fleet: Fleet) -> None:
        """The caller makes the resources, so that boto3 never weighs on the keeper."""
        if order.plan.has_cloud:
            self._send("progress", "aws", "starting", False)
            self._send("emulator-starting", fleet.cloud.url)
            await fleet.start_cloud()
            self._send("emulator-ready")
            await self._provisioned.wait()
            await fleet.open_cloud()

    async def _ask_for_images(self, containers: object) -> Any:
        self._send("images-wanted", containers)
        return await self._images.get()

    async def _watch_caller(self, reader: asyncio.StreamReader, caller: str) -> None:
        outliving = asyncio.create_task(self._leave_after(caller))
        try:
            while (message := await control.receive(reader)) != "detach":
                if message == "provisioned":
                    self._provisioned.set()
                else:
                    self._images.put_nowait(message)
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

    async def _until(self, expires: float) -> None:
        # By the time of day, which goes on while a laptop sleeps. A clone whose folder was deleted ends too.
        hub_lost = asyncio.create_task(self._fleet.hub_ended())
        while (left := expires - time.time()) > 0 and self._folder.path.is_dir() and not hub_lost.done():
            await asyncio.wait([hub_lost], timeout=min(left, LOOK_EVERY))

    def _send(self, *message: object) -> None:
        if not self._writer.is_closing():
            self._writer.write(channel.encode(message))
