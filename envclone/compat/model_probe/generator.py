"""pydantic's JSON Schema, corrected to what `model_dump_json` writes and what `model_validate_json` accepts."""

from __future__ import annotations

import enum
import inspect
from functools import partial
from itertools import combinations
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaMode

from .defaults import Default, may_be_none
from .fields import accepted_paths, one_is_present, paths_of, sent_name
from .functions import full_name, is_pydantics, is_shown_in_schema, short_name, without_cosmetics
from .lines import PLACE, place_of
from .scalars import TEXT_TYPES, correct_format, text_caveat, text_schema

Schema = dict[str, Any]

CLASSES = ("model", "dataclass", "typed-dict")
HOLD_FIELDS = ("model-fields", "dataclass-args", "typed-dict")
# The other kinds of core schema whose JSON Schema shows all that they check. A kind that is not listed is a caveat.
FULLY_SHOWN = {
    *("any", "none", "bool", "int", "float", "literal", "enum", "list", "tuple", "tuple-positional", "tuple-variable"),
    *("deque", "generator", "named-tuple", "named-tuple-field", "call", "arguments", "nullable", "union"),
    *("lax-or-strict", "json-or-python", "custom-error", "definitions", "definition-ref", "is-instance"),
    *("model-field", "dataclass-field", "typed-dict-field", "computed-field", "missing-sentinel"),
}
# How a secret is dumped, whatever it holds.
STARS = {"type": "str", "metadata": {"pydantic_js_updates": {"format": "password"}}}
PRIVATE_HOOKS = ("_named_required_fields_schema", "_update_class_schema")


class Opaque(BaseException):
    """What is sent cannot be told. pydantic would skip a union's choice on some kinds of `Exception`."""


class WireSchema(GenerateJsonSchema):
    def __init__(self, sending: bool) -> None:
        self.sending = sending
        self.caveats: list[tuple[str, Any]] = []
        self.warnings: list[tuple[str, Any]] = []
        self._class: Schema = {}
        self._field: str | None = None
        self._core_definitions: list[Schema] = []
        super().__init__(by_alias=False)

    @property
    def mode(self) -> JsonSchemaMode:
        return "serialization" if self.sending else "validation"

    @property
    def _settings(self) -> Schema:
        return self._class.get("config") or {}

    def _note(self, text: str) -> tuple[str, Any]:
        cls = self._class.get("cls")
        subject = ".".join(filter(None, (cls and cls.__name__, self._field))) or "the type"
        return f"{subject} {text}", place_of(cls, self._field)

    def _caveat(self, text: str) -> None:
        self.caveats.append(self._note(text))

    def build_schema_type_to_method(self) -> Any:
        if not all(hasattr(GenerateJsonSchema, hook) for hook in PRIVATE_HOOKS):
            raise Opaque("this version of pydantic is not one that envclone can read", None)
        return {kind: partial(self._corrected, show) for kind, show in super().build_schema_type_to_method().items()}

    def generate_inner(self, schema: Any) -> Schema:
        outer = self._class, self._field
        if schema["type"] == "function-wrap" and is_shown_in_schema(schema) and "serialization" in schema:
            # Some versions would show a URL as any string.
            schema = {
                key: value for key, value in schema.items() if key != "serialization" or value["type"] != "to-string"
            }
        if self.sending and "._serialize_secret" in full_name(schema.get("serialization", {}).get("function")):
            schema = STARS | {key: schema[key] for key in schema.keys() & {"ref"}}
        if schema["type"] == "definitions":
            self._core_definitions += schema["definitions"]
        if cls := _class_schema(schema):
            self._class, self._field = cls, None
        try:
            if self.sending and "serialization" in schema:
                self._require_known_output(schema["serialization"])
            if not self.sending and schema["type"].startswith("function-") and not is_shown_in_schema(schema):
                self._caveat(f"is checked by the validator {short_name(schema['function']['function'])}")
            shown = super().generate_inner({**schema, "metadata": without_cosmetics(schema.get("metadata") or {})})
        finally:
            self._class, self._field = outer
        correct_format(shown, sending=self.sending)
        skips_none = schema.get("serialization", {}).get("when_used", "").endswith("unless-none")
        if self.sending and skips_none and may_be_none(schema):
            return {"anyOf": [shown, {"type": "null"}]}
        return shown

    def _require_known_output(self, serializer: Schema) -> None:
        if serializer["type"] == "any" or ".SerializeAsAny." in full_name(serializer.get("function")):
            self._caveat("is serialized as whatever it holds, which may be a subclass")
        elif "function" in serializer and not is_pydantics(serializer["function"]):
            returns = serializer.get("return_schema", {"type": "any"})
            if returns["type"] == "dict" and self._field is None:
                returns = returns.get("values_schema", {"type": "any"})
            if returns["type"] == "any":
                name = short_name(serializer["function"])
                raise Opaque(*self._note(f"is written by the serializer {name}; give that a precise return type"))

    def _update_class_schema(self, *args: Any, **kwargs: Any) -> None:
        """It would add `json_schema_extra`. What `extra` means is added with the fields."""

    def _corrected(self, show: Any, core: Schema) -> Schema:
        kind = core["type"]
        if kind.startswith("function-"):
            return self._validated(show, core)
        if kind == "default":
            return self._with_default(core)
        shown: Schema = show(core)
        if kind in CLASSES or kind in HOLD_FIELDS:
            return self._object(core, shown)
        if kind in TEXT_TYPES:
            if caveat := text_caveat(core, self._settings, sending=self.sending):
                self._caveat(caveat)
            return text_schema(core, shown, self._settings, sending=self.sending)
        if kind in ("dict", "ordered-dict"):
            return self._mapping(core, shown)
        if kind == "tagged-union":
            return self._tagged(core, shown)
        if kind in ("set", "frozenset"):
            if not self.sending and core.get("min_length", 0) < 2:
                del shown["uniqueItems"]  # Repeats are dropped, not refused.
            if not self.sending and not self._is_scalar(shown.get("items") or {}):
                self._caveat("takes only items that can be hashed")
        elif self.sending and kind == "enum" and issubclass(core["cls"], enum.Flag):
            self._caveat("is a flag, whose members can be combined")
        elif not self.sending and kind not in FULLY_SHOWN:
            self._caveat(f"is validated as {kind!r}")
        return shown

    def _is_scalar(self, shown: Schema) -> bool:
        shown = self._resolved(shown)
        if "anyOf" in shown:
            return all(map(self._is_scalar, shown["anyOf"]))
        return shown.get("type") in ("string", "integer", "number", "boolean", "null")

    def _validated(self, show: Any, core: Schema) -> Schema:
        if not self.sending and not is_shown_in_schema(core) and core["type"] != "function-after":
            return {}  # It sees the message first, and may repair what the type would refuse.
        return dict(show(core))

    def _with_default(self, core: Schema) -> Schema:
        shown = self.generate_inner(core["schema"])
        if not self.sending:
            return shown
        default = Default(core, self._settings, self._core_definitions)
        if made := default.made_stray():
            self._caveat(f"has a default_factory whose {made} is outside its type")
        strays = default.strays()
        return {"anyOf": [shown, *({"const": stray} for stray in strays)]} if strays else shown

    def _object(self, core: Schema, shown: Schema) -> Schema:
        if core["type"] in HOLD_FIELDS:
            extra = core.get("extra_behavior") or self._settings.get("extra_fields_behavior")
            if extra == "allow":
                shown.setdefault("additionalProperties", True)
            elif extra == "forbid" or self.sending:
                shown["additionalProperties"] = False
        if not self.sending:
            hook = core.get("post_init") and getattr(core["cls"], "model_post_init", core["cls"])
            if core.get("custom_init") or (hook and not is_pydantics(inspect.unwrap(hook))):
                self._caveat("runs code of its own when it is made")
            if "extras_keys_schema" in core:
                self._caveat("limits the names of its extra fields")
        return shown | {PLACE: place_of(self._class.get("cls"))}

    def _named_required_fields_schema(self, named_required_fields: Any) -> Schema:
        properties: Schema = {}
        required, rules = [], []
        for name, is_required, field in named_required_fields:
            self._field = name
            shown = self.generate_inner(field) | {PLACE: place_of(self._class.get("cls"), name)}
            names = [self._sent_name(name, field)] if self.sending else self._accepted_names(name, field, properties)
            for each in names:
                properties[each] = {"allOf": [properties[each], shown]} if properties.get(each) else shown
            if names and self._is_always_there(field, is_required):
                required += names if len(names) == 1 else []
                rules += [one_is_present(names)] if len(names) > 1 else []
            if self._settings.get("extra_fields_behavior") == "forbid":
                rules += [{"not": {"required": list(pair)}} for pair in combinations(names, 2)]
        self._field = None
        parts = {"required": list(dict.fromkeys(required)), "allOf": rules}
        return {"type": "object", "properties": properties} | {key: part for key, part in parts.items() if part}

    def _is_always_there(self, field: Schema, is_required: bool) -> bool:
        inner = field.get("schema", {})
        if is_required or inner.get("type") != "default":
            return is_required
        if self.sending:
            is_missing = "MISSING" in repr(inner.get("default")) and not isinstance(inner["default"], str)
            return not is_missing and field.get("serialization_exclude_if") is None
        return Default(inner, self._settings, self._core_definitions).is_refused()

    def _sent_name(self, name: str, field: Schema) -> str:
        alias, by_alias = sent_name(name, field), self._settings.get("serialize_by_alias")
        if alias != name and by_alias is None:
            text = f"is taken to be sent as {alias!r}, which needs by_alias=True; set serialize_by_alias to be sure"
            self.warnings.append(self._note(text))
        return name if by_alias is False else alias

    def _accepted_names(self, name: str, field: Schema, properties: Schema) -> list[str]:
        paths = accepted_paths(name, field, self._settings)
        if all(len(path) == 1 for path in paths):
            return [path[0] for path in paths]
        self._caveat("is read through an AliasPath")
        for path in paths:
            properties.setdefault(path[0], {})
        return []

    def _mapping(self, core: Schema, shown: Schema) -> Schema:
        """pydantic leaves out most of what it asks of a key."""
        keys = core.get("keys_schema", {"type": "any"})
        names = self.generate_inner(keys)
        values = self.generate_inner(core.get("values_schema", {"type": "any"}))
        mapping: Schema = {key: shown[key] for key in ("type", "minProperties", "maxProperties") if key in shown}
        if names == {"type": "integer"}:
            mapping["propertyNames"] = {"pattern": "^-?[0-9]+$"}
        elif self._resolved(names).get("type") == "string":
            mapping |= {"propertyNames": names} if names != {"type": "string"} else {}
        elif names and not self.sending:
            self._caveat("has keys that are not strings")
        return mapping | {"additionalProperties": values or True}

    def _resolved(self, shown: Schema) -> Schema:
        return self.definitions.get(self.json_to_defs_refs[shown["$ref"]], {}) if "$ref" in shown else shown

    def _tagged(self, core: Schema, shown: Schema) -> Schema:
        union, tag = {"anyOf": shown["oneOf"]}, core["discriminator"]
        if self.sending:
            return union
        if callable(tag):
            self._caveat(f"is told apart by the function {short_name(tag)}")
            return union
        # The tag must be sent even where its field has a default.
        return union | {"allOf": [one_is_present([path[0] for path in paths_of(tag)])]}


def _class_schema(core: Schema) -> Schema | None:
    """The class that this is, perhaps inside its model validators, which hold its `ref` for it."""
    if "ref" in core:
        while core["type"].startswith("function-") and "schema" in core:
            core = core["schema"]
    return core if core["type"] in CLASSES else None
