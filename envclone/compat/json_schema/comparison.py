"""One comparison of two JSON Schemas, from the quick proof to the search for a witness."""

from functools import cached_property
from typing import Any

from jsonschema_rs.canonical import CanonicalizationError, Containment, Satisfiability

from envclone.compat.json_schema.bundle import Bundle
from envclone.compat.json_schema.declared import DeclaredOnly
from envclone.compat.json_schema.explain import explain
from envclone.compat.json_schema.reading import Reading
from envclone.compat.limits import Budget, Undecided
from envclone.compat.result import Compatibility
from envclone.compat.solver.formula import ANYTHING, Formula
from envclone.compat.solver.search import Search


class Comparison:
    """Every way to `unknown` is an `Undecided`."""

    def __init__(self, sender: Bundle, receiver: Bundle, strict: bool) -> None:
        self._strict = strict
        self._budget = Budget()
        self._sender = Reading(sender, asserts_formats=not strict)
        self._receiver = Reading(receiver, asserts_formats=not strict)

    def decide(self) -> Compatibility:
        if self._library_proves():
            if self._sender.canonical.satisfiability() != Satisfiability.YES:
                self._require_some_message(ANYTHING)
            return Compatibility("compatible")
        search = Search(self._budget)
        if found := search.find(self._sender.formula, ~self._receiver.formula, self._declared):
            return self._incompatible(found.value)
        if search.doubts:
            raise Undecided(search.doubts[0])
        self._require_some_message(self._declared)
        return Compatibility("compatible")

    @cached_property
    def _declared(self) -> Formula:
        return ANYTHING if self._strict else DeclaredOnly(self._sender, self._budget).formula

    def _library_proves(self) -> bool:
        try:
            return self._receiver.canonical.covers(self._sender.canonical) == Containment.YES
        except CanonicalizationError:
            # It cannot analyse some schemas at all. A schema still covers itself.
            sent, accepted = ([repr(f.data) for f in side.bundle.files] for side in (self._sender, self._receiver))
            return sent == accepted

    def _require_some_message(self, within: Formula) -> None:
        """A sender that allows nothing is compatible with anything, and is surely a mistake."""
        search = Search(self._budget)
        if not self._strict and not search.find(self._sender.formula, within) and not search.doubts:
            raise Undecided(f"{self._sender.bundle.side.name} allows no message at all, so nothing was proved")

    def _incompatible(self, witness: Any) -> Compatibility:
        plain = self._receiver if self._strict else Reading(self._receiver.bundle, asserts_formats=False)
        if not self._strict and plain.validator.is_valid(witness):
            # Only a format refuses it, and not every receiver checks formats. Look for a message that all refuse.
            goal = (self._sender.formula, ~plain.formula, ~self._receiver.formula, self._declared)
            if not (found := Search(self._budget).find(*goal)):
                raise Undecided(self._format_doubt(witness))
            witness = found.value
        if not self._sender.validator.is_valid(witness) or plain.validator.is_valid(witness):
            raise Undecided("the schemas seem to differ, but no message was confirmed to tell them apart")
        return Compatibility("incompatible", witness, explain(witness, self._sender.bundle, plain))

    def _format_doubt(self, witness: Any) -> str:
        reason = next(iter(explain(witness, self._sender.bundle, self._receiver)), "$")
        return f"{reason}; that matters if the receiver checks formats, so state the format on the sender too"
