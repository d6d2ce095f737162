"""A damaged schema gets a verdict or an InputError. Any other exception fails the test."""

import json
from pathlib import Path
from random import Random

import pytest
import yaml

from envclone.compat.check import check_compat
from envclone.model.errors import InputError
from tests.compat.mutations import mutated_document, mutated_text

SAMPLES = Path(__file__).with_name("samples")
# Each pair is compatible, until the right side has that one change.
PAIRS = {
    "json-schema": ("order.json", "order.json", "5000", "4000"),
    "openapi": ("api.yaml", "api.yaml", "5000", "4000"),
    "asyncapi": ("events.yaml", "events.yaml", "5000", "4000"),
    "avro": ("order.avsc", "order.avsc", '"long"', '"int"'),
    "protobuf": ("orders.proto", "orders.proto", "int64 quantity", "int32 quantity"),
    "sql": ("queries.sql", "tables.sql", "TO quantity", "TO amount"),
}
SAVED_AS = {
    "a BOM": lambda text: text.encode("utf-8-sig"),
    "UTF-16 with CRLF": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "CR alone": lambda text: text.replace("\n", "\r").encode(),
}


def sample(name):
    return (SAMPLES / name).read_text(encoding="utf-8")


@pytest.mark.parametrize("saved", SAVED_AS.values(), ids=SAVED_AS)
@pytest.mark.parametrize("format", PAIRS)
def test_how_a_file_was_saved_changes_no_verdict(format, saved, tmp_path):
    left, right, before, after = PAIRS[format]
    paths = [tmp_path / f"côté {number} {name}" for number, name in enumerate((left, right, right))]
    for path, text in zip(paths, (sample(left), sample(right), sample(right).replace(before, after)), strict=True):
        path.write_bytes(saved(text))
    assert [check_compat(paths[0], path).verdict for path in paths[1:]] == ["compatible", "incompatible"]


def outcome(format, seed):
    rng, is_text = Random(seed), format in ("protobuf", "sql")
    sides = [sample(name) if is_text else yaml.load(sample(name), yaml.CSafeLoader) for name in PAIRS[format][:2]]
    for index in rng.choice(([0], [1], [0, 1])):
        sides[index] = (mutated_text if is_text else mutated_document)(sides[index], rng)
    try:
        result = check_compat(*sides, format=rng.choice((format, None)), strict=rng.random() < 0.3)
    except InputError:
        return "bad input"
    assert result.reasons or result.verdict == "compatible"
    json.dumps(result.witness, allow_nan=False)
    return result.verdict


@pytest.mark.parametrize("rounds", [25, pytest.param(1000, marks=pytest.mark.soak)])
@pytest.mark.parametrize("format", PAIRS)
def test_a_damaged_schema(format, rounds):
    assert {"bad input", "compatible"} <= {outcome(format, seed) for seed in range(rounds)}
