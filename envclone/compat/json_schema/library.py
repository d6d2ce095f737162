"""What jsonschema-rs can say of a bundle: a verdict on one value."""

from collections.abc import Iterator
from functools import partial
from typing import Any
from urllib.parse import quote

import jsonschema_rs

from envclone.compat.json_schema.bundle import Bundle
from envclone.compat.json_schema.keywords import DRAFT_URIS, IN_PLACE
from envclone.compat.json_schema.place import Place, pointer_to
from envclone.compat.json_schema.text_rules import KNOWN_FORMATS, format_rule
from envclone.compat.json_schema.translate import RANGE_BY_FORMAT
from envclone.compat.limits import MOST_VALIDATIONS, Undecided

ENTRY = "file:///envclone/entry"


def validator_for(bundle: Bundle, asserts_formats: bool) -> jsonschema_rs.Validator:
    root = bundle.root
    schema, base_uri, registry = root.schema, root.file.uri, None
    if root.keys:
        reference = f"{root.file.uri}#{quote(pointer_to(root.keys))}"
        schema, base_uri = {"$schema": DRAFT_URIS[root.draft], "$ref": reference}, ENTRY
    if root.keys or len(bundle.files) > 1:
        documents = [(file.uri, file.data) for file in bundle.files]
        registry = jsonschema_rs.Registry(documents, retriever=_refuse_to_fetch)
    formats = _format_checks(bundle) if asserts_formats else None
    return jsonschema_rs.validator_for(
        schema, validate_formats=asserts_formats, formats=formats, base_uri=base_uri, registry=registry, offline=True
    )


def require_bearable(bundle: Bundle, value: Any) -> None:
    """A validator cannot be interrupted, and under nested unions its work doubles with each level of the value."""
    known: dict[tuple[Place, int], int] = {}

    def work(place: Place, value: Any) -> int:
        if (key := (place, id(value))) not in known:
            known[key] = 1 + sum(work(*step) for step in _steps(place, value))
            if known[key] > MOST_VALIDATIONS:
                limit = f"the limit of {MOST_VALIDATIONS:,} steps"
                raise Undecided(f"validating a witness against {bundle.side.name} may pass {limit}")
        return known[key]

    work(bundle.root, value)


def _steps(place: Place, value: Any) -> Iterator[tuple[Place, Any]]:
    """Each subschema that may be applied next, with its value."""
    yield from ((part, value) for part in place.applied(*IN_PLACE))
    if isinstance(value, dict):
        properties, others = place.named("properties"), place.under("additionalProperties", "unevaluatedProperties")
        patterned = place.under("patternProperties")
        for name, member in value.items():
            yield from ((part, member) for part in patterned + ([properties[name]] if name in properties else others))
    elif isinstance(value, list):
        anywhere = place.under("contains", "unevaluatedItems")
        for index, item in enumerate(value):
            yield from ((part, item) for part in (place.for_item(index), *anywhere) if part)


def _refuse_to_fetch(uri: str) -> Any:
    raise LookupError(f"{uri} is not fetched")


def _format_checks(bundle: Bundle) -> dict[str, Any]:
    """Left alone, the library would test no numbers, and only the formats of the schema's own draft."""
    checks: dict[str, Any] = {name: format_rule(name).test for name in bundle.formats & KNOWN_FORMATS}
    for name in bundle.formats & RANGE_BY_FORMAT.keys():
        checks[name] = jsonschema_rs.number_format(partial(_is_between, *RANGE_BY_FORMAT[name]))
    return checks


def _is_between(least: float, most: float, number: Any) -> bool:
    return bool(least <= number <= most)
