"""The labelled public pairs, where a copy of them is beside the repository."""

import json
from collections import Counter
from pathlib import Path

import pytest

from envclone.compat.check import check_compat
from envclone.compat.detect import detect_format
from envclone.compat.side import Side

CORPUS = Path(__file__).resolve().parents[2] / "../shared/corpus/contracts"

pytestmark = pytest.mark.skipif(not CORPUS.is_dir(), reason="the corpus of contracts is not here")


def cases(pattern):
    for path in sorted(CORPUS.glob(pattern)):
        with path.open(encoding="utf-8") as lines:
            yield from map(json.loads, lines)


def test_json_schema_pairs_get_their_labels():
    outcomes = Counter()
    for case in cases("json-schema*.jsonl"):
        verdict = check_compat(case["left"], case["right"], format="json-schema", strict=True).verdict
        label = "compatible" if case["compatible"] else "incompatible"
        assert verdict == label, case["id"]
        outcomes[verdict] += 1
    print(dict(outcomes))


def test_every_format_is_detected():
    for case in cases("*.jsonl"):
        assert {detect_format(Side(case[side])) for side in ("left", "right")} == {case["format"]}, case["id"]
