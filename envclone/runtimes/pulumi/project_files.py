"""Editing Pulumi's YAML. Each scalar keeps its spelling, since Pulumi reads `no` and `12:30` as text and PyYAML not."""

from pathlib import Path
from typing import Any

import yaml

SCALAR_TAGS = tuple(f"tag:yaml.org,2002:{name}" for name in ("str", "bool", "int", "float", "timestamp", "value"))


class _Scalar(str):
    node: yaml.ScalarNode


def read_yaml(path: Path) -> dict[str, Any]:
    class Loader(yaml.SafeLoader):
        pass

    for tag in SCALAR_TAGS:
        Loader.add_constructor(tag, _construct)
    return yaml.load(path.read_bytes(), Loader) or {}


def yaml_text(document: dict[str, Any]) -> str:
    class Dumper(yaml.SafeDumper):
        pass

    Dumper.add_representer(_Scalar, _represent)
    return yaml.dump(document, Dumper=Dumper, sort_keys=False)


def _construct(loader: yaml.SafeLoader, node: Any) -> _Scalar:
    scalar = _Scalar(node.value)
    scalar.node = node
    return scalar


def _represent(dumper: object, scalar: _Scalar) -> yaml.ScalarNode:
    return yaml.ScalarNode(scalar.node.tag, scalar.node.value, style=scalar.node.style)
