import pytest

import envclone

LOCALHOST = {
    "a URL with a port": ({"DB": "postgres://user:hunter2@localhost:5432/app"}, True),
    "a URL with the default port": ({"CACHE": "redis://127.0.0.1"}, True),
    "a host on its own": ({"DB_HOST": "localhost"}, True),
    "from the caller's environment": ({"DB": "${env.MY_DATABASE}"}, True),
    "where to listen": ({"HOST": "127.0.0.1", "BIND": "127.0.0.1:${self.api.port}"}, False),
    "its own port": ({"ORIGIN": "http://localhost:${self.api.port}"}, False),
    "another host": ({"DB": "postgres://notlocalhost:5432"}, False),
}


@pytest.mark.parametrize(("env", "warns"), LOCALHOST.values(), ids=LOCALHOST)
def test_localhost_warning(project, monkeypatch, env, warns):
    monkeypatch.setenv("MY_DATABASE", "localhost:5432")
    project.service("web", run={"env": env})
    warnings = project.load().check().warnings
    assert [warning.code for warning in warnings] == (["localhost"] if warns else [])
    assert "hunter2" not in str(warnings)


def test_up_warns_too_and_says_that_it_is_not_sealed(project):
    project.service("web", run={"env": {"DB": "localhost:5432"}})
    done = project.run("up")
    assert "warning: contracts/web.yaml:" in done.stderr
    assert "not sealed" in done.stdout


@pytest.mark.parametrize("name", ["envclone.yaml", "envclone.YML"])
def test_a_policy_of_sealed_clones_refuses_processes(project, home, name):
    project.service("web")
    project.write(name, {"policy": {"sealed": True}})
    assert project.json("up", code=4)["problems"][0]["file"] == name
    assert not home.exists()


def test_a_forbidden_host_is_refused_wherever_it_comes_from(project, monkeypatch):
    monkeypatch.setenv("MY_DATABASE", "postgres://user:hunter2@DB.Staging.example.com:5432/app")
    project.service("web", run={"env": {"DB": "${env.MY_DATABASE}"}})
    project.write("envclone.yaml", {"policy": {"never": ["*.staging.example.com"]}})
    with pytest.raises(envclone.PolicyError, match=r"'web' names db\.staging\.example\.com") as raised:
        project.clone()
    assert "hunter2" not in str(raised.value)
