import os
import shutil
import subprocess
import sys

import pytest

from envclone.api.hooks import install_hook, uninstall_hook
from envclone.model.errors import InputError
from tests.support.committing import commit, git, start_repository

# A mistyped directive is answered before git returns, so it shows cheaply whether the hook ran.
TYPO, ANSWER = "envclone: craete", "did you mean 'create'"
REPORTING_SHELL = '#!/bin/sh -eu\necho "$(basename "$0") $(cat "$(dirname "$0")/beside") $*" >&2\nexit 7\n'
REPORTING_PYTHON = f"""#!{sys.executable} -S
import os, sys
folder, name = os.path.split(sys.argv[0])
print(name, open(folder + "/beside").read(), *sys.argv[1:], file=sys.stderr)
sys.exit(7)
"""


@pytest.fixture
def repository(project, monkeypatch):
    project.contract("a")
    return start_repository(project, monkeypatch)


def files_in(folder):
    return {path: (path.lstat().st_mode, path.is_file() and path.read_bytes()) for path in folder.rglob("*")}


@pytest.mark.parametrize("kind", ["shell", "python", "link"])
def test_an_existing_hook_runs_as_before_and_is_put_back(repository, kind):
    root, hook = repository.root, repository.root / ".git/hooks/post-commit"
    repository.write(".git/hooks/beside", "neighbour")
    written = repository.write(".git/hooks/mine", REPORTING_PYTHON if kind == "python" else REPORTING_SHELL)
    written.chmod(0o750)
    hook.symlink_to("mine") if kind == "link" else written.rename(hook)
    before = files_in(root)
    assert install_hook(root) == (hook, True)
    assert install_hook(root) == (hook, False)
    ran = subprocess.run([hook, "a b"], cwd=root, capture_output=True, text=True, check=False)
    assert (ran.returncode, ran.stderr) == (7, "post-commit neighbour a b\n")
    assert uninstall_hook(root) == (hook, True)
    assert files_in(root) == before
    install_hook(root)
    said = commit(root, TYPO)
    assert (said.count(ANSWER), said.count("neighbour")) == (1, 1)


def test_a_hook_that_was_switched_off_stays_off(repository):
    repository.write(".git/hooks/post-commit", "#!/bin/sh\necho awake >&2\n")
    install_hook(repository.root)
    assert commit(repository.root, "Plain") == ""


@pytest.mark.parametrize("hooks", ["my hooks", ".husky/_"])
def test_the_hooks_path_is_respected_and_gets_no_path_of_this_machine(repository, hooks):
    repository.git("config", "core.hooksPath", hooks)
    repository.write(".husky/_/h", 'sh -e "$(dirname "$(dirname "$0")")/$(basename "$0")" "$@"\n')
    repository.write(".husky/_/post-commit", '#!/usr/bin/env sh\n. "$(dirname "$0")/h"\n').chmod(0o755)
    repository.write(".husky/post-commit", "echo mine >&2\n")
    hook, _ = install_hook(repository.root)
    assert hook == repository.root / hooks.removesuffix("/_") / "post-commit"
    assert sys.executable not in hook.read_text()
    said = commit(repository.root, TYPO)
    assert ANSWER in said
    assert ("mine" in said) == hooks.startswith(".husky")


def test_a_hook_shared_with_other_repositories_acts_only_where_installed(repository, tmp_path):
    repository.git("config", "core.hooksPath", str(tmp_path / "shared"))
    install_hook(repository.root)
    hook, _ = uninstall_hook(repository.root)
    assert hook.exists()
    assert commit(repository.root, TYPO) == ""


def test_replayed_commits_are_not_acted_on(repository):
    root = repository.root
    git(root, "switch", "-c", "topic")
    repository.write("file", "topic")
    commit(root, TYPO)
    git(root, "switch", "main")
    commit(root, "Move on")
    install_hook(root)
    said = git(root, "rebase", "main", "topic") + git(root, "switch", "-c", "clean", "main")
    said += git(root, "cherry-pick", "topic") + git(root, "switch", "main")
    repository.write("file", "main")
    said += commit(root, "Disagree") + git(root, "cherry-pick", "topic", code=1) + commit(root, TYPO)
    assert ANSWER not in said
    assert ANSWER in git(root, "commit", "--amend", "--no-edit")


def test_commits_go_on_when_envclone_is_gone(repository, tmp_path, monkeypatch):
    tools = tmp_path / "tools"
    tools.mkdir()
    for name in ("git", "sh", "grep"):
        (tools / name).symlink_to(shutil.which(name))
    bare = os.environ | {"PATH": str(tools)}
    install_hook(repository.root)
    assert ANSWER in commit(repository.root, TYPO, env=bare)
    with monkeypatch.context() as patch:
        patch.setattr(sys, "executable", str(tmp_path / "removed"))
        install_hook(repository.root)
    assert commit(repository.root, "Plain", env=bare) == ""
    assert "no longer installed" in commit(repository.root, "envclone: create", env=bare)


def test_gits_variables_do_not_reach_envclone(repository, monkeypatch):
    spy = repository.write("spy", "#!/bin/sh\nenv >&2\n")
    spy.chmod(0o755)
    with monkeypatch.context() as patch:
        patch.setattr(sys, "executable", str(spy))
        install_hook(repository.root)
    names = {line.partition("=")[0] for line in commit(repository.root, "envclone: create").splitlines()}
    assert "ENVCLONE_HOME" in names
    assert not names & {"GIT_DIR", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_AUTHOR_DATE"}


def test_where_no_hook_can_be_installed(repository, tmp_path):
    with pytest.raises(InputError, match="not in a git repository"):
        install_hook(tmp_path)
    repository.git("config", "core.hooksPath", os.devnull)
    with pytest.raises(InputError, match="not a folder"):
        install_hook(repository.root)


def test_a_hook_that_starts_itself_again_acts_once(repository):
    """As those of husky 5 to 8 do."""
    again = 'if [ -z "$again" ]; then export again=1; sh -e "$0" "$@"; exit; fi\n'
    repository.write(".git/hooks/post-commit", f"#!/usr/bin/env sh\n{again}echo mine >&2\n").chmod(0o755)
    install_hook(repository.root)
    said = commit(repository.root, TYPO)
    assert (said.count(ANSWER), said.count("mine")) == (1, 1)


def test_a_program_that_only_starts_as_shell_still_runs(repository):
    """pip writes such scripts where the path of Python is long or has a space."""
    start = f"#!/bin/sh\n'''exec' '{sys.executable}' -S \"$0\" \"$@\"\n' '''\n"
    repository.write(".git/hooks/post-commit", f"{start}print('mine')\n").chmod(0o755)
    install_hook(repository.root)
    assert commit(repository.root, "Plain") == "mine\n"


def test_a_link_that_only_husky_can_run_is_not_silenced(repository):
    repository.git("config", "core.hooksPath", ".husky/_")
    repository.write(".husky/_/h", "")
    (hook := repository.root / ".husky/post-commit").symlink_to(repository.write("mine.sh", "echo mine\n"))
    with pytest.raises(InputError, match="executable"):
        install_hook(repository.root)
    assert hook.is_symlink()
