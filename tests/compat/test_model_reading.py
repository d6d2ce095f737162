"""Finding and importing models, in real subprocesses and virtual environments."""

import json
import os
import signal
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import psutil
import pytest

from envclone.compat import model_process
from envclone.compat.limits import Undecided
from envclone.compat.python_model import ModelReader, ModelSource
from envclone.model.errors import InputError, Location
from tests.support.leaks import eventually, processes_in
from tests.support.projects import ProjectFolder

KINDS = """
import dataclasses
from pydantic import BaseModel, RootModel
from typing_extensions import TypedDict

class Outer:
    class Inner(BaseModel):
        a: int
@dataclasses.dataclass
class Data:
    a: int
class Typed(TypedDict):
    a: int
class Root(RootModel[list[int]]): ...
Many = list[int]
def function(a: int): ...
"""
UNRULY = """
import atexit, os, subprocess, sys, threading, time
print("{not json"); os.write(1, b"\\xff")
threading.Thread(target=time.sleep, args=(600,)).start()
atexit.register(time.sleep, 600)
open("litter.txt", "w").close()
from typing import Literal
Seen = Literal[sys.stdin.read(), os.environ.get("AWS_ACCESS_KEY_ID"), subprocess.Popen(["sleep", "600"]).pid]
"""
MISSING = {
    "kinds:Dta": "did you mean 'Data'? Choose from: Data, Root, Typed",
    "kinds:Outer.Iner": "did you mean 'Inner'",
    "kinds:Outer": "'Outer' is not a model",
    "kinds:function": "'function' is not a model",
    "knids:Data": "did you mean 'kinds'",
    "shop.evnts:Data": "did you mean 'shop.events'",
}
UNREADABLE = {
    "needy:Model": ("import not_installed", r"imports not_installed.*\.venv"),
    "raising:Model": ("import os\nos.environ['DATABASE']", r"\(raising.py:2\).*KeyError: 'DATABASE'"),
    "connecting:Model": ("raise OSError('postgres://me:s3cret@db.test')", r"\(connecting.py:1\).*OSError$"),
    "settings:Model": (
        "import pydantic\nclass Settings(pydantic.BaseModel):\n  port: int\nSettings(password='s3cret')",
        r"ValidationError: Settings.port \(missing\)$",
    ),
    "exiting:Model": ("raise SystemExit(4)", "SystemExit: 4"),
    "dying:Model": ("import os; os._exit(9)", "ended with code 9"),
    "broken:Model": ("class", "SyntaxError"),
    "old:Model": ("from pydantic.v1 import BaseModel\nclass Model(BaseModel): ...", "pydantic 1"),
    "forward:Model": ("import pydantic\nclass Model(pydantic.BaseModel):\n  a: 'Nowhere'", "Nowhere"),
}
AT = Location("contracts/a.yaml", 3)


def source(reference, folder, working=None):
    return ModelSource(reference, (folder,), (working or folder,), AT)


def holding(kind):
    return f"import pydantic\nclass Model(pydantic.BaseModel):\n    a: {kind}\n"


def type_of_a(side):
    return side.data["properties"]["a"]["type"]


def environment_in(folder, *paths):
    """A virtual environment that has `paths` installed as editable ones are. Returns its site-packages."""
    venv.create(folder / ".venv", symlinks=True)
    packages = next(folder.glob(".venv/lib/*/site-packages"))
    (packages / "paths.pth").write_text("".join(f"{path}\n" for path in paths))
    return packages


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    folder = ProjectFolder(tmp_path_factory.mktemp("models") / "my sérvice")
    folder.write("kinds.py", KINDS)
    folder.write("unruly.py", UNRULY)
    folder.write("src/shop/__init__.py", "")
    folder.write("src/shop/events.py", holding("int"))
    for reference, (text, _) in UNREADABLE.items():
        folder.write(reference.replace(":Model", ".py"), text)
    return folder.root


@pytest.fixture(scope="module")
def read(service):
    reader = ModelReader()
    kinds = [f"kinds:{name}" for name in ("Outer.Inner", "Data", "Typed", "Root", "Many")]
    reader.prepare(
        [source(name, service) for name in (*kinds, *MISSING, *UNREADABLE, "unruly:Seen", "shop.events:Model")]
    )
    return lambda reference: reader.side(source(reference, service), sending=True)


@pytest.mark.parametrize(
    ("reference", "place"),
    {
        "kinds:Outer.Inner": "kinds.py:7",
        "kinds:Data": "kinds.py:10",
        "shop.events:Model": "src/shop/events.py:3",
    }.items(),
)
def test_a_field_has_its_line(read, reference, place):
    assert (type_of_a(read(reference)), read(reference).place("properties", "a", "type")) == ("integer", place)


def test_other_kinds_of_type(read):
    assert [read(f"kinds:{name}").data["type"] for name in ("Typed", "Root", "Many")] == ["object", "array", "array"]


@pytest.mark.parametrize(("reference", "message"), MISSING.items())
def test_what_is_not_there_is_bad_input(read, reference, message):
    with pytest.raises(InputError) as raised:
        read(reference)
    assert (message in str(raised.value), raised.value.problems[0].location) == (True, AT)


@pytest.mark.parametrize("reference", UNREADABLE)
def test_what_cannot_be_imported_is_undecided(read, reference):
    with pytest.raises(Undecided, match=UNREADABLE[reference][1]):
        read(reference)


def test_an_unruly_module_sees_nothing_and_leaves_nothing(read, service):
    typed, secret, child = read("unruly:Seen").data["enum"]
    assert (typed, secret, "unruly" in sys.modules) == ("", None, False)
    assert eventually(lambda: not psutil.pid_exists(child) or psutil.Process(child).status() == psutil.STATUS_ZOMBIE)
    assert [path for path in service.rglob("*") if path.is_file() and path.suffix != ".py"] == []


def test_an_import_that_hangs_is_ended(project, monkeypatch):
    monkeypatch.setattr(model_process, "MOST_IMPORT_SECONDS", 0.3)
    project.write("slow.py", "import time; time.sleep(600)")
    with pytest.raises(Undecided, match=r"more than 0\.3 seconds"):
        ModelReader().side(source("slow:Model", project.root), sending=True)


READING = """
import pathlib, signal, threading
from envclone.compat.model_process import ModelProcess
signal.signal(signal.SIGINT, signal.default_int_handler)
ModelProcess((pathlib.Path.cwd(),), ()).read(["slow:Model"], threading.Event())
"""


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_an_import_ends_with_its_parent(project, tmp_path, ending):
    project.write("slow.py", "import os; os.system('touch started; sleep 600')")
    (scratch := tmp_path / "scratch").mkdir()
    environment = os.environ | {"TMPDIR": str(scratch)}
    command = [sys.executable, "-c", READING]
    with subprocess.Popen(command, cwd=project.root, env=environment, stderr=subprocess.DEVNULL) as parent:
        assert eventually(lambda: list(scratch.glob("*/started")))
        parent.send_signal(ending)
    assert eventually(lambda: not processes_in(scratch) and not list(scratch.iterdir()))


def test_namesakes_do_not_mix_and_lines_are_not_in_the_fingerprint(project):
    texts = {"a": holding("int"), "b": holding("str"), "c": "# moved\n" + holding("int")}
    sources = [source("models:Model", project.write(f"{name}/models.py", text).parent) for name, text in texts.items()]
    reader = ModelReader()
    reader.prepare(sources)
    a, b, c = (reader.side(each, sending=False).fingerprint() for each in sources)
    assert a == c != b


def test_the_services_own_environment_is_used(project):
    project.write("models.py", holding("int"))
    environment_in(project.root)
    with pytest.raises(Undecided, match=r"\.venv/bin/python has no pydantic"):
        ModelReader().side(source("models:Model", project.root), sending=True)
    (project.root / ".venv/bin/python").unlink()
    (project.root / ".venv/bin/python").symlink_to("nowhere")
    with pytest.raises(Undecided, match="make that virtual environment again"):
        ModelReader().side(source("models:Model", project.root), sending=True)


def test_an_old_commit_is_not_read_from_the_working_tree(project, tmp_path):
    old = ProjectFolder(tmp_path / "export")
    packages = environment_in(project.root, sysconfig.get_path("purelib"), project.root / "lib")
    project.write("lib/edited.py", holding("str"))
    project.write("lib/added.py", holding("str"))
    old.write("lib/edited.py", holding("int"))
    for name in ("copied", "pinned"):
        (packages / f"{name}.py").write_text(holding("str"))
    installed = ProjectFolder(Path(packages, "copied-1.dist-info"))
    installed.write("RECORD", "copied.py,,")
    installed.write("direct_url.json", json.dumps({"url": (project.root / "lib").as_uri()}))
    for name in ("edited", "added", "copied"):
        old.write(f"uses_{name}.py", f"try:\n    from {name} import Model\nexcept Exception:\n    Model = int")
    sources = [
        source(f"{name}:Model", old.root, project.root)
        for name in ("uses_edited", "uses_added", "uses_copied", "pinned")
    ]
    reader = ModelReader()
    reader.prepare(sources)
    assert type_of_a(reader.side(sources[0], sending=True)) == "integer"
    for each in sources[1:]:
        with pytest.raises(Undecided, match="that commit"):
            reader.side(each, sending=True)
