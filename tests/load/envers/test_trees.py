import os
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

from envclone.api.envers import system_at
from envclone.ledger.commit_cache import MOST_TREES, prune_commits
from envclone.ledger.home import Home
from envclone.load import commits
from tests.support.envers import commit, versioned
from tests.support.projects import ProjectFolder


def test_a_tree_is_faithful_and_made_once_by_many(project, home, monkeypatch):
    monkeypatch.setattr(commits, "MOST_MEGABYTES", 1)
    versioned(project, "stock", "")
    large = os.urandom(3 << 20)
    project.write("large", large)
    project.write("tool", "#!/bin/sh").chmod(0o755)
    project.write(".gitattributes", "tool export-ignore")
    (project.root / "link").symlink_to("tool")
    inner = ProjectFolder(project.root / "inner")
    inner.write("file", "inside")
    commit(inner)
    project.write(".gitmodules", '[submodule "inner"]\npath = inner\nurl = ./inner\n')
    commit(project)
    with ThreadPoolExecutor(4) as threads:
        (root,) = set(threads.map(lambda _: system_at(project.root, at="HEAD").definition.root, range(4)))
    assert list(Home(home).trees.iterdir()) == [root.parent]
    assert (root / "large").read_bytes() == large
    assert [os.access(root / name, os.X_OK) for name in ("tool", "large")] == [True, False]
    assert str((root / "link").readlink()) == "tool"
    assert (root / "inner/file").read_text() == "inside"
    (inner.root / ".git").rename(inner.root / "away")
    assert [w.code for w in system_at(project.root, at="HEAD").definition.warnings] == ["absent-submodule"]


def test_pruning_keeps_what_is_recent_or_running(home):
    trees = Home(home).trees
    ages = {f"{n}-x": 1 + n / 100 for n in range(MOST_TREES + 1)} | {"running-x": 30, "old-x": 30, ".killed": 2}
    for name, days in ages.items():
        (trees / name).mkdir(parents=True)
        moment = (trees / name).stat().st_mtime - days * 86400
        os.utime(trees / name, (moment, moment))
    prune_commits(Home(home), [SimpleNamespace(services={"stock": {"commit": "running"}})])
    assert ages.keys() - {path.name for path in trees.iterdir()} == {f"{MOST_TREES}-x", "old-x", ".killed"}
