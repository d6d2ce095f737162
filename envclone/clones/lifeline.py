"""The caller's hold on a new keeper. Until it is detached, the clone lives only as long as this stays open."""

import os
import signal
import site
import socket
import subprocess
import sys
import threading
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

from envclone.clones import channel
from envclone.ledger.home import Home
from envclone.model.errors import CloneError
from envclone.runtimes.containers.runtime import container_runtime
from envclone.runtimes.process.table import MARK_VARIABLE

# What Python and git need. The keeper holds none of the caller's credentials, but for what a runtime asks for.
KEEPER_VARIABLES = (
    "HOME",
    "XDG_CONFIG_HOME",
    "PYTHONHOME",
    "PYTHONUTF8",
    "PYTHONUSERBASE",
    "PYTHONPYCACHEPREFIX",
    "LD_LIBRARY_PATH",
    "PULUMI_HOME",
    "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION",
)


def inherited_environment() -> dict[str, str]:
    """All that a service inherits: PATH and the locale."""
    kept = {name: value for name, value in os.environ.items() if name.startswith("LC_") or name in ("LANG", "LANGUAGE")}
    if site.ENABLE_USER_SITE and Path(__file__).is_relative_to(site.getuserbase() + "/lib"):
        kept["PYTHONUSERBASE"] = site.getuserbase()  # Or ${self.python} would lose its libraries with the private HOME.
    return kept | {"PATH": os.pathsep.join(str(Path(folder).absolute()) for folder in os.get_exec_path())}


class Lifeline:
    """Starts a keeper, which makes nothing until it is sent an Order."""

    def __init__(self, home: Home, runtimes: Collection[str] = ()) -> None:
        """`runtimes` are those on which the clone is to have containers. Raises CloneError."""
        self.runtimes, self.clone_id, self._has_order = frozenset(runtimes), os.urandom(6).hex(), False
        arguments, environment = (str(home.path), self.clone_id, ",".join(runtimes)), self._environment()
        self._socket, theirs = socket.socketpair()
        with theirs:
            try:
                self._warden = subprocess.Popen(
                    [sys.executable, "-P", "-m", "envclone.clones.keeper", *arguments],
                    stdin=theirs.fileno(),
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    cwd="/",
                    env=environment,
                    start_new_session=True,
                )
            except OSError as error:
                self._socket.close()
                raise CloneError(f"the clone's keeper could not start: {error}") from None
        self._reaper = threading.Thread(target=self._warden.wait, daemon=True)
        self._reaper.start()

    def send(self, message: object) -> None:
        self._has_order = True
        # If the keeper has gone, the next `receive` says why.
        with suppress(ConnectionError):
            self._socket.sendall(channel.encode(message))

    def receive(self) -> Any:
        try:
            return channel.receive(self._socket)
        except EOFError:
            raise CloneError("the clone's keeper ended before the clone was ready") from None

    def detach(self) -> None:
        self.send("detach")
        self._socket.close()

    def dismiss_if_idle(self) -> None:
        if not self._has_order:
            # It has made nothing. The warden and the keeper are alone in their process group.
            if self._warden.returncode is None:
                with suppress(OSError):
                    os.killpg(self._warden.pid, signal.SIGKILL)
            self.cut(1)

    def cut(self, patience: float) -> None:
        """Have the clone removed, and wait for that."""
        # Unlike closing, this also reaches the keeper when a forked child holds a copy of the socket.
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        self._socket.close()
        self._reaper.join(patience)

    def _environment(self) -> dict[str, str]:
        environment = inherited_environment() | {n: os.environ[n] for n in KEEPER_VARIABLES if n in os.environ}
        for name in self.runtimes:
            environment |= container_runtime(name).keeper_variables(os.environ)
        paths = [str(Path(entry).absolute()) for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry]
        # The keeper must be this very envclone, also when that is run from a checkout.
        if not (installed_in := Path(__file__).parents[2]).name.endswith("-packages"):
            paths.insert(0, str(installed_in))
        return environment | {MARK_VARIABLE: self.clone_id} | ({"PYTHONPATH": os.pathsep.join(paths)} if paths else {})
