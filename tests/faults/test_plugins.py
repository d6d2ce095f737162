"""Third parties' kinds, from distributions on a path of the test's own."""

import sys
from textwrap import dedent

import httpx
import pytest

import envclone
from envclone.api.live_faults import plan_live_fault
from envclone.model import plugin_kinds, plugin_sources
from envclone.model.fault import parse_fault, spec_named

HEAD = "from dataclasses import dataclass\nfrom envclone.faults.plugin import *\n"
KINDS = '''
from .paths import is_admin
print("noise")

@dataclass(frozen=True)
class Lockout(EdgeKind):
    """Refuse the admin pages."""

    status: HttpStatus = 423
    prefix: str = "/admin"
    needs_http = True
    colour = "red"

    def __post_init__(self):
        if not self.prefix.startswith("/"):
            raise ValueError("prefix must start with /")

    def decide(self, exchange, rng):
        return Answer(self.status) if is_admin(exchange.path, self.prefix) else None

@dataclass(frozen=True)
class Buggy(EdgeKind):
    def decide(self, exchange, rng):
        return 1 / 0 if exchange.path == "/" else Delay(0.01)

@dataclass(frozen=True)
class Note(ServiceKind):
    text: str

    def begin(self):
        return (RunCommand(("sh", "-c", 'echo "$0" > note', self.text), undo="rm note"),)

    def heal(self):
        return (Release(),)

@dataclass(frozen=True)
class Nap(ServiceKind):
    def begin(self):
        return (Freeze(),)

    def heal(self):
        return (Thaw(),)
'''


def forget():
    for cached in (plugin_kinds.offers, plugin_kinds.plugin_kind, plugin_sources.sources_of, spec_named):
        cached.cache_clear()
    for name in [name for name in sys.modules if name.startswith("acme")]:
        del sys.modules[name]


@pytest.fixture
def install(tmp_path, monkeypatch):
    """The keeper is not given the path, so the code must reach the hub as it would in a container."""
    site = tmp_path / "site"

    def install(package, source, **kinds):
        entries = "".join(f"{name} = {package}.kinds:{kind}\n" for name, kind in kinds.items())
        files = {
            f"{package}/__init__.py": "",
            f"{package}/kinds.py": HEAD + dedent(source),
            f"{package}/paths.py": "def is_admin(path, prefix):\n    return path.startswith(prefix)\n",
            f"{package}-1.0.dist-info/METADATA": f"Metadata-Version: 2.1\nName: {package}\nVersion: 1.0\n",
            f"{package}-1.0.dist-info/entry_points.txt": f"[envclone.faults]\n{entries}",
        }
        for name, text in files.items():
            (site / name).parent.mkdir(parents=True, exist_ok=True)
            (site / name).write_text(text)
        monkeypatch.syspath_prepend(site)
        return site

    forget()
    yield install
    forget()


@pytest.mark.parametrize("runtime", ["process", pytest.param("docker", marks=pytest.mark.soak)])
def test_kinds_act_and_end(project, install, runtime, request):
    install("acme", KINDS, lockout="Lockout", buggy="Buggy", nap="Nap", note="Note")
    run = {"command": [sys.executable, "-m", "http.server", "-b", "127.0.0.1", "${self.api.port}"]}
    if runtime == "docker":
        run = {"image": request.getfixturevalue("images").python, "command": ["python3", "-m", "http.server", "8000"]}
    project.write("web/index.html", "")
    project.contract("web", source="web", run=run, provides={"api": {"protocol": "http", "port": 8000}})

    with project.clone(runtime=runtime) as clone:

        def status(path, timeout=30):
            return httpx.get(clone.url("web") + path, timeout=timeout).status_code

        with clone.fault("lockout", "workload -> web", status=451) as fault:
            assert (status("/admin"), status("/"), fault.fired) == (451, 200, 1)
        assert status("/admin") == 404
        with clone.fault("nap", "web"), pytest.raises(httpx.ReadTimeout):
            status("/", 0.3)
        with clone.fault("note", "web", text="hello"):
            assert httpx.get(clone.url("web") + "/note").text == "hello\n"
        assert status("/note") == 404
        crash = "buggy on workload -> web failed: .*ZeroDivisionError"
        with pytest.raises(envclone.CloneError, match=crash), clone.fault("buggy", "workload -> web"):
            assert status("/") == 200
        assert status("/") == 200


def test_a_crash_makes_a_trial_invalid_though_the_fault_had_fired(project, install):
    install("acme", KINDS, buggy="Buggy")
    project.service("web")
    workload = {"target": "web.api", "count": 5, "steps": [{"request": {"path": "/a"}}, {"request": {"path": "/"}}]}
    result = project.trial(workload=workload, faults=[{"kind": "buggy", "target": "workload -> web"}])
    assert result.verdict == "invalid"
    assert "its decide() ended in ZeroDivisionError" in result.reason
    assert result.faults[0].fired


def test_broken_and_clashing_kinds_are_warned_of_and_spoil_no_other(project, install, monkeypatch):
    install("acme", KINDS, lockout="Lockout", nap="Nap", note="Note", latency="Lockout")
    install("acme_two", KINDS, nap="Nap")
    site = install("acme_bad", "raise SystemExit('boom')", bad="Bad")
    monkeypatch.setenv("PYTHONPATH", str(site))
    report = project.json("fault", "kinds")
    origins = {kind["name"]: kind["origin"] for kind in report["kinds"]}
    assert (origins["lockout"], origins["latency"], "nap" in origins) == ("acme 1.0", "envclone", False)
    descriptions = {kind["name"]: kind["description"] for kind in report["kinds"]}
    assert (descriptions["lockout"], descriptions["note"]) == ("Refuse the admin pages.", "")
    assert [warning["message"] for warning in report["warnings"]] == [
        "the kind 'bad' of acme-bad 1.0 cannot be used: SystemExit: boom",
        "the kind 'latency' of acme 1.0 cannot be used: envclone has a kind of that name, which is used instead",
        "the kind 'nap' is offered by acme 1.0 and acme-two 1.0; uninstall all but one",
    ]


def test_only_an_unknown_kind_is_looked_for(install):
    install("acme", KINDS, lockout="Lockout")
    parse_fault({"kind": "kill", "target": "a"})
    assert plugin_kinds.offers.cache_info().currsize == 0
    with pytest.raises(ValueError, match="did you mean 'lockout'"):
        parse_fault({"kind": "lokout", "target": "a -> b"})
    assert "acme" not in sys.modules


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"status": 99}, "400 to 599"), ({"prefx": "/"}, "did you mean 'prefix'"), ({"prefix": "x"}, "must start with /")],
)
def test_settings_are_checked(install, settings, message):
    install("acme", KINDS, lockout="Lockout")
    with pytest.raises(envclone.InputError, match=message):
        plan_live_fault(None, "lockout", "a -> b", settings)


EDGE = "@dataclass\nclass It(EdgeKind):\n    def decide(self, exchange, rng): pass\n"
SERVICE = "@dataclass\nclass It(ServiceKind):\n    def begin(self): return {}\n    def heal(self): return {}\n"
FLAWED = {
    "not a kind": ("It = 1", "must be a dataclass"),
    "no decide": ("@dataclass\nclass It(EdgeKind): pass", "has no decide"),
    "a library that the hub lacks": ("import yaml\n" + EDGE, "imports yaml"),
    "a private module": ("import envclone.faults.edge\n" + EDGE, "only the standard library"),
    "a setting of ours": (EDGE + "    duration: int = 1", "setting named 'duration'"),
    "an unknown type": (EDGE + "    size: list = None", "must be of the type"),
    "a default in words": (EDGE + "    wait: Seconds = '1s'", "must be a finite number, not '1s'"),
    "a default that JSON lacks": (EDGE + "    most: int = float('inf')", "cannot have the default inf"),
    "a default that is made": (
        "from dataclasses import field\n" + EDGE + "    note: str = field(default_factory=str)",
        "plain default",
    ),
    "a timeout in words": (SERVICE.format("[RunCommand('true', timeout='5s')]", "[Release()]"), "number of seconds"),
    "an unknown colour": (EDGE + "    colour = 'blue'", "its colour is 'blue'"),
    "no end": (SERVICE.format("[Freeze()]", "[]"), "followed by one Thaw"),
    "no signal": (SERVICE.format("[Stop('x')]", "[Start()]"), "not the name of a signal"),
    "begin raises": (SERVICE.format("1 / 0", "[]"), "ZeroDivisionError"),
}


@pytest.mark.parametrize(("source", "message"), FLAWED.values(), ids=FLAWED.keys())
def test_a_flawed_kind_is_bad_input(install, source, message):
    install("acme", source, it="It")
    with pytest.raises(ValueError, match=f"'it' of acme 1.0 cannot be used: .*{message}"):
        parse_fault({"kind": "it", "target": "a"})


def test_a_number_of_a_kind_follows_a_schedule(project, install):
    install("acme", KINDS, lockout="Lockout")
    project.service("web")
    fault = {"kind": "lockout", "target": "workload -> web", "status": {"steps": [423, 451], "every": "2 items"}}
    result = project.trial(workload={"target": "web.api", "count": 5, "request": {"path": "/admin"}}, faults=[fault])
    assert result.failures == {"GET /admin: status 423": 2, "GET /admin: status 451": 3}
