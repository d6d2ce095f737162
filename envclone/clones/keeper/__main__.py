"""`python -m envclone.clones.keeper HOME CLONE_ID [RUNTIME,...]`, with the caller's lifeline as standard input.

This process becomes the warden. It forks the keeper, waits for it to end in whatever way, and removes the clone.
"""

import gc
import json
import mmap
import os
import signal
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

PR_SET_CHILD_SUBREAPER = 36
ENDING_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGQUIT)
NOTE_BYTES = 1 << 16


class Note:
    """Memory that the warden shares with the keeper, which writes its places there before it makes anything."""

    def __init__(self) -> None:
        self._memory = mmap.mmap(-1, NOTE_BYTES)

    def write(self, places: Mapping[str, str]) -> None:
        self._memory.write(b"\0" + json.dumps(places).encode())
        self._memory[0] = 1  # Last, so that a kill cannot leave half a note.

    def read(self) -> str:
        return self._memory[1:].rstrip(b"\0").decode() if self._memory[0] else ""


def main(home: str, clone_id: str, runtimes: str = "", places: str = "") -> NoReturn:
    """With `places`, as JSON, it only removes the clone."""
    # Nothing starts until the keeper's imports are done, and they leave next to no garbage.
    gc.disable()
    at_birth = dict(os.environ)
    # Before the fork, so that both share them. By the clone's end, envclone may have been upgraded or deleted.
    from envclone.clones.removal import remove_clone
    from envclone.ledger.home import Home
    from envclone.runtimes.containers.runtime import container_runtime
    from envclone.runtimes.process.identity import identify_self

    for name in filter(None, runtimes.split(",")):
        container_runtime(name).load_for_warden()

    note, keeper = Note(), None
    if not places:
        _adopt_orphans()
        warden = os.getpid()
        if (keeper := os.fork()) == 0:
            _keep(home, clone_id, runtimes, warden, note, at_birth)
        _pass_signals_to(keeper)

    me = identify_self()  # Which also loads psutil, where that is needed.
    while keeper and os.wait()[0] != keeper:
        pass
    for number in ENDING_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    if places := places or note.read():
        remove_clone(Home(Path(home)), clone_id, warden=me, places=json.loads(places))
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    os._exit(0)


def _adopt_orphans() -> None:
    """On Linux, whatever loses its parent below this process becomes its child, and so cannot hide."""
    if sys.platform == "linux":
        with suppress(ImportError):
            import ctypes

            ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def _keep(home: str, clone_id: str, runtimes: str, warden: int, note: Note, at_birth: Mapping[str, str]) -> NoReturn:
    def leave() -> NoReturn:
        """End at once, threads and all, so that nothing more is made while the clone is being removed."""
        if os.getppid() != warden and (places := note.read()):
            module = "envclone.clones.keeper"
            arguments = [sys.executable, "-P", "-m", module, home, clone_id, runtimes, places]
            os.execve(sys.executable, arguments, at_birth)
        os._exit(0)

    try:
        # asyncio would load OpenSSL, which costs 10 ms and 4 MB, and only an engine may need TLS.
        sys.modules.setdefault("ssl", None)  # type: ignore[arg-type]
        from envclone.clones.keeper.lifetime import keep
        from envclone.runtimes.containers.runtime import container_runtime

        # While the caller still reads the project.
        for name in filter(None, runtimes.split(",")):
            import envclone.clones.keeper.containers  # noqa: F401

            container_runtime(name).load_for_keeper()

        gc.freeze()
        gc.enable()
        keep(Path(home), clone_id, warden, leave, lambda order: note.write(order.places))
    except BaseException:
        import traceback

        traceback.print_exc()
    finally:
        leave()


def _pass_signals_to(keeper: int) -> None:
    def pass_on(number: int, frame: object) -> None:
        with suppress(ProcessLookupError):
            os.kill(keeper, signal.SIGTERM)

    for number in ENDING_SIGNALS:
        signal.signal(number, pass_on)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # Only the keeper holds the lifeline.


if __name__ == "__main__":
    main(*sys.argv[1:])
