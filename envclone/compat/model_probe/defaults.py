"""Defaults that are outside their field's type, as in `count: int = None`. Unless told to, pydantic does not check."""

from __future__ import annotations

import json
import math
from typing import Any

from pydantic_core import SchemaSerializer, SchemaValidator

from .factories import CONSTANT, is_harmless
from .functions import is_pydantics

Schema = dict[str, Any]


def may_be_none(core: Schema) -> bool:
    if core["type"] in ("nullable", "none", "any") or core.get("default", ...) is None:
        return True
    return (core["type"] == "default" or "function" in core) and "schema" in core and may_be_none(core["schema"])


class Default:
    """`core` is a core schema of the type "default"."""

    def __init__(self, core: Schema, config: Schema, definitions: list[Schema]) -> None:
        self._core, self._config, self._definitions = core, config, definitions
        factory = core.get("default_factory")
        self._values = [core["default"]] if "default" in core else [factory()] if factory in CONSTANT else []
        self._is_validated = core.get("validate_default", config.get("validate_default"))
        self._type = core["schema"]
        while "schema" in self._type and "function" in self._type:
            if is_pydantics(self._type["function"]["function"]):
                break
            self._type = self._type["schema"]

    def is_refused(self) -> bool:
        """Whether a message must have the field after all. What a validator makes of the default is not known."""
        is_plain = self._type is self._core["schema"]
        return bool(self._is_validated and is_plain and not all(map(self._fits, self._values)))

    def strays(self) -> list[Any]:
        """The default as JSON, if a dump can hold it although the type does not."""
        try:
            return [self._dumped(value) for value in self._values if self._is_stray(value)]
        except Exception:
            return []  # Either no dump has it, or a serializer makes it that serializer's type.

    def made_stray(self) -> str | None:
        """The type that a factory gives, if its dump does not fit. The value may differ from call to call."""
        factory: Any = self._core.get("default_factory")
        if self._values or self._is_validated or not is_harmless(factory):
            return None
        try:
            dumped = json.dumps(self._dumped(made := factory()))
        except Exception:
            return None  # Then no message has it.
        # A serializer may give a value of the right type another one, which the schema shows. NaN becomes null.
        if dumped != "null" and self._fits(made, strict=True):
            return None
        try:
            SchemaValidator(*self._arguments(self._type)).validate_json(dumped, strict=True)
        except Exception:
            return type(made).__name__
        return None

    def _is_stray(self, value: Any) -> bool:
        if isinstance(value, float) and not math.isfinite(value):
            return True
        # Validation would convert `ratio: float = "1"`, but a default is dumped as it is.
        is_unconverted = isinstance(value, str) and self._type["type"] in ("int", "float", "bool")
        return not self._is_validated and (is_unconverted or not self._fits(value))

    def _fits(self, value: Any, strict: bool | None = None) -> bool:
        try:
            SchemaValidator(*self._arguments(self._type)).validate_python(value, strict=strict)
        except Exception:
            return False
        return True

    def _dumped(self, value: Any) -> Any:
        serializer = SchemaSerializer(*self._arguments(self._core["schema"]))
        return json.loads(serializer.to_json(value, by_alias=True, warnings=False))

    def _arguments(self, core: Schema) -> tuple[Any, Any]:
        refers = self._definitions and "definition-ref" in repr(core)
        whole = {"type": "definitions", "schema": core, "definitions": self._definitions}
        return whole if refers else core, self._config
