"""`python -m envclone.clones.keeper HOME CLONE_ID [ENGINE]`, with the caller's lifeline as standard input.

This process becomes the warden. It forks the keeper, waits for it to end in whatever way, and removes the clone.
"""

import gc
import mmap
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

PR_SET_CHILD_SUBREAPER = 36
ENDING_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGQUIT)
REMOVE_ONLY = "--remove"
NOTE_BYTES = 1 << 16


def main(home: str, clone_id: str, engine: str = "", mode: str = "") -> NoReturn:
    # Nothing starts until the keeper's imports are done, and they leave next to no garbage.
    gc.disable()
    # Before the fork, so that both share them. By the clone's end, envclone may have been upgraded or deleted.
    from envclone.clones.removal import remove_clone
    from envclone.ledger.home import Home
    from envclone.runtimes.kubernetes.locator import lent, take_lent
    from envclone.runtimes.process.identity import identify_self

    if engine:
        import envclone.runtimes.docker.sweep
    take_lent()
    if lent:
        import envclone.runtimes.kubernetes.namespace  # noqa: F401

    # Shared with the keeper, which sets it before it makes anything: a byte, and then its cluster, if any.
    has_order = mmap.mmap(-1, NOTE_BYTES)
    if mode != REMOVE_ONLY:
        _adopt_orphans()
        warden = os.getpid()
        if (keeper := os.fork()) == 0:
            _keep(home, clone_id, engine, warden, has_order)
        _pass_signals_to(keeper)

    me = identify_self()  # Which also loads psutil, where that is needed.
    while mode != REMOVE_ONLY and os.wait()[0] != keeper:
        pass
    for number in ENDING_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    if has_order[0] or mode == REMOVE_ONLY:
        remove_clone(Home(Path(home)), clone_id, warden=me, engine=engine, cluster=has_order[1:].rstrip(b"\0").decode())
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


def _keep(home: str, clone_id: str, engine: str, warden: int, has_order: mmap.mmap) -> NoReturn:
    import json

    from envclone.runtimes.kubernetes.locator import LOGIN_VARIABLE, lent

    def leave() -> NoReturn:
        """End at once, threads and all, so that nothing more is made while the clone is being removed."""
        if os.getppid() != warden and has_order[0]:
            module = "envclone.clones.keeper"
            arguments = [sys.executable, "-P", "-m", module, home, clone_id, engine, REMOVE_ONLY]
            os.execve(sys.executable, arguments, os.environ | {LOGIN_VARIABLE: json.dumps(lent)})
        os._exit(0)

    try:
        # asyncio would load OpenSSL, which costs 10 ms and 4 MB, and only an engine may need TLS.
        sys.modules.setdefault("ssl", None)  # type: ignore[arg-type]
        from envclone.clones.keeper.lifetime import keep

        if engine:
            # While the caller still reads the project.
            import envclone.clones.keeper.containers
            import envclone.runtimes.docker.site
        if "kubernetes" in sys.modules:
            import envclone.clones.keeper.containers
            import envclone.runtimes.kubernetes.site  # noqa: F401

        gc.freeze()
        gc.enable()
        keep(Path(home), clone_id, warden, leave, lambda order: has_order.write(b"\1" + order.cluster.encode()))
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
