"""An export, whose format is told from its content."""

import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import yaml

from envclone.drift.exports import compose, kubernetes, otlp, pulumi
from envclone.drift.exports.values import at, mapping
from envclone.drift.production import Production
from envclone.load.compose.events import yaml_events
from envclone.load.documents import MOST_MEGABYTES
from envclone.load.text import MEGABYTE, read_text
from envclone.model.errors import InputError, Location, Problem

MOST_JSON_MEGABYTES = 256
FORMATS = "a Compose file, Kubernetes YAML or JSON, the output of `pulumi stack export`, or OTLP JSON traces"
STARTS_JSON = re.compile(r'\s*(\[\s*)?\{\s*"')
SPACE = re.compile(r"\s*")


class _PlainLoader(getattr(yaml, "CBaseLoader", yaml.BaseLoader)):  # type: ignore[misc]
    """It leaves every scalar as text and builds no object for a tag. It merges `<<`, as kubectl does."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[str, Any]:
        own: dict[str, Any] = super().construct_mapping(node, deep)
        bases = own.pop("<<", [])
        for base in bases if isinstance(bases, list) else [bases]:
            own = mapping(base) | own
        return own


def read_export(path: Path, name: str) -> Production:
    text = read_text(path, name, MOST_JSON_MEGABYTES)
    is_json = STARTS_JSON.match(text) or path.suffix.lower() in (".json", ".jsonl")
    read = _json_documents(text, name, otlp.compacted) if is_json else _yaml_documents(text, name)
    documents = [each for document in read for each in (document if isinstance(document, list) else [document])]
    if any(map(otlp.has_traces, documents)):
        production, lacks = otlp.read_traces(documents), "span of a named service"
    elif stacks := [found for document in documents if (found := pulumi.deployment_of(document))]:
        production, lacks = pulumi.read_stacks(stacks), "service or AWS resource of a kind that envclone knows"
    elif any(at(document, "apiVersion") and at(document, "kind") for document in documents):
        production, lacks = kubernetes.read_objects(documents), f"workload ({', '.join(kubernetes.WORKLOADS)})"
    elif any(mapping(document, "services") or at(document, "include") for document in documents):
        production, lacks = compose.read_compose(path), "service"
    else:
        raise InputError(Problem("unknown-format", f"is none of: {FORMATS}", Location(name)))
    if not production.services and not production.resources:
        message = f"is read as {production.format}, but has no {lacks}, so there is nothing to compare"
        raise InputError(Problem("empty", message, Location(name)))
    return production


def _json_documents(text: str, name: str, hook: Callable[[dict[str, Any]], object]) -> Iterator[Any]:
    """One, or one after another as in JSON Lines."""
    decoder, position = json.JSONDecoder(object_hook=hook), 0
    while (position := _after_space(text, position)) < len(text):
        try:
            document, position = decoder.raw_decode(text, position)
        except json.JSONDecodeError as error:
            raise InputError(Problem("syntax", f"is not JSON: {error.msg}", Location(name, error.lineno))) from None
        except (RecursionError, ValueError):
            message = "is nested too deeply, or has a huge number"
            raise InputError(Problem("too-large", message, Location(name))) from None
        yield document


def _after_space(text: str, position: int) -> int:
    found = SPACE.match(text, position)
    return found.end() if found else position


def _yaml_documents(text: str, name: str) -> list[Any]:
    if len(text) > MOST_MEGABYTES * MEGABYTE:
        message = f"is larger than the limit of {MOST_MEGABYTES} MB for YAML; export it as JSON"
        raise InputError(Problem("too-large", message, Location(name)))
    # Through its events, which are bounded in depth and number, and take in Compose's dialect.
    bounded = yaml.emit(yaml_events(text, name), Dumper=getattr(yaml, "CDumper", yaml.Dumper))
    try:
        return list(yaml.load_all(bounded, Loader=_PlainLoader))
    except yaml.MarkedYAMLError as error:
        hint = "; render a template first, as with `helm template`" if "{{" in text else ""
        raise InputError(Problem("syntax", f"is not YAML: {error.problem}{hint}", Location(name))) from None
