"""Finding the base, in real checkouts of a real remote."""

from types import SimpleNamespace

import pytest

from envclone.ci.base import NoBaseError, base_of, given_base
from envclone.ci.checkout import Checkout
from envclone.ci.hosts import read_job
from envclone.model.errors import InputError
from tests.ci.branches import begin, checkout_of, commit, github, pull_request

ZEROS = "0" * 40
REPOSITORY = {"repository": {"default_branch": "trunk"}}


@pytest.fixture
def history(project):
    """old - fork - moved on trunk; first - tip on topic, from fork; and merged, of moved and tip."""
    at = SimpleNamespace(old=begin(project), fork=commit(project, "Fork"))
    project.git("switch", "--quiet", "--create", "topic")
    at.first, at.tip = commit(project, "First"), commit(project, "Tip")
    project.git("switch", "--quiet", "trunk")
    at.moved = commit(project, "Moved")
    at.merged = project.git("commit-tree", "-p", at.moved, "-p", at.tip, "-m", "Merged", "HEAD^{tree}")
    project.git("update-ref", "refs/pull/1/merge", at.merged)
    return at


def gitlab(**variables):
    return {"GITLAB_CI": "true", "CI_DEFAULT_BRANCH": "trunk", **{f"CI_{k}": v for k, v in variables.items()}}


def push(folder, branch, before):
    return github(folder, {"before": before, **REPOSITORY}, GITHUB_REF=f"refs/heads/{branch}")


BRANCH, MERGE = ["First", "Tip"], ["First", "Tip", "Merged"]
JOBS = {
    "a pull request's merge, newer than its event": (
        "merged",
        lambda f, at: github(f, pull_request(at.fork, at.tip)),
        "moved",
        MERGE,
    ),
    "a pull request's head": ("tip", lambda f, at: github(f, pull_request(at.moved, at.tip)), "fork", BRANCH),
    "a merge queue": ("merged", lambda f, at: github(f, {"merge_group": {"base_sha": at.moved}}), "moved", MERGE),
    "a push to the default branch": ("moved", lambda f, at: push(f, "trunk", at.old), "old", ["Fork", "Moved"]),
    "a push answers for its whole branch": ("tip", lambda f, at: push(f, "topic", at.first), "fork", BRANCH),
    "a branch's first push": ("tip", lambda f, at: push(f, "topic", ZEROS), "fork", BRANCH),
    "a repository's first push": ("moved", lambda f, at: push(f, "trunk", ZEROS), "moved", []),
    "a merge request": ("tip", lambda f, at: gitlab(MERGE_REQUEST_DIFF_BASE_SHA=at.fork), "fork", BRANCH),
    "merged results": (
        "merged",
        lambda f, at: gitlab(MERGE_REQUEST_DIFF_BASE_SHA=at.fork, MERGE_REQUEST_TARGET_BRANCH_SHA=at.moved),
        "moved",
        MERGE,
    ),
    "a branch pipeline": (
        "tip",
        lambda f, at: gitlab(COMMIT_REF_NAME="topic", COMMIT_BEFORE_SHA=ZEROS),
        "fork",
        BRANCH,
    ),
    "a shell asks the remote for its default branch": ("tip", lambda f, at: {}, "fork", BRANCH),
}


@pytest.mark.parametrize(("head", "environment", "expected", "subjects"), JOBS.values(), ids=JOBS.keys())
def test_the_base_of_a_shallow_detached_checkout(project, history, head, environment, expected, subjects):
    folder = checkout_of(project, getattr(history, head))
    checkout = Checkout(folder.root)
    base = base_of(checkout, read_job(environment(folder, history)))
    assert (base.commit, base.is_complete) == (getattr(history, expected), True)
    assert [message.strip() for _, message in checkout.messages(base.commit)] == subjects
    assert folder.git("for-each-ref", "refs/heads") == ""


@pytest.mark.parametrize("ref", ["trunk", "origin/trunk", "HEAD~2", "v1"])
def test_a_given_base_is_fetched(project, history, ref):
    project.git("tag", "--annotate", "--message", "One", "v1", history.fork)
    assert given_base(Checkout(checkout_of(project, "topic").root), ref).commit == history.fork


def test_a_long_branch_is_deepened_until_its_base_shows(project, history):
    tip = history.tip
    for _ in range(60):
        tip = project.git("commit-tree", "-p", tip, "-m", "More", "HEAD^{tree}")
    project.git("update-ref", "refs/heads/topic", tip)
    checkout = Checkout(checkout_of(project, "topic").root)
    assert base_of(checkout, read_job({})).commit == history.fork
    assert len(checkout.messages(history.fork)) == 62


def test_a_base_is_never_an_option_of_git(project, history):
    folder = checkout_of(project, "topic")
    with pytest.raises(InputError, match=r"--base: .* is not a commit here"):
        given_base(Checkout(folder.root), "--upload-pack=touch ran")
    assert not (folder.root / "ran").exists()


def test_a_checkout_without_the_pull_request_is_refused(project, history):
    folder = checkout_of(project, "trunk")
    with pytest.raises(InputError, match="pull_request_target"):
        base_of(Checkout(folder.root), read_job(github(folder, pull_request(history.moved, history.tip))))


def test_a_forced_push_whose_before_is_gone_has_no_base(project, history):
    folder = checkout_of(project, "trunk")
    with pytest.raises(NoBaseError):
        base_of(Checkout(folder.root), read_job(push(folder, "trunk", "1" * 40)))


def test_a_remote_that_fails_is_named_without_its_credentials(project, history):
    folder = checkout_of(project, "topic")
    folder.git("remote", "set-url", "origin", "nowhere://user:hunter2hunter2@git.invalid/shop")
    with pytest.raises(NoBaseError, match="Asking the remote origin failed") as raised:
        base_of(Checkout(folder.root), read_job({}))
    assert "hunter2" not in str(raised.value)
