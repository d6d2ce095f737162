"""Private copies of the source, and `setup`."""

import os
import sys
import venv
from concurrent.futures import ThreadPoolExecutor

import pytest

import envclone


def output(project, **options):
    with project.clone(**options) as clone:
        return clone.logs("job").split()


def job(project, command, source="app", **run):
    project.write("app/main.txt", "one")
    project.contract("job", source=source, run={"command": command, "job": True, **run})


def test_the_copy_has_uncommitted_work_and_carried_files_but_no_ignored_ones(project):
    job(project, "find .. -type f | sort", {"root": "repo", "path": "repo/app", "carry": [".env", "repo/vendor"]})
    project.write(".gitignore", "*.log\n.env\nvendor/")
    for name in ("app/tracked", "app/deleted", "shared/lib", "app/.env", "app/big.log", "vendor/a/b"):
        project.write(f"repo/{name}", "x")
    project.git("init", "-q")
    project.git("add", ".")
    project.git("commit", "-qm", "first")
    (project.root / "repo/app/deleted").unlink()
    project.write("repo/app/new", "x")
    assert output(project) == ["../app/.env", "../app/new", "../app/tracked", "../shared/lib", "../vendor/a/b"]
    assert project.json("up")["services"]["job"]["commit"] == project.git("rev-parse", "HEAD")


def test_a_project_in_a_folder_that_git_ignores_is_copied_whole(project):
    job(project, "cat main.txt")
    project.write(".gitignore", "*")
    project.git("init", "-q")
    assert output(project) == ["one"]


def test_nothing_is_written_to_the_users_files_even_through_links(project):
    job(project, "echo changed | tee main.txt inside outside folder/file; cat inside")
    (project.root / "app/inside").symlink_to(project.root / "app/main.txt")
    (project.root / "app/outside").symlink_to(project.write("other.txt", "mine"))
    (project.root / "app/folder").symlink_to(project.write("others/file", "mine").parent)
    (project.root / "app/up").symlink_to("..")
    assert output(project) == ["changed", "changed"]
    assert [(project.root / name).read_text() for name in ("app/main.txt", "other.txt", "others/file")] == [
        "one",
        "mine",
        "mine",
    ]


def test_live_runs_in_place_and_removes_nothing_there(project):
    job(project, "touch made")
    output(project, live=True)
    assert sorted(path.name for path in (project.root / "app").iterdir()) == ["made", "main.txt"]


def test_with_no_source_it_gets_the_project_but_not_the_state_folder(project, monkeypatch):
    monkeypatch.setenv("ENVCLONE_HOME", str(project.root / "state"))
    job(project, "ls", source=None)
    assert output(project) == ["app", "contracts"]
    job(project, "ls", source=False)
    assert output(project) == []


def test_a_copied_virtual_environment_does_not_lead_back_to_the_users(project):
    job(project, "env/bin/tool")
    venv.create(project.root / "app/env", symlinks=True)
    project.write("app/env/bin/tool", f"#!/bin/sh\ntouch '{project.root}/app/env/installed'; ls env").chmod(0o755)
    assert "installed" in output(project)
    assert not (project.root / "app/env/installed").exists()


@pytest.fixture
def runs(tmp_path):
    """A command that counts how often it ran, and the count."""
    path = tmp_path / "runs"
    path.touch()
    return f"echo >> '{path}'", lambda: len(path.read_text())


def test_setup_is_cached_by_the_content_of_its_inputs(project, runs):
    count, counted = runs
    job(
        project,
        "cat built main.txt",
        setup=[{"command": f"{count}; cp lock built", "inputs": "lock", "outputs": "app/built"}],
    )
    project.write("app/lock", "v1 ")
    assert (output(project), counted()) == (["v1", "one"], 1)
    project.write("app/main.txt", "two")
    os.utime(project.root / "app/lock", (0, 0))
    assert (output(project), counted()) == (["v1", "two"], 1)
    project.write("app/lock", "v2 ")
    assert (output(project), counted()) == (["v2", "two"], 2)


def test_by_default_setup_depends_on_all_and_keeps_all_that_it_changed(project, runs):
    count, counted = runs
    job(
        project,
        "ls; cat out/a",
        setup=[f"{count}; mkdir out; mv main.txt out/a", "echo $MODE >> out/a"],
        env={"MODE": "!"},
    )
    assert output(project) == output(project) == ["out", "one!"]
    assert counted() == 1
    project.write("app/main.txt", "two")
    assert (output(project), counted()) == (["out", "two!"], 2)


def test_a_failed_setup_is_not_cached(project, tmp_path):
    job(project, "cat made", setup=f"echo half > made; test -e '{tmp_path}/fixed' && echo whole > made")
    with pytest.raises(envclone.CloneError):
        output(project)
    (tmp_path / "fixed").touch()
    assert output(project) == ["whole"]


def test_clones_made_at_once_set_up_once(project, runs):
    count, counted = runs
    job(project, "cat made", setup=f"{count}; sleep 0.5; echo yes > made")
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(output, [project] * 3)) == [["yes"]] * 3
    assert counted() == 1


def test_a_cached_virtual_environment_belongs_to_the_clone_that_gets_it(project):
    script = (
        'printf \'#!%s\\nimport os, sys; print(os.path.samefile(sys.prefix, "env"))\' "$PWD/env/bin/python" > env/tool'
    )
    job(
        project,
        ["env/tool"],
        setup=[[sys.executable, "-m", "venv", "--without-pip", "env"], f"{script}; chmod +x env/tool"],
    )
    assert output(project) == output(project) == ["True"]


def test_setup_that_writes_to_the_clones_data_runs_in_each(project):
    job(project, "cat ${self.data}/seed", setup="echo seeded > ${self.data}/seed")
    assert output(project) == output(project) == ["seeded"]


def test_gc_drops_setup_that_went_unused(project, home):
    job(project, "true", setup="touch made")
    output(project)
    project.run("gc")
    (entry,) = (home / "setup").iterdir()
    os.utime(entry, (0, 0))
    project.run("gc")
    assert list((home / "setup").iterdir()) == []


def test_inputs_include_what_a_link_among_them_leads_to(project):
    job(project, "cat built", setup=[{"command": "cp src/lib/x built", "inputs": "src"}])
    (project.root / "app/src").mkdir()
    (project.root / "app/src/lib").symlink_to("../lib")
    for version in ("v1", "v2"):
        project.write("app/lib/x", version)
        assert output(project) == [version]


def test_setup_that_holds_a_secret_is_not_kept(project, home):
    job(project, "true", secrets=["KEY"], setup=["echo ${self.secrets.KEY} > conf", "cp conf copy"])
    output(project)
    assert list((home / "setup").iterdir()) == []


def test_a_missing_carried_file_stops_only_a_clone_of_its_service(project):
    job(project, "true", {"path": "app", "carry": "mian.txt"})
    project.contract("other", source=False, run={"command": "true", "job": True})
    assert [warning.code for warning in project.load().check().warnings] == ["missing-file"]
    project.clone("other").close()
    with pytest.raises(envclone.InputError, match=r"did you mean 'main\.txt'"):
        output(project)


def test_setup_that_names_a_variable_that_it_does_not_get_is_warned_of(project):
    job(project, "true", env={"DB": "${self.data}/db", "MODE": "a"}, setup=["migrate $MODE", "migrate ${DB}"])
    (warning,) = project.load().check().warnings
    assert "$DB is not set" in warning.message
