"""Generated pairs against the avro library."""

import json
from collections import Counter
from contextlib import suppress
from random import Random

import avro.schema
from avro.compatibility import ReaderWriterCompatibilityChecker

from envclone import check_compat
from envclone.compat.avro.traffic import message_problems
from envclone.compat.side import Side
from envclone.model.errors import InputError
from tests.compat.avro.generators import damaged, evolved, schema


def test_verdicts_are_the_librarys_and_witnesses_are_the_writers():
    verdicts = Counter()
    for seed in range(1000):
        rng = Random(seed)
        reader = evolved(rng, writer := schema(rng))
        result = check_compat(writer, reader, format="avro")
        parsed = (avro.schema.parse(json.dumps(each)) for each in (reader, writer))
        assert result.verdict == ReaderWriterCompatibilityChecker().get_compatibility(*parsed).compatibility.value, seed
        if result.verdict == "incompatible":
            assert message_problems(Side(writer), json.dumps(result.witness)) == [], seed
        verdicts[result.verdict] += 1
    assert min(verdicts["compatible"], verdicts["incompatible"]) > 200


def test_a_damaged_schema_is_at_worst_bad_input():
    for seed in range(1000):
        rng = Random(seed)
        pair = [whole := evolved(rng, schema(rng)), damaged(rng, whole)]
        rng.shuffle(pair)
        with suppress(InputError):
            json.dumps(check_compat(*pair, format="avro").witness)
