"""One definition of a file, named after a `#`."""

import json

import pytest

from envclone.compat.check import check_sides, validate_schema
from envclone.compat.side import Side
from envclone.model.errors import InputError
from tests.compat.schemas import INTEGER, NUMBER, STRING, draft, record

WHOLE, ANY_NUMBER = record(n=INTEGER), record(n=NUMBER)
EVENTS = {"$defs": {"Placed": record(n={"$ref": "#/$defs/n"}), "Paid": ANY_NUMBER, "n": INTEGER}}
META = {"$ref": "http://json-schema.org/draft-07/schema#"}

# In each, the fragment names an object whose n is an integer.
NAMED = {
    "a pointer": (EVENTS, "/$defs/Placed"),
    "a bare name": (EVENTS, "Placed"),
    "a name under definitions": (draft(4, definitions={"Placed": WHOLE}), "Placed"),
    "an anchor": ({"$defs": {"a": {"$anchor": "placed", **WHOLE}, "placed": STRING}}, "placed"),
    "a plain map of schemas": ({"Placed": WHOLE, "Paid": ANY_NUMBER}, "Placed"),
    "spaces, accents and slashes": ({"$defs": {"é a/b": WHOLE}}, "é a/b"),
    "an escaped pointer": ({"$defs": {"a b/c": WHOLE}}, "/$defs/a%20b~1c"),
    "a property of the whole": (record("a", a=WHOLE, b=STRING), "/properties/a"),
    "under an $id": ({"$id": "https://schemas.invalid/events", **EVENTS}, "Placed"),
    "beside a root reference in draft 7": (draft(7, **{"$ref": "#/$defs/Paid"}, **EVENTS), "Placed"),
    "beside what is out of reach": ({"$defs": {"Placed": WHOLE, "far": {"$ref": "gone.json"}}}, "Placed"),
}

NOTHING_NAMED = {
    "a slip": ("Plaecd", "did you mean 'Placed'"),
    "a pointer with a slip": ("/$defs/Plaecd", "/$defs/Placed"),
    "the map of definitions": ("/$defs", "names no schema"),
    "a map of properties": ("/$defs/Paid/properties", "names no schema"),
    "a keyword's value": ("/$defs/n/type", "names no schema"),
}


@pytest.fixture
def part(tmp_path):
    def part(document, fragment):
        (tmp_path / "events.json").write_text(json.dumps(document, indent=1))
        return Side(tmp_path / "events.json", fragment=fragment, naming=lambda path: path.name)

    return part


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize(("document", "fragment"), NAMED.values(), ids=NAMED.keys())
def test_the_part_is_the_schema(document, fragment, strict, part):
    side = part(document, fragment)
    assert check_sides(side, Side(ANY_NUMBER), None, strict).verdict == "compatible"
    assert check_sides(side, Side(record(n=STRING)), None, strict).witness == {"n": 0}
    result = check_sides(Side(ANY_NUMBER), side, None, strict)
    assert result.witness == {"n": 0.5}
    assert "(events.json:" in result.reasons[0]


@pytest.mark.parametrize("other", [{}, {"patternProperties": {"^x": META}}], ids=["plain", "with an opaque reference"])
def test_two_parts_of_one_file_are_not_the_same(other, part):
    document = {"$defs": {"a": STRING | other, "b": INTEGER | other}}
    assert check_sides(part(document, "a"), part(document, "b"), None, strict=False).verdict == "incompatible"


def test_only_the_part_is_searched_for_slips(part):
    document = {"$defs": {"good": WHOLE, "slip": {"type": "object", "requried": ["n"]}}}
    assert check_sides(Side(WHOLE), part(document, "good"), None, strict=False).verdict == "compatible"
    assert check_sides(Side(WHOLE), part(document, "slip"), None, strict=False).verdict == "unknown"


@pytest.mark.parametrize(("fragment", "words"), NOTHING_NAMED.values(), ids=NOTHING_NAMED.keys())
def test_a_fragment_that_names_nothing_is_bad_input(fragment, words, part):
    with pytest.raises(InputError) as raised:
        validate_schema(part(EVENTS, fragment))
    assert words in raised.value.problems[0].message
