"""One comparison of two JSON Schemas, from the quick proof to the search for a witness."""

from functools import cached_property
from typing import Any

from envclone.compat.json_schema.bundle import Bundle
from envclone.compat.json_schema.declared import DeclaredOnly
from envclone.compat.json_schema.explain import explain
from envclone.compat.json_schema.library import proves_inclusion, validator_for
from envclone.compat.json_schema.translate import Translator
from envclone.compat.limits import Budget, Undecided
from envclone.compat.result import Compatibility
from envclone.compat.solver.formula import ANYTHING, Formula, Opaque
from envclone.compat.solver.search import Search


class Comparison:
    """Every way to `unknown` is an `Undecided`."""

    def __init__(self, sender: Bundle, receiver: Bundle, strict: bool) -> None:
        self._sender, self._receiver, self._strict = sender, receiver, strict
        self._budget = Budget()
        self._asserts_formats = not strict and bool(sender.formats or receiver.formats)
        self._translator = Translator(self._asserts_formats)
        self._sent = _formula(sender, self._translator)
        self._accepted = _formula(receiver, self._translator)

    def decide(self) -> Compatibility:
        if self._is_quickly_proved():
            self._require_some_message(ANYTHING)
            return Compatibility("compatible")
        search = Search(self._budget)
        if found := search.solve(self._sent, ~self._accepted, self._declared):
            return self._incompatible(found.value)
        if search.doubts:
            raise Undecided(search.doubts[0])
        self._require_some_message(self._declared)
        return Compatibility("compatible")

    @cached_property
    def _declared(self) -> Formula:
        return ANYTHING if self._strict else DeclaredOnly(self._sender, self._translator, self._budget).formula

    def _is_quickly_proved(self) -> bool:
        sent, accepted = ([repr(file.data) for file in side.files] for side in (self._sender, self._receiver))
        return sent == accepted or (not self._asserts_formats and proves_inclusion(self._sender, self._receiver))

    def _require_some_message(self, within: Formula) -> None:
        """A sender that allows nothing is compatible with anything, and is surely a mistake."""
        search = Search(self._budget)
        if not self._strict and not search.solve(self._sent, within) and not search.doubts:
            raise Undecided(f"{self._sender.side.name} allows no message at all, so nothing was proved")

    def _incompatible(self, witness: Any) -> Compatibility:
        receiver = validator_for(self._receiver, asserts_formats=False)
        if self._asserts_formats and receiver.is_valid(witness):
            witness = self._refused_for_more_than_format(witness)
        if receiver.is_valid(witness) or not validator_for(self._sender, self._asserts_formats).is_valid(witness):
            raise Undecided("the schemas seem to differ, but no message was confirmed to tell them apart")
        return Compatibility("incompatible", witness, explain(witness, receiver, self._sender, self._receiver))

    def _refused_for_more_than_format(self, witness: Any) -> Any:
        """Not every receiver checks formats, so a message that breaks only a format is no proof."""
        lenient = _formula(self._receiver, Translator(asserts_formats=False))
        if found := Search(self._budget).solve(self._sent, ~lenient, ~self._accepted, self._declared):
            return found.value
        reasons = explain(witness, validator_for(self._receiver, asserts_formats=True), self._sender, self._receiver)
        raise Undecided("; ".join([*reasons[:1], "the verdict depends on whether the receiver checks formats"]))


def _formula(bundle: Bundle, translator: Translator) -> Formula:
    place = bundle.unfollowed
    if place is None:
        return translator.formula(bundle.root)
    why = f"{place.file.side.place(*place.keys)} has a dynamic or meta-schema reference that this version cannot follow"
    return Opaque(validator_for(bundle, translator.asserts_formats).is_valid, why)
