"""Which stateless containers may stay through a renewal."""

import pytest

from envclone.runtimes.containers.keeping import makeup_of, self_contained
from envclone.runtimes.containers.topology import have_same_layout
from tests.runtimes.docker.stage import planned
from tests.runtimes.docker.test_storage import write


def project(root, web, other=""):
    return planned(root, f"services: {{web: {{image: x, {web}}}, other: {{image: x, {other}}}}}\nvolumes: {{v: }}")


MOUNTS = {
    "code that is only read": ("volumes: ['./app:/app:ro']", "", True),
    "a writable bind": ("volumes: ['./app:/app']", "", False),
    "a bind in which another writes": ("volumes: ['./app:/app:ro']", "volumes: ['./app/up:/up']", False),
    "a named volume, even to read": ("volumes: ['v:/v:ro']", "", False),
    "an anonymous volume": ("volumes: [/v]", "", False),
    "the network of one that goes": ("network_mode: 'service:other'", "", False),
    "memory that one that goes has used": ("ipc: shareable", "ipc: 'service:web'", False),
}


@pytest.mark.parametrize(("web", "other", "is_kept"), MOUNTS.values(), ids=MOUNTS.keys())
def test_one_that_could_hold_state_is_not_kept(tmp_path, web, other, is_kept):
    assert self_contained({"web"}, project(tmp_path, web, other)[1]) == ({"web"} if is_kept else set())


def test_mounted_code_is_part_of_what_a_container_is(tmp_path):
    def makeup():
        return makeup_of(project(tmp_path, "volumes: ['./app:/app:ro']")[1]["web"], "id", tmp_path, tmp_path / "state")

    write(tmp_path, {"app/pkg/main.py": "old"})
    before = makeup()
    assert makeup() == before
    write(tmp_path, {"app/pkg/main.py": "newer"})
    assert makeup() != before


def test_the_place_of_the_project_is_not(tmp_path):
    (tmp_path / "copy").mkdir()
    roots = (tmp_path / "shop", tmp_path / "copy/shop")
    first, second = (makeup_of(project(root, "")[1]["web"], "id", root, tmp_path / "state") for root in roots)
    assert first == second


LAYOUTS = {"environment: {A: b}": True, "scale: 2": False, "expose: [80]": False, "hostname: site": False}


@pytest.mark.parametrize(("change", "is_same"), LAYOUTS.items())
def test_a_hub_serves_only_plans_of_its_layout(tmp_path, change, is_same):
    assert have_same_layout(project(tmp_path, "")[0], project(tmp_path, change)[0]) is is_same
