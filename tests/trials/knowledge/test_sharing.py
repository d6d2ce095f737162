"""The journal as a file."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from envclone import InputError
from envclone.api import annotating
from envclone.api.history import journal_of, past_trials, project_findings, project_notes
from envclone.api.sharing import Tally, export_journal, export_lines, import_journals
from envclone.ledger.details import Details, read_details, write_details
from envclone.ledger.home import Home
from envclone.trials.result import to_record
from tests.support.past import FILE, Past

FORMAT_1 = Path(__file__).with_name("format-1.jsonl")


def lines(root):
    return list(export_lines(root, Tally()))


def saved(root, path):
    export_journal(root, str(path))
    return str(path)


def test_format_1_is_read_by_every_release(project):
    project.run("journal", "import", str(FORMAT_1))
    (finding,) = project_findings(project.root)
    assert (finding.id, finding.status, finding.owner) == ("F-14fe10bf", "open", "ana")
    assert read_details(Home.of_user(), finding.trial).nodes
    assert "note by ana: The second charge came at once." in project.run("journal").stdout


def test_merging_is_a_union_in_any_order(tmp_path, monkeypatch):
    monkeypatch.setenv("ENVCLONE_HOME", str(tmp_path / "laptop"))
    mine = Past(tmp_path / "mine")
    refuted = mine.trial("refuted")
    write_details(Home.of_user(), refuted.id, Details(workload="100 requests"))
    annotating.assign(mine.root, FILE, "ana", "Retry", None)
    first = saved(mine.root, tmp_path / "first é.jsonl")
    monkeypatch.setenv("ENVCLONE_HOME", str(tmp_path / "runner"))
    theirs = Past(tmp_path / "theirs")
    theirs.trial("held")
    second = saved(theirs.root, tmp_path / "second.jsonl")
    (joined := tmp_path / "joined").write_text(
        Path(second).read_text() + Path(first).read_text(), "utf-16", None, "\r\n"
    )

    checkouts = {"a": [first, second], "b": [second, first, second], "c": [str(joined)]}
    for name, files in checkouts.items():
        tally, _ = import_journals(tmp_path / name, files)
        assert (tally.trials, tally.annotations) == (2, 1)
        assert import_journals(tmp_path / name, files)[0].trials == 0
    assert lines(tmp_path / "a") == lines(tmp_path / "b") == lines(tmp_path / "c")
    assert [(each.status, each.owner) for each in project_findings(tmp_path / "a")] == [("fixed", "ana")]
    assert past_trials(tmp_path / "a")[1] == refuted
    assert read_details(Home.of_user(), refuted.id).workload == "100 requests"


def test_a_finished_trial_beats_an_unfinished_one(past, tmp_path):
    result = past.trial("invalid", runner="", at=1.7e9)
    early = saved(past.root, tmp_path / "early")
    journal_of(past.root).write(to_record(replace(result, verdict="held")), 1.7e9)
    late = saved(past.root, tmp_path / "late")
    for name, files in {"a": [early, late], "b": [late, early]}.items():
        import_journals(tmp_path / name, files)
        assert [each.verdict for each in past_trials(tmp_path / name)] == ["held"]


def test_imported_text_is_inert_and_can_come_home(past, tmp_path, monkeypatch):
    monkeypatch.setenv("MY_TOKEN", "s3cret-value")
    past.trial("refuted", reason="\x1b[2J\n::error::x\x7f")
    annotating.add_note(past.root, None, "\u202eodd s3cret-value")
    import_journals(tmp_path, [saved(past.root, tmp_path / "out")])
    assert past_trials(tmp_path)[0].reason == "\\u001b[2J\n\\u003a:error::x\\u007f"
    assert [note.text for note in project_notes(tmp_path)] == ["\\u202eodd ***"]
    assert import_journals(past.root, [saved(tmp_path, tmp_path / "back")])[0] == Tally(known=2)


def trial(**keys):
    return lambda entries: entries[1]["trial"].update(keys)


FLAWS = {
    "not the first line of a journal": lambda entries: entries.pop(0),
    "has format 2": lambda entries: entries[0].update(version=2),
    "is cut short": lambda entries: entries.pop(),
    "counts another number": lambda entries: entries.pop(1),
    "is empty": lambda entries: entries.clear(),
    "neither a `trial` nor": lambda entries: entries.insert(1, {"approval": {}}),
    "bad:2: trial.verdict": trial(verdict="fine"),
    "trial.seed": trial(seed="7"),
    "finite numbers": trial(seconds=float("nan")),
    "must be a full hash": trial(commit="--upload-pack=x"),
    "disagree": trial(started="0001-01-01T00:00:00+00:00"),
    "has no 'faults'": lambda entries: entries[1]["trial"].pop("faults"),
    "in the future": lambda entries: entries[1].update(at=4e9),
    "the details are wrong": lambda entries: entries[1].update(details={"version": 1, "nodes": 3}),
    "known with another `verdict`": trial(verdict="held"),
    "has no `owner`": lambda entries: entries[2]["annotation"].pop("owner"),
    "two different annotations": lambda entries: entries[2]["annotation"].update(owner="bo"),
}


@pytest.mark.parametrize(("message", "spoil"), FLAWS.items(), ids=FLAWS)
def test_a_flaw_anywhere_imports_nothing(tmp_path, message, spoil):
    Past(tmp_path / "a").trial("refuted")
    annotating.assign(tmp_path / "a", FILE, "ana", "Retry", None)
    entries = [json.loads(line) for line in lines(tmp_path / "a")]
    spoil(entries)
    (tmp_path / "bad").write_text("\n".join(map(json.dumps, entries)))
    with pytest.raises(InputError, match=message):
        import_journals(tmp_path / "b", [saved(tmp_path / "a", tmp_path / "good"), str(tmp_path / "bad")])
    assert len(lines(tmp_path / "b")) == 2


def test_an_export_replaces_only_a_journal(past, project):
    with pytest.raises(InputError, match="is not a journal"):
        saved(past.root, project.root / FILE)
    assert "hypothesis" in (project.root / FILE).read_text()


def test_a_note_goes_to_the_newest_trial_or_the_one_named(past):
    with pytest.raises(InputError, match="no trial yet"):
        annotating.add_note(past.root, None, "Odd")
    old, new = past.trial("held"), past.trial("held")
    assert [annotating.add_note(past.root, given, "Odd").trial for given in (None, old.id[:8])] == [new.id, old.id]
    for given, text in (("nope", "Odd"), (None, old.id), (None, "")):
        with pytest.raises(InputError):
            annotating.add_note(past.root, given, text)
    assert len(project_notes(past.root)) == 2
