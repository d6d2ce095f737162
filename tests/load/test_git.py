"""What envclone asks of git, on real repositories, whatever the user has set."""

import shutil
import subprocess

import pytest

from envclone import InputError
from envclone.api.candidates.patching import patch_failure
from envclone.api.envers import system_at
from envclone.api.requests import read_request
from envclone.ci.checkout import Checkout
from envclone.load.commits import export, find_commit, is_tag
from envclone.load.differences import changed_files
from envclone.load.envers.mirrors import Mirror
from envclone.load.git import git_environment, head_commit, unfit_git
from envclone.runtimes.process.source import source_files
from envclone.trials.knowledge.stamp import commit_date
from tests.support.envers import commit, versioned
from tests.support.projects import ProjectFolder

AWKWARD_SETTINGS = """
[color]
ui = always
[core]
quotePath = true
autocrlf = true
commentChar = e
[diff]
renames = copies
relative = true
[log]
showSignature = true
[i18n]
logOutputEncoding = UTF-16
[safe]
bareRepository = explicit
[init]
defaultObjectFormat = sha256
defaultRefFormat = reftable
[apply]
whitespace = fix
"""
NAME = "é ü.txt"


@pytest.fixture(autouse=True)
def settings(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(file := tmp_path / "gitconfig"))
    return file


@pytest.fixture
def repository(project):
    project.write(f"sub/{NAME}", "one\n")
    project.write("sub/ignored", "x")
    project.write(".gitignore", "ignored\n")
    project.write(".gitattributes", "sub export-ignore\n")
    commit(project, tag="v1")
    return project


def exported(found, folder):
    export(found, folder)
    return (folder / "sub" / NAME).read_bytes()


def test_the_users_settings_change_no_answer(repository, settings, tmp_path):
    root, first = repository.root, repository.git("rev-parse", "HEAD")
    repository.git("mv", f"sub/{NAME}", "moved")
    repository.git("commit", "--message", "Déplacé\n\nenvclone: delete")
    second, when = repository.git("log", "-1", "--format=%H %ct").split()
    settings.write_text(AWKWARD_SETTINGS)
    request = read_request(root / "sub", "HEAD")
    assert (request.branch, len(request.directives), commit_date(root, second)) == ("main", 1, int(when))
    assert Checkout(root).messages(first) == [(second, "Déplacé\n\nenvclone: delete\n")]
    assert changed_files(root, first, second) == [root / "moved", root / "sub" / NAME]
    assert exported(find_commit(root, "v1"), tmp_path / "own") == b"one\n"
    assert exported(Mirror(str(root), tmp_path / "mirrors").find("v1"), tmp_path / "mirrored") == b"one\n"
    assert patch_failure(b"--- /dev/null\n+++ b/new\n@@ -0,0 +1 @@\n+x \n", root, root) is None
    assert (root / "new").read_bytes() == b"x \n"


def test_a_hooks_variables_do_not_change_what_is_copied(repository, tmp_path, monkeypatch):
    head, other = repository.git("rev-parse", "HEAD"), ProjectFolder(tmp_path / "other")
    commit(other)
    for name, path in {"DIR": "", "INDEX_FILE": "index", "OBJECT_DIRECTORY": "objects"}.items():
        monkeypatch.setenv(f"GIT_{name}", str(other.root / ".git" / path))
    folder = repository.root / "sub"
    assert (source_files(folder, tmp_path / "state"), head_commit(folder)) == ([folder / NAME], head)


@pytest.mark.parametrize("option", ["--object-format=sha256", "--ref-format=reftable"])
def test_other_formats_of_repository(project, tmp_path, option):
    try:
        project.git("init", "--initial-branch=main", option)
    except subprocess.CalledProcessError:
        pytest.skip(f"this git has no {option}")
    project.write(f"sub/{NAME}", "one\n")
    head = commit(project)
    found = [find_commit(project.root, "main"), *(Mirror(str(project.root), tmp_path).find(r) for r in ("HEAD", head))]
    assert [each.hash for each in found] == [head] * 3
    assert exported(found[1], tmp_path / "tree") == b"one\n"


def test_a_shallow_clone_can_be_another_projects_source(repository, tmp_path):
    head = commit(repository)
    repository.git("clone", "--depth=1", repository.root.as_uri(), str(tmp_path / "shallow"))
    assert Mirror(str(tmp_path / "shallow"), tmp_path / "mirrors").find("main").hash == head


def test_a_sparse_partial_clone_gets_its_files_in_one_fetch(repository, tmp_path, monkeypatch):
    monkeypatch.delenv("GIT_NO_LAZY_FETCH", raising=False)
    for number in range(5):
        repository.write(f"sub/{number}", f"{number}\n")
    commit(repository)
    repository.git("config", "uploadpack.allowFilter", "true")
    repository.git("clone", "--filter=blob:none", "--sparse", repository.root.as_uri(), str(clone := tmp_path / "part"))
    packs = set(clone.glob(".git/objects/pack/*.pack"))
    assert exported(find_commit(clone, "HEAD"), tmp_path / "tree") == b"one\n"
    assert len(set(clone.glob(".git/objects/pack/*.pack")) - packs) == 1


def test_a_tag_wins_over_a_branch_of_its_name(repository):
    root, tagged = repository.root, repository.git("rev-parse", "HEAD")
    repository.git("switch", "--create", "v1")
    newest = commit(repository)
    assert (find_commit(root, "v1").hash, is_tag(root, "v1")) == (tagged, True)
    assert (find_commit(root, "heads/v1").hash, is_tag(root, "heads/v1")) == (newest, False)
    assert Checkout(root).branch() == read_request(root, "HEAD").branch == "v1"


@pytest.mark.parametrize("ref", ["--all", "--output=written", "-", "HEAD\0", "v1..main", "^HEAD", "HEAD:sub"])
def test_what_is_not_a_commit(repository, ref):
    with pytest.raises(InputError, match="is not a commit here"):
        find_commit(repository.root, ref)
    assert not (repository.root / "written").exists()


def test_before_the_first_commit(project, tmp_path):
    project.git("init")
    file = project.write("new", "x")
    assert (head_commit(project.root), source_files(project.root, tmp_path / "state")) == (None, [file])
    with pytest.raises(InputError, match="'HEAD' is not a commit here"):
        find_commit(project.root, "HEAD")


def test_another_users_repository_is_refused_with_gits_remedy(repository, monkeypatch):
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    if head_commit(repository.root):
        pytest.skip("this git does not look at a repository's owner")
    with pytest.raises(InputError, match=r"dubious ownership.*run `git config --global --add safe\.directory"):
        find_commit(repository.root, "HEAD")


def test_a_git_that_is_missing_or_too_old(repository, tmp_path, monkeypatch):
    real = shutil.which("git")
    assert unfit_git() is None
    monkeypatch.setenv("PATH", str(tmp_path))
    assert head_commit(repository.root) is None
    with pytest.raises(InputError, match="git is not installed"):
        find_commit(repository.root, "HEAD")
    old = f'case "$*" in *--version) echo git version 2.25.1;; *--end-of-options*) exit 1;; *) {real} "$@";; esac'
    (tmp_path / "git").write_text(f"#!/bin/sh\n{old}\n")
    (tmp_path / "git").chmod(0o755)
    with pytest.raises(InputError, match=r"git 2\.25 is too old; envclone needs 2\.31"):
        find_commit(repository.root, "HEAD")


@pytest.mark.parametrize(("job", "expected"), [("", ""), ("true", "hand-over")])
def test_an_askpass_program_runs_only_in_a_job(monkeypatch, job, expected):
    monkeypatch.setenv("CI", job)
    monkeypatch.setenv("GIT_ASKPASS", "hand-over")
    assert git_environment()["GIT_ASKPASS"] == expected


def test_a_relative_repository_is_found_from_a_worktree_elsewhere(project, tmp_path):
    other = ProjectFolder(tmp_path / "stock")
    versioned(other, "stock", "one")
    newest = commit(other)
    project.contract("stock", source={"git": "../stock"})
    commit(project)
    project.git("worktree", "add", "--detach", str(elsewhere := tmp_path / "far" / "away"))
    assert system_at(elsewhere).definition.envers["stock"].commit == newest
