import html
import sys
from dataclasses import asdict, replace
from pathlib import Path

import pytest

from envclone.api.reporting import write_report
from envclone.ledger.database import transaction
from envclone.ledger.details import read_details
from envclone.ledger.home import Home
from envclone.ledger.journal import Journal
from envclone.model.errors import InputError
from tests.support.stories import RESULT

SECRET = "hunter2-hunter2"


def test_from_a_refuted_trial_to_its_page(project, home, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", SECRET)
    talk = f'echo "<b>token $TOKEN</b>"; exec {sys.executable} -S service.py'
    project.service("back", run={"command": talk, "env": {"TOKEN": "${env.SHOP_TOKEN}"}})
    project.service("front", calls="back")
    fault = {"kind": "latency", "target": "front -> back", "delay": "200ms", "after": "250ms"}
    workload = {"target": "front.api", "rate": "10/s", "count": 10, "request": {"path": "/call"}}
    file = project.experiment(workload=workload, faults=[fault], expect=["calls(front -> back) == 0", "max < 1m"])
    printed = project.run("trial", code=1).stdout
    (result,) = project.load().journal()
    assert f"envclone report {result.id}" in printed

    details = read_details(Home(home), result.id)
    faulted, entrance = details.traffic
    assert (faulted.caller, faulted.callee, faulted.faults, entrance.faults) == ("front", "back", (0,), ())
    assert faulted.during == result.measures["calls(front -> back)"]
    series, (window,) = details.timeline.series, details.faults
    assert faulted.before + faulted.during + faulted.after == sum(series["requests"]) >= 30
    assert 0.249 <= window.start < window.end
    assert max(filter(None, series["max"])) >= 0.2
    assert [phase.name for phase in details.phases][:2] == ["baseline", "workload"]

    project.run("journal", "note", "Seen <before>.")
    answer = project.json("report")
    assert answer["trials"] == [{"id": result.id, "experiment": file, "verdict": "refuted"}]
    page = Path(answer["file"]).read_text()
    assert SECRET not in page
    assert "<b>token" not in page
    phrases = (
        "<b>token ***</b>",
        "delay 200ms",
        "limit: max < 1m",
        "Seen <before>.",
        result.findings[0].id,
        result.rerun,
    )
    assert [phrase for phrase in phrases if phrase not in html.unescape(page)] == []


def test_a_command_workload_that_kills_a_service(project, home):
    project.service("web", run={"replicas": 2})
    result = project.trial(
        workload={"command": ["true"]}, faults=[{"kind": "kill", "target": "web/2"}], expect=["exit == 0"]
    )
    details = read_details(Home(home), result.id)
    assert (details.timeline, details.faults[0].services) == (None, ("web",))
    assert [log.service for log in details.logs] == ["web/1", "web/2"]
    write_report(project.root, [], project.root / "out.html")
    assert "✕ kill" in (project.root / "out.html").read_text()


@pytest.fixture
def journal(project, home):
    project.service("web")
    Home(home).create()
    for started, (trial, name) in enumerate([("aa11", "one"), ("aa22", "one"), ("bb33", "two")]):
        record = asdict(replace(RESULT, id=trial, experiment=f"experiments/{name}.yaml"))
        Journal(Home(home), str(project.root)).write(record, started)


@pytest.mark.usefixtures("journal")
def test_choosing_trials(project, monkeypatch):
    def chosen(*names):
        return [result.id for result in write_report(project.root, names, project.root / "new földer/out.html")]

    monkeypatch.chdir(project.root / "web")
    assert chosen() == ["bb33"]
    assert chosen("aa1", "b", "bb33") == ["aa11", "bb33"]
    assert chosen("experiments/one.yaml") == chosen("../experiments/one.yaml") == ["aa22"]
    for names, message in (
        (["aa"], "starts the ids of 2 trials: aa22, aa11"),
        (["experiments/on.yaml"], "experiments/one.yaml"),
        ([""], "no trial has"),
        (["\0/x"], "no trial has"),
        (["b"] * 51, "up to 50"),
    ):
        with pytest.raises(InputError, match=message):
            chosen(*names)


@pytest.mark.usefixtures("journal")
def test_an_output_that_cannot_be_written(project):
    for output, message in (("web", "is not a file"), ("web/service.py/out.html", "cannot write")):
        with pytest.raises(InputError, match=message):
            write_report(project.root, [], project.root / output)


@pytest.mark.usefixtures("journal")
def test_a_report_replaces_only_a_page_or_an_empty_file(project):
    experiment = project.write("experiments/one.yaml", "hypothesis: Mine.")
    with pytest.raises(InputError, match="is not an HTML page, so it was left alone"):
        write_report(project.root, [], experiment)
    assert experiment.read_text() == "hypothesis: Mine."
    for page in (project.write("old.HTML", "<p>Old"), project.write("from-mktemp", "")):
        for trial in ("aa11", "bb33"):
            write_report(project.root, [trial], page)
            assert trial in page.read_text()


@pytest.mark.usefixtures("journal")
def test_the_start_of_an_id_is_not_taken_for_a_note(project):
    Journal(Home.of_user(), str(project.root)).write(asdict(replace(RESULT, id="04ec0dfff2")), 3)
    assert "looks like a trial's id" in project.run("journal", "note", "04ec0d", code=2).stderr
    assert project.json("journal", "note", "dead")["note"]["text"] == "dead"


@pytest.mark.usefixtures("journal")
def test_damaged_details_still_give_a_page(project, home):
    with transaction(Home(home).ledger, write=True) as database:
        database.execute("INSERT INTO trial_details VALUES ('bb33', 'junk')")
    write_report(project.root, [], project.root / "out.html")
    assert "the details are damaged" in (project.root / "out.html").read_text()


def test_with_no_trials_nothing_is_written(project):
    project.service("web")
    assert "no trials yet" in project.run("report", code=2).stderr
    assert not list(project.root.glob("*.html"))
