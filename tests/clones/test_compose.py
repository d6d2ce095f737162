"""Clones of Compose files, on a real engine."""

import json

import pytest
import yaml

from tests.support.agents import AGENT, AGENT_ANYWHERE, ask, compose_agent, shared_clone
from tests.support.leaks import eventually, on_engine
from tests.support.projects import ProjectFolder

WAIT = "until nc late 8000 -e true 2>/signs/last; do cp /signs/last /signs/refused; sleep 0.1; done; cat /signs/refused"
# It listens only once the waiter has been turned away.
LATE = "import os, time\nwhile not os.path.exists('/signs/refused'):\n    time.sleep(0.05)\n"
API = {"api": {"protocol": "http", "ready": "/"}}


def status(shared, caller, url):
    reply = shared.ask(caller, "fetch", url=url)
    return reply.get("status") or reply["error"]


@pytest.fixture(scope="module")
def team(images, docker_api, tmp_path_factory):
    project = ProjectFolder(tmp_path_factory.mktemp("team") / "project")
    project.write("site/page", "the user's")
    project.write("token.txt", "token-in-a-file\n")
    both, signs = ["front", "back"], ["signs:/signs"]
    late = compose_agent(images, volumes=signs)
    late["command"][3] = LATE + AGENT
    services = {
        "web": compose_agent(images, networks=both, volumes=["./site:/site"]),
        "db": compose_agent(images, 9000, "5353/udp", host="db", networks=["back"]),
        "edge": compose_agent(images, host="gate", hostname="gate", networks=["front"]),
        "aws": compose_agent(images, networks=both),
        "workload": compose_agent(images, networks=both),
        "late": late,
        "waiter": {"image": images.busybox, "command": ["sh", "-c", WAIT], "volumes": signs},
        "seed": {
            "image": images.busybox,
            "command": ["sh", "-c", "cat /run/secrets/token; echo $$DB_PASSWORD $$DB_USER"],
            "environment": {"DB_PASSWORD": "hunter-two", "DB_USER": "someone"},
            "secrets": ["token"],
        },
    }
    secrets = {"token": {"file": "token.txt"}}
    project.write(
        "compose.yaml",
        {"services": services, "networks": dict.fromkeys(both), "volumes": {"signs": None}, "secrets": secrets},
    )
    project.contract("events", provides={"queue": {"aws": "sqs:queue"}})
    with shared_clone(project, docker_api) as shared:
        yield shared


@pytest.mark.soak
def test_separate_networks_stay_separate(team):
    assert status(team, "web", "http://db:8000") == 200
    assert status(team, "edge", "http://db:8000") == "gaierror"
    for address in (team.ask("db", "resolve"), team.ask("web", "resolve", host="db")):
        assert "error" in team.ask("edge", "connect", host=address["address"], port=8000, timeout=0.3)


@pytest.mark.parametrize(("service", "name"), [("db", "db"), ("edge", "gate"), ("edge", "edge")])
def test_a_service_that_binds_its_own_name_is_still_called_through_the_hub(team, service, name):
    assert team.ask(service, "resolve", host=name) == team.ask(service, "resolve")
    with team.clone.fault("error", f"web -> {service}"):
        assert status(team, "web", f"http://{name}:8000") == 503
    assert status(team, "web", f"http://{name}:8000") == 200


def test_a_fault_on_one_undeclared_port(team):
    with team.clone.fault("error", "web -> db.9000", status=418, match={"path": "/tea"}) as fault:
        urls = ("http://db:9000/tea", "http://db:9000/", "http://db:8000/tea")
        assert [status(team, "web", url) for url in urls] == [418, 200, 200]
    assert fault.fired == 1


def test_a_partition_covers_undeclared_tcp_and_udp(team):
    with team.clone.fault("partition", "web <-> db"):
        assert "error" in team.ask("web", "fetch", url="http://db:9000", timeout=0.3)
        assert "error" in team.ask("web", "datagram", host="db", port=5353, timeout=0.3)
    assert team.ask("web", "datagram", host="db", port=5353) == {"reply": "ping"}


def test_what_was_observed_becomes_contracts(team):
    assert status(team, "workload", "http://db:9000") == 200
    assert team.ask("workload", "datagram", host="db", port=5353) == {"reply": "ping"}
    edges = json.loads(team.run("graph", "--observed", team.clone.name, "--json").stdout)["edges"]
    seen = {"consumer": "workload", "producer": "db", "products": ["5353", "9000"], "calls": 2, "declared": False}
    assert seen in edges
    assert "9000: 1 call" in team.run("graph", "--observed", team.clone.name).stdout
    written = json.loads(team.run("init", "--from", team.clone.name, "--json").stdout)["files"]
    try:
        consumed = yaml.safe_load((team.project.root / "contracts/workload.yaml").read_text())["consumes"]
        assert {"db.5353", "db.9000"} <= consumed.keys()
        assert team.project.load().check().ok
    finally:
        for name in written:
            (team.project.root / name).unlink()


@pytest.mark.parametrize("name", ["aws", "workload"])
def test_a_service_may_be_named_with_a_reserved_word(team, name):
    assert team.clone.logs(name) == "listening \n"
    with team.clone.fault("error", f'web -> "{name}"'), team.clone.fault("error", f'"{name}" -> edge', status=500):
        assert status(team, "web", f"http://{name}:8000") == 503
        assert status(team, name, "http://edge:8000") == 500
        assert team.ask("edge", "about")["life"], "the real workload is not that service"
    with team.clone.fault("pause", f'"{name}"') as fault:
        assert fault.fired == 1


def test_a_wait_loop_waits(team):
    assert eventually(lambda: team.clone.logs("waiter")).startswith("nc: ")


def test_a_seed_may_exit_and_its_secrets_are_masked(team):
    assert eventually(lambda: team.clone.logs("seed") == "***\n*** someone\n"), team.clone.logs("seed")


def test_a_writable_bind_is_a_copy(team):
    assert team.ask("web", "read", path="/site/page") == {"text": "the user's"}
    team.ask("web", "write", path="/site/page", text="the clone's")
    assert team.ask("web", "read", path="/site/page") == {"text": "the clone's"}
    assert (team.project.root / "site/page").read_text() == "the user's"


def test_with_live_it_is_the_users_own(team, docker_api):
    page = team.project.write("site/live", "edited by the user")
    with team.project.clone("web", live=True) as clone:
        assert ask(clone.url("web"), "read", path="/site/live") == {"text": "edited by the user"}
        ask(clone.url("web"), "write", path="/site/live", text="edited by the clone")
    assert page.read_text() == "edited by the clone"


@pytest.mark.soak
def test_a_trial_counts_calls_on_ports_that_the_caller_never_declared(project, images):
    project.write("compose.yaml", {"services": {"web": compose_agent(images), "db": compose_agent(images, 9000)}})
    project.contract("db", provides={"api": {"protocol": "http"}})
    steps = [
        {"request": {"method": "POST", "path": "/fetch", "json": {"url": f"http://db:{port}"}}} for port in (8000, 9000)
    ]
    result = project.trial(
        workload={"target": "web.8000", "rate": "50/s", "count": 5, "steps": steps},
        faults=[{"kind": "latency", "target": "web -> db", "delay": "1ms"}],
        expect=["calls(web -> db) == 10", "calls(web -> db.9000) == 5", "calls(web -> db.8000) == 5"],
    )
    assert (result.verdict, result.faults[0].fired) == ("held", 10), result.reason


def test_an_unhealthy_dependency_is_explained_without_its_secrets(project, images):
    check = {"test": "echo bad password $$DB_PASSWORD; exit 1", "interval": "50ms", "retries": 1}
    db = {"command": ["sh", "-c", "echo using $$DB_PASSWORD; sleep 99"], "environment": {"DB_PASSWORD": "hunter-two"}}
    web = {"command": "sleep 99", "depends_on": {"db": {"condition": "service_healthy"}}}
    image = {"image": images.busybox}
    project.write("compose.yaml", {"services": {"web": image | web, "db": image | db | {"healthcheck": check}}})
    done = project.run("up", code=5)
    assert all(part in done.stderr for part in ("compose.yaml:", "db is unhealthy", "bad password ***", "using ***"))
    assert "hunter-two" not in done.stdout + done.stderr


def test_a_public_url_is_known_before_the_build(project, home, images, docker_api):
    project.write("front/Dockerfile", f"FROM {images.python}\nARG API\nENV BAKED=$API\n")
    front = compose_agent(images, build={"context": "front", "args": {"API": "http://localhost:8000"}})
    del front["image"]
    project.write("compose.yaml", {"services": {"front": front}})
    url = "${front.8000.public_url}"
    project.contract("front", run={"env": {"ORIGIN": url}, "build_args": {"API": url}})
    with project.clone() as clone:
        env, public = ask(clone.url("front"), "about")["env"], clone.url("front")
        (name,) = (name for kind, name in on_engine(home, docker_api) if kind == "container" and "front" in name)
        built = docker_api.inspect_container(name)["Image"]
    docker_api.remove_image(built, force=True)
    assert env["BAKED"] == env["ORIGIN"] == public


@pytest.fixture(scope="module")
def mixed(images, docker_api, tmp_path_factory):
    project = ProjectFolder(tmp_path_factory.mktemp("mixed") / "project")
    addresses = {"DB_URL": "http://user:word@db:8000/path", "CACHE_HOST": "cache", "PLAIN": "$${not.ours}"}
    services = {
        "db": compose_agent(images),
        "cache": compose_agent(images),
        "web": {"image": "never-pulled.invalid/web", "ports": ["80:80"], "environment": addresses},
    }
    project.write("compose.yaml", {"services": services})
    run = {"runtime": "process", "command": AGENT_ANYWHERE}
    project.contract("web", source=False, run=run, provides=API)
    project.contract("tool", source=False, run=run, provides=API, consumes={"db.8000": {"env": "DB_URL"}})
    project.contract("twin", run={"like": "db", "command": AGENT_ANYWHERE}, provides=API)
    with shared_clone(project, docker_api) as shared:
        yield shared


def test_a_process_and_a_container_call_each_other_through_the_hub(mixed):
    to_db = mixed.env("tool")["DB_URL"]
    assert (status(mixed, "tool", to_db), status(mixed, "db", "http://tool:8000")) == (200, 200)
    with mixed.clone.fault("error", "tool <-> db"):
        assert (status(mixed, "tool", to_db), status(mixed, "db", "http://tool:8000")) == (503, 503)
    assert not mixed.clone.sealed


def test_a_compose_service_that_became_a_process_keeps_its_name_and_finds_the_others(mixed):
    env = mixed.env("web")
    assert env["DB_URL"].startswith("http://user:word@127.0.0.1:")
    assert (env["DB_URL"].endswith("/path"), env["PLAIN"]) == (True, "${not.ours}")
    urls = (env["DB_URL"], f"http://{env['CACHE_HOST']}:{env['CACHE_PORT']}")
    assert [status(mixed, "web", url) for url in urls] == [200, 200]
    with mixed.clone.fault("error", "web -> cache"):
        assert [status(mixed, "web", url) for url in urls] == [200, 503]
    with mixed.clone.fault("kill", "web"):
        assert status(mixed, "db", "http://web") != 200
    assert status(mixed, "db", "http://web") == 200


def test_a_contract_that_is_like_a_compose_service_is_told_its_port(mixed):
    assert mixed.env("twin")["PORT"] == "8000"


@pytest.mark.soak
def test_what_a_service_says_of_itself_hides_nothing(project, images):
    ends = "while [ ! -e /tmp/end ]; do sleep 0.05; done; rm /tmp/end; exit $$0"
    services = {
        "web": compose_agent(images, environment={"DSN": "Server=db;Password=in-a-string"}),
        "db": compose_agent(images),
        "crashing": {"image": images.busybox, "command": ["sh", "-c", ends, "7"], "restart": "always"},
        "finishing": {
            "image": images.busybox,
            "command": ["sh", "-c", f"echo ${{API_TOKEN}} in-a-string; {ends}", "0"],
        },
    }
    project.write("compose.yaml", {"services": services})
    project.write(".env", "API_TOKEN=from-dot-env")
    with project.clone(name="it") as clone:
        advertised = project.run("exec", "it", "db", "--", "hostname").stdout.strip()
        with clone.fault("error", "web -> db"):
            assert ask(clone.url("web"), "fetch", url=f"http://{advertised}:8000")["status"] == 503
        assert clone.logs("finishing") == "*** ***\n"
        assert project.run("logs", "it").stderr == ""
        for name in ("crashing", "finishing"):
            project.run("exec", "it", name, "--", "sh", "-c", "(sleep 0.5; touch /tmp/end) >/dev/null 2>&1 &")
        told = ("crashing exited with code 7 after the clone was up", "finishing exited with code 0 after")
        assert eventually(lambda: all(words in project.run("logs", "it").stderr for words in told))


@pytest.mark.soak
def test_a_check_that_cannot_run_and_a_service_that_drains(project, images):
    check = {"test": ["CMD", "no-such-curl"], "interval": "30s"}
    # As the first process of its container it ignores TERM, and serves until the grace period is over.
    web = compose_agent(images, healthcheck=check, stop_grace_period="4s")
    project.write("compose.yaml", {"services": {"web": web}})
    faults = [{"kind": "restart", "target": "web", "duration": "500ms"}]
    workload = {"target": "web", "count": 10}
    result = project.trial(workload=workload, faults=faults)
    assert (result.verdict, result.measures["failed"]) == ("held", 0)
    assert any("health check that cannot run" in warning for warning in result.warnings)


@pytest.mark.soak
def test_the_workload_meets_a_restart_that_has_no_after(project, images):
    web = {"image": images.busybox, "command": "httpd -f -p 80 -h /etc", "ports": ["80"]}
    project.write("compose.yaml", {"services": {"web": web}})
    workload = {"target": "web", "count": 20, "request": {"path": "/hostname"}}
    result = project.trial(workload=workload, faults=[{"kind": "restart", "target": "web", "signal": "KILL"}])
    assert (result.verdict, result.faults[0].fired) == ("refuted", 1)
