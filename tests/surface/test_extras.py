"""Each extra, used while its libraries are missing."""

import subprocess
import sys
import tomllib

import pytest

from envclone import CloneError
from envclone.model.extras import EXTRAS, missing_extra
from envclone.runtimes.pulumi.toolchain import find_cli
from tests.support.projects import REPOSITORY

WITHOUT = """
import sys
sys.modules.update(dict.fromkeys(sys.argv.pop(1).split()))
from envclone.cli.main import main
main()
"""
USES = {
    "avro": ("avro", ["compat", "a.avsc", "a.avsc"], 3),
    "protobuf": ("google", ["compat", "a.proto", "a.proto"], 3),
    "sql": ("sqlglot", ["compat", "a.sql", "a.sql"], 3),
    "mcp": ("mcp", ["mcp"], 2),
    "intercept": ("cryptography", ["up", "caller"], 2),
    "kubernetes": ("kubernetes", ["ls", "--context", "none"], 5),
}


def test_every_extra_has_its_words():
    declared = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    assert set(EXTRAS) == {*USES, "pulumi"} == set(declared) - {"all", "dev"}
    assert declared["all"] == [f"envclone[{','.join(sorted(EXTRAS))}]"]


@pytest.mark.parametrize(
    ("prefix", "installer"),
    [
        ("/home/a/.local/share/pipx/venvs/envclone", "pipx runpip envclone install"),
        ("/a b/uv/tools/envclone", "uv pip install --python '/a b/uv/tools/envclone/bin/python'"),
        ("/usr", "pip install"),
    ],
)
def test_the_command_installs_into_envclones_own_environment(monkeypatch, prefix, installer):
    monkeypatch.setattr(sys, "prefix", prefix)
    monkeypatch.setattr(sys, "executable", f"{prefix}/bin/python")
    assert missing_extra("sql") == f"reading SQL needs an extra: {installer} 'envclone[sql]'"


def test_pulumi_is_looked_for_by_the_keeper_which_says_the_same(monkeypatch):
    monkeypatch.setitem(sys.modules, "pulumi", None)
    with pytest.raises(CloneError, match=r" needs an extra: pip install 'envclone\[pulumi\]'"):
        find_cli()


@pytest.mark.soak
@pytest.mark.parametrize("extra", USES)
def test_a_missing_extra_names_its_install_command(project, extra):
    project.write("a.avsc", '{"type": "record", "name": "A", "fields": []}')
    project.write("a.proto", 'syntax = "proto3"; message A {}')
    project.write("a.sql", "CREATE TABLE a (b integer);")
    project.write("envclone.yaml", {"policy": {"allow": ["pay.invalid"]}})
    project.contract("pay", external={"url": "https://pay.invalid", "intercept": True})
    project.service("caller", consumes={"pay": {}})
    libraries, arguments, code = USES[extra]
    command = [sys.executable, "-c", WITHOUT, libraries, *arguments]
    done = subprocess.run(command, cwd=project.root, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert f" needs an extra: pip install 'envclone[{extra}]'" in done.stdout + done.stderr
    assert (done.returncode, "Traceback" in done.stderr) == (code, False)
