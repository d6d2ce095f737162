"""What jsonschema-rs can say of a bundle: a verdict on one value, and often a quick proof."""

import math
from functools import cache, partial
from typing import Any

import jsonschema_rs
from jsonschema_rs.canonical import CanonicalizationError, Containment

from envclone.compat.json_schema.bundle import Bundle
from envclone.compat.json_schema.place import Place
from envclone.compat.json_schema.text_rules import KNOWN_FORMATS, format_rule
from envclone.compat.json_schema.translate import RANGE_BY_FORMAT

# The library multiplies alternatives out, for many seconds if there are many, and cannot be interrupted.
MOST_ALTERNATIVES = 256


def validator_for(bundle: Bundle, asserts_formats: bool) -> jsonschema_rs.Validator:
    formats = _format_checks(bundle) if asserts_formats else None
    return jsonschema_rs.validator_for(
        bundle.root.schema, validate_formats=asserts_formats, formats=formats, **_options(bundle)
    )


def proves_inclusion(sender: Bundle, receiver: Bundle) -> bool:
    """With formats as annotations. False proves nothing."""
    if max(map(_most_alternatives, (sender, receiver))) > MOST_ALTERNATIVES:
        return False
    try:
        sent, accepted = (
            jsonschema_rs.canonicalize(bundle.root.schema, validate_formats=False, **_options(bundle))
            for bundle in (sender, receiver)
        )
        return accepted.covers(sent) == Containment.YES
    except (CanonicalizationError, jsonschema_rs.ValidationError):
        return False


def _options(bundle: Bundle) -> dict[str, Any]:
    options: dict[str, Any] = {"base_uri": bundle.root.file.uri, "offline": True}
    if len(bundle.files) > 1:
        documents = [(file.uri, file.data) for file in bundle.files]
        options["registry"] = jsonschema_rs.Registry(documents, retriever=_refuse_to_fetch)
    return options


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


def _most_alternatives(bundle: Bundle) -> int:
    @cache
    def count(place: Place) -> int:
        unions = (sum(map(count, place.under(keyword))) or 1 for keyword in ("anyOf", "oneOf"))
        conditions = sum(len(place.get(keyword, ())) for keyword in ("dependentRequired", "dependencies"))
        conditions += len(place.under("if", "not", "dependentSchemas"))
        parts = place.applied("allOf", "if", "then", "else", "not", "dependentSchemas", "dependencies")
        return math.prod((*unions, *map(count, parts))) << conditions

    return max(map(count, bundle.places))
