"""What a Compose service gets only if it is granted. There is no engine, so nothing that is granted ever runs."""

import re
import socket

import pytest
import yaml

import envclone
from envclone.api.checking import refusals
from envclone.api.reading import sound_project
from envclone.policy.sealing import openings

DEMANDS = {
    "the engine's socket": ({"volumes": ["../docker.sock:/var/run/docker.sock:ro"]}, "engine-socket"),
    "the same by its key": ({"use_api_socket": True}, "engine-socket"),
    "the host's network": ({"network_mode": "host"}, "host-network"),
    "privileged": ({"privileged": True}, "privileged"),
    "a capability": ({"cap_add": ["CAP_SYS_ADMIN"]}, "privileged"),
    "a device": ({"devices": ["/dev/null:/dev/thing"]}, "privileged"),
    "the host's processes": ({"pid": "host"}, "privileged"),
    "an external volume": ({"volumes": ["theirs:/data"]}, "external"),
    "an external network": ({"networks": ["theirs"]}, "external"),
    "another container's network": ({"network_mode": "container:theirs"}, "external"),
    "another container's volumes": ({"volumes_from": ["container:theirs"]}, "external"),
    "a folder outside": ({"volumes": ["../out, side:/data"]}, "mount:OUTSIDE"),
    "a link that leads outside": ({"volumes": ["./link:/data"]}, "mount:OUTSIDE"),
    "a secret outside": ({"secrets": ["theirs"]}, "mount:OUTSIDE/key"),
}
HARMLESS = {
    "volumes": ["./data:/data", "/anonymous", "/dev/null:/etc/motd"],
    "cap_add": ["NET_BIND_SERVICE"],
    "network_mode": "none",
}
NAMES_A_HOST = {
    "environment": {"environment": {"A": "https://api.prod.test/v1"}},
    "command": {"command": "serve --to api.prod.test"},
    "build": {"build": {"context": ".", "args": {"A": "API.prod.test"}}},
    "extra_hosts": {"extra_hosts": ["api.prod.test:192.0.2.1"]},
}


@pytest.fixture(autouse=True)
def no_engine(monkeypatch, tmp_path):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/nothing")


@pytest.fixture
def outside(project):
    folder = project.root.with_name("out, side")
    folder.mkdir()
    (folder / "key").write_text("key")
    (project.root / "link").symlink_to(folder)
    return folder


def compose(project, **services):
    theirs = {"theirs": {"external": True}}
    services = {name: {"image": "it"} | keys for name, keys in ({"web": {}} | services).items()}
    secrets = {"theirs": {"file": "../out, side/key"}}
    project.write("compose.yaml", {"services": services, "volumes": theirs, "networks": theirs, "secrets": secrets})


def lines_offered(project):
    with pytest.raises(envclone.PolicyError, match=r"^compose\.yaml:\d+: ") as raised:
        project.clone()
    return re.findall(r"^ +((?:policy|skip): .*)", str(raised.value), re.M)


def admitted(project):
    system = sound_project(project.root)[0].constellation()
    assert refusals(system) == []
    return system


@pytest.mark.parametrize(("keys", "grant"), DEMANDS.values(), ids=DEMANDS)
def test_each_line_that_a_refusal_offers_works(project, outside, keys, grant):
    compose(project, tool=keys)
    granting, skipping = lines_offered(project)
    assert yaml.safe_load(granting) == {"policy": {"grant": {"tool": [grant.replace("OUTSIDE", str(outside))]}}}
    project.write("envclone.yaml", granting)
    assert any(openings(admitted(project))) != grant.startswith("mount:"), "only a plain file leaves it sealed"
    project.write("envclone.yaml", skipping)
    assert list(admitted(project).contracts) == ["web"]


def test_one_line_settles_every_service_and_keeps_what_was_set(project):
    privileged = {"privileged": True}
    compose(project, a=privileged | {"network_mode": "host"}, b=privileged, c=privileged, d={})
    project.write("envclone.yaml", {"skip": ["d"], "policy": {"grant": {"c": ["privileged"]}}})
    granting, skipping = lines_offered(project)
    project.write("envclone.yaml", granting)
    assert len(admitted(project).contracts) == 5
    project.write("envclone.yaml", f"{skipping}\npolicy: {{grant: {{c: privileged}}}}")
    assert list(admitted(project).contracts) == ["c", "web"]


def test_the_line_that_skips_takes_those_that_cannot_do_without(project):
    compose(project, vpn={"privileged": True}, guest={"network_mode": "service:vpn"}, user={"depends_on": ["vpn"]})
    project.contract("report", run={"image": "it"}, consumes=["guest.80"])
    project.write("envclone.yaml", lines_offered(project)[1])
    assert list(admitted(project).contracts) == ["user", "web"]


def test_the_command_exits_4_and_check_only_warns(project):
    compose(project, tool={"privileged": True})
    told = project.run("up", code=4).stderr
    assert "policy: {grant: {tool: [privileged]}}" in told
    assert "skip: [tool]" in told
    assert [warning.code for warning in project.load().check().warnings] == ["not-granted"]


def test_what_stays_in_the_clone_needs_no_grant(project):
    compose(project, tool=HARMLESS)
    project.write("envclone.yaml", {"policy": {"sealed": True, "allow": ["api.test"]}})
    assert not any(openings(admitted(project)))


@pytest.mark.parametrize(("granted", "covers"), [("..", True), ("../out", False), ("../out, side/key", False)])
def test_a_mount_covers_what_is_under_it(project, outside, granted, covers):
    compose(project, tool={"volumes": ["../out, side:/data"]})
    project.write("envclone.yaml", {"policy": {"grant": {"tool": [f"mount:{granted}"]}}})
    assert (not refusals(sound_project(project.root)[0])) == covers


def test_sealed_refuses_a_grant_and_a_process(project):
    compose(project, tool={"privileged": True})
    project.write("envclone.yaml", {"policy": {"sealed": True, "grant": {"tool": ["privileged"]}}})
    with pytest.raises(envclone.PolicyError, match="'tool' has `privileged`"):
        project.clone()
    project.contract("tool", run={"runtime": "process", "command": "true"})
    with pytest.raises(envclone.PolicyError, match="'tool' runs as a process"):
        project.clone()


@pytest.mark.parametrize("keys", NAMES_A_HOST.values(), ids=NAMES_A_HOST)
def test_never_refuses_a_service_that_names_the_host_even_if_it_is_allowed(project, keys):
    compose(project, tool=keys)
    project.write("envclone.yaml", {"policy": {"allow": ["api.prod.test"], "never": ["*.prod.test"]}})
    with pytest.raises(envclone.PolicyError, match=r"compose\.yaml:\d+: 'tool' names api\.prod\.test"):
        project.clone()


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ({"allow": ["https://api.test"]}, "is not a host"),
        ({"allow": ["192.0.2.1"]}, "only by name"),
        ({"grant": {"web": ["privilged"]}}, "did you mean 'privileged'"),
        ({"grant": {"wbe": ["privileged"]}}, "did you mean 'web'"),
    ],
)
def test_a_wrong_policy(project, policy, message):
    compose(project)
    project.write("envclone.yaml", {"policy": policy})
    with pytest.raises(envclone.InputError, match=rf"envclone\.yaml:\d+: .*{message}"):
        project.load()


SOCKETS = {
    "itself": ("app.sock", "./run/app.sock:/app.sock", "mount:"),
    "in a folder that is not copied": ("app.sock", "./run:/run:ro", "mount:"),
    "the engine's, in such a folder": ("docker.sock", "./run:/run:ro", "engine-socket"),
}


@pytest.mark.parametrize(("name", "volume", "grant"), SOCKETS.values(), ids=SOCKETS)
def test_a_socket_in_the_project_breaks_the_seal(project, monkeypatch, name, volume, grant):
    monkeypatch.chdir(project.write("run/.keep", "").parent)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(name)
    compose(project, tool={"volumes": [volume]})
    granting, _ = lines_offered(project)
    assert grant in granting
    project.write("envclone.yaml", granting)
    assert list(openings(admitted(project)))


def test_never_with_a_port_refuses_that_port_only(project):
    project.write("envclone.yaml", {"policy": {"never": ["*.prod.test:443"]}})
    compose(project, web={"environment": {"A": "http://api.prod.test:80/"}})
    admitted(project)
    compose(project, web={"environment": {"A": "https://api.prod.test:443/"}})
    with pytest.raises(envclone.PolicyError, match=r"api\.prod\.test:443"):
        project.clone()
