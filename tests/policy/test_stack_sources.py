"""A program that is not Python is searched for AWS providers of its own."""

import pytest

from envclone.api.reading import sound_project
from envclone.policy.stacks import real_aws_refusals


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_a_provider_is_found_however_the_file_was_saved(project, encoding):
    project.contract("a", stack="stacks/a")
    project.write("stacks/a/Pulumi.yaml", {"name": "a", "runtime": "nodejs"})
    project.write("stacks/a/index.ts", '// é\r\nnew aws.Provider("real", {});\r\n'.encode(encoding))
    found = real_aws_refusals(sound_project(project.root)[0])
    assert [str(problem.location) for problem in found] == ["stacks/a/index.ts:2"]
