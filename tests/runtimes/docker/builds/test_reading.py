"""What goes into a build's key. None of this needs an engine."""

import os

import pytest

from envclone.ledger.home import Home
from envclone.model.container import Build
from envclone.runtimes.docker.builds import context as module
from envclone.runtimes.docker.builds.alias import context_alias
from envclone.runtimes.docker.builds.context import Context
from envclone.runtimes.docker.builds.dockerfile import Dockerfile
from envclone.runtimes.docker.builds.platforms import automatic_arguments
from envclone.runtimes.docker.builds.recipe import Recipe
from envclone.runtimes.docker.endpoint import Endpoint
from envclone.runtimes.docker.marks import Marks

FILES = {"a.md", "A.MD", "src/b.md", "src/c.py", "src/deep/d.py"}
IGNORED = {
    "a star stays in its folder, and case counts": ("*.md", {"a.md"}),
    "two stars go anywhere": ("**/*.md", {"a.md", "src/b.md"}),
    "a folder takes its files along": ("# a.md\n /src/deep/ ", {"src/deep/d.py"}),
    "so does one found by two stars": ("**/deep", {"src/deep/d.py"}),
    "an exception": ("*\n!src/c.py", FILES - {"src/c.py"}),
    "an exception with wildcards": ("*\n!*/deep/?.py", FILES - {"src/deep/d.py"}),
    "an exception at any depth": ("src\n!**/*.py", {"src/b.md"}),
    "the last rule wins": ("*\n!src\nsrc/[a-b].*", {"a.md", "A.MD", "src/b.md"}),
    "what BuildKit lets through counts": ("*\n!**/*.py\nsrc", {"a.md", "A.MD", "src/b.md"}),
}


@pytest.fixture
def marks(home):
    marks = Marks(Home(home), Endpoint("unix:///none"))
    marks.create()
    return marks


@pytest.fixture
def folder(tmp_path):
    for name in FILES:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("1")
    (tmp_path / "link").symlink_to("src")
    return tmp_path


@pytest.mark.parametrize(("rules", "ignored"), IGNORED.values(), ids=IGNORED.keys())
def test_ignore_rules(folder, marks, rules, ignored):
    present = FILES & {str(path.relative_to(folder)) for path in folder.rglob("*")}
    assert present - {path for path, _ in Context(folder, rules).entries(marks)} == ignored & present


def disguised_edit(file):
    before = file.stat()
    while file.stat().st_ctime_ns == before.st_ctime_ns:
        file.write_text("2")
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))


CHANGES = {
    "time": (lambda folder: os.utime(folder / "src/c.py", (1, 1)), False),
    "an ignored file": (lambda folder: (folder / "src/b.md").write_text("2"), False),
    "content of the same size and time": (lambda folder: disguised_edit(folder / "src/c.py"), True),
    "mode": (lambda folder: (folder / "src/c.py").chmod(0o755), True),
    "name": (lambda folder: (folder / "src/c.py").rename(folder / "src/cc.py"), True),
    "an empty folder": (lambda folder: (folder / "new").mkdir(), True),
    "a pipe": (lambda folder: os.mkfifo(folder / "pipe"), True),
    "a link's target": (lambda folder: (folder / "link").unlink() or (folder / "link").symlink_to("none"), True),
}


@pytest.mark.parametrize(("change", "counts"), CHANGES.values(), ids=CHANGES.keys())
def test_digest(folder, marks, change, counts, monkeypatch):
    monkeypatch.setattr(module, "SETTLED_SECONDS", -1)
    context = Context(folder, "**/*.md")
    before = context.survey(marks).digest
    change(folder)
    assert (context.survey(marks).digest != before) == counts


def test_an_alias_is_kept_only_while_buildkit_cannot_be_misled(folder, marks):
    def alias(files, is_undisturbed=True):
        recipe = Recipe(Build(folder), Context(folder, ""), Dockerfile("", {}, None))
        with context_alias(recipe, files, marks, lambda: is_undisturbed) as link:
            assert link.resolve() == folder.resolve()
        return link

    first = alias({"a:1:1": "x"})
    assert alias({"a:1:2": "y"}) == first
    second = alias({"a:1:1": "z"}, is_undisturbed=False)
    assert len({first, second, alias({"a:1:1": "z"})}) == 3


PLATFORMS = {
    "the engine's": ("${TARGETARCH}", "linux/amd64", None, {"a"}),
    "the service's": ("${TARGETARCH}${TARGETVARIANT}", "linux/amd64", "linux/aarch64/v8", {"b"}),
    "a variant": ("${TARGETARCH}${TARGETVARIANT}", "linux/amd64", "linux/arm", {"c"}),
    "the builder's": ("$BUILDARCH", "linux/amd64", "linux/arm64", {"a"}),
    "an unknown one": ("${TARGETARCH}", None, None, {"a", "b", "c"}),
    "an expansion that only BuildKit knows": ("${TARGETPLATFORM#*/}", "linux/amd64", None, {"a", "b", "c"}),
}


@pytest.mark.parametrize(("suffix", "native", "wanted", "names"), PLATFORMS.values(), ids=PLATFORMS.keys())
def test_a_stage_chosen_by_platform(suffix, native, wanted, names):
    text = f"FROM a AS on-amd64\nFROM b AS on-arm64\nFROM c AS on-armv7\nFROM on-{suffix}"
    dockerfile = Dockerfile(text, {}, None, automatic_arguments(native, wanted))
    assert {reference.name for reference in dockerfile.references} == names
    assert dockerfile.is_resolved == (len(names) == 1)


DOCKERFILES = {
    "stages are not images": ("FROM a AS b\nfrom B\nCOPY --from=0 x y\nCOPY --from=b x y", {"a"}),
    "a stage may take its base's name": ("FROM a AS a", {"a"}),
    "arguments": ('ARG V=1 W="w"\nARG GIVEN=no\nFROM --platform=$P ${W}-$GIVEN:${V}${X:--slim}', {"w-yes:1-slim"}),
    "sources": ("FROM scratch\nCOPY --link --from=a x y\nRUN --mount=type=bind,from=b,target=/b c", {"a", "b"}),
    "only what the target needs": ("FROM a AS one\nFROM b\nFROM c\nCOPY --from=one x y", {"a", "c"}),
    "continued lines": ("FROM \\\n# note\n  a \\\r\n AS b\nRUN x \\\nFROM c", {"a"}),
    "another escape": ("# escape=`\nFROM `\n a\nRUN c:\\\nCOPY --from=b x y", {"a", "b"}),
    "heredocs": ("FROM a\nRUN python <<'END'\nfrom os import path\nEND\nCOPY --from=b x y", {"a", "b"}),
    "a name within a keyword or flag": ("FROM --platform=linux/arm arm\nCOPY --from=from from y", {"arm", "from"}),
}


@pytest.mark.parametrize(("text", "names"), DOCKERFILES.values(), ids=DOCKERFILES.keys())
def test_images_are_found_and_replaced(text, names):
    dockerfile = Dockerfile(text, {"GIVEN": "yes"}, None)
    assert {reference.name for reference in dockerfile.references} == names
    replaced = dockerfile.with_images({name: f"new/{name}" for name in names})
    assert {reference.name for reference in Dockerfile(replaced, {}, None).references} == {f"new/{n}" for n in names}
    assert replaced.count("\n") == text.count("\n")
