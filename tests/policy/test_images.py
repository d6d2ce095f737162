"""A VOLUME that only the image tells of."""

from types import SimpleNamespace

import pytest

from envclone import PolicyError
from tests.policy.rig import clear, experiment, planned, set_policy

SERVER = {"init": True, "command": ["httpd", "-f", "-p", "80", "-h", "/etc"], "expose": [80]}


@pytest.mark.soak
def test_a_kill_of_an_image_with_a_volume_needs_what_red_needs(project, images):
    project.write("keep/Dockerfile", f"FROM {images.busybox}\nVOLUME /kept\n")
    services = {"web": {"image": images.busybox, **SERVER}, "keep": {"build": "keep", **SERVER}}
    project.write("compose.yaml", {"services": services})
    set_policy(project, approve="red")
    file = experiment(project, {"kind": "kill", "target": "keep"}, workload={"target": "web.80"})
    assert "it kills keep, whose image stores data in a VOLUME" in project.run("trial", file, code=4).stderr
    assert project.load().journal() == []
    with project.clone() as clone:
        with pytest.raises(PolicyError, match="kill on keep is red"), clone.fault("kill", "keep"):
            pass
        with clone.fault("kill", "web") as fault:
            assert fault.fired == 1


def test_an_image_that_cannot_be_inspected_refuses(shop, monkeypatch, tmp_path):
    set_policy(shop, approve="red")
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none")
    removed, record = [], SimpleNamespace(services={"web": {"image": "sha256:0"}})
    clone = SimpleNamespace(record=record, remove=lambda: removed.append(True))
    with pytest.raises(PolicyError, match=r"policy\.approve could not be checked"):
        clear(planned(shop, {"kind": "kill", "target": "web"})).guard(lambda: clone)
    assert removed
