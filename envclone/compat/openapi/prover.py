"""Putting questions to the JSON Schema checker, each once, and all within one time limit."""

from time import monotonic
from typing import Any

import jsonschema_rs

from envclone.compat.extract import Extract
from envclone.compat.json_schema import checker as json_schema
from envclone.compat.limits import Undecided
from envclone.compat.result import Compatibility
from envclone.model.errors import InputError

MOST_SECONDS = 30
SECONDS_AFTER_A_BREAK = 3
COMPATIBLE = Compatibility("compatible")


class Prover:
    def __init__(self, strict: bool) -> None:
        self.strict = strict
        self._deadline = monotonic() + MOST_SECONDS
        self._answers: dict[tuple[bytes, bytes, bool], Compatibility] = {}
        self._validators: dict[bytes, jsonschema_rs.Validator] = {}

    def hurry(self) -> None:
        """The verdict is known, and only more reasons are to be had."""
        self._deadline = min(self._deadline, monotonic() + SECONDS_AFTER_A_BREAK)

    def restart_clock(self) -> None:
        self._deadline = monotonic() + MOST_SECONDS

    def fits(self, sent: Extract, accepted: Extract) -> Compatibility:
        key = sent.digest, accepted.digest, self.strict
        if key[0] == key[1] or self._answers.get(key) == COMPATIBLE:
            return COMPATIBLE
        # Any other answer names places, and those differ between equal schemas.
        self._answers[key] = self._compare(sent, accepted, strict=self.strict)
        return self._answers[key]

    def fits_strictly(self, sent: Extract, accepted: Extract) -> Compatibility:
        return self._compare(sent, accepted, strict=True)

    def has_message(self, schema: Extract) -> bool:
        return self.fits(schema, schema.with_schema(False)).verdict == "incompatible"

    def sample(self, schema: Extract) -> Compatibility:
        """Incompatible, with a value of the schema as the witness, or compatible if it has none."""
        if (key := (schema.digest, b"", False)) not in self._answers:
            answer = self._compare(schema, schema.with_schema(False), strict=False)
            if answer.verdict == "unknown":
                answer = self._compare(schema, schema.with_schema(False), strict=True)
            self._answers[key] = answer
        return self._answers[key]

    def allows_all(self, schema: Extract, values: dict[str, Any]) -> bool:
        return self.fits(schema.with_schema(values), schema).verdict == "compatible"

    def allows(self, schema: Extract, value: Any) -> bool:
        if schema.digest not in self._validators:
            try:
                validator = jsonschema_rs.validator_for(schema.data, validate_formats=False, offline=True)
            except jsonschema_rs.ValidationError as error:
                raise Undecided(f"the schema at {schema.name} could not be analysed: {error.message:.200}") from None
            self._validators[schema.digest] = validator
        return self._validators[schema.digest].is_valid(value)

    def _compare(self, sent: Extract, accepted: Extract, *, strict: bool) -> Compatibility:
        if monotonic() > self._deadline:
            raise Undecided(f"the comparison passed its limit of {MOST_SECONDS} seconds")
        try:
            return json_schema.compare(sent, accepted, strict)
        except InputError as error:
            # An extract is valid but for its patterns, which are often written for another language's engine.
            problem = error.problems[0]
            place = f"{problem.location}: " if problem.location and problem.location.file else ""
            return Compatibility("unknown", reasons=(place + problem.message,))
