import sys

import pytest

from envclone.api.cloning import try_experiment
from envclone.api.envers import plans_at, system_at
from envclone.ledger.home import Home
from envclone.report.progress import showing_progress
from tests.support.envers import SERVER, ask, commit, contents, versioned

WORKLOAD = {"target": "orders.api", "count": 3, "rate": "20/s"}


def test_two_versions_run_and_neither_the_repository_nor_the_cache_changes(project, home):
    project.write(".gitignore", "*.key")
    project.write("stock/private.key", "")
    versioned(project, "stock", "old", source={"path": "stock", "carry": "*.key"}, run={"setup": "touch built"})
    old = commit(project, branch="feature/x")
    versioned(project, "stock", "middle")
    middle = commit(project)
    versioned(project, "stock", "not committed")
    versioned(project, "orders", "", consumes={"stock.api": {"env": "NEXT_URL", "ref": "feature/x"}})
    versioned(project, "web", "", consumes={"stock.api": {"env": "NEXT_URL"}})
    before = contents(project.root / ".git")
    services = project.json("up", "--with", "stock@main", "--live", "--name", "it")["services"]
    assert {name: (about["commit"], about["dirty"]) for name, about in services.items()} == {
        "stock": (middle, False),
        "stock@feature/x": (old, False),
        "orders": (middle, True),
        "web": (middle, True),
    }
    pinned = ask(services["orders"]["endpoints"]["api"])["next"]
    assert (pinned["version"], pinned["files"]) == ("old", ["app.py", "built", "private.key", "version"])
    assert ask(services["web"]["endpoints"]["api"])["next"]["version"] == "middle"
    assert "GET /" in project.run("logs", "it", "stock@feature/x").stdout
    assert contents(project.root / ".git") == before
    assert {path.name for path in Home(home).trees.glob("*/*/stock/*")} == {"app.py", "version"}


def test_a_trial_does_not_pass_for_a_version_that_it_never_ran(project):
    versioned(project, "stock", "old")
    commit(project, branch="stable")
    versioned(project, "stock", "new")
    versioned(project, "orders", "", consumes={"stock.api": {"env": "NEXT_URL", "ref": "stable"}})
    project.experiment(workload=WORKLOAD)
    commit(project)
    assert "whose contracts pin stock@stable" in project.run("trial", "--with", "stock@main", code=2).stderr
    versioned(project, "orders", "", consumes={"stock.api": {"ref": ""}})
    assert "ref: it is empty" in project.run("check", code=2).stderr


@pytest.mark.soak
def test_like_rebuilds_a_trial_after_its_branches_have_moved(project):
    versioned(project, "stock", "then")
    commit(project, branch="stable")
    versioned(project, "orders", "then", consumes={"stock.api": {"env": "NEXT_URL", "ref": "stable"}})
    versioned(project, "unrelated", "")
    project.experiment(workload=WORKLOAD, faults=[{"kind": "latency", "target": "orders -> stock", "delay": "1ms"}])
    then = commit(project)
    project.write("orders/version", "not committed")
    trial = project.load().trial("experiments/it.yaml")
    assert (trial.verdict, trial.commit, set(trial.services)) == ("held", then, {"orders", "stock@stable"})
    project.write("stock/version", "now")
    commit(project)
    project.git("branch", "-f", "stable")
    with pytest.warns(UserWarning, match="ran orders with changes that were not"):
        clone = project.clone(like=trial.id)
    with clone:
        reply = ask(clone.url("orders"))
        assert (reply["version"], reply["next"]["version"]) == ("then", "then")
        assert (
            clone.url("stock.api")
            == clone.url("stock")
            == clone.url("stock@stable")
            == clone.env["ENVCLONE_STOCK_API_URL"]
        )
        assert "GET /" in clone.logs("stock")
        assert project.run("exec", clone.name, "stock", "--", "cat", "version").stdout == "then"
        (listed,) = project.json("ls")["clones"]
    assert {n: s["commit"] for n, s in listed["services"].items()} == {
        n: s["commit"] for n, s in trial.services.items()
    }
    assert "is not the id of one trial" in project.run("up", "--like", "nope", code=2).stderr


def test_a_commits_trial_runs_that_commits_probes_in_a_copy(project, home):
    versioned(project, "orders", "")
    project.write("probe.py", "open('left', 'w'); print(1)")
    probes = {"answer": {"command": [sys.executable, "-S", "probe.py"]}}
    project.experiment(workload=WORKLOAD, probes=probes, expect=["answer == 1"])
    commit(project)
    project.write("probe.py", "print(2)")
    system = system_at(project.root, at="HEAD")
    with showing_progress() as observer:
        result = try_experiment(system, *plans_at(system, [project.root / "experiments/it.yaml"]), 1, observer)
    assert result.verdict == "held"
    assert [trial.id for trial in project.load().journal()] == [result.id]
    assert not [*home.rglob("left"), *project.root.rglob("left")]


@pytest.mark.soak
def test_two_versions_of_a_compose_service_and_their_images(project, images, docker_api):
    def service(name, **more):
        project.write(f"{name}/app.py", SERVER)
        project.write(f"{name}/version", "old")
        project.write(f"{name}/Dockerfile", f"FROM {images.python}\nWORKDIR /app\nCOPY . .\n")
        settings = {"PORT": "8000", "CONTAINED": "1"}
        return {"build": name, "command": ["python3", "app.py"], "ports": ["8000"], "environment": settings, **more}

    stock = service("stock", image="stock.invalid/stock", container_name="the-stock", volumes=["data:/data"])
    services = {"stock": stock, "orders": service("orders", depends_on=["stock"]), "web": service("web")}
    project.write("compose.yaml", {"services": services, "volumes": {"data": None}})
    commit(project, tag="v2.1")
    project.write("stock/version", "new")
    project.contract("orders", consumes={"stock.8000": {"env": "NEXT_URL", "ref": "v2.1"}})
    faults = [{"kind": "latency", "target": "orders -> stock", "delay": "1ms"}]
    project.experiment(workload=WORKLOAD | {"target": "orders.8000"}, faults=faults)
    commit(project)
    project.write("stock/version", "not committed")
    trial = project.load().trial("experiments/it.yaml")
    built = {name: about["image"] for name, about in trial.services.items()}
    try:
        assert trial.verdict == "held"
        assert built["stock"] != built["stock@v2.1"]
        with pytest.warns(UserWarning, match="what their images hold"):
            clone = project.clone(like=trial.id)
        with clone:
            assert ask(clone.url("orders"))["next"]["version"] == "old"
            for host in ("stock", "the-stock"):
                assert ask(clone.url("orders"), url=f"http://{host}:8000")["next"]["version"] == "old"
                assert ask(clone.url("web"), url=f"http://{host}:8000")["next"]["version"] == "not committed"
        with project.clone("stock", with_="stock@v2.1") as clone:
            assert ask(clone.url("stock"))["version"] == "old"
    finally:
        for image in set(built.values()):
            docker_api.remove_image(image, force=True)


@pytest.mark.soak
def test_a_live_container_of_a_commit_writes_to_a_copy(project, images, home):
    project.write("stock/app.py", SERVER)
    project.write("stock/version", "old")
    stock = {
        "image": images.python,
        "command": ["python3", "app.py"],
        "working_dir": "/app",
        "volumes": ["./stock:/app", "./absent:/absent"],
        "environment": {"PORT": "8000", "CONTAINED": "1"},
        "ports": ["8000"],
    }
    project.write("compose.yaml", {"services": {"stock": stock}})
    commit(project, branch="feature/x")
    project.write("stock/version", "new")
    run = {"image": images.python, "command": ["python3", "-c", SERVER.replace('open("version").read()', "None")]}
    pin = {"stock.8000": {"env": "NEXT_URL", "ref": "feature/x"}}
    project.contract("web", run=run | {"env": {"CONTAINED": "1"}}, provides={"api": {"protocol": "http"}}, consumes=pin)
    with project.clone(live=True) as clone:
        assert ask(clone.url("stock"))["version"] == "new"
        assert ask(clone.url("web"))["next"]["version"] == "old"
        assert ask(clone.url("web"), url="http://stock:8000")["next"]["version"] == "old"
        with clone.fault("restart", "stock@feature/x"):
            pass
    assert (project.root / "stock/written").exists()
    assert not [path for name in ("written", "absent") for path in Home(home).trees.rglob(name)]
