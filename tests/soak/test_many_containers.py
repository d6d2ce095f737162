import os
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import httpx
import pytest

from tests.examples.command_line import files_in
from tests.examples.notes import add_note, copy_notes, stored_notes
from tests.support.leaks import eventually, leftovers, on_engine

pytestmark = [pytest.mark.soak, pytest.mark.timeout(1200)]


def test_ten_clones_of_the_compose_example_have_separate_data(project, home, images, docker_api, monkeypatch):
    notes = copy_notes(project, images, monkeypatch)
    before = files_in(notes.root)
    with ThreadPoolExecutor(10) as pool:
        clones = list(pool.map(lambda number: notes.json("up", "--name", f"c{number}"), range(10)))
    fronts = {clone["name"]: clone["services"]["nginx"]["endpoints"]["80"] for clone in clones}
    for name, nginx in fronts.items():
        add_note(nginx, name)
        notes.run("exec", name, "cache", "--", "redis-cli", "rpush", "visitors", name)
    for name, nginx in fronts.items():
        assert eventually(partial(stored_notes, nginx)) == [name]
        visitors = notes.run("exec", name, "cache", "--", "redis-cli", "lrange", "visitors", "0", "-1")
        assert visitors.stdout.split() == [name]

    assert len(notes.json("down", "--all")["removed"]) == 10
    assert leftovers(home, docker_api) == []
    assert files_in(notes.root) == before


def test_sixty_small_clones_coexist(project, home, images, docker_api):
    """The engine's own address pools end at about thirty networks."""
    page = {
        "image": images.busybox,
        "container_name": "page",
        "command": ["sh", "-c", "echo ${NUMBER} > /tmp/index.html; exec httpd -f -h /tmp"],
        "ports": ["8080:80"],
    }
    project.write("compose.yaml", {"services": {"page": page}})

    def up(number):
        return project.json("up", "--name", f"c{number}", env=os.environ | {"NUMBER": str(number)})

    with ThreadPoolExecutor(6) as pool:
        clones = list(pool.map(up, range(60)))
    urls = [clone["services"]["page"]["endpoints"]["80"] for clone in clones]
    with httpx.Client(trust_env=False, timeout=60) as http:
        assert [int(http.get(url).text) for url in urls] == list(range(60))
    assert Counter(kind for kind, _ in on_engine(home, docker_api))["network"] >= 60

    assert len(project.json("down", "--all")["removed"]) == 60
    assert leftovers(home, docker_api) == []
