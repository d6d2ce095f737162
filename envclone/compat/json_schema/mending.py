"""Setting one break aside, so that the search goes on to the next."""

from jsonschema_rs import ValidationError

from envclone.compat.json_schema.bundle import Bundle
from envclone.compat.json_schema.explain import refusing_place
from envclone.compat.json_schema.text_rules import other_names
from envclone.compat.json_schema.translate import Translator
from envclone.compat.solver.constraints import Count, EveryMember, Properties, Required
from envclone.compat.solver.formula import NOTHING, Formula


def mended(error: ValidationError, sender: Bundle, receiver: Bundle, translator: Translator) -> Formula:
    """The messages that do not break the receiver's rule at the place of `error`."""
    named = [name for place in (*sender.places, *receiver.places) for name in place.named("properties")]

    def at(step: str | int, formula: Formula) -> Formula:
        """The items of an array, and the keys of a map, all break in the same way."""
        if isinstance(step, int):
            return Count(~formula, most=0)
        return Properties({step: formula}) if step in named else EveryMember(other_names(named, []), formula)

    formula: Formula
    if error.kind.name == "required":
        formula = Required((error.kind.as_dict()["property"],))
    elif error.kind.name in ("additionalProperties", "unevaluatedProperties"):
        formula = at(error.kind.as_dict()["unexpected"][0], NOTHING)
    else:
        place, _ = refusing_place(error, receiver)
        formula = translator.formula(place) if place and place in receiver.places else NOTHING
    for step in reversed(error.instance_path):
        formula = at(step, formula)
    return formula
