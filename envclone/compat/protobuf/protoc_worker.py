"""Runs protoc once for each line of standard input. It is a script, so that it starts without importing envclone."""

import json
import os
import signal
import sys


def serve() -> None:
    from grpc_tools import _protoc_compiler

    # protoc never returns to Python while it works, so only the signal's default action can end it.
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGALRM])
    for line in sys.stdin:
        folder, errors, seconds, arguments = json.loads(line)
        os.chdir(folder)
        with open(errors, "wb") as kept:  # noqa: PTH123 (pathlib is slow to import)
            os.dup2(kept.fileno(), sys.stderr.fileno())
        signal.setitimer(signal.ITIMER_REAL, seconds)
        code = _protoc_compiler.run_main([os.fsencode(argument) for argument in arguments])
        signal.setitimer(signal.ITIMER_REAL, 0)
        print(code, flush=True)


if __name__ == "__main__":
    serve()
