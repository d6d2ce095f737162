import hashlib
import json
import pickle

from envclone.trials.items import PackedItems
from envclone.trials.knowledge import terms

WRITTEN = [{"id": 1, "b": [1.5, None, True], "a": {"é": "x" * 300}}, {}, {"id": 2**70}]


def test_items_come_back_as_they_were_also_in_a_worker():
    items = pickle.loads(pickle.dumps(PackedItems(zip((2, 4, 5), WRITTEN, strict=True))))
    assert (repr(list(items)), items[2], list(items.lines)) == (repr(WRITTEN), WRITTEN[2], [2, 4, 5])
    assert not PackedItems()


def test_their_digest_is_that_of_the_whole_list_which_journals_hold():
    whole = hashlib.sha256(json.dumps(WRITTEN, sort_keys=True, separators=(",", ":")).encode()).hexdigest()
    assert terms._digest_of_items(PackedItems(enumerate(WRITTEN))) == whole[: terms.DIGEST_LENGTH]
