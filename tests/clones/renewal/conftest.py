from contextlib import ExitStack

import pytest

from envclone.clones.making import make_clone
from envclone.ledger.home import Home
from tests.clones.renewal.rig import plan_of


@pytest.fixture
def start(project, home):
    """Makes clones of the project as it is then."""
    with ExitStack() as clones:

        def make(**changes):
            clone = make_clone(plan_of(project.root, **changes), Home(home), None, lambda *_: None, lambda _: None)
            clones.callback(clone.remove)
            return clone

        yield make
