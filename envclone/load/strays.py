"""Contracts that lie where they are not read."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from envclone.load.layout import YAML_SUFFIXES, shown_path
from envclone.model.definition import Definition
from envclone.model.errors import Location, Problem

NAMES_A_SERVICE = re.compile(rb"^(\xef\xbb\xbf)?service:[ \t]*[\w\"']", re.MULTILINE)
FIRST_BYTES = 4096


def stray_contracts(definition: Definition) -> Iterator[Problem]:
    """A contract in a subfolder would drop out of the proof without a word."""
    top, contracts = definition.root / "contracts", definition.contracts.values()
    schemas = {product.schema_file for contract in contracts for product in contract.provides.values()}
    schemas |= {name for each in contracts for use in each.consumes.values() for name in (use.expects, use.sends)}
    for folder, _, names in os.walk(top):
        shown = shown_path(Path(folder), definition.root)
        for name in sorted(names) if Path(folder) != top else ():
            if name.lower().endswith(YAML_SUFFIXES) and f"{shown}/{name}" not in schemas and _is_contract(folder, name):
                message = "this looks like a contract, but only the files directly in contracts/ are read"
                yield Problem("stray-contract", message, Location(f"{shown}/{name}"))


def _is_contract(folder: str, name: str) -> bool:
    with suppress(OSError):
        if (path := Path(folder, name)).is_file():
            with path.open("rb") as file:
                return bool(NAMES_A_SERVICE.search(file.read(FIRST_BYTES)))
    return False
