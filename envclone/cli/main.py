"""The entry point, and its signals. It imports nothing slow until they are held back."""

import gc
import io
import os
import signal
import sys
from types import FrameType

ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
RESEND_SECONDS = 0.01


def main() -> None:
    held_before = signal.pthread_sigmask(signal.SIG_BLOCK, ENDING_SIGNALS)
    # Most of a command's time goes to imports, which leave next to no garbage.
    gc.set_threshold(50_000)

    from envclone.cli import completing
    from envclone.cli.endings import exit_code_of
    from envclone.cli.tree import cli

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, _interrupt)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, _interrupt)
    sys.unraisablehook = _resend_lost_interrupt

    def let_signals_in() -> None:
        signal.pthread_sigmask(signal.SIG_SETMASK, held_before)

    if os.environ.get(completing.VARIABLE):
        code = completing.answer_shell(cli, let_signals_in)
    else:
        code = exit_code_of(cli, sys.argv[1:], let_signals_in)
    # Everything that had to be cleaned up has been, and a signal now would only add a traceback.
    for number in ENDING_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    gc.freeze()  # Or Python would search all of it once more on the way out.
    sys.exit(code)


def _interrupt(number: int, frame: FrameType | None) -> None:
    """Do whatever Ctrl-C would do now, which in an event loop is to cancel it in good order."""
    handler = signal.getsignal(signal.SIGINT)
    if callable(handler):
        handler(number, frame)


def _resend_lost_interrupt(unraisable: "sys.UnraisableHookArgs") -> None:
    """Python prints and drops one that arrives in a weak reference's callback, which every import runs."""
    if unraisable.exc_type is not KeyboardInterrupt:
        sys.__unraisablehook__(unraisable)
        return
    import threading

    # Sent from here, it would be raised in this hook and dropped again.
    timer = threading.Timer(RESEND_SECONDS, os.kill, (os.getpid(), signal.SIGTERM))
    timer.daemon = True
    timer.start()
