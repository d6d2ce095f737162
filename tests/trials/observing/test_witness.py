from types import SimpleNamespace

import pytest

from envclone.model.observe import Observe
from envclone.trials.observing.run import Poll
from envclone.trials.observing.witness import Witness

OBSERVE = Observe.model_validate({"state": ["GET east.api / $.v", "GET west.api / $.v"]})


@pytest.mark.parametrize(
    ("east", "west", "waits"), [(1, 1, False), (1, "1", False), (1, True, True), (None, None, True)]
)
def test_it_goes_on_polling_just_while_the_measure_would_see_no_agreement(east, west, waits):
    witness = Witness(SimpleNamespace(experiment=SimpleNamespace(observe=OBSERVE), wanted=()), None, 0)
    witness._poller.polls.append(Poll(0, {"east.api /": {"v": east}, "west.api /": {"v": west}}))
    assert witness._states_differ() == waits
