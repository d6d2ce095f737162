"""Generated schemas inside documents, and documents with random damage."""

import copy
import json
from contextlib import suppress
from random import Random

import jsonschema_rs

from envclone.compat.check import check_compat
from envclone.model.errors import InputError
from tests.compat.generators import random_schema, random_value
from tests.compat.openapi import test_replies, test_requests, test_schemas
from tests.compat.openapi.documents import BREAKS, FITS, INTEGER, NUMBER, STRING, gives, query, record, ref

JUNK = (None, True, 0, 1.5, "", "x", "#", "{a}", [], [[]], ["a"], {}, {"a": []}, {"$ref": "#"}, {"$ref": 1}, {1: 2})


def places(value):
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


def edited(rng, schema):
    """A near copy, since that is what the proof by likeness is for."""
    near = copy.deepcopy(schema)
    if holders := [(holder, key) for holder, key in places(near) if isinstance(holder, dict)]:
        holder, key = rng.choice(holders)
        del holder[key]
    return near


def test_a_proof_holds_for_generated_replies_and_a_witness_is_real():
    rng, proved = Random(1), 0
    values = [random_value(rng) for _ in range(300)]
    for _ in range(250):
        pair = [schema := random_schema(rng, 20, 3), edited(rng, schema)]
        rng.shuffle(pair)
        if not isinstance(schema, dict):
            continue
        client, server = (gives(ref("A"), schemas={"A": {"$id": "a", **each}}, version="3.1.0") for each in pair)
        reads, sends = (jsonschema_rs.Draft202012Validator(each, validate_formats=False).is_valid for each in pair)
        result = check_compat(client, server, strict=True)
        if result.verdict == FITS:
            proved += 1
            assert all(reads(value) for value in values if sends(value)), pair
        elif result.verdict == BREAKS:
            body = result.witness["reply"]["body"]
            assert sends(body), pair
            assert not reads(body), pair
    assert proved > 60


def random_record(rng, depth):
    roll = rng.random()
    if not depth or roll < 0.25:
        return rng.choice([STRING, INTEGER, NUMBER, {**STRING, "maxLength": 1}])
    if roll < 0.5:
        return {rng.choice(["allOf", "anyOf"]): [random_record(rng, depth - 1) for _ in range(rng.randint(1, 2))]}
    names = rng.sample("abc", rng.randint(0, 3))
    return record(*rng.sample("abc", rng.randint(0, 1)), **{name: random_record(rng, depth - 1) for name in names})


def test_the_proof_by_likeness_agrees_with_the_json_schema_checker():
    rng = Random(4)
    for _ in range(200):
        reads = json.loads(json.dumps(random_record(rng, 3)))
        sends = edited(rng, edited(rng, reads))
        if check_compat(gives(reads), gives(sends)).verdict == FITS:
            assert check_compat(sends, reads, format="json-schema").verdict != BREAKS, (sends, reads)


def test_generated_parameters_are_decided_without_raising():
    rng = Random(2)
    for _ in range(150):
        pair = (query(random_schema(rng, 20, 1), explode=rng.random() < 0.5) | {"openapi": "3.1.0"} for _ in range(2))
        json.dumps(check_compat(*pair).witness)


def test_damage_is_bad_input_or_gets_a_verdict():
    rng = Random(3)
    cases = [*(test_requests.CASES | test_replies.CASES | test_replies.CALLED_BACK | test_schemas.ALL).values()]
    for _ in range(1000):
        pair = json.loads(json.dumps(rng.choice(cases)[:2]))
        holder, key = rng.choice(list(places(rng.choice(pair))))
        holder[key] = copy.deepcopy(rng.choice(JUNK))
        before = copy.deepcopy(pair)
        with suppress(InputError):
            json.dumps(check_compat(*pair, format="openapi").witness)
        assert pair == before
