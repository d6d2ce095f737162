"""Schemas in files: references between them, and errors that name the file and line."""

import json
from pathlib import Path

import pytest

from envclone.compat.check import check_compat, validate_schema
from envclone.compat.side import Side
from envclone.model.errors import InputError
from tests.compat.schemas import INTEGER, NUMBER, STRING, draft, record

WEB = "https://schemas.invalid"
WHOLE_N = record(n=INTEGER)

# In each, main.json says that n is an integer.
REFERENCES = {
    "a neighbour": {"main.json": record(n={"$ref": "n.json"}), "n.json": INTEGER},
    "YAML with spaces and accents": {
        "main.json": record(n={"$ref": "pièces jointes/é n.yaml#/$defs/un entier"}),
        "pièces jointes/é n.yaml": "$defs:\n  un entier: {type: integer}\n",
    },
    "an escaped name": {"main.json": record(n={"$ref": "a%20b.json"}), "a b.json": INTEGER},
    "relative to the file that refers": {
        "main.json": {"$ref": "a/one.json"},
        "a/one.json": record(n={"$ref": "../b/two.json"}),
        "b/two.json": INTEGER,
    },
    "files that refer to each other": {
        "main.json": record(n=INTEGER, child={"$ref": "child.json"}),
        "child.json": record(parent={"$ref": "main.json"}),
    },
    "an anchor": {"main.json": record(n={"$ref": "n.json#n"}), "n.json": {"$defs": {"x": {"$anchor": "n", **INTEGER}}}},
    "a plain map of schemas": {"main.json": record(n={"$ref": "all.json#/Count"}), "all.json": {"Count": INTEGER}},
    "a neighbour under an $id on the web": {
        "main.json": {"$id": f"{WEB}/main", **record(n={"$ref": "n.json"})},
        "n.json": {"$id": f"{WEB}/other/n", "$ref": "#/$defs/n", "$defs": {"n": INTEGER}},
    },
    "two files with one $id": {
        "main.json": {"$id": f"{WEB}/x", "$defs": {"n": STRING}, **record(n={"$ref": "n.json"})},
        "n.json": {"$id": f"{WEB}/x", "$ref": "#/$defs/n", "$defs": {"n": INTEGER}},
    },
    "a file takes the draft of its referrer": {
        "main.json": draft(4, **record(n={"$ref": "n.json"})),
        "n.json": {**INTEGER, "maximum": 9, "exclusiveMaximum": True},
    },
}

MISTAKES = {
    "no file": ({}, "main.yaml", "no such"),
    "not YAML": ({"main.yaml": "type: [object\n"}, "main.yaml:1", "not YAML"),
    "an empty file": ({"main.yaml": ""}, "main.yaml", "holds no schema"),
    "a number": ({"main.yaml": "3"}, "main.yaml", "an object, true or false"),
    "an older draft that is not stated": ({"main.yaml": "items: [{}]\n"}, "main.yaml:1", "add $schema"),
    "prose": ({"main.yaml": "to be written\n"}, "main.yaml", "not a schema"),
    "a wrong type": ({"main.yaml": "properties:\n  n:\n    type: int\n"}, "main.yaml:3", "$.properties.n.type"),
    "a wrong type under items, in draft 7": (
        {"main.yaml": f"$schema: '{draft(7)['$schema']}'\nitems:\n  type: text\n"},
        "main.yaml:3",
        '"text" is not a type; choose from: array, boolean',
    ),
    "a wrong pattern": ({"main.yaml": "type: string\npattern: '('\n"}, "main.yaml:2", "regular expression"),
    "infinity": ({"main.yaml": "type: number\nmaximum: .inf\n"}, "main.yaml:2", "$.maximum"),
    "a missing file": ({"main.yaml": "items:\n  $ref: gone.yaml\n"}, "main.yaml:2", "gone.yaml"),
    "a missing definition": ({"main.yaml": "items:\n  $ref: '#/$defs/gone'\n"}, "main.yaml:2", "leads to nothing"),
    "a mistake in another file": (
        {"main.yaml": "$ref: parts/a.yaml#/A\n", "parts/a.yaml": "A:\n  required: id\n"},
        "parts/a.yaml:2",
        "$.A.required",
    ),
    "a mistake where the meta-schema does not look": (
        {"main.yaml": f"$schema: '{draft(7)['$schema']}'\n$ref: '#/$defs/a'\n$defs:\n  a: {{type: int}}\n"},
        "main.yaml:4",
        "draft 7",
    ),
}


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(files):
    for name, content in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")


@pytest.mark.parametrize("files", REFERENCES.values(), ids=REFERENCES.keys())
def test_references_are_followed(files):
    write(files)
    validate_schema(Side(Path("main.json")))
    assert check_compat(Path("main.json"), WHOLE_N).verdict == "compatible"
    assert check_compat(Path("main.json"), record(n=INTEGER, extra=STRING)).verdict == "compatible"
    assert check_compat(record(n=NUMBER), Path("main.json").absolute()).verdict == "incompatible"


def test_two_versions_with_the_same_names_are_kept_apart():
    main = {"$id": f"{WEB}/main.json", **record(n={"$ref": "n.json"})}
    write({"old/main.json": main, "old/n.json": NUMBER, "new/main.json": main, "new/n.json": INTEGER})
    assert check_compat(Path("old/main.json"), Path("new/main.json")).witness == {"n": 0.5}


@pytest.mark.parametrize(("files", "location", "words"), MISTAKES.values(), ids=MISTAKES.keys())
def test_a_mistake_is_located(files, location, words):
    write(files)
    with pytest.raises(InputError) as alone:
        validate_schema(Side(Path("main.yaml")))
    with pytest.raises(InputError) as in_a_pair:
        check_compat({"$ref": f"{WEB}/undecided"}, Path("main.yaml"))
    (problem,) = alone.value.problems
    assert str(problem.location) == location
    assert words in problem.message
    assert in_a_pair.value.problems == (problem,)


def test_a_mistake_in_a_parsed_document_names_its_side():
    with pytest.raises(InputError, match="the right schema"):
        check_compat(STRING, {"type": "text"})


@pytest.mark.parametrize("reference", [f"{WEB}/n.json", "urn:example:n", "api.yaml#/components/schemas/N"])
def test_what_is_out_of_reach_is_unknown(reference):
    write(
        {"main.json": {"$ref": reference}, "api.yaml": {"openapi": "3.0.3", "components": {"schemas": {"N": STRING}}}}
    )
    validate_schema(Side(Path("main.json")))
    result = check_compat(Path("main.json"), Path("main.json"))
    assert result.verdict == "unknown"
    assert "refers to" in result.reasons[0]


def test_a_reason_names_the_line_on_both_sides():
    write(
        {
            "sent.yaml": "type: object\nproperties:\n  n: {type: integer}\n",
            "read.yaml": "properties:\n  n: {$ref: 'n n.yaml'}\n",
            "n n.yaml": "type: integer\nminimum: 1\n",
        }
    )
    assert check_compat(Path("sent.yaml"), Path("read.yaml")).reasons == (
        "$.n: the sender may send 0 (sent.yaml:3), but the receiver says minimum: 1 (n n.yaml:2)",
    )
