"""The schema formats. Each is a package with a `format.py` and a `checker.py`, as `compat/format.py` describes."""

from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, cast

from envclone.compat.limits import Undecided
from envclone.model.extras import missing_extra

if TYPE_CHECKING:
    from envclone.compat.format import Checker, Format

FORMATS = {
    "json-schema": "envclone.compat.json_schema",
    "openapi": "envclone.compat.openapi",
    "asyncapi": "envclone.compat.asyncapi",
    "avro": "envclone.compat.avro",
    "protobuf": "envclone.compat.protobuf",
    "sql": "envclone.compat.sql",
}


def format_named(name: str) -> "Format":
    return cast("Format", _module(FORMATS[name], "format").FORMAT)


def checker_for(name: str) -> "Checker":
    return cast("Checker", _needing_extra(name, "checker"))


def traffic_for(name: str) -> Any:
    """The module that holds real traffic against a schema of this format."""
    return _needing_extra(name, "traffic")


def _needing_extra(name: str, module: str) -> Any:
    try:
        return _module(FORMATS[name], module)
    except ModuleNotFoundError as error:
        format = format_named(name)
        if str(error.name).partition(".")[0] in format.libraries:
            raise Undecided(missing_extra(str(format.extra))) from None
        raise


@cache
def _module(package: str, name: str) -> Any:
    return import_module(f"{package}.{name}")
