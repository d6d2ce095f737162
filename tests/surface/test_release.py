"""What a release offers, every later one offers too."""

import pytest

import envclone
from scripts.write_reference import FOLDER, pages
from tests.surface import listing

SLOW = {"json-of-trials": [pytest.mark.soak]}


def compare(promised, present):
    if broken := promised - present:
        pytest.fail(f"RELEASED, and now gone or changed. Put it back:\n{listing.as_text(broken)}", pytrace=False)
    if new := present - promised:
        advice = f"New, and promised for good once it is released. If that is meant, run `{listing.EXTEND}`:"
        pytest.fail(f"{advice}\n{listing.as_text(new)}", pytrace=False)


@pytest.mark.parametrize("name", [pytest.param(name, marks=SLOW.get(name, ())) for name in listing.SOURCES])
def test_the_surface_is_as_listed(name):
    compare(listing.promised(name), set(listing.SOURCES[name]()))


def test_extending_the_listing_admits_an_addition_but_no_removal(tmp_path, monkeypatch):
    released, present = {("up --name", "text"), ("up --old", "flag")}, {("up --name", "text"), ("up --new", "flag")}
    monkeypatch.setattr(listing, "FOLDER", tmp_path)
    for facts in (released, present):
        monkeypatch.setitem(listing.SOURCES, "commands", facts.copy)
        listing.extend(["commands"])
    compare(listing.promised("commands"), released | present)
    with pytest.raises(pytest.fail.Exception, match="Put it back:\nup --old: flag"):
        compare(listing.promised("commands"), present)
    with pytest.raises(pytest.fail.Exception, match=r"tests\.surface\.listing`:\nup --new: flag"):
        compare(released, released | present)


def test_the_package_shows_only_its_exports():
    assert set(dir(envclone)) == {*envclone.__all__, "__version__"}
    shown = {name for name, value in vars(envclone).items() if name[0] != "_" and not hasattr(value, "__spec__")}
    assert shown == set()


def test_what_is_marked_private_is_not_promised():
    subjects = {subject for subject, _ in listing.SOURCES["python"]()}
    assert {"Problem.file", "TrialResult.fingerprint", "Exploration.failures.to_json()"} <= subjects
    assert subjects.isdisjoint({"Problem.location", "TrialResult.terms", "Exploration.failures.faults.written()"})


def test_the_reference_is_current():
    written = {path.name: path.read_text(encoding="utf-8") for path in FOLDER.glob("*.md")}
    current = pages()
    assert [name for name in {*written, *current} if written.get(name) != current.get(name)] == [], "make reference"
