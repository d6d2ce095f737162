"""Whether a receiver can read every value of one parameter, header or form field. It all travels as text."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from envclone.compat.extract import Extract
from envclone.compat.limits import Undecided
from envclone.compat.openapi import wire
from envclone.compat.openapi.findings import contrast
from envclone.compat.openapi.model import Parameter
from envclone.compat.openapi.outline import SCALARS, core, kinds, literals
from envclone.compat.openapi.prover import COMPATIBLE, Prover
from envclone.compat.result import Compatibility

TEXT = {"type": "string"}
SCALAR = {"type": ["string", "number", "boolean"]}
DIGITS, WHOLE = ({"type": "string", "pattern": pattern} for pattern in ("^[0-9]+$", "^-?[0-9]+$"))
COUNT, INTEGER = {"type": "integer", "minimum": 0}, {"type": "integer"}
# A receiver that allows all of the first also reads all of the second.
SPELLINGS = ((TEXT, SCALAR), (WHOLE, INTEGER), (DIGITS, COUNT), (INTEGER, WHOLE), (COUNT, DIGITS))
PROBES = (-1, 0.5, 2**31 - 1, 2**63 - 1, 10**300, "x", "9" * 30)


@dataclass(frozen=True)
class Value:
    """A parameter, with its schema as that end sees it."""

    parameter: Parameter
    schema: Extract


class ValueComparison:
    """The witness of its result is the sender's value, as JSON."""

    def __init__(self, sent: Value, read: Value, prover: Prover) -> None:
        self._sent, self._read, self._prover = sent.parameter, read.parameter, prover
        self._schema, self._accepted = sent.schema, read.schema
        self._read_kinds = kinds(read.schema)

    def decide(self) -> Compatibility:
        if wire.has_content(self._sent) or wire.has_content(self._read):
            return self._with_content()
        if wire.prefix(self._sent) != wire.prefix(self._read):
            return self._written_otherwise(self._schema)
        results = list(self._by_kind())
        ranked = (each for verdict in ("incompatible", "unknown") for each in results if each.verdict == verdict)
        return next(ranked, COMPATIBLE)

    def _with_content(self) -> Compatibility:
        if self._sent.style == self._read.style:
            return self._prover.fits(self._schema, self._accepted)
        if not wire.has_content(self._read) and self._prover.allows_all(self._accepted, TEXT):
            return COMPATIBLE
        if "object" in kinds(self._schema):
            return self._written_otherwise(self._only({"type": "object"}))
        raise Undecided(self._styles())

    def _by_kind(self) -> Iterator[Compatibility]:
        sent_kinds = kinds(self._schema)
        if sent_kinds & SCALARS:
            yield self._scalars(self._only({**SCALAR, **({"minLength": 1} if self._sent.location == "path" else {})}))
        if "array" in sent_kinds:
            yield self._arrays(self._only({"type": "array"}))
        if "object" in sent_kinds:
            yield self._objects(self._only({"type": "object"}))

    def _only(self, limit: dict[str, Any]) -> Extract:
        schema = core(self._schema)
        if "minLength" not in limit and schema.get("type") in ("string", "integer", "number", "boolean", limit["type"]):
            return self._schema.with_schema(schema)
        return self._schema.with_schema({"allOf": [schema, limit]})

    def _scalars(self, sent: Extract) -> Compatibility:
        if self._read_kinds & SCALARS or "array" not in self._read_kinds:
            return self._as_text(sent)
        result = self._as_text(sent.with_schema({"type": "array", "items": sent.schema, "minItems": 1, "maxItems": 1}))
        between = wire.delimiter(self._read)
        if result.verdict != "compatible" or between is None:
            return result
        # The receiver splits the text, so a delimiter in it makes other items.
        split = sent.with_schema({"allOf": [sent.schema, {"type": "string", "pattern": f"[{between}]"}]})
        sample = self._prover.sample(split)
        if sample.verdict == "compatible" or self._prover.allows_all(self._accepted, {"type": "array", "items": TEXT}):
            return result
        if sample.verdict == "incompatible" and not self._is_read(sample.witness):
            return self._refused(sample.witness)
        raise Undecided(contrast(f"may send {between!r} in it", self._sent.node, "splits it there", self._read.node))

    def _arrays(self, sent: Extract) -> Compatibility:
        reads_arrays, between = "array" in self._read_kinds, wire.delimiter(self._sent)
        if reads_arrays and between == wire.delimiter(self._read):
            return self._as_text(sent)
        if not reads_arrays and between and self._prover.allows_all(self._accepted, TEXT):
            return COMPATIBLE
        several = self._prover.sample(sent.with_schema({"allOf": [sent.schema, {"minItems": 2}]}))
        if several.verdict == "compatible":
            return self._as_text(sent if reads_arrays else sent.with_schema(core(sent).get("items", TEXT)))
        if several.verdict == "unknown":
            return several
        if reads_arrays:
            return replace(several, reasons=(self._styles(),))
        reason = contrast("may send several values", self._sent.node, "reads only one", self._read.node)
        if self._is_read(several.witness):
            raise Undecided(reason)
        return replace(several, reasons=(reason,))

    def _objects(self, sent: Extract) -> Compatibility:
        written, read = ((each.style, each.explode or each.style == "deepObject") for each in (self._sent, self._read))
        if written != read:
            return self._written_otherwise(sent)
        return fits_as_fields(sent, self._accepted, self._prover)

    def _as_text(self, sent: Extract) -> Compatibility:
        result = self._prover.fits(sent, self._accepted)
        if result.verdict != "incompatible" or not self._is_read(result.witness):
            return result
        result = self._prover.fits(sent, self._widened(self._accepted, sent))
        if result.verdict == "compatible":
            return result
        probes = [*PROBES, *([probe] for probe in PROBES), *([result.witness] if result.witness is not None else ())]
        for value in reversed(probes):
            if self._prover.allows(sent, value) and not self._is_read(value):
                return self._refused(value)
        reason = contrast("writes one type", self._sent.node, "reads another", self._read.node)
        raise Undecided(f"{reason}, and not every such text was shown to be read")

    def _widened(self, accepted: Extract, sent: Extract) -> Extract:
        """With the values of other types whose text it reads."""
        if isinstance((array := core(accepted)).get("items"), dict) and "array" in kinds(sent):
            items = self._widened(accepted.with_schema(array["items"]), sent.with_schema(core(sent).get("items", {})))
            return accepted.with_schema({**array, "items": items.schema})
        others = [spelt for allowed, spelt in SPELLINGS if self._prover.allows_all(accepted, allowed)]
        texts = map(wire.text_of, (True, False, *literals(sent), *literals(accepted)))
        pairs = ([text, wire.parsed(text)] for text in dict.fromkeys(texts))
        listed = [
            value for pair in pairs if any(self._prover.allows(accepted, each) for each in pair) for value in pair
        ]
        return accepted.with_schema({"anyOf": [accepted.schema, *others, {"enum": listed} if listed else False]})

    def _is_read(self, value: Any) -> bool:
        readings = wire.readings([text for _, text in wire.spell(value, self._sent)], self._read)
        meant = (each for each in readings if not isinstance(each, list) or "array" in self._read_kinds)
        return any(self._prover.allows(self._accepted, reading) for reading in meant)

    def _refused(self, value: Any) -> Compatibility:
        does = f"may send {json.dumps(value):.60}"
        return Compatibility("incompatible", value, (contrast(does, self._sent.node, "refuses it", self._read.node),))

    def _written_otherwise(self, sent: Extract) -> Compatibility:
        sample = self._prover.sample(sent.with_schema({"allOf": [sent.schema, {"minProperties": 1}]}))
        return sample if sample.verdict == "compatible" else replace(sample, reasons=(self._styles(),))

    def _styles(self) -> str:
        written, read = (
            f"as {each.style}"
            if wire.has_content(each)
            else f"in style {each.style}, explode {wire.text_of(each.explode)}"
            for each in (self._sent, self._read)
        )
        return contrast(f"writes it {written}", self._sent.node, f"reads it {read}", self._read.node)


def fits_as_fields(sent: Extract, accepted: Extract, prover: Prover) -> Compatibility:
    """For an object whose members travel as text, a witness counts only if no reading of them is allowed."""
    result = prover.fits(sent, accepted)
    if result.verdict == "incompatible" and isinstance(result.witness, dict):
        texts = {
            key: each if isinstance(each, dict | list) else wire.text_of(each) for key, each in result.witness.items()
        }
        typed = {key: wire.parsed(each) if isinstance(each, str) else each for key, each in texts.items()}
        mixed = ({**result.witness, key: reading[key]} for reading in (texts, typed) for key in texts)
        if any(prover.allows(accepted, reading) for reading in (texts, typed, *mixed)):
            raise Undecided(f"{result.reasons[0]}; as text it may still be read")
    return result
