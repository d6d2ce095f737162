"""Following the pages in a real shell. With `-s`, pytest shows each command and its output."""

import os

import pytest

from tests.ci.branches import outside_ci
from tests.docs.guide_walks import GUIDE_WALKS, README
from tests.docs.page_walks import PAGE_WALKS
from tests.docs.pages import none_of
from tests.docs.steps import Reader
from tests.docs.terminal import terminal
from tests.support.tools import SEARCH_PATH, require_tool

ADA = {
    "LOGNAME": "ada",
    "GIT_CONFIG_GLOBAL": os.devnull,
    **{f"GIT_{role}_NAME": "Ada" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_EMAIL": "ada@example.test" for role in ("AUTHOR", "COMMITTER")},
}


def case(walk, *marks):
    return pytest.param(walk, marks=marks, id=walk.page.removeprefix("docs/").removesuffix(".md"))


SOAK = (pytest.mark.soak, pytest.mark.timeout(900))
IN_CONTAINERS = [case(walk, *SOAK) for walk in (*GUIDE_WALKS, *PAGE_WALKS) if walk.containers]
AS_PROCESSES = [case(README), *(case(walk, *SOAK) for walk in (*GUIDE_WALKS, *PAGE_WALKS) if not walk.containers)]


def follow(walk, request, tmp_path):
    for program in walk.needs:
        require_tool(program)
    swaps = walk.swaps(request) if walk.swaps else {}
    (folder := tmp_path / "my work").mkdir()
    variables = outside_ci() | ADA | {"PATH": SEARCH_PATH}
    variables.pop("PYTEST_CURRENT_TEST")
    with terminal(folder, variables, tmp_path) as shell:
        reader = Reader(walk.page, shell, swaps)
        for step in walk.steps:
            step.take(reader)
    none_of(reader.complaints)


@pytest.mark.parametrize("walk", AS_PROCESSES)
def test_page(walk, request, tmp_path):
    follow(walk, request, tmp_path)


@pytest.mark.usefixtures("images")
@pytest.mark.parametrize("walk", IN_CONTAINERS)
def test_page_with_containers(walk, request, tmp_path):
    follow(walk, request, tmp_path)
