"""The values that travel as strings, and the rules on them that JSON Schema has no keyword for."""

from __future__ import annotations

import re
from typing import Any

Schema = dict[str, Any]

TEXT_TYPES = ("str", "bytes", "date", "time", "datetime", "timedelta", "uuid", "url", "multi-host-url", "decimal")
# Keys of a core schema that refuse no value of the right type.
NO_RULE = {
    *("type", "ref", "metadata", "serialization", "strict", "microseconds_precision", "now_utc_offset"),
    *("coerce_numbers_to_str", "regex_engine", "strip_whitespace", "to_lower", "to_upper", "allow_inf_nan"),
    *("default_host", "default_port", "default_path", "preserve_empty_path"),
}
DECIMAL_SENT = r"^-?[0-9]+(\.[0-9]+)?(E[+-][0-9]+)?$"
DECIMAL_READ = r"^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?$"
UNCHECKED_FORMATS = ("password", "path", "binary")
BYTES_FORMATS = {"base64": "base64url", "hex": "hex"}
LENGTHS = {"min_length": "minLength", "max_length": "maxLength"}


def text_schema(core: Schema, shown: Schema, config: Schema, *, sending: bool) -> Schema:
    """A rule with no keyword becomes a format of its own, which only a sender with the same rule is proved to meet."""
    kind = core["type"]
    if kind == "decimal":
        numbers = [branch for branch in shown.get("anyOf", ()) if branch.get("type") == "number"]
        text = _with_rules({"type": "string", "pattern": DECIMAL_READ if numbers else DECIMAL_SENT}, core, set())
        return {"anyOf": [*numbers, text]} if numbers else text
    if kind == "str":
        shown = {word: config[f"str_{key}"] for key, word in LENGTHS.items() if config.get(f"str_{key}")} | shown
    if kind == "bytes":
        encoding = config.get("ser_json_bytes" if sending else "val_json_bytes", "utf8")
        shown = shown | {"format": BYTES_FORMATS.get(encoding, "binary")}
    # The length of bytes is not counted in characters.
    return _with_rules(shown, core, set() if kind == "bytes" else {"pattern", *LENGTHS})


def correct_format(shown: Schema, *, sending: bool) -> None:
    """A UUID's version is one of the rules above, and some formats are only hints."""
    if sending and shown.get("format") == "password":
        for keyword in ("pattern", *LENGTHS.values()):
            shown.pop(keyword, None)  # A secret is dumped as stars.
    elif shown.get("format") in UNCHECKED_FORMATS:
        del shown["format"]
    elif shown.get("format", "").startswith("uuid"):
        shown["format"] = "uuid"


def _with_rules(shown: Schema, core: Schema, has_keyword: set[str]) -> Schema:
    rules = [f"{key}={core[key]}" for key in sorted(core.keys() - NO_RULE - has_keyword) if core[key] is not None]
    return shown | {"allOf": [{"format": f"{core['type']} with {rule}"} for rule in rules]} if rules else shown


def text_caveat(core: Schema, config: Schema, *, sending: bool) -> str | None:
    """What makes even the keywords that are shown untrue."""

    def setting(key: str) -> Any:
        return core.get(key, config.get(f"str_{key}"))

    pattern = core.get("pattern")
    if getattr(pattern, "flags", re.UNICODE) != re.UNICODE:
        return "has a pattern with flags"
    if sending and core["type"] == "decimal" and core.get("allow_inf_nan", config.get("allow_inf_nan")):
        return "may be NaN or infinite"
    if sending:
        changes_case = core["type"] == "str" and (setting("to_lower") or setting("to_upper"))
        return "changes case after its pattern is checked" if pattern and changes_case else None
    if core["type"] == "str" and setting("strip_whitespace") and (pattern or setting("min_length")):
        return "is stripped of white space before it is checked"
    if core.get("max_digits") is not None or core.get("decimal_places") is not None:
        return "limits its digits"
    return None
