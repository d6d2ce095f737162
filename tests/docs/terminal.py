"""One shell that lasts, as a reader's does, so that `cd`, `export` and `eval` carry from line to line."""

import os
import pty
import shlex
import subprocess
from contextlib import ExitStack, contextmanager


class Terminal:
    def __init__(self, shell, scratch):
        self._shell, self._output = shell, scratch / "output"
        self.transcript = ""

    def run(self, command, typed=None):
        """Returns the exit code and the output. With `typed`, the command is at a terminal where that is typed."""
        with ExitStack() as stack:
            streams = "</dev/null 2>&1"
            if typed is not None:
                keyboard, screen = (stack.enter_context(os.fdopen(end, "wb", 0)) for end in pty.openpty())
                keyboard.write(typed.encode())
                streams = "<{0} 2>{0}".format(os.ttyname(screen.fileno()))
            # A new file, since what a command left in the background still has the last one.
            self._output.unlink(missing_ok=True)
            print(
                f"eval {shlex.quote(command)} >{shlex.quote(str(self._output))} {streams}; echo $?",
                file=self._shell.stdin,
                flush=True,
            )
            code = int(self._shell.stdout.readline())
        output = self._output.read_text()
        self.transcript += f"$ {command}\n{output}\n"
        print(f"$ {command}\n{output}[exit {code}]")
        return code, output

    @property
    def folder(self):
        print("pwd", file=self._shell.stdin, flush=True)
        return self._shell.stdout.readline().rstrip("\n")


@contextmanager
def terminal(folder, variables, scratch):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["bash", "--noprofile", "--norc"], cwd=folder, env=variables, text=True, **pipes) as shell:
        try:
            yield Terminal(shell, scratch)
        finally:
            shell.kill()
