"""What OpenAPI adds to JSON Schema, and the mistakes that other checkers have made."""

import pytest

from envclone.compat.check import check_compat
from tests.compat.openapi.documents import (
    BREAKS,
    FITS,
    INTEGER,
    NUMBER,
    STRING,
    UNKNOWN,
    api,
    array,
    content,
    gives,
    record,
    ref,
    takes,
)

INT32, INT64 = ({**INTEGER, "format": name} for name in ("int32", "int64"))
READ_ONLY = {**INTEGER, "readOnly": True}
PETS = {"Cat": record("kind", kind=STRING, lives=INTEGER), "Dog": record("kind", kind=STRING, tricks=INTEGER)}
LOOSE = {"oneOf": [record(a=STRING), record(b=STRING)]}


def pets(*names, **mapping):
    union = {"oneOf": list(map(ref, names)), "discriminator": {"propertyName": "kind", "mapping": mapping}}
    return takes(union, schemas=PETS)


def family(**heirs):
    parent = {**record("kind", kind=STRING), "discriminator": {"propertyName": "kind"}}
    return gives(
        ref("Pet"), schemas={"Pet": parent} | {name: {"allOf": [ref("Pet"), own]} for name, own in heirs.items()}
    )


def tree(leaf):
    return gives(ref("A"), schemas={"A": {"allOf": [ref("B")]}, "B": record(leaf=leaf, more=array(ref("A")))})


CASES = {
    "a reply becomes nullable": (gives(STRING), gives({**STRING, "nullable": True}), BREAKS),
    "nullable beside a reference": (
        gives(STRING),
        gives({**ref("A"), "nullable": True}, schemas={"A": STRING}),
        BREAKS,
    ),
    "3.1 has no nullable": (gives(STRING), gives({**STRING, "nullable": True}, version="3.1.0"), UNKNOWN),
    "a boolean exclusiveMinimum": (
        takes({**NUMBER, "minimum": 0, "exclusiveMinimum": True}),
        takes({**NUMBER, "exclusiveMinimum": 0}, version="3.1.0"),
        FITS,
    ),
    "3.0 ignores what is beside a reference": (
        takes(STRING),
        takes({**ref("A"), "maxLength": 1}, schemas={"A": STRING}),
        FITS,
    ),
    "3.1 does not": (
        takes(STRING),
        takes({**ref("A"), "maxLength": 1}, schemas={"A": STRING}, version="3.1.0"),
        BREAKS,
    ),
    "int64 to int32": (takes(INT64), takes(INT32), BREAKS),
    "int32 to int64": (takes(INT32), takes(INT64), FITS),
    "a small int64 to int32": (takes({**INT64, "minimum": 0, "maximum": 9}), takes(INT32), FITS),
    "readOnly is not required of a request": (takes(record(a=STRING)), takes(record("id", id=READ_ONLY)), FITS),
    "readOnly is not sent": (takes(record(id=READ_ONLY)), takes(record(id=STRING)), FITS),
    "readOnly is required of a reply": (gives(record("id", id=READ_ONLY)), gives(record(id=READ_ONLY)), BREAKS),
    "readOnly in another part": (
        takes(record(a=STRING)),
        takes({"allOf": [ref("A"), record(id=READ_ONLY)]}, schemas={"A": {"required": ["id"]}}),
        FITS,
    ),
    "readOnly in another part hides no break": (
        takes(record(x={"allOf": [ref("A"), record(id=READ_ONLY, a=STRING)]}), schemas={"A": {"required": ["id"]}}),
        takes(record(x=record(a=INTEGER))),
        BREAKS,
    ),
    "writeOnly is not given": (
        gives(record("a", a=STRING)),
        gives(record("a", a={**STRING, "writeOnly": True})),
        BREAKS,
    ),
    "a discriminator tells like branches apart": (pets("Cat"), pets("Dog", "Cat"), FITS),
    "a branch is gone": (pets("Cat", "Dog"), pets("Cat"), BREAKS),
    "a tag is mapped anew": (pets("Cat", cat="Cat"), pets("Cat", feline="#/components/schemas/Cat"), BREAKS),
    "an heir changes": (family(Cat=record(lives=INTEGER)), family(Cat=record(lives=STRING)), BREAKS),
    "a new heir": (family(Cat=record(a=STRING)), family(Cat=record(a=STRING), Dog=record(b=STRING)), BREAKS),
    "the client reads only the parent": (gives(record("kind", kind=STRING)), family(Cat=record(a=STRING)), FITS),
    "overlapping branches hide no break": (gives(record(x=STRING)), gives(record(x=LOOSE)), BREAKS),
    "overlapping branches in another order": (gives(LOOSE), gives({"oneOf": LOOSE["oneOf"][::-1]}), FITS),
    "a pattern for another engine": (takes(STRING), takes({**STRING, "pattern": "(?<"}), UNKNOWN),
    "a remote schema": (takes(STRING), takes({"$ref": "https://schemas.invalid/a.json"}), UNKNOWN),
    "a misspelt keyword": (gives({**record(a=STRING), "requierd": ["a"]}), gives(record(b=STRING)), UNKNOWN),
    "properties without their keyword": (gives({"id": STRING}), gives(record(b=STRING)), UNKNOWN),
    "a sample in the place of a schema": (gives({"total": 3}), gives(record(b=STRING)), UNKNOWN),
    "a tag that is no text hides no break": (
        gives(record(x=record(lives=STRING))),
        gives(
            record(x={"oneOf": [ref("A")], "discriminator": {"propertyName": "kind"}}),
            schemas={"A": record(kind=INTEGER, lives=INTEGER)},
        ),
        BREAKS,
    ),
    "a recursive reference": (
        takes(array(array(STRING))),
        takes({"$recursiveAnchor": True, **array({"$recursiveRef": "#"})}, version="3.1.0"),
        BREAKS,
    ),
    "an anchor": (
        takes(STRING),
        takes({"$ref": "#a"}, schemas={"A": {"$anchor": "a", **INTEGER}}, version="3.1.0"),
        BREAKS,
    ),
}
PEERS_MISTAKES = {
    "oasdiff#280: a type changes in the items of a reply": (
        gives(array(ref("A")), schemas={"A": record(a=STRING)}),
        gives(array(ref("A")), schemas={"A": record(a=INTEGER)}),
        BREAKS,
    ),
    "oasdiff#314: a property becomes optional under oneOf": (
        gives({"oneOf": [ref("A")]}, schemas={"A": record("a", a=STRING)}),
        gives({"oneOf": [ref("A")]}, schemas={"A": record(a=STRING)}),
        BREAKS,
    ),
    "oasdiff#610: a reply gains a branch": (
        gives({"oneOf": [record("a", a=STRING)]}),
        gives({"oneOf": [record("a", a=STRING), record("b", b=STRING)]}),
        BREAKS,
    ),
    "openapi-diff#124: circular references": (tree(NUMBER), tree(INTEGER), FITS),
    "openapi-diff#124: and a break among them": (tree(INTEGER), tree(NUMBER), BREAKS),
    "openapi-diff#192: a schema is split with allOf": (
        gives(record("a", "b", a=STRING, b=STRING)),
        gives({"allOf": [ref("A"), record("b", b=STRING)]}, schemas={"A": record("a", a=STRING)}),
        FITS,
    ),
    "openapi-diff#346: required beside allOf": (
        takes({"allOf": [record(a=STRING)]}),
        takes({"allOf": [record(a=STRING)], "required": ["a"]}),
        BREAKS,
    ),
    "openapi-diff#490: a closed request gains an optional property": (
        takes({**record(a=STRING), "additionalProperties": False}),
        takes({**record(a=STRING, b=STRING), "additionalProperties": False}),
        FITS,
    ),
    "openapi-diff#528: a type changes in 3.1": (
        takes(record(a=STRING), version="3.1.0"),
        takes(record(a=INTEGER), version="3.1.0"),
        BREAKS,
    ),
}
ALL = CASES | PEERS_MISTAKES


@pytest.mark.parametrize(("client", "server", "verdict"), ALL.values(), ids=ALL.keys())
def test_schema(client, server, verdict):
    result = check_compat(client, server)
    assert result.verdict == verdict, result.reasons
    assert verdict == UNKNOWN or check_compat(client, client).verdict == FITS


def test_a_large_tangled_api_is_decided():
    def document(**last):
        schemas = {f"T{n}": record(a=ref(f"T{(n + 1) % 2500}"), b=ref(f"T{n // 2}")) for n in range(2500)}
        schemas["T2499"] = record(**last)
        paths = {f"/t{n}": {"get": {"responses": {200: content(ref(f"T{n}"))}}} for n in range(200)}
        return api(paths, schemas=schemas)

    assert check_compat(document(n=NUMBER, gone=STRING), document(n=INTEGER, new=STRING)).verdict == FITS


def test_strict_lets_undeclared_properties_be_sent():
    client, server = takes(record(a=STRING)), takes(record(a=STRING, b=STRING))
    assert [check_compat(client, server, strict=strict).verdict for strict in (False, True)] == [FITS, BREAKS]


def test_an_overlapping_branch_meets_a_closed_receiver():
    sent = {"oneOf": [*LOOSE["oneOf"], STRING]}
    assert check_compat(takes(sent), takes({"anyOf": [record(b=STRING) | CLOSED, STRING]})).verdict != FITS


CLOSED = {"additionalProperties": False}
TAGGED = {"oneOf": [ref("A"), ref("B")], "discriminator": {"propertyName": "t"}}
# By the letter each allows no value at `p`, so that nothing could break there.
EMPTY_BY_THE_LETTER = {
    "a closed branch does not declare its tag": lambda n: {
        "P": TAGGED,
        "A": record(n=n) | CLOSED,
        "B": record(b=STRING),
    },
    "the tag is readOnly": lambda n: {
        "P": TAGGED | record("t", t=STRING | {"readOnly": True}),
        "A": record(n=n),
        "B": record(n=INTEGER),
    },
    "a name is too long for the tag": lambda n: {
        "P": record("t", t=STRING | {"maxLength": 3}) | {"discriminator": {"propertyName": "t"}},
        "Longer": {"allOf": [ref("P"), record("n", n=n)]},
    },
    "allOf extends a closed object": lambda n: {"P": {"allOf": [record(a=STRING) | CLOSED, record("n", n=n)]}},
    "an enum lacks its quotes": lambda n: {"P": STRING | {"enum": [1, 2] if n is NUMBER else [1]}},
    "an enum has needless quotes": lambda n: {"P": INTEGER | {"enum": ["1", "2"] if n is NUMBER else ["1"]}},
}


@pytest.mark.parametrize("schemas", EMPTY_BY_THE_LETTER.values(), ids=EMPTY_BY_THE_LETTER.keys())
def test_a_slip_hides_no_change(schemas):
    wide, narrow = (takes(record(p=ref("P")), schemas=schemas(each)) for each in (NUMBER, INTEGER))
    assert check_compat(wide, narrow).verdict != FITS
    assert check_compat(narrow, wide).verdict == FITS


def test_unions_of_unions_with_a_map_are_decided():
    def union(n, factor):
        return {"anyOf": [ref(f"T{(n * factor + k) % 100}") for k in (1, 2, 5)]}

    schemas = {f"T{n}": record(a=union(n, 7), b=union(n, 11), m={"propertyNames": STRING}) for n in range(100)}
    document = gives(ref("T0"), version="3.1.0", schemas=schemas)
    assert check_compat(document, document).verdict == FITS
