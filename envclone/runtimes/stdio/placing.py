"""How the host and the wrappers are started, as processes and in containers."""

import shlex
import sys
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

from envclone.model.container import Container, Payload
from envclone.runtimes.process.ports import LOOPBACK

HOST, WRAPPER = (Path(__file__).with_name(name) for name in ("host.py", "wrapper.py"))
IN_CONTAINER = "/envclone/stdio"
# The user's PYTHONPATH and packages are for the user's programs.
BARE = ("-I", "-S", "-B")
RUNNABLE = 0o755


def host_on_host(port: str) -> list[str]:
    """What goes before the server's own command."""
    return [sys.executable, *BARE, str(HOST), LOOPBACK, port]


def wrapper_on_host(folder: Path, product: str, port: int) -> str:
    """One file with no arguments, since clients give a server few of their variables and split no command."""
    file = folder / "stdio" / f"{_file_name(product)}-{port}"
    if not file.exists():
        file.parent.mkdir(exist_ok=True)
        file.write_text(_script(sys.executable, str(WRAPPER), product, LOOPBACK, port))
        file.chmod(RUNNABLE)
    return str(file)


def wrapper_in_container(product: str) -> str:
    return f"{IN_CONTAINER}/{_file_name(product)}"


def with_host(container: Container, port: str) -> Container:
    program = _payload(f"{IN_CONTAINER}-host.py", HOST.read_text("utf-8"))
    launcher = ("python3", *BARE, program.target, "0.0.0.0", port)
    return replace(container, launcher=launcher, payloads=(*container.payloads, program))


def with_wrappers(container: Container, addresses: Mapping[str, tuple[str, int]]) -> Container:
    """`addresses` has the host and port of each product."""
    program = _payload(f"{IN_CONTAINER}-wrapper.py", WRAPPER.read_text("utf-8"))
    scripts = (
        _payload(wrapper_in_container(product), _script("python3", program.target, product, *address))
        for product, address in addresses.items()
    )
    return replace(container, payloads=(*container.payloads, program, *scripts))


def _file_name(product: str) -> str:
    return quote(product, safe="@")


def _payload(target: str, text: str) -> Payload:
    return Payload(target, target, text=text, mode=RUNNABLE)


def _script(python: str, program: str, product: str, host: str, port: int) -> str:
    return f"#!/bin/sh\nexec {shlex.join([python, *BARE, program, product, host, str(port)])}\n"
