import shutil
import sys
from pathlib import Path

import pytest

from envclone.api.candidates import UNCHANGED, Prepared, read_candidates
from envclone.api.candidates.builds import LABEL
from envclone.model.errors import CloneError, InputError
from tests.support.candidates import (
    WORKLOAD,
    candidates_of,
    commit_all,
    outcome,
    patch,
    prepared,
    replacing,
    trying,
)
from tests.support.envers import commit, contents
from tests.support.projects import ProjectFolder

SAYING = WORKLOAD | {"ok": {"json": {"$.ok": "fixed"}}}


@pytest.fixture
def broken(project):
    project.service("web", calls="db")
    project.service("db")
    project.experiment(workload=SAYING)
    commit_all(project)
    return project


def fix(project, folder=""):
    return patch(project, replacing(project, f"{folder}web/service.py", '"ok": True', '"ok": "fixed"'))


def source_of(ready, name):
    return next(service for service in ready.trial.change.clone.services if service.name == name).source.folder


@pytest.mark.soak
def test_each_kind_of_candidate_is_what_runs_and_none_is_remembered(broken, home):
    replacing(broken, "web/service.py", '"ok": True', '"ok": os.environ.get("WORD")')()
    commit(broken)
    replacing(broken, "web/service.py", 'os.environ.get("WORD")', '"fixed"')()
    commit(broken, tag="good")
    broken.git("reset", "-q", "--hard", "HEAD~")
    good = patch(broken, replacing(broken, "web/service.py", 'os.environ.get("WORD")', '"fixed"'))
    crash = patch(broken, replacing(broken, "web/service.py", "SEEN = []", "exit('no way')"), "crash.patch")
    before = contents(broken.root)
    with trying(broken) as attempt:
        for candidate in (good, "web:WORD=fixed", "web@good"):
            assert attempt(candidate, record=True).verdict == "held", candidate
            assert attempt("unchanged").verdict == "refuted", candidate
        with pytest.raises(CloneError, match="no way"):
            attempt(crash)
        assert "--candidate" in attempt(good).rerun
        assert [path.name for path in home.glob("scratch/*/*") if path.is_dir()] == ["base"]
    assert (contents(broken.root), broken.load().journal(), list(home.glob("scratch/*"))) == (before, [], [])


def test_only_what_a_patch_touches_comes_from_its_copy(broken):
    file = fix(broken)
    broken.write("web/uncommitted.txt", "new")
    with candidates_of(broken) as candidates:
        ready = prepared(candidates, file)
        assert source_of(ready, "db") == broken.root / "db"
        assert (source_of(ready, "web") / "uncommitted.txt").read_text() == "new"


def test_a_patched_process_gets_what_it_carries_and_nothing_else_that_is_ignored(project):
    project.service("web", source={"path": "web", "carry": ["model.bin"]})
    project.experiment(workload=SAYING)
    project.write(".gitignore", "*.bin\n.env\n")
    commit_all(project)
    project.write("web/model.bin", "weights")
    project.write("web/.env", "KEY=real")
    file = fix(project)
    with candidates_of(project) as candidates:
        assert {path.name for path in source_of(prepared(candidates, file), "web").iterdir()} == {
            "service.py",
            "model.bin",
        }


def test_a_patch_reaches_a_service_through_a_link(broken):
    broken.write("common/words.py", "A = 1\n")
    (broken.root / "web/common").symlink_to("../common")
    commit(broken)
    file = patch(broken, {"common/words.py": "B = 2\n"})
    with candidates_of(broken) as candidates:
        assert "B = 2" in (source_of(prepared(candidates, file), "web") / "common/words.py").read_text()


SPELLINGS = {
    "from the repository": lambda text: text,
    "from the project": lambda text: text.replace(b"/shop/", b"/"),
    "with no prefixes": lambda text: text.replace(b" a/shop/", b" ").replace(b" b/shop/", b" "),
    "CRLF and a BOM": lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"),
    "UTF-16": lambda text: text.decode().encode("utf-16"),
    "no last newline": lambda text: text.removesuffix(b"\n"),
}


@pytest.mark.parametrize("respell", SPELLINGS.values(), ids=SPELLINGS)
def test_spellings_of_a_patch(project, respell):
    inner = ProjectFolder(project.root / "shop")
    inner.service("web")
    inner.experiment(workload=SAYING)
    commit_all(project)
    file = Path(fix(project, "shop/"))
    file.write_bytes(respell(file.read_bytes()))
    with candidates_of(inner) as candidates:
        assert '"fixed"' in (source_of(prepared(candidates, str(file)), "web") / "service.py").read_text()


def test_with_no_repository_and_a_source_outside_the_project(broken, tmp_path, home):
    file = fix(broken)
    shutil.rmtree(broken.root / ".git")
    (broken.root / "db").rename(tmp_path / "db")
    replacing(broken, "contracts/db.yaml", "source: db", "source: ../db")()
    ProjectFolder(home.parent).git("init", "-q")  # As when the state folder is among versioned dotfiles.
    with candidates_of(broken) as candidates:
        ready = prepared(candidates, file)
        assert source_of(ready, "db") == tmp_path / "db"
        assert '"fixed"' in (source_of(ready, "web") / "service.py").read_text()


def test_drops_need_no_clone(project, home):
    schema = {"type": "object", "properties": {"id": {"type": "string"}}, "required": ["id"]}
    project.write("sent.json", schema)
    project.write("read.json", schema)
    project.service("web", provides={"api": {"protocol": "http"}, "out": {"aws": "sqs:queue", "schema": "sent.json"}})
    project.service("db", consumes={"web.out": {"expects": "read.json"}})
    project.service("apart")
    project.write("envclone.yaml", {"policy": {"never": ["db.prod.test"]}})
    project.experiment(workload=WORKLOAD)
    commit_all(project)
    stale = project.write("../stale.patch", "--- a/read.json\n+++ b/read.json\n@@ -1 +1 @@\n-a\n+b\n")
    kinds = {
        patch(project, replacing(project, "sent.json", "string", "integer")): "incompatible",
        patch(project, {"contracts/web.yaml": "nonsense: 1\n"}, "bad.patch"): "invalid",
        str(stale): "unappliable",
        "web:DB=postgres://db.prod.test/main": "refused",
        "apart:A=1": "invalid",
    }
    with candidates_of(project) as candidates:
        assert {text: prepared(candidates, text).kind for text in kinds} == kinds
        assert [path.name for path in home.glob("scratch/*/*") if path.is_dir()] == ["base"]


def test_names_that_do_not_exist_are_bad_input(broken):
    with candidates_of(broken) as candidates, pytest.raises(InputError) as raised:
        candidates.require_known(read_candidates(["wbe:A=1", "web@mian"]))
    assert [word in str(raised.value) for word in ("'wbe' is not a service", "'mian' is not a commit")] == [True, True]


def test_a_digest_follows_content_and_an_edit_ends_the_comparison(broken):
    def digests():
        with candidates_of(broken) as candidates:
            return {candidates.digest(each) for each in (UNCHANGED, *read_candidates([file, "web:A=1", "web@main"]))}

    file = fix(broken)
    first = digests()
    broken.write("README.md", "Beside the point.")
    assert (len(first), digests()) == (4, first)
    with candidates_of(broken) as candidates:
        (broken.root / "db/service.py").touch()
        assert isinstance(candidates.prepare(UNCHANGED), Prepared)
        broken.write("db/service.py", "pass")
        with pytest.raises(InputError, match=r"db/service\.py has changed"):
            candidates.prepare(UNCHANGED)
    assert first.isdisjoint(digests())


def test_a_value_is_text(project):
    project.service("web")
    probe = {"command": [sys.executable, "checks/value.py"]}
    project.write(
        "checks/value.py",
        """
        import json, os, urllib.request
        print(json.load(urllib.request.urlopen(os.environ["ENVCLONE_WEB_API_URL"] + "/about"))["env"]["A"])
        """,
    )
    project.experiment(workload=WORKLOAD, probes={"value": probe})
    with trying(project) as attempt:
        assert attempt("web:A=${env.HOME} $(id)").measures["value"] == "${env.HOME} $(id)"


@pytest.mark.soak
def test_setup_is_read_from_the_cache_but_candidates_do_not_fill_it(project, home):
    steps = [
        {"command": f"echo >> '{project.root}/../ran'; touch lib", "inputs": ["needs.txt"], "outputs": ["lib"]},
        "touch b",
    ]
    project.service("web", run={"setup": steps})
    project.write("web/needs.txt", "x")
    project.experiment(workload=WORKLOAD)
    commit_all(project)
    files = [patch(project, {"web/service.py": f"# {number}\n"}, f"{number}.patch") for number in range(2)]
    with trying(project) as attempt:
        assert {attempt(each).verdict for each in ("unchanged", *files)} == {"held"}
    assert ((project.root.parent / "ran").read_text(), len(list(home.glob("setup/*/manifest.json")))) == ("\n", 2)


def test_what_a_candidate_changes_is_not_taken_for_stateless(project):
    project.service("web", calls="db", run={"stateless": True})
    project.service("db", run={"stateless": True})
    project.experiment(workload=WORKLOAD)
    services = outcome(project, "web:CACHE=on").trial.change.clone.services
    assert {service.name: service.stateless for service in services} == {"web": False, "db": True}


@pytest.mark.soak
def test_on_docker_a_patch_reaches_builds_and_binds(project, images, docker_api):
    project.write("site/Dockerfile", f"FROM {images.busybox}\nCOPY built.txt made.gen /www/\n")
    project.write("site/built.txt", "old\n")
    project.write("pages/bound.txt", "old\n")
    project.write(".gitignore", "*.gen\n*.env\n")
    web = {
        "build": "site",
        "command": "httpd -f -p 8000 -h /www",
        "volumes": ["./pages:/www/b:ro"],
        "env_file": "web.env",
        "ports": ["8000"],
        "init": True,
    }
    project.write("compose.yaml", {"services": {"web": web}})
    paths = "built.txt made.gen b/bound.txt b/page.gen"
    read = f"for p in {paths}; do {sys.executable} -c \"import sys, urllib.request as r; print(r.urlopen(sys.argv[1]).read().split()[-1].decode(), end='')\" $ENVCLONE_WEB_8000_URL/$p; done"  # noqa: E501
    workload = WORKLOAD | {"target": "web.8000", "request": {"path": "/built.txt"}}
    project.experiment(workload=workload, probes={"seen": {"command": read}})
    commit_all(project)
    for name, text in (("site/made.gen", "+"), ("pages/page.gen", "."), ("web.env", "A=1")):
        project.write(name, text)
    built, bound = (
        patch(project, {file: "new\n"}, f"{file[0]}.patch") for file in ("site/built.txt", "pages/bound.txt")
    )
    before = docker_api.images(quiet=True, filters={"label": LABEL})
    with trying(project) as attempt:
        seen = [attempt(each).measures["seen"] for each in (built, bound, "web:A=2", "unchanged")]
    assert seen == ["new+old.", "old+new.", "old+old.", "old+old."]
    assert set(docker_api.images(quiet=True, filters={"label": LABEL})) <= set(before)
