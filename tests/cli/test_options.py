"""Options that several commands share act alike on each."""

import pytest

from tests.support.projects import SERVICE


@pytest.fixture
def committed(project):
    """At HEAD its owner is `before`, and the working tree's program fails."""
    project.service("web", owner="before")
    project.git("init")
    project.git("add", ".")
    project.git("commit", "-m", "Begin")
    project.service("web", owner="after")
    project.write("web/service.py", "raise SystemExit(1)")
    return project


@pytest.mark.soak
def test_config_and_check_take_versions_and_a_runtime(committed):
    assert committed.json("config", "--with", "web@HEAD")["services"]["web"]["owner"] == "before"
    for name, calls in (("web", "db"), ("db", None)):
        committed.service(
            name, calls, run={"image": "python.invalid/python"}, provides={"api": {"protocol": "http", "port": 80}}
        )
    committed.experiment(workload={"target": "web"}, faults=[{"kind": "dns", "target": "web -> db"}])
    assert "dns" in committed.json("check", code=2)["error"]["message"]
    assert committed.json("check", "--runtime", "docker")["ok"]


@pytest.mark.soak
def test_explore_takes_versions_and_its_failures_run_again_with_them(committed):
    file = committed.experiment(workload={"target": "web", "count": 4, "rate": "10/s", "timeout": "1s"})
    found = committed.load().explore(file, with_={"web": "HEAD"}, output="elsewhere", seed=1)
    assert found.failures[0].experiment.startswith("elsewhere/")
    assert found.failures[0].rerun.endswith("--with=web@HEAD")


@pytest.mark.soak
def test_run_starts_from_a_snapshot(project):
    keeper = f"echo >> ${{self.data}}/starts; echo started $(wc -l < ${{self.data}}/starts); exec python {SERVICE.name}"
    project.service("web", run={"command": keeper})
    with project.clone() as clone:
        clone.snapshot("once")
    show = "envclone logs $ENVCLONE_CLONE web; envclone ls"
    told = project.run("run", "--from", "once", "--ttl", "9m", "--", "sh", "-c", show).stdout
    assert ("started 2" in told, "8m" in told or "9m" in told) == (True, True)
    assert "started 2" in project.run("run", "--from", "once", "--each", show, "--question", "?").stdout
    project.run("run", "--from", "once", "--fork", "mine", "--", "true", code=125)
