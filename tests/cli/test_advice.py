"""What a newcomer is told after a natural mistake."""

import pytest

from envclone.api.changes import find_changes
from envclone.api.live_faults import plan_live_fault, protocol_doubts
from envclone.api.reading import sound_project
from envclone.cli.endings import exit_code_of
from envclone.cli.tree import cli
from envclone.clones.fault_state import FaultEntry, FaultState
from envclone.load.layout import experiment_files
from envclone.model.errors import InputError
from envclone.report.faults import fault_lines
from envclone.report.progress import LiveProgress
from envclone.trials.foresight import foreseen
from tests.ci.branches import begin

ADD = "fault add mine latency a->b"
USAGE = {
    "a setting as an option": (f"{ADD} --delay 200ms", "write delay=200ms"),
    "with an equals sign": (f"{ADD} --match.path=/a", "write match.path=/a"),
    "with no value": (f"{ADD} --delay --json", "write delay=VALUE"),
    "a mistyped option": (f"{ADD} --sed 3", "--seed"),
    "a seed in letters": ("trial --seed abc", "'abc' is not a whole number"),
    "an unknown command": ("ps", "trial, up"),
}


@pytest.mark.parametrize(("words", "advice"), USAGE.values(), ids=USAGE)
def test_usage(words, advice, capsys, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    assert exit_code_of(cli, words.split(), lambda: None) == 2
    assert advice in capsys.readouterr().err


def planned(project):
    return sound_project(project.root, experiment_files(project.root))


def site(project, **web):
    services = {"web": {"image": "web", "ports": ["8080:8000"], **web}, "cache": {"image": "redis", "expose": [6379]}}
    project.write("compose.yaml", {"services": services})


def test_a_published_port_is_refused_for_the_containers(project):
    site(project)
    project.experiment(workload={"target": "web.8080", "request": {"path": "/"}})
    with pytest.raises(InputError, match=r"write the container's port: web\.8000"):
        planned(project)
    site(project, expose=[8080])
    assert "web.8080" in planned(project)[1][0].products.values()


def test_every_measure_is_listed(project):
    project.service("web")
    project.experiment(workload={"target": "web"}, expect=["p90 < 1s"])
    with pytest.raises(InputError, match="throughput"):
        planned(project)


def test_a_fault_on_requests_to_redis(project):
    site(project, depends_on=["cache"])
    system, _ = planned(project)
    error, reset = (plan_live_fault(system, kind, "web -> cache", {}) for kind in ("error", "reset"))
    redis = {("web", "cache.6379"): 1}
    assert "cache.6379" in protocol_doubts(error, system, redis)[0].message
    assert not protocol_doubts(reset, system, redis)
    assert not protocol_doubts(error, system, redis | {("web", "cache.8001"): 1})

    def last_line(**state):
        return list(fault_lines([FaultEntry("1", error, FaultState(phase="active", **state), 9)], str))[-1]

    assert last_line(unread=1).startswith("1: has not fired: the traffic on this edge was not HTTP")
    assert "TLS" in last_line(lapsed=1)
    assert "has not fired" not in last_line(unread=1, fired=1) + last_line()


def test_only_a_trial_warns_of_errors_in_a_file_for_explore(project):
    project.service("web")
    project.experiment(workload={"target": "web"}, probes={"lost": {"command": "true"}}, expect=["lost == 0"])
    assert not project.load().check().warnings
    assert [warning.code for warning in foreseen(planned(project)[1][0])] == ["errors-not-covered"]


def test_a_shared_root_is_given_as_the_reason(project):
    for name in ("a", "b"):
        project.contract(name, source={"root": "all", "path": f"all/{name}"}, run={"command": "true"})
        project.write(f"all/{name}/app.py", "")
    begin(project)
    project.write("all/b/app.py", "edited")
    why = find_changes(planned(project)[0], project.root, "HEAD", None).services["a"]
    assert why == "all/b/app.py changed, and 2 services share it or a folder that holds it, such as source.root"


def test_a_trial_that_has_only_begun_has_no_tick():
    live = LiveProgress()
    live.progress("trial", "experiments/slow.yaml", True)
    live.progress("web", "ready", True)
    assert [task.finished for task in live.display.tasks] == [False, True]
