"""A candidate cannot alter the experiment, its probes, what `protect` lists, or the policy."""

import sys
from pathlib import Path

import pytest

from envclone.api.candidates import Prepared
from envclone.model.errors import InputError
from tests.support.candidates import WORKLOAD, commit_all, outcome, patch, replacing
from tests.support.envers import commit

PROBES = {
    "outside": {"command": [sys.executable, "checks/count.py"]},
    "inside": {"command": [sys.executable, "audit.py"], "in": "web"},
}


@pytest.fixture
def guarded(project):
    project.service("web", calls="db")
    project.service("db")
    project.write("envclone.yaml", "name: it\n")
    project.write("checks/count.py", "import helper\n")
    project.write("checks/helper.py", "print(0)\n")
    project.write("web/audit.py", "import os\nfrom rules import strict\nprint(os.environ.get('LEDGER', 0))\n")
    project.write("web/rules/strict.py", "import limits\n")
    project.write("web/limits.py", "MOST = 1\n")
    project.write("db/golden/a.sql", "select 1;\n")
    project.write("db/real.txt", "kept\n")
    project.write("items.jsonl", '{"id": 1}\n')
    (project.root / "db/golden/linked.txt").symlink_to("../real.txt")
    project.experiment(
        workload=WORKLOAD | {"items": "items.jsonl"},
        faults=[{"kind": "latency", "target": "any -> db", "delay": "1ms"}],
        probes=PROBES,
        protect=["db/golden/**", "**/*.lock"],
    )
    commit_all(project)
    return project


FORBIDDEN_FILES = {
    "experiments/it.yaml": "which is the experiment",
    "envclone.yaml": "holds the policy",
    "envclone.YML": "holds the policy",
    "items.jsonl": "items",
    "checks/count.py": "the probe 'outside' runs",
    "checks/helper.py": "the probe 'outside' runs",
    "db/golden/a.sql": "`protect` lists",
    "db/golden/new/b.sql": "`protect` lists",
    "db/new.lock": "`protect` lists",
    "db/real.txt": "`protect` lists",
    "web/audit.py": "the probe 'inside'",
    "web/limits.py": "the probe 'inside'",
    "web/rules/__init__.py": "the probe 'inside'",
    "web/sitecustomize.py": "the probe 'inside'",
    "web/encodings/__init__.py": "the probe 'inside'",
}


@pytest.mark.parametrize(("file", "reason"), FORBIDDEN_FILES.items())
def test_files(guarded, file, reason):
    dropped = outcome(guarded, patch(guarded, {file: "# more\n"}))
    assert dropped.kind == "forbidden"
    assert reason in dropped.reason


def test_the_rest_may_change(guarded):
    changes = {"web/service.py": "# more\n", "web/extra.py": "A = 1\n", "db/limits.py": "A = 1\n", "README.md": "Hi\n"}
    assert isinstance(outcome(guarded, patch(guarded, changes)), Prepared)
    assert isinstance(outcome(guarded, "web:RETRIES=3"), Prepared)
    assert isinstance(outcome(guarded, "db:PYTHONPATH=x"), Prepared)


MOVES = {
    "renaming": lambda root: (root / "db/golden/a.sql").rename(root / "db/a.sql"),
    "removing": lambda root: (root / "checks/helper.py").unlink(),
    "its mode": lambda root: (root / "checks/count.py").chmod(0o755),
    "a new link": lambda root: (root / "db/way").symlink_to("../checks"),
}


@pytest.mark.parametrize("move", MOVES.values(), ids=MOVES)
def test_other_edits(guarded, move):
    assert outcome(guarded, patch(guarded, lambda: move(guarded.root))).kind == "forbidden"


@pytest.mark.parametrize("name", ["../escaped", "web/../checks/new.py", "out/escaped", ".git/hooks/escaped"])
def test_a_patch_stays_in_its_copy(guarded, tmp_path, name):
    (guarded.root / "out").symlink_to(tmp_path)
    file = tmp_path / "fix.patch"
    file.write_text(f"--- /dev/null\n+++ b/{name}\n@@ -0,0 +1 @@\n+x\n")
    assert outcome(guarded, str(file)).kind == "unappliable"
    assert not (guarded.root / name).exists()


@pytest.mark.parametrize("setting", ["PYTHONPATH=/x", "LD_PRELOAD=x", "LEDGER=/dev/null", "ENVCLONE_RESULTS=x"])
def test_the_environment_of_a_probe(guarded, setting):
    dropped = outcome(guarded, f"web:{setting}")
    assert (dropped.kind, setting.partition("=")[0] in dropped.reason) == ("forbidden", True)


CONTRACTS = {
    "a probe's environment": ("web", "run:\n", "run:\n  env: {PYTHONPATH: x}\n", "PYTHONPATH"),
    "a probe's files": ("web", "run:\n", "run:\n  setup: ['echo > audit.py']\n", "setup of web"),
    "the caller's variables": ("db", "run:\n", "run:\n  env: {A: '${env.PATH}'}\n", "your variable PATH"),
    "files elsewhere": ("db", "source: db", f"source: {Path(__file__).parent}", "outside the working tree"),
}


@pytest.mark.parametrize(("service", "old", "new", "reason"), CONTRACTS.values(), ids=CONTRACTS)
def test_through_a_contract(guarded, service, old, new, reason):
    dropped = outcome(guarded, patch(guarded, replacing(guarded, f"contracts/{service}.yaml", old, new)))
    assert (dropped.kind, reason in dropped.reason) == ("forbidden", True), dropped


def test_a_service_cannot_slip_out_of_a_fault(project):
    project.service("web", calls="db", labels={"zone": "a"})
    project.service("db", labels={"zone": "a"})
    project.experiment(workload=WORKLOAD, faults=[{"kind": "pause", "target": "zone=a", "duration": "1s"}])
    commit_all(project)
    dropped = outcome(project, patch(project, replacing(project, "contracts/db.yaml", "zone: a", "zone: b")))
    assert "out of the reach of the fault pause" in dropped.reason


def test_a_commit_is_held_to_the_same(guarded):
    for tag, file in (("fair", "checks/helper.py"), ("probe", "web/limits.py"), ("listed", "db/golden/new.sql")):
        guarded.write(file, "# other\n")
        commit(guarded, tag=tag)
        guarded.git("reset", "-q", "--hard", "HEAD~")
    assert isinstance(outcome(guarded, "web@fair"), Prepared)
    assert "web/limits.py" in outcome(guarded, "web@probe").reason
    assert "`protect` lists" in outcome(guarded, "db@listed").reason


def test_a_misspelt_pattern_would_protect_nothing(guarded):
    guarded.experiment(workload=WORKLOAD, protect=["chekcs/**"])
    with pytest.raises(InputError, match=r"it\.yaml:\d+: there is no file 'chekcs'.*checks"):
        outcome(guarded, "unchanged")
