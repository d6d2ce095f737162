"""Runs protoc once for each line of standard input. It is a script, so that it starts without importing envclone."""

import json
import os
import select
import signal
import sys
from contextlib import suppress


def serve(parent: int) -> None:
    from grpc_tools import _protoc_compiler

    # protoc never returns to Python while it works, so only the signal's default action can end it.
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGALRM])
    folder = None
    while line := _next_request(parent):
        folder, errors, seconds, arguments = json.loads(line)
        os.chdir(folder)
        with open(errors, "wb") as kept:  # noqa: PTH123 (pathlib is slow to import)
            os.dup2(kept.fileno(), sys.stderr.fileno())
        signal.setitimer(signal.ITIMER_REAL, seconds)
        code = _protoc_compiler.run_main([os.fsencode(argument) for argument in arguments])
        signal.setitimer(signal.ITIMER_REAL, 0)
        with suppress(BrokenPipeError):
            os.write(sys.stdout.fileno(), b"%d\n" % code)
    if folder:
        from shutil import rmtree

        rmtree(folder, ignore_errors=True)  # It is still there if the parent was killed meanwhile.


def _next_request(parent: int) -> str:
    """Empty once the parent has ended. A process that it forked may still hold the pipe open."""
    while os.getppid() == parent:
        if select.select([sys.stdin], [], [], 1)[0]:
            return sys.stdin.readline()
    return ""


if __name__ == "__main__":
    serve(int(sys.argv[1]))
