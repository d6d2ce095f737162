"""Becomes the command in its arguments, which is killed with its whole process group when standard input ends.

Run as a script, as the leader of a session. It is how a build ends when its caller is killed.
"""

import os
import signal
import sys


def main(command: list[str]) -> None:
    nothing = os.open(os.devnull, os.O_RDWR)
    if os.fork() == 0:
        os.dup2(nothing, 1)
        os.dup2(nothing, 2)
        os.read(0, 1)
        os.killpg(0, signal.SIGKILL)
    os.dup2(nothing, 0)
    os.execv(command[0], command)


if __name__ == "__main__":
    main(sys.argv[1:])
