"""A runtime of containers is one new folder, and one word in `model/runtimes.py`."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import envclone
from envclone.clones.removal import remove_clone
from envclone.ledger.home import Home
from envclone.model.errors import CloneError
from tests.support.leaks import ledger_rows, leftovers

THIRD_RUNTIME = """
from envclone.runtimes.docker.runtime import DockerRuntime


class Harbour(DockerRuntime):
    title = "Harbour"

    def locate(self, plan, environment):
        return "harbour " + super().locate(plan, environment)

    def site(self, commission):
        from dataclasses import replace

        return super().site(replace(commission, locator=commission.locator.removeprefix("harbour ")))

    def execute(self, place, arguments, variables, files):
        return super().execute(place, arguments, {**variables, "RUN_BY": "harbour"}, files)

    def remove(self, locator, folder, **how):
        super().remove(locator.removeprefix("harbour "), folder, **how)


RUNTIME = Harbour()
"""


@pytest.fixture
def with_third_runtime(tmp_path, project):
    """The command of a copy of envclone that has it."""
    package = shutil.copytree(Path(envclone.__file__).parent, tmp_path / "fork/envclone")
    (package / "runtimes/harbour").mkdir()
    (package / "runtimes/harbour/runtime.py").write_text(THIRD_RUNTIME)
    names = package / "model/runtimes.py"
    names.write_text(names.read_text().replace('("docker", ', '("harbour", "docker", '))

    def run(*arguments):
        variables = os.environ | {"PYTHONPATH": str(package.parent)}
        command = [sys.executable, "-m", "envclone", "-C", project.root, *arguments]
        done = subprocess.run(command, cwd=package.parent, env=variables, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


@pytest.mark.soak
def test_a_third_runtime_needs_one_folder_and_one_word(with_third_runtime, project, home, images, docker_api):
    run = with_third_runtime
    project.write("Dockerfile", f"FROM {images.busybox}\nRUN echo built > /note\n")
    project.write("compose.yaml", {"services": {"web": {"build": ".", "command": "httpd -f -p 80", "expose": [80]}}})
    project.write("envclone.yaml", {"runtime": "harbour"})
    assert {"Harbour": "ok"}.items() <= {
        c["name"]: c["status"] for c in json.loads(run("doctor", "--json"))["checks"]
    }.items()

    clone = json.loads(run("up", "--name", "third", "--json"))
    assert (clone["runtime"], clone["sealed"]) == ("harbour", True)
    assert ledger_rows(home, "SELECT kind FROM resources WHERE locator LIKE 'harbour %'") == [("place:harbour",)]
    assert run("exec", "third", "web", "--", "sh", "-c", "echo $RUN_BY $(cat /note)") == "harbour built\n"

    run("down", "third")
    assert leftovers(home, docker_api) == []


def test_a_clone_on_the_runtime_of_a_later_release_is_not_forgotten(home):
    with pytest.raises(CloneError, match="does not know the harbour runtime; upgrade envclone"):
        remove_clone(Home(home), "0123456789ab", places={"harbour": "somewhere"})
