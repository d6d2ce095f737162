from urllib.request import urlopen

import pytest

from envclone import CloneError, InputError
from tests.support.leaks import leftovers


def get(url):
    with urlopen(url, timeout=60) as reply:
        return reply.read()


def test_each_borrower_gets_an_unused_clone(project, home):
    project.service("web")
    with project.load().pool() as pool:
        with pool.clone() as first:
            get(first.url("web") + "/echo")
            with pytest.raises(CloneError, match="was free within"):
                pool.clone(timeout=0.01)
        second = pool.clone()
        assert (second.name, get(second.url("web") + "/seen")) == (first.name, b"[]")
        first.close()
        with pytest.raises(CloneError, match="gone back to its pool"):
            first.url("web")
    assert leftovers(home) == []
    with pytest.raises(CloneError, match="closed"):
        pool.clone()


def test_a_failure_to_start_reaches_the_borrower(project):
    project.service("web", run={"command": "echo no way; exit 3"})
    with project.load().pool() as pool, pytest.raises(CloneError, match="no way"):
        pool.clone()


def test_size(project):
    project.service("web")
    with pytest.raises(InputError, match="size: 0"):
        project.load().pool(size=0)
