"""A key that a tool and its command's --json both have is of one shape."""

import pytest

from envclone.cli.common import error_json
from envclone.mcp.listing import TOOLS
from envclone.mcp.refusals import explain
from envclone.mcp.terms import Terms
from envclone.model.errors import InputError, Problem
from tests.surface.listing import promised

COUNTERPARTS = {
    "status": ("ls .", "config .", "snapshots .", "check ."),
    "trial": ("trial .trials[].",),
    "fault_add": ("fault add .",),
    "fault_rm": ("fault rm .",),
    "request": (),
}
"""Where a tool's keys are in the commands' listings, if not at the top of the command of its name."""
AS_JSON = {"integer": "number", "mapping": "object"}


def keys_under(facts, prefix):
    keys = {}
    for subject, form in facts:
        if subject.startswith(prefix):
            keys.setdefault(subject.removeprefix(prefix), set()).add(form)
    return keys


def json_type(form):
    return "text" if form.startswith('"') else AS_JSON.get(word := form.split()[0], word)


@pytest.mark.parametrize("tool", TOOLS)
def test_a_key_that_the_command_prints_too_has_its_shape(tool):
    given = keys_under(promised("mcp"), f"{tool} gives ")
    for prefix in COUNTERPARTS.get(tool, [f"{tool} ."]):
        printed = keys_under(promised("json") | promised("json-of-trials"), prefix)
        shared = given.keys() & printed.keys()
        assert shared, prefix
        for key in shared:
            if types := printed[key] - {"key"}:  # The listing has no type for what was null.
                assert set(map(json_type, given[key])) == types, key
            if any(other.startswith(f"{key}[].") for other in printed):
                assert given[key] == {"list of mapping"}, key


def test_a_failure_is_the_command_lines_but_shorter(project):
    project.service("web")
    error = InputError(*(Problem("unknown-key", f"problem {number}") for number in range(23)))
    said, printed = explain(error, Terms.settle(project.root, None, {})), error_json(error)
    assert said["error"].keys() == printed["error"].keys()
    assert [{"file": None, "line": None} | each for each in said["problems"]] == printed["problems"][:20]
    assert said["left_out"] == {"problems": 3}
