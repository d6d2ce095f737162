"""No resource and no lock outlives a clone, however that ends."""

import os
import signal
from contextlib import suppress

import psutil
import pytest

from tests.support.leaks import eventually, is_alive, keeper_and_warden, ledger_rows, leftovers

pytestmark = pytest.mark.usefixtures("pulumi_cli")


@pytest.mark.parametrize(
    "victim", ["everything", *(pytest.param(name, marks=pytest.mark.soak) for name in ("caller", "keeper"))]
)
def test_an_up_killed_midway_leaves_nothing(project, stacks, home, victim):
    stacks.add("infra", "file('second', after=file('first', aws=True).id, until='/never')")
    with project.start("up") as up:
        eventually(lambda: (stacks.world / "second").exists() or up.poll(), 120)
        assert stacks.existing == ["first", "second"]
        assert list(home.glob("clones/*/services/infra/stack/backend/.pulumi/locks/**/*.json"))
        keeper, warden = keeper_and_warden(home)
        below = [process.pid for process in psutil.Process(warden).children(recursive=True)]
        victims = {"caller": [up.pid], "keeper": [keeper], "everything": [up.pid, warden, *below]}[victim]
        for number in (signal.SIGSTOP, signal.SIGKILL):
            for pid in victims:
                with suppress(ProcessLookupError):
                    os.kill(pid, number)
        up.communicate()
    assert eventually(lambda: not is_alive(keeper), 120)
    project.run("gc")
    assert (stacks.existing, stacks.deleted) == ([], ["second None", "first (None, 0)"])
    assert eventually(lambda: not leftovers(home))


def test_a_failed_destroy_stays_in_the_ledger_and_is_tried_again(project, stacks, home):
    stacks.add("infra", "file('made')")
    project.run("up", "--name", "it")
    (stuck := stacks.world / "made.stuck").touch()
    with project.start("down", "it") as down:
        complaint = down.communicate()[1]
    assert down.returncode == 5
    assert "the stack 'infra' could not be destroyed" in complaint
    assert "the file is stuck" in complaint
    assert ledger_rows(home, "SELECT name, state FROM clones") == [("it", "removing")]
    stuck.unlink()
    assert stacks.existing == ["made"]
    project.run("gc")
    assert (stacks.existing, leftovers(home)) == ([], [])


@pytest.mark.soak
def test_a_stack_still_reaches_what_it_uses_after_the_keeper_is_killed(project, stacks, home):
    project.service("back", provides={"api": {"protocol": "http"}, "jobs": {"aws": "sqs:queue"}})
    stacks.add("infra", "file('made', ask=config.require('back.api.url'), aws=True)", consumes=["back.api"])
    project.run("up")
    os.kill(keeper_and_warden(home)[0], signal.SIGKILL)
    assert eventually(lambda: not leftovers(home), 120)
    assert stacks.deleted == ["made (200, 1)"]


@pytest.mark.soak
def test_a_stack_is_destroyed_before_its_account_on_a_shared_cloud_is_emptied(project, stacks, shared_cloud):
    project.write("envclone.yaml", {"cloud": shared_cloud})
    stacks.add("infra", "import boto3\nboto3.client('sqs').create_queue(QueueName='q')\nfile('made', aws=True)")
    project.clone().close()
    assert stacks.deleted == ["made (None, 1)"]
