"""A bundle as jsonschema-rs reads it, with `format` either asserted or ignored."""

from functools import cached_property
from typing import Any

import jsonschema_rs
from jsonschema_rs.canonical import CanonicalizationError, InvalidPattern, RawReason, RawView

from envclone.compat.json_schema.bundle import Bundle
from envclone.compat.json_schema.place import Place, SchemaFile
from envclone.compat.json_schema.translate import Translator
from envclone.compat.limits import Undecided
from envclone.compat.solver.formula import Deferred, Formula, Opaque
from envclone.model.errors import InputError

# The library tests formats on strings only.
RANGE_BY_FORMAT: dict[str, tuple[float, float]] = {
    **{f"int{bits}": (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1) for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": (0, 2**bits - 1) for bits in (8, 16, 32, 64)},
    "float": (-3.4028234663852886e38, 3.4028234663852886e38),
}


class Reading:
    def __init__(self, bundle: Bundle, asserts_formats: bool) -> None:
        self.bundle = bundle
        self._guards: dict[Place, Formula] = {}
        documents = {file.uri: self._document(file, asserts_formats) for file in bundle.files}
        self._schema = documents[bundle.root.file.uri]
        self._documents = documents
        self._options: dict[str, Any] = {"validate_formats": asserts_formats, "offline": True}
        try:
            self.canonical = jsonschema_rs.canonicalize(self._schema, **self._root_options)
        except InvalidPattern as error:
            raise self._bad_pattern(error.message) from None
        except (CanonicalizationError, jsonschema_rs.ValidationError, jsonschema_rs.ReferencingError) as error:
            raise Undecided(f"{bundle.side.name} could not be analysed: {error.message}") from None

    @cached_property
    def validator(self) -> jsonschema_rs.Validator:
        return jsonschema_rs.validator_for(self._schema, **self._root_options)

    @cached_property
    def formula(self) -> Formula:
        view = self.canonical.view()
        if isinstance(view, RawView):
            return Opaque(self.validator.is_valid, self._why_opaque(view))
        return Translator(self.canonical).formula(self.canonical)

    def formula_at(self, place: Place) -> Formula:
        """The values that one subschema accepts."""
        return self._guards.setdefault(place, Deferred(lambda: self._translate(place)))

    def _translate(self, place: Place) -> Formula:
        schema, options = {"$ref": place.uri}, {**self._options, "registry": self._registry}
        canonical = jsonschema_rs.canonicalize(schema, **options)
        if isinstance(view := canonical.view(), RawView):
            return Opaque(jsonschema_rs.validator_for(schema, **options).is_valid, self._why_opaque(view))
        return Translator(canonical).formula(canonical)

    @cached_property
    def _registry(self) -> jsonschema_rs.Registry:
        return jsonschema_rs.Registry(list(self._documents.items()), retriever=_refuse_to_fetch)

    @property
    def _root_options(self) -> dict[str, Any]:
        registry = self._registry if len(self._documents) > 1 else None
        return {**self._options, "base_uri": self.bundle.root.file.uri, "registry": registry}

    def _document(self, file: SchemaFile, asserts_formats: bool) -> Any:
        """The file's content, with the range of each number format spelled out if formats are asserted."""
        places = self.bundle.places if asserts_formats else ()
        ranged = [place for place in places if place.file is file and str(place.get("format")) in RANGE_BY_FORMAT]
        document = jsonschema_rs.canonical.schema.clone(file.data) if ranged else file.data
        for place in ranged:
            schema = document
            for key in place.keys:
                schema = schema[key]
            least, most = RANGE_BY_FORMAT[schema["format"]]
            schema.setdefault("allOf", []).append({"minimum": least, "maximum": most})
        return document

    def _why_opaque(self, view: RawView) -> str:
        name = self.bundle.side.name
        if view.reason != RawReason.UNMODELED:
            return f"{name} combines too many alternatives to be decided"
        return f"{name} uses keywords at #{view.pointer or ''} in a way that this version does not decide"

    def _bad_pattern(self, message: str) -> InputError:
        for place in self.bundle.places:
            patterns = [(("patternProperties", pattern), pattern) for pattern in place.named("patternProperties")]
            for keys, pattern in [(("pattern",), place.get("pattern", "")), *patterns]:
                try:
                    jsonschema_rs.canonicalize({"pattern": pattern})
                except InvalidPattern as error:
                    return place.file.side.error("bad-schema", error.message, *place.keys, *keys)
        return self.bundle.side.error("bad-schema", message)


def _refuse_to_fetch(uri: str) -> Any:
    raise LookupError(f"{uri} is not fetched")
