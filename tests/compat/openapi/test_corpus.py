"""The labelled public pairs, where a copy of them is beside the repository."""

from collections import Counter

import pytest

from envclone.compat.check import check_compat
from tests.compat.test_corpus import CORPUS, cases

pytestmark = pytest.mark.skipif(not CORPUS.is_dir(), reason="the corpus of contracts is not here")

# Its label needs the client to send a property that it does not declare.
LABELLED_AS_STRICT = "oasdiff/request-body-property-names-added"


def test_pairs_get_their_labels():
    outcomes = Counter()
    for case in cases("openapi.jsonl"):
        verdict = check_compat(case["left"], case["right"]).verdict
        label = "compatible" if case["compatible"] else "incompatible"
        assert verdict == ("unknown" if case["id"] == LABELLED_AS_STRICT else label), case["id"]
        outcomes[verdict] += 1
    print(dict(outcomes))
