"""What a stranger gets: the package from a wheel or a git URL, with the libraries that the index offers today."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.projects import REPOSITORY
from tests.support.tools import require_tool

pytestmark = [pytest.mark.soak, pytest.mark.timeout(900)]


def run(*command, cwd, code=0):
    environment = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "VIRTUAL_ENV")}
    environment["PATH"] = os.pathsep.join([str(Path(require_tool("git")).parent), os.defpath])
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == code, done.stdout + done.stderr
    return done.stdout + done.stderr


def wheel(folder):
    run(sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder, cwd=REPOSITORY)
    return next(folder.glob("*.whl")).as_uri()


def git_url(folder):
    if not (REPOSITORY / ".git").exists():
        pytest.skip("this is not a git checkout")
    return f"git+{REPOSITORY.as_uri()}"


def with_pip(tool, requirement):
    run(sys.executable, "-m", "venv", tool, cwd=tool.parent)
    run(tool / "bin/pip", "install", "--quiet", "--no-compile", requirement, cwd=tool.parent)


def with_uv(tool, requirement, *options):
    uv = require_tool("uv")
    run(uv, "venv", "--python", sys.executable, tool, cwd=tool.parent)
    run(uv, "pip", "install", "--python", tool, *options, requirement, cwd=tool.parent)


def with_oldest_libraries(tool, requirement):
    # Only what is named in a project's own file counts as direct.
    with_uv(tool, requirement, "--resolution", "lowest-direct", "--requirements", REPOSITORY / "pyproject.toml")


CASES = {
    "pip, a wheel": (with_pip, wheel, ""),
    "uv, a git URL, every extra": (with_uv, git_url, "[all]"),
    "the oldest libraries allowed": (with_oldest_libraries, wheel, ""),
}


@pytest.mark.parametrize(("install", "source", "extras"), CASES.values(), ids=CASES.keys())
def test_the_example_holds_after_an_install_outside_the_checkout(tmp_path, project, install, source, extras):
    install(tmp_path / "tool", f"envclone{extras} @ {source(tmp_path)}")
    envclone = tmp_path / "tool/bin/envclone"
    run(envclone, "init", "--example", cwd=project.root)
    assert run(envclone, "trial", cwd=project.root).startswith("HELD")
    run(envclone, "report", cwd=project.root)

    project.write("tables.sql", "CREATE TABLE a (b integer);")
    project.write("queries.sql", "SELECT b FROM a;")
    said = run(envclone, "compat", "queries.sql", "tables.sql", cwd=project.root, code=0 if extras else 3)
    assert ("compatible" if extras else "install 'envclone[sql]'") in said
