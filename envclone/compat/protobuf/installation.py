"""Which protoc there is: the one in grpcio-tools, or else a program on PATH."""

import shutil
import sys
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from envclone.compat.limits import Undecided
from envclone.model.extras import missing_extra

# No grpcio-tools that is built for this Python, or a later one, can be installed beside Pulumi.
FIRST_PYTHON_WITHOUT = (3, 15)


@dataclass(frozen=True)
class Protoc:
    program: str | None
    """None for that of grpcio-tools, which is a module."""
    include: Path
    """The folder that has google/protobuf/*.proto."""


@cache
def find_protoc() -> Protoc:
    if (tools := find_spec("grpc_tools")) and tools.origin:
        return Protoc(None, Path(tools.origin).with_name("_proto"))
    if found := shutil.which("protoc"):
        program = Path(found).resolve()
        include = program.parent.parent / "include"
        if (include / "google/protobuf/descriptor.proto").exists():
            return Protoc(str(program), include)
    if sys.version_info < FIRST_PYTHON_WITHOUT:
        raise Undecided(missing_extra("protobuf"))
    raise Undecided(
        "reading protobuf on this Python needs protoc on PATH, with its include folder: "
        "brew install protobuf, or apt-get install protobuf-compiler libprotobuf-dev"
    )
