"""No block is left out of the tests, no page out of the index, and no link leads nowhere."""

import pytest

from tests.docs.excused import DIAGRAMS, EXCUSES, READ_ELSEWHERE, excuse_for
from tests.docs.files import FILES
from tests.docs.guide_walks import GUIDE_WALKS, README
from tests.docs.page_walks import PAGE_WALKS
from tests.docs.pages import PAGES, anchors_of, block_with, blocks_of, links_of, none_of
from tests.docs.shapes import has_json, lines_not_in
from tests.support.projects import REPOSITORY

# The reference is written from the code, and tests/surface holds it to that.
BLOCKS = [block for page in PAGES if not page.startswith("docs/reference/") for block in blocks_of(page)]


def is_excused(block):
    return block.commands and all(excuse_for(block.page, command.text) for command in block.commands)


def test_every_block_is_accounted_for():
    """Add a project's file to files.py, and a command, a program or its output to a walk. Last, see excused.py."""
    walked = [(walk.page, phrase) for walk in (README, *GUIDE_WALKS, *PAGE_WALKS) for phrase in walk.phrases]
    files = [(shown.page, shown.phrase) for shown in FILES]
    known = {block_with(page, phrase) for page, phrase, *_ in (*walked, *files, *READ_ELSEWHERE, *DIAGRAMS)}
    none_of(f"{block}: {block.text[:60]}" for block in BLOCKS if block not in known and not is_excused(block))


def test_each_excuse_is_needed_and_names_a_test_that_exists():
    assert {excuse_for(block.page, command.text) for block in BLOCKS for command in block.commands} >= set(EXCUSES)
    for test in filter(None, (*(excuse.covered_by for excuse in EXCUSES), *(test for *_, test in READ_ELSEWHERE))):
        path, _, name = test.partition("::")
        assert f"def {name}" in (REPOSITORY / path).read_text()


@pytest.mark.parametrize(
    ("shown", "fits"),
    [
        ("trial 3f360da1c2b4  held in 14.1ms at a.yaml:12, 2 times", True),
        ("trial ... times", True),
        ("trial 3f360da1c2b4 refuted in 14.1ms at a.yaml:12, 2 times", False),
        ("trial 3f360da1c2b4 held in 14.1ms at a.yaml:12, 3 times", False),
        ("trial 3f360da1c2b4 held", False),
    ],
)
def test_only_what_varies_may_differ_from_a_sample(shown, fits):
    assert (lines_not_in("first\n  trial 00ab11cd22 held in 2s at a.yaml:7, 2 times\n", shown) == []) == fits


def test_a_sample_of_json_may_leave_keys_out_but_adds_none():
    output = 'witness: {"a": {"b": 1, "c": "text"}}'
    assert has_json(output, '{"a": {"c": "te..."}}')
    assert not has_json(output, '{"a": {"b": 1, "d": 2}}')


def test_links_lead_somewhere():
    links = [(page, path, anchor) for page in PAGES for path, anchor in links_of(page)]
    none_of(f"{page}: {path}" for page, path, _ in links if not path.exists())
    none_of(f"{page}: {path}#{anchor}" for page, path, anchor in links if anchor and anchor not in anchors_of(path))


def test_the_index_has_every_page():
    listed = {path for path, _ in links_of("docs/README.md")}
    pages = (page for page in PAGES if page not in ("README.md", "docs/README.md"))
    assert [page for page in pages if (REPOSITORY / page).resolve() not in listed] == []
