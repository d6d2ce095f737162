"""Which experiments a change calls for."""

import pytest

from envclone.api.changes import find_changes
from envclone.api.reading import sound_project
from envclone.ci.selection import blind_spots, reasons_to_run
from envclone.load.layout import experiment_files
from tests.ci.branches import begin

CASES = {
    "prose": ({"README.md": "x", "checks/README.md": "x"}, set()),
    "a service deep in the constellation": ({"back/new.py": "x"}, {"probed", "suite"}),
    "items": ({"data/items.jsonl": '{"id": 2}\n'}, {"fed", "suite"}),
    "what is beside a probe": ({"checks/helper.py": "x"}, {"probed", "suite"}),
    "an experiment": ({"experiments/fed.yaml": "\n# More\n"}, {"fed", "suite"}),
    "a file that nothing is known to use": ({"lib/helper.py": "x"}, {"probed", "fed", "suite"}),
    "a reader that leaves a constellation": ({"contracts/reader.yaml": None}, {"probed", "fed", "suite"}),
}


@pytest.mark.parametrize(("edits", "expected"), CASES.values(), ids=CASES.keys())
def test_what_a_change_calls_for(project, edits, expected):
    project.service("front", calls="back")
    project.service("back")
    project.service("lone")
    project.contract("reader", consumes=["lone.api"])
    project.write("checks/lost.py", "print(0)")
    project.write("data/items.jsonl", '{"id": 1}\n')
    request = {"request": {"path": "/"}}
    probes = {"lost": {"command": "python checks/lost.py"}}
    project.experiment("probed", workload={"target": "front.api", **request}, probes=probes, expect=["lost == 0"])
    project.experiment("fed", workload={"target": "lone.api", "items": "data/items.jsonl", **request})
    project.experiment("suite", root=["lone"], workload={"command": "make test"}, expect=["exit == 0"])
    begin(project)
    for name, more in edits.items():
        path = project.root / name
        path.unlink() if more is None else project.write(name, (path.read_text() if path.exists() else "") + more)
    system, plans = sound_project(project.root, experiment_files(project.root))
    reasons = reasons_to_run(plans, find_changes(system, project.root, "HEAD", None), project.root)
    assert set(reasons) == {f"experiments/{name}.yaml" for name in expected}


def test_a_queue_that_loses_its_reader(project):
    project.service("writer", provides={"api": {"protocol": "http"}, "events": {"aws": "sqs:queue"}})
    project.service("reader", consumes=["writer.events"])
    file = project.experiment(workload={"target": "writer.api", "request": {"path": "/"}})
    begin(project)
    project.service("reader")
    system, plans = sound_project(project.root, [project.root / file])
    changes = find_changes(system, project.root, "HEAD", None)
    assert reasons_to_run(plans, changes, project.root) == {file: "writer has lost a consumer"}


def test_a_probe_may_import_what_is_beside_that_of_another_experiment(project):
    project.service("one")
    workload = {"target": "one.api", "request": {"path": "/"}}
    project.experiment("plain", workload=workload)
    for name in ("first", "second"):
        project.write(f"{name}/probe.py", "print(0)")
        project.experiment(name, workload=workload, probes={"n": {"command": f"python {name}/probe.py"}})
    begin(project)
    project.write("first/helper.py", "x")
    system, plans = sound_project(project.root, experiment_files(project.root))
    reasons = reasons_to_run(plans, find_changes(system, project.root, "HEAD", None), project.root)
    assert set(reasons) == {"experiments/first.yaml", "experiments/second.yaml"}


@pytest.mark.parametrize("command", ["python checks/lost.py", "pytest checks"])
def test_a_probe_may_import_a_service_outside_its_constellation(project, command):
    for name in ("one", "price-list", "apart"):
        project.service(name)
    project.write("checks/lost.py", "import helper")
    project.write("checks/helper.py", "sys.path.append('price-list'); import rules")
    workload = {"target": "one.api", "request": {"path": "/"}}
    file = project.experiment(workload=workload, probes={"n": {"command": command}})
    begin(project)
    system, plans = sound_project(project.root, experiment_files(project.root))

    def reasons_after_changing(name):
        project.write(f"{name}/rules.py", "x")
        return reasons_to_run(plans, find_changes(system, project.root, "HEAD", None), project.root)

    assert reasons_after_changing("apart") == {}
    assert "mentions 'price-list'" in reasons_after_changing("price-list")[file]


def test_what_no_experiment_tries_any_more_is_named(project):
    for name in ("kept", "dropped"):
        project.service(name)
        project.experiment(name, workload={"target": f"{name}.api", "request": {"path": "/"}})
    begin(project)
    project.write("kept/new.py", "x")
    project.write("dropped/new.py", "x")
    (project.root / "experiments/dropped.yaml").unlink()
    system, plans = sound_project(project.root, experiment_files(project.root))
    untried, removed = blind_spots(system, plans, find_changes(system, project.root, "HEAD", None), project.root)
    assert "constellation: dropped." in untried.message
    assert removed.message.endswith("experiments/dropped.yaml")
