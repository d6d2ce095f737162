"""Verdicts against what the protobuf runtime does with the messages."""

import json
from base64 import b64decode
from collections import Counter
from itertools import product
from pathlib import Path
from random import Random

import pytest
from google.protobuf.message import DecodeError, Message

from envclone.compat.check import check_compat, check_messages
from envclone.compat.side import Side
from envclone.model.errors import InputError
from tests.compat.protobuf.protos import edition, message_class, proto2

CORPUS = Path(__file__).resolve().parents[3] / "../shared/corpus/contracts/protobuf.jsonl"
SIGNED32, SIGNED64 = [0, 1, 2, -1, 2**31 - 1, -(2**31)], [0, 1, -1, 2**63 - 1, -(2**63)]
VALUES = {
    **dict.fromkeys(["int32", "sint32", "sfixed32"], SIGNED32),
    **dict.fromkeys(["int64", "sint64", "sfixed64"], SIGNED64),
    **{kind: [0, 1, 2**32 - 1] for kind in ("uint32", "fixed32")},
    **{kind: [0, 1, 2**64 - 1] for kind in ("uint64", "fixed64")},
    **{kind: [0.0, 1.5] for kind in ("float", "double")},
    "bool": [False, True],
    "string": ["", "é"],
    "bytes": [b"", b"\xff"],
    "Open": [0, 1, 5],
    "Closed": [0, 1, -3],
}
ENUMS = """enum Open { O0 = 0; O1 = 1; O5 = 5; }
enum Closed { option features.enum_type = CLOSED; C0 = 0; C1 = 1; C3 = -3; }"""
SHAPES = ["single", "single", "required", "repeated", "expanded", "oneof", "oneof", "default", "map", "delimited"]
LIKELY = ["int32", "int64", "uint32", "bool", "Open", "Closed", "string", "bytes", "N", "N"]


def declaration(name, kind, shape, number):
    is_number = kind not in ("string", "bytes", "N")
    options = {
        "required": "[features.field_presence = LEGACY_REQUIRED]" if kind != "N" else "",
        "expanded": "[features.repeated_field_encoding = EXPANDED]" if is_number else "",
        "default": "[default = 1]" if "int" in kind else "",
        "delimited": "[features.message_encoding = DELIMITED]" if kind == "N" else "",
    }
    written = {"repeated": f"repeated {kind}", "expanded": f"repeated {kind}", "map": f"map<string, {kind}>"}
    return f"{written.get(shape, kind)} {name} = {number} {options.get(shape, '')};"


def text_of(model):
    text = ENUMS
    for message, fields in model.items():
        plain = "".join(declaration(name, *field) for name, field in fields.items() if field[1] != "oneof")
        oneof = "".join(declaration(name, *field) for name, field in fields.items() if field[1] == "oneof")
        text += f"message {message} {{ {plain} {f'oneof o {{ {oneof} }}' if oneof else ''} }}\n"
    return edition(text)


def random_models(rng):
    left = {m: {f"f{n}": [rng.choice(LIKELY), rng.choice(SHAPES), n] for n in (1, 2, 3)} for m in "MN"}
    right = json.loads(json.dumps(left))
    for _ in range(rng.randint(1, 2)):
        fields = right[rng.choice("MN")]
        one, other = (fields[name] for name in rng.sample(sorted(fields), 2))
        match rng.randrange(7):
            case 0:
                one[2], other[2] = other[2], one[2]
            case 1:
                del fields[rng.choice(sorted(fields))]
            case 2 | 3:
                one[1] = rng.choice(SHAPES)
            case _:
                one[0] = rng.choice(LIKELY)
    return (left, right) if rng.random() < 0.5 else (right, left)


def populate(message, model, rng, depth=0):
    for name, (kind, shape, _) in model[message.DESCRIPTOR.name].items():
        field, held = message.DESCRIPTOR.fields_by_name[name], getattr(message, name)
        if not field.is_required and (rng.random() < 0.3 or (kind == "N" and depth > 1)):
            continue
        for key in "ab" if field.is_repeated else "a":
            if kind == "N":
                inner = held[key] if shape == "map" else held.add() if field.is_repeated else held
                inner.SetInParent()
                populate(inner, model, rng, depth + 1)
            elif shape == "map":
                held[key] = rng.choice(VALUES[kind])
            elif field.is_repeated:
                held.append(rng.choice(VALUES[kind]))
            else:
                setattr(message, name, rng.choice(VALUES[kind]))
    return message


def same(sent, read):
    if isinstance(sent, Message) and isinstance(read, Message):
        shared = set(sent.DESCRIPTOR.fields_by_name) & set(read.DESCRIPTOR.fields_by_name)
        return all(same_field(sent, read, name) for name in shared)
    if isinstance(sent, Message):
        return isinstance(read, bytes) and type(sent).FromString(read) == sent
    return (sent.encode() if isinstance(sent, str) and isinstance(read, bytes) else sent) == read


def same_field(sent, read, name):
    ours, theirs = sent.DESCRIPTOR.fields_by_name[name], read.DESCRIPTOR.fields_by_name[name]
    mine, yours = getattr(sent, name), getattr(read, name)
    if hasattr(mine, "keys") and hasattr(yours, "keys"):
        return set(mine) == set(yours) and all(same(mine[key], yours[key]) for key in mine)
    if hasattr(mine, "keys") and theirs.is_repeated and theirs.type == theirs.TYPE_BYTES:
        return len(mine) == len(yours)
    if hasattr(mine, "keys") or hasattr(yours, "keys"):
        return False
    if not (ours.is_repeated or theirs.is_repeated or ours.message_type or theirs.message_type):
        return same(mine, yours)
    mine = mine if ours.is_repeated else [mine] * sent.HasField(name)
    yours = yours if theirs.is_repeated else [yours] * read.HasField(name)
    return len(mine) == len(yours) and all(map(same, mine, yours))


def arrives(sent, reader):
    try:
        read = reader.FromString(sent.SerializeToString())
    except DecodeError:
        return False
    return read.IsInitialized() and same(sent, read)


def test_every_pair_of_scalar_types():
    text = edition(ENUMS + "".join(f"message Of{kind} {{ {kind} f = 1; }}" for kind in VALUES))
    sides = {kind: Side(text, fragment=f"Of{kind}") for kind in VALUES}
    for sent, read in product(VALUES, repeat=2):
        writer, reader = (message_class(sides[kind], f"p.Of{kind}") for kind in (sent, read))
        intact = all(arrives(writer(f=value), reader) for value in VALUES[sent])
        verdict = check_messages(sides[sent], sides[read], False).verdict
        assert verdict == ("compatible" if intact else "incompatible"), (sent, read)


@pytest.mark.parametrize("pairs", [150, pytest.param(3000, marks=pytest.mark.soak)])
def test_generated_pairs(pairs):
    verdicts = Counter()
    for seed in range(pairs):
        rng = Random(seed)
        models = random_models(rng)
        left, right = (Side(text_of(model), fragment="M") for model in models)
        result = check_messages(left, right, False)
        writer, reader = message_class(left, "p.M"), message_class(right, "p.M")
        verdicts[result.verdict] += 1
        if result.verdict == "compatible":
            assert all(arrives(populate(writer(), models[0], rng), reader) for _ in range(20)), seed
        elif result.verdict == "incompatible":
            sent = writer.FromString(b64decode(result.witness["bytes"]))
            assert sent.IsInitialized(), seed
            assert not arrives(sent, reader), seed
    print(dict(verdicts))
    assert verdicts["unknown"] < pairs / 30
    assert min(verdicts["compatible"], verdicts["incompatible"]) > pairs / 4


def test_a_mutated_file_is_decided_or_bad_input():
    text = proto2("""import "google/api/a.proto"; option (a) = { b: [1] };
    message M { optional int32 a = 1 [ default = 1 , (x) = "y" ] ; map < string , M > b = 2 ; }
    service S { rpc R ( M ) returns ( stream M ) ; }""")
    rng, original = Random(1), text.split(" ")
    for _ in range(100):
        words = original.copy()
        words[rng.randrange(len(words))] = rng.choice([*original, "\0", "\ud800", '"', "/*"])
        try:
            json.dumps(
                check_compat(" ".join(words[: rng.choice([None, rng.randrange(len(words))])]), text, "protobuf").witness
            )
        except InputError as error:
            assert all(problem.file == "the left schema" for problem in error.problems)  # noqa: PT017


@pytest.mark.skipif(not CORPUS.exists(), reason="the corpus of contracts is not here")
def test_corpus_pairs_get_their_labels():
    for case in map(json.loads, CORPUS.read_text(encoding="utf-8").splitlines()):
        verdict = check_compat(case["left"], case["right"], "protobuf").verdict
        assert verdict == ("compatible" if case["compatible"] else "incompatible"), case["id"]
