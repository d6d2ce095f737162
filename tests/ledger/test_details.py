import json
import zlib
from dataclasses import asdict, replace

import pytest

from envclone.ledger import details
from envclone.ledger.database import transaction
from envclone.ledger.details import from_document, read_details, to_document, write_details
from envclone.ledger.home import Home
from envclone.ledger.journal import Journal
from tests.support.stories import DETAILS, RESULT


@pytest.fixture
def state(home):
    (made := Home(home)).create()
    return made


def keep(state, number, project="shop", **changes):
    Journal(state, project).write(asdict(replace(RESULT, id=str(number), **changes)), number)
    write_details(state, str(number), DETAILS)


def test_details_survive_json_and_unknown_keys_are_dropped():
    assert from_document(json.loads(json.dumps(to_document(DETAILS))) | {"later": 1}) == DETAILS


BAD = {
    "not an object": ([], "not an object"),
    "a later format": ({"version": 2}, "format 2"),
    "a wrong type": ({"version": 1, "nodes": [{"name": 1}]}, "nodes.0.name"),
    "a negative count": ({"version": 1, "traffic": [{"caller": "a", "callee": "b", "during": -1}]}, "traffic.0.during"),
    "not a number": ({"version": 1, "faults": [{"start": float("nan")}]}, "not plain JSON"),
    "no width": ({"version": 1, "timeline": {"start": 0, "width": 0, "series": {}}}, "timeline.width"),
    "many buckets": ({"version": 1, "timeline": {"start": 0, "width": 1, "series": {"a": [0] * 401}}}, "at most 400"),
    "too large": ({"version": 1, "workload": "x" * (3 << 20)}, "limit of 2 MiB"),
}


@pytest.mark.parametrize(("document", "message"), BAD.values(), ids=BAD)
def test_a_bad_document_is_refused(document, message):
    with pytest.raises(ValueError, match=message):
        from_document(document)


@pytest.mark.parametrize("blob", [b"junk", "text", zlib.compress(b" " * (3 << 20) + b'{"version": 1}')], ids=range(3))
def test_a_damaged_or_swollen_row_is_refused(state, blob):
    with transaction(state.ledger, write=True) as database:
        database.execute("INSERT INTO trial_details VALUES ('1', ?)", (blob,))
    with pytest.raises(ValueError, match="damaged"):
        read_details(state, "1")


def test_an_experiment_keeps_its_newest_details_and_those_of_its_newest_refutation(state, monkeypatch):
    monkeypatch.setattr(details, "KEPT_PER_EXPERIMENT", 2)
    keep(state, 1, experiment="other.yaml", verdict="held")
    keep(state, 2, project="elsewhere", verdict="held")
    for number, verdict in enumerate(["refuted", "refuted", "held", "invalid", "held"], 3):
        keep(state, number, verdict=verdict)
    assert [number for number in range(1, 8) if read_details(state, str(number))] == [1, 2, 4, 6, 7]
