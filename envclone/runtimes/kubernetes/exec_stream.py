"""One command in a pod, with its streams. All of it blocks, and may raise OSError."""

import json
import os
import re
import shlex
import socket
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain

from envclone.runtimes.containers.terminal import NotStartedError
from envclone.runtimes.kubernetes.channels import Channels, as_socket
from envclone.runtimes.kubernetes.cluster import Cluster
from envclone.runtimes.kubernetes.specs import MAIN
from envclone.runtimes.tools.tool import arguments_of

STDIN, STDOUT, STDERR, STATUS, RESIZE, CLOSE = 0, 1, 2, 3, 4, 255
# The first whose input can be ended.
PROTOCOL = "v5.channel.k8s.io"
KEPT_OUTPUT = 1 << 16
SHELL_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_LOAD = "import os\n_c = b''\nwhile len(_c) < {0}: _c += os.read(0, {0} - len(_c)) or os._exit(1)\nexec(_c)"
_WRITE = 'umask "$1"; printf .; mkdir -p "${2%/*}" && cat > "$2" && wc -c < "$2"'
_RUN = 'exec "$@"'
WRITE_TRIES = 3


class ExecStream:
    def __init__(
        self,
        cluster: Cluster,
        pod_path: str,
        command: Sequence[str],
        container: str = MAIN,
        *,
        has_input: bool = True,
        is_tty: bool = False,
    ) -> None:
        streams = {"stdin": has_input, "stdout": True, "stderr": not is_tty, "tty": is_tty}
        query = [("container", container), *((name, str(wanted).lower()) for name, wanted in streams.items())]
        query += [("command", word) for word in command]
        self._channels = Channels(cluster.socket(f"{pod_path}/exec", query, PROTOCOL))
        self._messages, self._status = self._channels.messages(), b""
        self._early: list[tuple[int, bytes]] = []
        self._lacks_greeting = False

    def greeted(self) -> "ExecStream":
        """Wait for the byte that our scripts print first. Input that ends before a command starts may be lost."""
        self._lacks_greeting = True
        for channel, data in self._messages:
            is_greeting = channel == STDOUT and data.startswith(b".")
            self._early.append((channel, data[is_greeting:]))
            if is_greeting:
                self._lacks_greeting = False
                break
        return self

    def send(self, data: bytes) -> None:
        self._channels.send(STDIN, data)

    def end_input(self) -> None:
        with suppress(OSError):
            self._channels.send(CLOSE, bytes([STDIN]))

    def resize(self, size: os.terminal_size) -> None:
        with suppress(OSError):
            self._channels.send(RESIZE, json.dumps({"Width": size.columns, "Height": size.lines}).encode())

    def close(self) -> None:
        self._channels.close()

    def output(self) -> Iterator[tuple[int, bytes]]:
        for channel, data in chain(self._early, self._messages):
            if channel == STATUS:
                self._status += data
            elif data:
                yield channel, data

    def exit_code(self) -> int:
        """After its output. Raises NotStartedError."""
        try:
            status = json.loads(self._status)
        except ValueError:
            raise ConnectionError("the connection to the pod was lost") from None
        if status.get("status") == "Success":
            if self._lacks_greeting:
                raise ConnectionError("the command did not reach the pod")
            return 0
        for cause in (status.get("details") or {}).get("causes") or ():
            if cause.get("reason") == "ExitCode":
                return int(cause["message"])
        raise NotStartedError(str(status.get("message")))

    def result(self) -> tuple[int, bytes]:
        """Its exit code, and the end of its output."""
        output = b""
        for _, data in self.output():
            output = (output + data)[-KEPT_OUTPUT:]
        return self.exit_code(), output

    def as_socket(self) -> socket.socket:
        return as_socket((data for _, data in self.output()), self.send, self.end_input, self.close)


def run_program(cluster: Cluster, pod_path: str, container: str, program: str, *arguments: str) -> ExecStream:
    """One of ours. Its code goes ahead of its input, since a proxy may refuse a long URL."""
    *options, source = arguments_of(program)
    code = source.encode()
    stream = ExecStream(cluster, pod_path, ["python3", *options, _LOAD.format(len(code)), *arguments], container)
    with suppress(OSError):  # Its status will say why.
        stream.send(code)
    return stream


def write_file(cluster: Cluster, pod_path: str, target: str, content: bytes, umask: str) -> bool:
    """False if it cannot be written there, or the image has no shell."""
    for _ in range(WRITE_TRIES):
        stream = ExecStream(cluster, pod_path, ["sh", "-c", _WRITE, "sh", umask, target]).greeted()
        with suppress(OSError):
            stream.send(content)
        stream.end_input()
        try:
            code, size = stream.result()
        except NotStartedError:
            return False
        if code or size.split() == [b"%d" % len(content)]:
            return not code
    raise ConnectionError(f"{target} did not arrive whole")


def start_with_settings(
    cluster: Cluster,
    pod_path: str,
    command: Sequence[str],
    variables: Mapping[str, str],
    folder: str | None = None,
    **streams: bool,
) -> ExecStream | None:
    """None if the image has no shell.

    An exec takes no variables, and its words are in a URL, which the cluster may log. So both go in a script.
    """
    script = f"/dev/shm/envclone-{os.urandom(8).hex()}"
    lines = [f"rm -f {script}", *([f"cd {shlex.quote(folder)} || exit 126"] if folder else [])]
    lines += [f"export {name}={shlex.quote(value)}" for name, value in variables.items() if SHELL_NAME.fullmatch(name)]
    # By a second shell, since BusyBox runs its own commands in place, where /proc would not show the variables.
    lines += ["printf .", f"exec {shlex.join(['sh', '-c', _RUN, 'envclone', *command])}\n"]
    if not write_file(cluster, pod_path, script, os.fsencode("\n".join(lines)), "077"):
        return None
    return ExecStream(cluster, pod_path, ["sh", script], MAIN, **streams).greeted()
