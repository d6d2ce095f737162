"""Which containers a renewal keeps, and what the others see afterwards."""

import pytest

from envclone.api.cloning import CloneOptions, plan_admitted
from envclone.api.reading import sound_project
from envclone.graph.schemas import Schemas
from envclone.model.errors import CloneError


@pytest.fixture
def rig(project, images, docker_api):
    def plan(word="a", broken=False):
        idle = {"image": images.busybox, "command": ["sleep", "600"], "healthcheck": {"test": ["CMD", "true"]}}
        services = {
            "same": idle,
            "set": idle | {"environment": {"WORD": word}},
            "mounting": idle | {"volumes": ["./code:/code:ro"]},
            "stateful": idle | {"volumes": ["/data"], **({"command": ["nothing"]} if broken else {})},
        }
        project.write("compose.yaml", {"services": services})
        system, _ = sound_project(project.root)
        return plan_admitted(system, Schemas(system), CloneOptions())

    def containers(live):
        listed = docker_api.containers(filters={"label": f"envclone.clone={live.record.id}"})
        return {each["Names"][0].split("-")[2]: each["Id"] for each in listed}

    project.write("code/main", "old")
    for name in ("same", "set", "mounting"):
        project.contract(name, run={"stateless": True})
    return plan, containers


@pytest.mark.soak
def test_only_what_is_stateless_and_unchanged_stays_even_through_a_failed_start(project, rig, docker_api):
    plan, containers = rig

    def kept_by(new_plan):
        before = containers(live)
        live.renew(None, new_plan, keep_stateless=True)
        after = containers(live)
        assert after.keys() == before.keys()
        return {name for name in before if before[name] == after[name]}

    plan()
    with project.clone() as clone:
        live = clone._live
        assert kept_by(plan()) == {"hub", "same", "set", "mounting"}
        project.write("code/main", "newer")
        assert kept_by(plan("b")) == {"hub", "same"}
        with pytest.raises(CloneError, match="stateful could not start"):
            live.renew(None, plan("b", broken=True), keep_stateless=True)
        live.renew(None, plan("b"), keep_stateless=True)
        assert len(containers(live)) == 5
        assert len(docker_api.volumes(filters={"label": f"envclone.clone={live.record.id}"})["Volumes"]) == 1
