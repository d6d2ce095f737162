"""The real command, in a process of its own."""

import os
import pty
import shutil
import signal
import subprocess
import sys
from contextlib import suppress

import httpx
import pytest

from tests.support.leaks import eventually, leftovers, processes_in
from tests.support.projects import ENVCLONE, ProjectFolder

BAD_INPUT = {
    "an unknown service": (["up", "wbe"], "did you mean 'web'"),
    "an unknown clone": (["down", "nope"], "no clone here is named 'nope'"),
    "a duration with no unit": (["up", "--ttl", "5"], "ttl: '5' is not a duration"),
    "a runtime that is not there": (["up", "--runtime", "nomad"], "choose from: docker, kubernetes, process"),
    "a name with a space": (["up", "--name", "a b"], "cannot name a clone"),
    "an unknown option": (["up", "--nmae", "a"], "--name"),
    "a missing experiment": (["trial", "experiments/nope.yaml"], "no experiment file"),
    "no experiment at all": (["trial"], "there is no experiment in"),
    "a missing folder": (["-C", "nowhere", "ls"], "cannot work in nowhere"),
    "a second init": (["init"], "already a project"),
}


@pytest.fixture
def shop(project):
    project.service("stock")
    project.service("web", calls="stock", provides={"api": {"ready": "/", "port": 80}})
    return project


@pytest.mark.parametrize(("arguments", "message"), BAD_INPUT.values(), ids=BAD_INPUT)
def test_bad_input(shop, arguments, message):
    error = shop.json(*arguments, code=2)["error"]
    assert error["code"] == "bad-input"
    assert message in error["message"]


def test_outside_a_project(project):
    assert "envclone init" in project.run("up", code=2).stderr
    assert project.json("ls") == {"clones": []}
    assert project.json("doctor")["ok"]


def test_check_reports_bad_files_in_its_own_keys(shop):
    shop.write("contracts/bad.yaml", "service: bad\nonwer: x")
    report = shop.json("check", code=2)
    assert (report["ok"], report["problems"][0]["file"], report["problems"][0]["line"]) == (
        False,
        "contracts/bad.yaml",
        2,
    )


def test_describing_from_a_subfolder(shop):
    graph = shop.json("-C", "web", "graph", "stock", "--dependents")
    assert (graph["envers"], graph["edges"][0]["consumer"]) == (["stock", "web"], "web")
    web = shop.json("config")["services"]["web"]
    assert (web["ports"], web["depends_on"], web["environment"]["NEXT_URL"]) == (
        ["80/tcp"],
        ["stock"],
        "${stock.api.url}",
    )
    assert shop.run("graph", "--format", "dot").stdout.startswith("digraph")
    assert "depends_on:" in shop.run("config").stdout


def test_output_that_the_terminal_cannot_encode_is_escaped(shop):
    assert "stock [api]" in shop.run("graph", env=os.environ | {"PYTHONIOENCODING": "latin-1"}).stdout


def test_a_clone_from_up_to_down(shop, home):
    before = sorted(shop.root.rglob("*"))
    up = shop.json("up", "web", "--name", "mine")
    url = up["services"]["web"]["endpoints"]["api"]
    assert (up["runtime"], up["sealed"], httpx.get(url + "/call").status_code) == ("process", False, 200)
    assert shop.json("ls")["clones"] == [up]
    assert "mine" in shop.run("ls").stdout
    exports = shop.run("env", "mine").stdout
    assert subprocess.check_output(["sh", "-c", f"{exports}echo $ENVCLONE_WEB_API_URL"], text=True) == f"{url}\n"
    assert shop.run("logs", "mine").stdout == "stock | listening \nweb | listening \n"
    assert shop.json("logs", "mine", "web", "--tail", "0") == {"logs": {}}
    inside = shop.run("exec", "mine", "web", "--", "sh", "-c", "ls; echo $NEXT_URL --json; exit 7", code=7).stdout
    assert inside.startswith("service.py\nhttp://127.0.0.1:")
    assert "did you mean 'web'" in shop.run("exec", "mine", "wbe", "--", "true", code=125).stderr
    shop.run("down", "mine", "nope", code=2)
    assert shop.run("down", "--all").stdout == "removed mine\n"
    assert (leftovers(home), sorted(shop.root.rglob("*"))) == ([], before)


def test_logs_follow_until_the_clone_ends(shop):
    url = shop.json("up", "stock", "--name", "mine")["services"]["stock"]["endpoints"]["api"]
    with shop.start("logs", "mine", "stock", "--follow") as logs:
        assert logs.stdout.readline() == "listening \n"
        with pytest.raises(httpx.TransportError):
            httpx.get(url + "/exit")
        assert logs.stdout.readline() == "asked to exit\n"
        assert eventually(lambda: shop.json("ls")["clones"][0]["crashed"] == ["stock"])
        assert "running, crashed: stock" in shop.run("ls").stdout
        shop.run("down", "mine")
        assert logs.wait() == 0


def test_names_belong_to_their_project_and_outlive_it(shop, tmp_path):
    other = ProjectFolder(tmp_path / "other")
    other.service("web")
    for project in (shop, other):
        assert "not sealed: only containers can be" in project.run("up", "--name", "mine").stdout
    shop.run("down", "mine")
    assert [clone["project"] for clone in shop.json("ls", "--all")["clones"]] == [str(other.root)]
    assert str(other.root) in shop.run("down", "mine", code=2).stderr
    shutil.rmtree(other.root)
    assert shop.json("down", "mine", cwd=tmp_path) == {"removed": ["mine"]}


def test_run_passes_on_the_code_and_hides_the_callers_aws_keys(shop, home):
    script = "echo $ENVCLONE_STOCK_API_HOST [$AWS_ACCESS_KEY_ID]; cd $ENVCLONE_HOME; sleep 120 >/dev/null 2>&1 & exit 3"
    assert shop.run("run", "stock", "--", "sh", "-c", script, code=3).stdout == "127.0.0.1 []\n"
    assert leftovers(home) == []
    shop.run("run", "stock", "--", "no-such-program", code=127)
    shop.run("run", "nope", "--", "true", code=125)
    shop.run("run", "true", code=125)


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 130), (signal.SIGKILL, -9)])
def test_run_takes_its_command_with_it(shop, home, number, code):
    with shop.start("run", "stock", "--", "sh", "-c", "cd $ENVCLONE_HOME; exec sleep 120") as run:
        assert eventually(lambda: any(process.name() == "sleep" for process in processes_in(home)))
        run.send_signal(number)
        assert run.wait() == code
    assert eventually(lambda: not leftovers(home))


def test_trial_runs_the_top_experiments_and_exits_with_the_worst(shop):
    workload = {"target": "stock", "count": 3}
    shop.experiment("a", workload=workload)
    shop.experiment("b", workload=workload, expect=["errors < 1%"])
    shop.experiment("bugs/c", workload=workload, expect=["requests == 0"])
    assert [trial["verdict"] for trial in shop.json("trial", code=3)["trials"]] == ["held", "inconclusive"]
    done = shop.run("trial", "experiments/b.yaml", "experiments/bugs/c.yaml", "--seed", "5", code=1)
    assert "REFUTED  experiments/bugs/c.yaml" in done.stdout
    assert "\x1b" not in done.stdout + done.stderr
    assert [(t["experiment"], t["seed"]) for t in shop.json("journal", "--last", "1")["trials"]] == [
        ("experiments/bugs/c.yaml", 5)
    ]
    assert shop.run("journal", "--experiment", "experiments/b.yaml").stdout.count("inconclusive") == 2
    shop.service("web", run={"command": "exit 1"})
    shop.experiment("0", workload={"target": "web"})
    report = shop.json("trial", code=5)
    assert (len(report["trials"]), report["error"]["code"]) == (2, "clone-failed")


@pytest.mark.soak
def test_init_writes_a_project_whose_experiment_holds(project):
    project.run("init")
    assert project.json("trial")["trials"][0]["verdict"] == "held"


def test_init_overwrites_nothing(project):
    project.write("services/orders/app.py", "mine")
    assert "services/orders/app.py" in project.run("init", "--example", code=2).stderr
    assert [path.read_text() for path in project.root.rglob("*") if path.is_file()] == ["mine"]


def test_progress_is_live_on_a_terminal(shop):
    ours, theirs = pty.openpty()
    with shop.start("up", "--json", stderr=theirs, env=os.environ | {"TERM": "xterm"}) as up:
        os.close(theirs)
        drawn = b""
        with suppress(OSError), os.fdopen(ours, "rb", 0) as terminal:  # Linux ends a terminal with an error.
            while chunk := terminal.read(4096):
                drawn += chunk
        assert up.communicate()[0].startswith("{")
    assert b"\x1b[" in drawn
    assert b"stock" in drawn


def test_help_imports_nothing_heavy():
    imported = subprocess.run(
        [sys.executable, "-X", "importtime", *ENVCLONE[1:], "--help"], capture_output=True, text=True
    )
    assert "envclone.cli.common" in imported.stderr
    assert not [name for name in ("pydantic", "networkx", "boto", "rich", "asyncio", "yaml") if name in imported.stderr]
