"""The pool's hold on one worker process, whose clone lives no longer than it does."""

import os
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from envclone.api.pool.messages import Answer, Job, encode
from envclone.clones import channel
from envclone.clones.registry import REMOVAL_SECONDS, Registry
from envclone.ledger.home import Home
from envclone.model.errors import CloneError
from envclone.runtimes.process.launch import describe_exit

INSTALLED_IN = Path(__file__).parents[3]


class Worker:
    def __init__(self, home: Home, owner: str) -> None:
        self._home, self._clone_name = home, f"pool-{os.urandom(4).hex()}"
        self._socket, theirs = socket.socketpair()
        # It must be this very envclone, also when that is run from a checkout. Probes keep the caller's PYTHONPATH.
        paths = (
            [str(INSTALLED_IN), *filter(None, sys.path)] if not INSTALLED_IN.name.endswith("-packages") else sys.path
        )
        program = f"import sys; sys.path[:] = {paths!a}; from envclone.api.pool.working import main; main()"
        with theirs:
            try:
                self._process = subprocess.Popen(
                    [sys.executable, "-P", "-c", program, str(theirs.fileno()), owner, self._clone_name],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    pass_fds=[theirs.fileno()],
                    env=os.environ | {"ENVCLONE_HOME": str(home.path)},
                    start_new_session=True,
                )
            except OSError as error:
                self._socket.close()
                raise CloneError(f"a worker for trials could not start: {error}") from None

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def ask(self, job: Job) -> Answer:
        try:
            self._socket.sendall(encode(job))
            answer: Answer = channel.receive(self._socket)
        except (EOFError, OSError):
            raise CloneError(f"the worker of this trial {describe_exit(self.end())}") from None
        return answer

    def hang_up(self) -> None:
        """It stops at once, and removes its clone. Any thread may call this."""
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def end(self) -> int:
        """Returns once its clone has gone too, which on a busy engine may be long after the worker."""
        self.hang_up()
        try:
            return self._process.wait(2 * REMOVAL_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
            return self._process.wait()
        finally:
            self._socket.close()
            registry = Registry(self._home)
            with suppress(CloneError):  # What cannot be removed stays in the ledger, for `gc`.
                registry.remove_each([each for each in registry.all(None) if each.name == self._clone_name])
