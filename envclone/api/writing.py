"""Writing into a user's project."""

import errno
import os
import shutil
from pathlib import Path
from typing import Any

import yaml

from envclone.load.scalars import plain_scalar


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)

    def represent_data(self, data: Any) -> yaml.Node:
        # PyYAML quotes what YAML 1.1 would misread. In 1.2, `1e3` is a number too.
        if isinstance(data, str) and type(plain_scalar(data)) is not str:
            return self.represent_scalar("tag:yaml.org,2002:str", data, style="'")
        return super().represent_data(data)


def as_yaml(document: dict[str, Any]) -> str:
    return yaml.dump(document, Dumper=_Dumper, sort_keys=False, allow_unicode=True, default_flow_style=None, width=120)


def write_whole(path: Path, content: bytes) -> None:
    """All of it or none. A file that is there keeps its mode, and a link to it stays a link."""
    path = path.resolve()
    if path.exists() and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, "it is read-only")
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".envclone-{os.getpid()}.tmp")
    try:
        draft.write_bytes(content)
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
