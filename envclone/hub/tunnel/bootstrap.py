"""What `python -c` runs in the hub's container: it reads the hub's code from standard input, and starts it.

In a pod it is given a port, and reads from the first connection there.
Any Python 3 must be able to parse this, so that one that is too old can say so.
"""

import gc
import marshal
import os
import sys

OLDEST = (3, 10)
TOO_OLD = "too old: Python "
# Every `up` waits for the hub's DNS, which has no need of these.
DEFERRED = ("h11",)


class Bundle:
    """Finds and loads modules, from their bytecode if this Python can run it."""

    def __init__(self, magic: bytes, modules: "dict[str, tuple[bool, bytes, bytes]]") -> None:
        # These two are always loaded. Their public names would import a dozen more.
        self._machinery = sys.modules["_frozen_importlib"]
        self._same_python = magic == sys.modules["_frozen_importlib_external"].MAGIC_NUMBER
        self._modules = modules

    def find_spec(self, name: str, *_: object) -> object:
        if name not in self._modules:
            return None
        return self._machinery.ModuleSpec(name, self, is_package=self._modules[name][0])

    def create_module(self, spec: object) -> None:
        return None

    def exec_module(self, module: object) -> None:
        names = vars(module)

        def run_on_first_use(wanted: str) -> object:
            del names["__getattr__"]
            self._run(names)
            return getattr(module, wanted)

        if names["__name__"] in DEFERRED:
            names["__getattr__"] = run_on_first_use
        else:
            self._run(names)

    def _run(self, names: "dict[str, object]") -> None:
        name = str(names["__name__"])
        _, source, bytecode = self._modules[name]
        exec(marshal.loads(bytecode) if self._same_python else compile(source, name, "exec"), names)


def read(descriptor: int, size: int) -> bytes:
    """Not a byte more, since the wire follows."""
    data = bytearray()
    while len(data) < size:
        if not (piece := os.read(descriptor, size - len(data))):
            raise EOFError("the hub's code did not arrive")
        data += piece
    return bytes(data)


def load(descriptor: int) -> None:
    # First, or the host's write would fail before it read a complaint.
    packed = read(descriptor, int.from_bytes(read(descriptor, 4), "big"))
    if sys.version_info < OLDEST:
        sys.exit(TOO_OLD + sys.version.split()[0])
    gc.disable()  # Imports make little garbage, and the program turns it on again.
    sys.modules["ssl"] = None  # type: ignore[assignment]  # asyncio does without, and loads no OpenSSL.
    sys.meta_path.insert(0, Bundle(*marshal.loads(packed)))  # type: ignore[arg-type]


def start() -> None:
    try:
        load(0)
    except EOFError as error:
        sys.exit(str(error))
    from envclone.hub.tunnel.program import main

    main()


def start_in_pod(port: int) -> None:
    import signal
    import socket

    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))  # As process 1, it would ignore that.
    listener = socket.socket()
    listener.bind(("127.0.0.1", port))
    listener.listen(8)
    while True:
        connection = listener.accept()[0]
        try:
            connection.sendall(b"?")
            load(connection.fileno())
            break
        except (EOFError, OSError):
            connection.close()
    from envclone.hub.cluster.program import serve
    from envclone.hub.tunnel.program import main

    main(lambda: serve(listener, connection))


if __name__ == "__main__":
    start_in_pod(int(sys.argv[1])) if sys.argv[1:] else start()
