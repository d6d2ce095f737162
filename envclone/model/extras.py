"""The optional parts of an installation, and what is said when one is missing."""

import shlex
import sys
from pathlib import PurePath

EXTRAS = {
    "avro": "reading Avro",
    "intercept": "`intercept`",
    "kubernetes": "the kubernetes runtime",
    "mcp": "the MCP server",
    "protobuf": "reading protobuf",
    "pulumi": "a Pulumi stack",
    "sql": "reading SQL",
}
"""Each with what needs it."""


def missing_extra(extra: str) -> str:
    return f"{EXTRAS[extra]} needs an extra: {_installer()} 'envclone[{extra}]'"


def _installer() -> str:
    """After pipx or `uv tool`, a plain `pip` would install into another environment."""
    *above, name = PurePath(sys.prefix).parts
    if above[-2:] == ["pipx", "venvs"]:
        return f"pipx runpip {shlex.quote(name)} install"
    if above[-2:] == ["uv", "tools"]:
        return f"uv pip install --python {shlex.quote(sys.executable)}"
    return "pip install"
