"""One comparison of two JSON Schemas, from the search for a witness to its confirmation."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import Any

from jsonschema_rs import Validator

from envclone.compat.json_schema.bundle import Bundle
from envclone.compat.json_schema.declared import DeclaredOnly
from envclone.compat.json_schema.explain import explain, shown, telling_errors
from envclone.compat.json_schema.library import require_bearable, validator_for
from envclone.compat.json_schema.mending import mended
from envclone.compat.json_schema.translate import Translator
from envclone.compat.json_schema.twins import first_twins
from envclone.compat.limits import MOST_FURTHER_STEPS, MOST_REASONS, Budget, Undecided
from envclone.compat.result import Compatibility
from envclone.compat.solver.formula import ANYTHING, Formula, Opaque
from envclone.compat.solver.search import Search


class Comparison:
    """Every way to `unknown` is an `Undecided`."""

    def __init__(self, sender: Bundle, receiver: Bundle, strict: bool) -> None:
        self._sender, self._receiver, self._strict = sender, receiver, strict
        self._budget = Budget()
        self._asserts_formats = not strict and bool(sender.formats or receiver.formats)
        self._twins = first_twins((*sender.places, *receiver.places), self._budget)
        self._translator = Translator(self._asserts_formats, self._twins)
        self._sent = _formula(sender, self._translator)
        self._accepted = _formula(receiver, self._translator)

    def decide(self) -> Compatibility:
        if self._says_the_same():
            self._require_some_message(ANYTHING)
            return Compatibility("compatible")
        search = Search(self._budget)
        found = search.solve(self._sent, ~self._accepted)
        # Which properties are declared is costly to work out, and matters only once something seems to break.
        if not self._strict and (not self._declared.accepts(found.value, self._budget) if found else search.doubts):
            search = Search(self._budget)
            found = search.solve(self._sent, ~self._accepted, self._declared)
            if not found and not search.doubts:
                self._refuse_overlap()
        if found:
            return self._incompatible(found.value)
        if search.doubts:
            raise Undecided(search.doubts[0])
        self._require_some_message(self._declared)
        return Compatibility("compatible")

    @cached_property
    def _declared(self) -> Formula:
        return ANYTHING if self._strict else self._declared_by(self._translator)

    def _declared_by(self, translator: Translator) -> Formula:
        tells_floats = any(place.draft == 4 for place in self._receiver.places)
        return DeclaredOnly(self._sender, translator, self._budget, plain_integers=tells_floats).formula

    def _refuse_overlap(self) -> None:
        """Branches that only undeclared properties set apart allow nothing by the letter, yet they are sent."""
        union = next((place for place in self._sender.places if place.says("oneOf")), None)
        if union is None or self._sender.unfollowed or self._receiver.unfollowed:
            return
        loose = Translator(self._asserts_formats, self._twins, may_overlap=True)
        sent, accepted = (loose.formula(bundle.root) for bundle in (self._sender, self._receiver))
        if found := Search(self._budget).solve(sent, ~accepted, self._declared_by(loose)):
            raise Undecided(
                f"the receiver refuses {shown(found.value)}, which the sender rules out only because it matches two "
                f"branches of a oneOf (the first is at {union.where('oneOf')}); set them apart, or write anyOf"
            )

    def _says_the_same(self) -> bool:
        if self._sender.unfollowed is None:
            return self._sent is self._accepted
        sides = (self._sender, self._receiver)
        sent, accepted = ((side.root.keys, [repr(file.data) for file in side.files]) for side in sides)
        return sent == accepted

    def _require_some_message(self, within: Formula) -> None:
        """A sender that allows nothing is compatible with anything, and is surely a mistake."""
        search, is_empty = Search(self._budget), False
        with suppress(Undecided):  # The proof stands.
            is_empty = not self._strict and not search.solve(self._sent, within) and not search.doubts
        if is_empty:
            raise Undecided(f"{self._sender.side.name} allows no message at all, so nothing was proved")

    def _incompatible(self, witness: Any) -> Compatibility:
        self._require_bearable(witness)
        receiver = validator_for(self._receiver, asserts_formats=False)
        if self._asserts_formats and receiver.is_valid(witness):
            witness = self._refused_for_more_than_format(witness)
        sender = validator_for(self._sender, self._asserts_formats)
        if receiver.is_valid(witness) or not sender.is_valid(witness):
            raise Undecided("the schemas seem to differ, but no message was confirmed to tell them apart")
        reasons = dict.fromkeys(explain(witness, receiver, self._sender, self._receiver))
        with suppress(Undecided, RecursionError):
            for other in islice(self._further_witnesses(witness, receiver, sender), MOST_REASONS - len(reasons)):
                reasons |= dict.fromkeys(explain(other, receiver, self._sender, self._receiver))
        return Compatibility("incompatible", witness, tuple(reasons)[:MOST_REASONS])

    def _further_witnesses(self, witness: Any, receiver: Validator, sender: Validator) -> Iterator[Any]:
        """Messages that break the receiver in other places, as far as a short search finds them."""
        budget, goal = Budget(MOST_FURTHER_STEPS), [self._sent, ~self._accepted, self._declared]
        while self._receiver.unfollowed is None:
            for error in telling_errors(witness, receiver):
                goal.append(mended(error, self._sender, self._receiver, self._translator))
            if not (found := Search(budget).solve(*goal)):
                return
            self._require_bearable(witness := found.value)
            if receiver.is_valid(witness) or not sender.is_valid(witness):
                return
            yield witness

    def _require_bearable(self, witness: Any) -> None:
        for bundle in (self._sender, self._receiver):
            require_bearable(bundle, witness)

    def _refused_for_more_than_format(self, witness: Any) -> Any:
        """Not every receiver checks formats, so a message that breaks only a format is no proof."""
        lenient = _formula(self._receiver, Translator(False, self._twins))
        if found := Search(self._budget).solve(self._sent, ~lenient, ~self._accepted, self._declared):
            self._require_bearable(found.value)
            return found.value
        reasons = explain(witness, validator_for(self._receiver, asserts_formats=True), self._sender, self._receiver)
        raise Undecided("; ".join([*reasons[:1], "the verdict depends on whether the receiver checks formats"]))


def _formula(bundle: Bundle, translator: Translator) -> Formula:
    place = bundle.unfollowed
    if place is None:
        return translator.formula(bundle.root)
    why = f"{place.where()} has a dynamic or meta-schema reference that this version cannot follow"
    validator = validator_for(bundle, translator.asserts_formats)

    def accepts(value: Any) -> bool:
        require_bearable(bundle, value)
        return validator.is_valid(value)

    return Opaque(accepts, why)
