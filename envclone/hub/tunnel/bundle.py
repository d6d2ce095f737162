"""The hub's code, packed for `bootstrap` to read."""

import marshal
from collections.abc import Iterator
from importlib.machinery import SourceFileLoader
from importlib.util import MAGIC_NUMBER, find_spec
from pathlib import Path

PACKAGES = ("envclone.faults", "envclone.hub", "h11", "hpack")
HOST_ONLY = {f"envclone.hub.tunnel.{name}" for name in ("bootstrap", "bundle", "dialing", "outlet", "remote")}
HOST_ONLY.add("envclone.hub.cluster.remote")
# Every Python 3 reads bytes, strings, tuples and dicts in this version of the format.
PORTABLE_MARSHAL = 2


def python_arguments() -> list[str]:
    """No site packages, none of the image's PYTHON variables, and no time spent on writing bytecode."""
    return ["-I", "-S", "-B", "-c", Path(__file__).with_name("bootstrap.py").read_text(encoding="utf-8")]


def bundle(magic: bytes = MAGIC_NUMBER) -> bytes:
    # The real envclone/__init__.py names modules that are not sent.
    modules = {"envclone": (True, b"", marshal.dumps(compile("", "envclone", "exec")))}
    for name, file in _files():
        code = SourceFileLoader(name, str(file)).get_code(name)  # From __pycache__, as a rule.
        modules[name] = (file.stem == "__init__", file.read_bytes(), marshal.dumps(code))
    packed = marshal.dumps((magic, modules), PORTABLE_MARSHAL)
    return len(packed).to_bytes(4, "big") + packed


def _files() -> Iterator[tuple[str, Path]]:
    for package in PACKAGES:
        spec = find_spec(package)
        assert spec is not None
        folder = Path(str(spec.origin)).parent
        for file in folder.rglob("*.py"):
            parts = file.relative_to(folder).with_suffix("").parts
            name = ".".join((package, *parts)).removesuffix(".__init__")
            if "tests" not in parts and name not in HOST_ONLY:
                yield name, file
