"""Commands in a pod."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.leaks import eventually

pytestmark = pytest.mark.soak


@pytest.fixture
def clone(project, cluster, images):
    project.write("compose.yaml", {"services": {"web": {"image": images.busybox, "command": ["sleep", "999"]}}})
    with project.clone() as clone:
        yield clone


@pytest.mark.timeout(400)
def test_on_a_busy_node_every_command_runs_and_gets_its_input(project, clone):
    def echo(number):
        command = ("exec", clone.name, "web", "--", "sh", "-c", "cat; exit 9")
        with project.start(*command, stdin=subprocess.PIPE) as process:
            return process.communicate(str(number)), process.returncode

    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(echo, range(64))) == [((str(number), ""), 9) for number in range(64)]


def test_one_whose_reader_has_gone_is_ended(project, clone):
    with project.start("exec", clone.name, "web", "--", "yes") as process:
        assert process.stdout.readline() == "y\n"
        process.stdout.close()
    assert eventually(lambda: "yes" not in project.run("exec", clone.name, "web", "--", "ps").stdout)


def test_one_that_is_not_there(project, clone):
    said = project.run("exec", clone.name, "web", "--", "nosuch", code=127).stderr
    assert ("nosuch: not found" in said, "/dev/shm" in said) == (True, False)
