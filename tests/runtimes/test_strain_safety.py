"""Faults on files leave no helper behind, and keep off the user's own files even in a live clone."""

import os
import re
import signal

import psutil
import pytest

from envclone.runtimes.process.table import MARK_VARIABLE
from tests.runtimes.test_service_faults import WORKER, traceable, worker
from tests.support.agents import ask
from tests.support.leaks import eventually, is_alive, keeper_and_warden, leftovers, on_engine

MINE = "my own notes\n" * 10


def url_of_db(project):
    return re.search(r"ENVCLONE_DB_\w*URL='?([^'\s]+)", project.run("env", "it").stdout)[1]


def strained(project, runtime):
    worker(project, "db")
    project.run("up", "--name", "it", "--runtime", runtime)
    project.run("fault", "add", "it", "corrupt", "db")
    project.run("fault", "add", "it", "disk-full", "db")
    assert ask(url_of_db(project), "write", name="more") == "ENOSPC"


@traceable
def test_no_helper_program_outlives_a_killed_keeper(project, home):
    strained(project, "process")
    keeper, _ = keeper_and_warden(home)
    children = psutil.Process(keeper).children()
    helpers = [child.pid for child in children if child.environ().get(MARK_VARIABLE, "").endswith("/tool")]
    assert len(helpers) == 2
    os.kill(keeper, signal.SIGKILL)
    assert eventually(lambda: not any(map(is_alive, helpers)) and not leftovers(home))


@pytest.mark.soak
@pytest.mark.usefixtures("images")
@pytest.mark.parametrize("is_paused", [False, True])
def test_no_helper_container_outlives_a_killed_keeper(project, home, docker_api, is_paused):
    strained(project, "docker")
    if is_paused:
        project.run("fault", "add", "it", "pause", "db")
    assert sum("fault-" in name for _, name in on_engine(home, docker_api)) == 2
    os.kill(keeper_and_warden(home)[0], signal.SIGKILL)
    assert eventually(lambda: not leftovers(home, docker_api), 90), leftovers(home, docker_api)


@traceable
@pytest.mark.soak
def test_a_live_process_keeps_the_files_of_the_user_whole(project):
    mine = project.write("db/notes", MINE)
    linking = 'ln -s "$PWD" "$DATA/source"; ln -s "$PWD/notes" "$DATA/notes"; exec "$@"'
    command = ["sh", "-c", linking, "sh", "${self.python}", "-S", "-c", WORKER, "${self.api.host}", "${self.api.port}"]
    provides = {"api": {"protocol": "http", "ready": "/"}}
    project.contract("db", source="db", run={"command": command, "env": {"DATA": "${self.data}"}}, provides=provides)
    project.run("up", "--name", "it", "--live")
    db = url_of_db(project)
    for kind, path in (("corrupt", "source/notes"), ("corrupt", "notes"), ("disk-full", "source")):
        project.run("fault", "add", "it", kind, "db", f"path={path}", code=5)
    project.run("fault", "add", "it", "corrupt", "db")
    project.run("fault", "add", "it", "disk-full", "db")
    assert (ask(db, "read", name="starts") != b"x".hex(), mine.read_text()) == (True, MINE)
    assert [ask(db, "write", name=name, mode="a") for name in ("starts", "notes")] == ["ENOSPC", "written"]
    assert mine.read_text() == MINE + "x"


@pytest.mark.soak
@pytest.mark.usefixtures("docker_api")
def test_a_live_container_keeps_the_files_of_the_user_whole(project, images):
    mine = project.write("mine/notes", MINE)
    project.write("worker.py", WORKER)
    mounts = ["data:/data", "./mine:/data/mine", "./mine/notes:/data/notes", "./worker.py:/worker.py:ro"]
    service = {"image": images.python, "command": "python3 -S /worker.py 0.0.0.0 8000", "ports": ["8000:8000"]}
    service |= {"environment": {"DATA": "/data"}, "volumes": mounts}
    project.write("compose.yaml", {"services": {"db": service}, "volumes": {"data": {}}})
    project.run("up", "--name", "it", "--live")
    db = url_of_db(project)
    for kind, path in (("corrupt", "/data/mine"), ("corrupt", "notes"), ("disk-full", "/data/mine")):
        project.run("fault", "add", "it", kind, "db", f"path={path}", code=5)
    project.run("fault", "add", "it", "corrupt", "db")
    project.run("fault", "add", "it", "disk-full", "db")
    assert (ask(db, "read", name="starts") != b"x".hex(), mine.read_text()) == (True, MINE)
    answers = [ask(db, "write", name=name, mode="a") for name in ("starts", "notes", "mine/notes")]
    assert (answers, mine.read_text()) == (["ENOSPC", "written", "written"], MINE + "xx")
