"""The commands on a Compose file, where DOCKER_HOST leads nowhere."""

from dataclasses import replace

import pytest

from envclone.api.reading import sound_project
from envclone.graph.planning import plan_clone
from tests.support.leaks import leftovers

FILE = """
    services:
      web:
        build: ./absent
        ports: ["8080:80"]
        environment: {DB: "postgres://db/app", ORIGIN: "http://localhost:8080"}
        depends_on: {db: {condition: service_healthy}, migrate: {condition: service_completed_successfully}}
      migrate: {image: it, depends_on: [db]}
      db: {image: it, ports: ["5432:5432"], healthcheck: {test: "true"}, deploy: {replicas: 2}}
      worker: {image: it, environment: {DB_HOST: db, API: "self:81", OTHER: "no:82"}}
      self: {image: it}
      "no": {image: it}
      debug: {image: it, profiles: [tools]}
"""


@pytest.fixture
def team(project, monkeypatch, tmp_path):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/nothing")
    project.write("compose.yaml", FILE)
    return project


def test_config_graph_and_check_need_no_engine_and_no_build_context(team):
    config = team.json("config")
    assert (config["runtime"], config["services"]["web"]["built"]) == ("docker", True)
    edges = [(edge["producer"], edge["products"]) for edge in team.json("graph", "web")["edges"]]
    assert edges == [("db", []), ("db", ["5432"]), ("migrate", [])]
    (warning,) = team.json("check")["warnings"]
    assert 'run: {env: {ORIGIN: "${web.80.public_url}"}}' in warning["message"]


def test_up_says_that_there_is_no_engine_and_leaves_nothing(team, home, tmp_path):
    assert f"{tmp_path}/nothing" in team.json("up", "db", code=5)["error"]["message"]
    assert leftovers(home) == []
    assert team.json("gc") == {"removed": []}
    assert [check["name"] for check in team.json("doctor", code=5)["checks"] if check["status"] == "failed"] == [
        "Docker"
    ]


def behaviour(project):
    system = sound_project(project.root)[0].constellation()
    services = plan_clone(system, system, {}, ttl=1).services
    plans = [replace(service, location=None, has_contract=None, calls=()) for service in services]
    return plans, set(system.graph.edges)


def test_what_init_writes_is_sound_and_changes_no_clone(team):
    before = behaviour(team)
    files = team.json("init")["files"]
    names = ("db", "migrate", "no", "self", "web", "worker")
    assert files == [*(f"contracts/{name}.yaml" for name in names), "experiments/slow-network.yaml"]
    assert behaviour(team) == before
    assert team.load().check().ok
    (trial,) = sound_project(team.root, [team.root / files[-1]])[1]
    assert set(trial.constellation.contracts) == set(names), "a Compose file does not name every edge"
    assert "already has a contract" in team.run("init", code=2).stderr


def test_a_service_that_a_trial_would_leave_out_is_named(team):
    team.run("init")
    team.experiment(workload={"target": "web"}, expect=["errors < 5%"])
    (warning,) = (warning for warning in team.load().check().warnings if warning.code == "left-out")
    assert "worker" in warning.message
