"""No resource and no lock outlives a clone, however that ends."""

import os
import signal
from contextlib import suppress
from dataclasses import replace

import psutil
import pytest

from envclone.clones.registry import Registry
from envclone.clones.removal import may_take_long
from envclone.clones.stack_removal import FAILURES, destroy_stacks, turn_at_stacks
from envclone.ledger.home import Home
from envclone.runtimes.pulumi.record import StackFolder, StackRecord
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


@pytest.mark.soak
def test_a_failed_destroy_stays_in_the_ledger_and_is_tried_again(project, stacks, home):
    stacks.add("infra", "file('made')\npulumi.export('word', pulumi.Output.secret('is stuck'))")
    project.run("up", "--name", "it")
    (stuck := stacks.world / "made.stuck").touch()
    with project.start("down", "it") as down:
        complaint = down.communicate()[1]
    assert down.returncode == 5
    assert "the stack 'infra' could not be destroyed" in complaint
    assert "the file ***" in complaint
    assert "is stuck" not in complaint
    assert ledger_rows(home, "SELECT name, state FROM clones") == [("it", "removing")]
    stuck.unlink()
    Registry(Home(home)).make_way("/another/project", None)
    assert stacks.existing == ["made"]
    project.run("gc")
    assert (stacks.existing, leftovers(home)) == ([], [])


@pytest.mark.soak
def test_a_consumer_is_stopped_before_the_stack_that_it_uses(project, stacks, home):
    stacks.add("infra", "file('made')")
    stuck = stacks.world / "made.stuck"
    command = f"trap 'rm {stuck}; exit' TERM; touch {stuck}; while :; do sleep 0.1; done"
    project.contract("writer", source=False, run={"command": command}, consumes=["infra"])
    project.run("up", "--name", "it")
    assert eventually(stuck.exists)
    project.run("down", "it")
    assert (stacks.existing, leftovers(home)) == ([], [])


def test_a_new_clone_does_not_wait_for_a_destroy_under_way(tmp_path):
    clone = Home(tmp_path).folder_of("0123456789ab")
    StackFolder.of(clone, "infra").path.mkdir(parents=True)
    with turn_at_stacks(clone):
        assert may_take_long(clone)
    assert not may_take_long(clone)


def test_a_failure_that_cannot_be_written_down_is_still_reported(tmp_path):
    clone = Home(tmp_path).folder_of("0123456789ab")
    (folder := StackFolder.of(clone, "infra")).path.mkdir(parents=True)
    folder.save(StackRecord("infra", "infra", "", "", {}, [], [], [], 0, 1, []))
    (clone.path / FAILURES).mkdir()
    (failure,) = destroy_stacks(clone, has_hub=True, retry=True)
    assert "the stack 'infra' could not be destroyed" in failure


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


HANGING = """
class Hanging(Files):
    def create(self, props):
        self.hang(props["path"] + ".creating")
        return super().create(props)

    def delete(self, id, props):
        self.hang(id + ".deleting")
        super().delete(id, props)

    def hang(self, path):
        while os.path.exists(path):
            Path(path).write_text("hanging")
            time.sleep(0.2)

File(Hanging(), "second", {"path": config.require("world") + "/second", "after": file("first").id})
"""


def kill_everything(home):
    warden = psutil.Process(keeper_and_warden(home)[1])
    victims = [warden, *warden.children(recursive=True)]
    for number in (signal.SIGSTOP, signal.SIGKILL):
        for victim in victims:
            with suppress(psutil.NoSuchProcess):
                victim.send_signal(number)


@pytest.mark.soak
def test_a_create_that_hangs_again_does_not_keep_the_rest(project, stacks, home):
    stacks.add("infra", HANGING)
    (hang := stacks.world / "second.creating").touch()
    with project.start("up") as up:
        assert eventually(hang.read_text, 120)
        up.send_signal(signal.SIGSTOP)
        kill_everything(home)
        up.kill()
    folder = StackFolder(next(home.glob("clones/*/services/infra/stack")))
    folder.save(replace(record := folder.load(), limit=5))
    with project.start("gc") as gc:
        assert "killed while creating second" in gc.communicate()[1]
    assert stacks.existing == ["second.creating"]
    hang.unlink()
    folder.save(record)
    project.run("gc")
    assert (stacks.existing, leftovers(home)) == ([], [])


@pytest.mark.soak
def test_ctrl_c_ends_a_gc_whose_destroy_hangs(project, stacks, home):
    stacks.add("infra", HANGING)
    project.run("up")
    (hang := stacks.world / "second.deleting").touch()
    kill_everything(home)
    with project.start("gc") as gc:
        assert eventually(hang.read_text, 120)
        gc.send_signal(signal.SIGINT)
        gc.communicate(timeout=100)
    assert gc.returncode == 130
    hang.unlink()
    project.run("gc")
    assert (stacks.existing, leftovers(home)) == ([], [])
