"""A clone's state, copied as of one instant, and clones that start from it."""

import json
import os
import signal
import subprocess
import sys

import psutil
import pytest

from envclone.model.errors import InputError
from envclone.runtimes.process.identity import pid_of
from tests.clones.renewal.rig import add_shell, fault, pid, plan_of, sh
from tests.support.leaks import eventually, leftovers

FILL = """cd "$DATA"; echo one > file; ln file twin; ln -s "$DATA/file" absolute; ln -s file relative; mkfifo pipe
mkdir -p empty private; echo x > private/é; chmod 400 private/é; chmod 500 private; echo $PPID > server.pid
echo 0 > other.pid; echo start > sparse; dd if=/dev/null of=sparse bs=1 seek=1073741824"""
# It writes each number to its own data and then to another's, so in a true instant the two are at most one apart.
COUNTER = """
import itertools, os
files = [os.open(os.environ[name] + "/count", os.O_WRONLY | os.O_CREAT) for name in ("OWN", "OTHER")]
for number in itertools.count():
    for file in files:
        os.pwrite(file, b"%20d" % number, 0)
"""
CAPTURE = """
import sys, pathlib
from envclone.clones.live import LiveClone
from envclone.ledger.clones import CloneLedger
from envclone.ledger.home import Home
LiveClone(CloneLedger(Home.of_user()).all()[0], Home.of_user()).capture(pathlib.Path(sys.argv[1]))
"""


def is_paused(number):
    return psutil.Process(number).status() == psutil.STATUS_STOPPED


def test_a_copy_has_the_data_and_secrets_and_leads_nowhere_else(project, start, tmp_path):
    add_shell(project, "db", secrets=["KEY"])
    original, state = start(), tmp_path / "the státe"
    sh(original, "db", FILL)
    assert original.capture(state) == []
    assert (state / "clone.json").stat().st_mode & 0o777 == 0o600
    assert original.record.id not in (state / "clone.json").read_text()
    copy = start(state=state)
    data, first = copy.folder.data("db"), original.folder.data("db")
    assert sh(copy, "db", "echo $KEY") == sh(original, "db", "echo $KEY")
    modes = [{path.relative_to(top): path.lstat().st_mode for path in top.rglob("*")} for top in (data, first)]
    assert [str(path) for path, _ in modes[0].items() ^ modes[1].items()] == ["server.pid"]
    assert (data / "sparse").stat().st_size == 1 << 30
    assert (data / "sparse").stat().st_blocks * 512 < 64 << 20
    sh(copy, "db", 'echo two > "$DATA/absolute"')
    assert [(top / "twin").read_text() for top in (data, first, state / "data/db")] == ["two\n", "one\n", "one\n"]
    copy.renew(state)
    assert sh(copy, "db", 'cat "$DATA/relative"') == "one"
    copy.renew(None)
    assert sh(copy, "db", 'ls "$DATA"') == ""


@pytest.mark.soak
def test_it_is_of_one_instant_across_services(project, start, tmp_path):
    project.write("db/run.py", "import time; time.sleep(600)")
    project.contract(
        "db", source="db", run={"command": ["python", "run.py"]}, provides={"at": {"value": "${self.data}"}}
    )
    project.write("app/run.py", COUNTER)
    run = {"command": ["python", "run.py"], "env": {"OWN": "${self.data}"}}
    project.contract("app", source="app", run=run, consumes={"db.at": {"env": "OTHER"}})
    clone, counts = start(), []
    assert eventually(lambda: [path.stat().st_size for path in clone.folder.path.rglob("count")] == [20, 20])
    for number in range(3):
        clone.capture(state := tmp_path / str(number))
        own, other = (int((state / "data" / name / "count").read_text()) for name in ("app", "db"))
        assert own - other in (0, 1)
        counts.append(own)
    assert eventually(lambda: int((clone.folder.data("app") / "count").read_text()) > counts[-1])


def test_a_job_runs_again_only_if_it_has_changed(project, start, tmp_path):
    project.write("seed/run.sh", 'echo row >> "$DATA/rows"')
    project.contract("seed", source="seed", run={"command": "sh run.sh", "job": True, "env": {"DATA": "${self.data}"}})

    def rows(clone):
        return (clone.folder.data("seed") / "rows").read_text().split()

    start().capture(tmp_path / "first")
    copy = start(state=tmp_path / "first")
    copy.capture(tmp_path / "second")
    copy.renew(tmp_path / "second")
    assert rows(copy) == ["row"]
    copy.renew(None)
    assert rows(copy) == ["row"]
    project.write("seed/run.sh", 'echo column >> "$DATA/rows"')
    warnings = []
    copy.renew(tmp_path / "second", plan_of(project.root), warn=warnings.append)
    assert [warning.code for warning in warnings] == ["job-repeated"]
    assert rows(copy) == rows(start(state=tmp_path / "second")) == ["row", "column"]


@pytest.mark.soak
def test_the_state_replaces_what_setup_puts_in_the_data(project, start, tmp_path):
    add_shell(project, "db", setup=['mkdir "${self.data}/cluster"'])
    clone = start()
    sh(clone, "db", 'touch "$DATA/cluster/row"')
    clone.capture(tmp_path / "state")
    for state, rows in ((tmp_path / "state", "row"), (None, "")):
        clone.renew(state)
        assert sh(clone, "db", 'ls "$DATA/cluster"') == rows


@pytest.mark.soak
def test_a_folder_lent_by_a_service_that_starts_nothing_is_state_too(project, start, tmp_path):
    project.contract("disk", provides={"at": {"value": "${self.data}"}})
    add_shell(project, "web", consumes={"disk.at": {"env": "SHARED"}})
    clone = start()
    sh(clone, "web", 'mkdir -p "$SHARED/upload"')
    clone.capture(tmp_path / "state")
    for state, files in ((None, ""), (tmp_path / "state", "upload")):
        clone.renew(state)
        assert sh(clone, "web", 'mkdir -p "$SHARED"; ls "$SHARED"') == files


def test_faults_stay_as_they_are_and_those_on_data_forbid_it(project, start, tmp_path):
    add_shell(project, "db")
    clone = start()
    sh(clone, "db", 'echo rows > "$DATA/table"')
    process, pause = pid(clone, "db"), fault(clone, project.root, "pause", "db")
    clone.capture(tmp_path / "paused")
    assert is_paused(process)
    clone.lift_faults([pause])
    kill = fault(clone, project.root, "kill", "db")
    clone.capture(tmp_path / "killed")
    clone.lift_faults([kill])
    fault(clone, project.root, "corrupt", "db", path="table")
    with pytest.raises(InputError, match="the fault corrupt on db is not over"):
        clone.capture(tmp_path / "damaged")
    assert not (tmp_path / "damaged").exists()


@pytest.mark.soak
def test_what_cannot_be_used_is_refused_and_harms_nothing(project, start, tmp_path):
    add_shell(project, "db")
    clone, state = start(), tmp_path / "state"
    process = pid(clone, "db")
    clone.capture(state)
    with pytest.raises(InputError, match="not empty"):
        clone.capture(state)
    good = json.loads((state / "clone.json").read_text())
    cases = {
        "{": "is damaged",
        json.dumps(good | {"format": 2}): "another version",
        json.dumps(good | {"places": {"db": "container"}}): "does not fit a process",
    }
    for content, message in cases.items():
        (state / "clone.json").write_text(content)
        with pytest.raises(InputError, match=message):
            clone.renew(state)
    with pytest.raises(InputError, match="does not fit"):
        start(state=state)
    sh(clone, "db", 'rmdir "$DATA"; ln -s "$HOME" "$DATA"')
    with pytest.raises(InputError, match="with a link"):
        clone.capture(tmp_path / "linked")
    assert not (tmp_path / "linked").exists()
    assert pid(clone, "db") == process


@pytest.mark.parametrize("victim", ["caller", pytest.param("keeper", marks=pytest.mark.soak)])
def test_a_kill_in_the_middle_leaves_nothing_paused_or_leaked(project, start, home, tmp_path, victim):
    add_shell(project, "db")
    project.contract("mail", provides={"box": {"aws": "sqs:queue"}})
    clone, state = start(), tmp_path / "state"
    process, keeper = pid(clone, "db"), pid_of(clone.record.keeper)
    # The capture cannot end while the emulator does not answer.
    emulator = next(child for child in psutil.Process(keeper).children() if child.pid != process)
    emulator.suspend()
    with subprocess.Popen([sys.executable, "-c", CAPTURE, state], stderr=subprocess.PIPE, text=True) as caller:
        assert eventually(lambda: (state / "aws").exists())
        assert is_paused(process)
        os.kill(caller.pid if victim == "caller" else keeper, signal.SIGKILL)
        complaint = caller.communicate()[1]
    if victim == "caller":
        emulator.resume()
        assert pid(clone, "db") == process
        assert eventually(lambda: not state.exists())
    else:
        assert "no longer running" in complaint
        assert eventually(lambda: not leftovers(home))
        assert not (state / "clone.json").exists()
