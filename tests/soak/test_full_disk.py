"""Every command that writes state, on a disk that is full or fills up under it."""

import json
import random
import time

import httpx
import pytest

from envclone.ledger.home import Home
from tests.support.disks import small_disk
from tests.support.leaks import eventually, is_whole, keepers, leftovers, on_engine, sweep
from tests.support.notebook import notebook, write

pytestmark = [pytest.mark.soak, pytest.mark.timeout(300)]

NO_ROOM = "there is no room left on the disk"
WORKLOAD = {"target": "book.api", "count": 5}


@pytest.fixture(params=["blocks", "inodes"])
def disk(request, home, project):
    notebook(project)
    with small_disk(home.parent, request.param) as disk:
        try:
            yield disk
            assert leftovers(home) == []
            disk.empty()
            assert is_whole(home)
        finally:
            sweep(home)


def errors(stderr):
    assert "Traceback" not in stderr
    return [line for line in stderr.splitlines() if line.startswith("error:")]


def refused(project, *command):
    (error,) = errors(project.run(*command, code=5).stderr)
    assert NO_ROOM in error


def verdicts(project):
    return [trial["verdict"] for trial in project.json("journal")["trials"]]


def test_a_first_use(project, home, disk):
    disk.fill()
    refused(project, "up")
    refused(project, "trial", project.experiment(workload=WORKLOAD))
    assert project.json("ls")["clones"] == verdicts(project) == []
    project.run("gc")
    if home.is_dir():  # There never was room for a reserve, so halt cannot promise that it stopped everything.
        assert "could not be told: No space left" in project.run("halt", code=5).stderr
    else:
        project.run("halt")
    disk.empty()
    project.run("trial")


def test_what_makes_things_is_refused_and_what_frees_them_works(project, home, disk, tmp_path, monkeypatch):
    with monkeypatch.context() as elsewhere:
        elsewhere.setenv("ENVCLONE_HOME", str(tmp_path / "elsewhere"))
        project.run("trial", project.experiment(workload=WORKLOAD))
        project.run("journal", "export", "theirs.jsonl")
    project.run("up", "--name", "forsaken")
    doomed = keepers(home)
    url = project.json("up", "--name", "mine")["services"]["book"]["endpoints"]["api"]
    project.run("snapshot", "mine", "kept")
    for name in ("warden", "keeper"):
        doomed[name].suspend()
    for command in (
        ["up"],
        ["trial"],
        ["snapshot", "mine", "more"],
        ["fork", "mine"],
        ["journal", "import", "theirs.jsonl"],
    ):
        disk.fill()
        refused(project, *command)
    for name in ("warden", "keeper"):
        doomed[name].kill()

    def despite_it(*command):
        disk.fill()
        return project.json(*command)

    despite_it("fault", "add", "mine", "kill", "book")
    assert [clone["name"] for clone in despite_it("ls")["clones"]] == ["forsaken", "mine"]
    assert [fault["kind"] for fault in despite_it("halt")["lifted"]] == ["kill"]
    assert eventually(lambda: _answers(url))
    assert despite_it("gc")["removed"] == ["forsaken"]
    assert despite_it("down", "mine")["removed"] == ["mine"]
    despite_it("snapshots", "rm", "kept")
    assert despite_it("journal")["trials"] == list(home.glob("snapshots/*")) == []


def _answers(url):
    try:
        return httpx.get(url).is_success
    except httpx.TransportError:
        return False


def test_a_probe_whose_last_line_is_lost_does_not_hold(project, disk, tmp_path):
    script = f"printf '%4095s\\n' 0; touch '{tmp_path}/begun'; until [ -e '{tmp_path}/full' ]; do sleep 0.01; done"
    probes = {"lost": {"command": f"{script}; echo 5; exit 0"}}
    with project.start("trial", project.experiment(workload=WORKLOAD, probes=probes, expect=["lost == 0"])) as trial:
        assert eventually((tmp_path / "begun").exists, 60)
        disk.fill()
        (tmp_path / "full").touch()
        (error,) = errors(trial.communicate()[1])
    (entry,) = project.json("journal")["trials"]
    assert (trial.returncode, entry["verdict"]) == (5, "invalid")
    assert NO_ROOM in error
    assert NO_ROOM in entry["reason"]


def test_what_is_too_large_for_the_room_that_is_left(project, home, disk):
    project.run("trial", project.experiment(workload=WORKLOAD))
    project.run("journal", "export", "one.jsonl")
    header, line, _ = (project.root / "one.jsonl").read_text().splitlines()
    entry = json.loads(line)
    lines = [
        json.dumps(entry | {"trial": entry["trial"] | {"id": f"{n:010x}", "reason": "long " * 20000}})
        for n in range(100)
    ]
    project.write("many.jsonl", "\n".join([header, *lines, '{"end": 100}']))
    refused(project, "journal", "import", "many.jsonl")
    assert verdicts(project) == ["held"]

    write(project.json("up", "--name", "mine"), "before")
    (data,) = home.glob("clones/*/services/book/data")
    (data / "large").write_bytes(random.randbytes(5 << 20))
    refused(project, "snapshot", "mine", "large")
    assert list(home.glob("snapshots/*")) == []
    project.write("book/large", random.randbytes(5 << 20))
    refused(project, "up")
    project.run("down", "mine")


@pytest.mark.parametrize("command", ["up", "trial"])
def test_it_fills_up_at_seeded_moments(project, home, disk, command):
    project.experiment(workload=WORKLOAD, faults=[{"kind": "restart", "target": "book"}], expect=["requests > 0"])
    Home(home).create()
    rng = random.Random(1)
    for _ in range(2):
        with project.start(command) as cli:
            assert eventually(lambda: any(home.glob("clones/*")) or cli.poll() is not None)
            time.sleep(rng.random() ** 2 * (0.1 if command == "up" else 0.5))
            disk.fill()
            told = errors(cli.communicate()[1])
        assert (cli.returncode, [NO_ROOM in error for error in told]) in ((0, []), (5, [True])), told
        if (command, cli.returncode) == ("up", 0):
            disk.fill()
            project.run("down", "--all")
        assert leftovers(home) == []
        disk.empty()


def test_containers_are_removed_too(project, home, disk, images, docker_api):
    project.write("compose.yaml", {"services": {"idle": {"image": images.busybox, "command": ["sleep", "600"]}}})
    project.run("up", "idle", "--name", "mine", "--runtime", "docker")
    assert on_engine(home, docker_api)
    disk.fill()
    refused(project, "up", "idle", "--runtime", "docker")
    disk.fill()
    project.run("down", "mine")
    assert on_engine(home, docker_api) == []


def test_a_read_only_disk(project, home):
    notebook(project)
    with small_disk(home.parent) as disk:
        project.run("trial", project.experiment(workload=WORKLOAD))
        disk.make_read_only()
        for command in ("up", "trial"):
            (error,) = errors(project.run(command, code=5).stderr)
            assert "Read-only file system; set ENVCLONE_HOME" in error
        assert (verdicts(project), project.json("ls")["clones"], leftovers(home)) == (["held"], [], [])
