"""Compose services joined with contracts: their edges, targets, runtime and plan. No engine is asked."""

import pytest

import envclone
from envclone.api.reading import sound_project
from envclone.graph.observed import undeclared
from envclone.graph.planning import plan_clone
from envclone.graph.targets import edges_of, plan_fault
from envclone.model.fault import parse_fault
from envclone.model.target import parse_target
from envclone.trials.evidence import count_calls

FILE = """
    services:
      web:
        image: web
        container_name: the-web
        ports: ["8080:80"]
        environment: {DB: "postgres://db/app", KEPT: "1"}
        networks: [front, back]
        depends_on: {migrate: {condition: service_completed_successfully}}
        healthcheck: {test: "true"}
        post_start: [{command: "true"}]
        restart: always
      migrate: {image: web, depends_on: [db], networks: [back]}
      db: {image: db, expose: [5432, 9187], networks: [back], labels: {tier: data}}
      proxy: {image: proxy, depends_on: [web], networks: [front], deploy: {replicas: 2}}
      sidecar: {image: sidecar, network_mode: "service:proxy"}
      aws: {image: aws, expose: [4566], networks: [back]}
      debug: {image: debug, profiles: [tools]}
    networks: {front: , back: }
"""
EDGES = {
    "web -> db": "web>db.* web>db.sql",
    "web -> db.sql": "web>db.sql",
    "web -> db.5432": "web>db.sql",
    "web -> db.1234": "web>db.1234",
    "proxy <-> web": "proxy>web.* web>proxy.* web>sidecar.*",
    "workload -> web": "workload>web.80",
    "web -> 'aws'": 'web>"aws".*',
    "web -> aws.4566": 'web>"aws".4566',
    '"aws" -> tier=data': '"aws">db.*',
    "proxy -> proxy": "proxy>proxy.*",
    "any -> proxy": "web>proxy.* web>sidecar.*",
}
WRONG_FAULTS = {
    "no shared network": ("reset", "proxy -> db", "share no network"),
    "another's network": ("reset", "sidecar -> web", "write 'proxy' in its place"),
    "the same, though the way back exists": ("reset", "web <-> sidecar", "write 'proxy' in its place"),
    "HTTP on a port that is not": ("error", "web -> db", "web -> db.sql is tcp"),
    "a job": ("kill", "migrate", "is a job"),
    "a replica too many": ("kill", "proxy/3", "numbered 1 to 2"),
    "a reserved word without quotes": ("kill", "aws", '"aws"'),
    "the workload looks nothing up": ("dns", "workload -> web", "looks up no names"),
}
WRONG_CONTRACTS = {
    "which port": ("db", {"provides": {"sql": {"protocol": "tcp"}}}, "say with `port`.*5432, 9187"),
    "a misspelt service": ("wbe", {"run": {"env": {"A": "1"}}}, "did you mean 'web'"),
    "a reserved word of its own": ("workload", {"run": {"image": "x"}}, "reserved word"),
}
RUNTIMES = {
    "commands": ({"command": "a"}, {"command": "b", "image": "b"}, None, "process"),
    "one has only an image": ({"command": "a", "image": "a"}, {"image": "b"}, None, "docker"),
    "the setting wins": ({"command": "a", "image": "a"}, {"command": "b", "image": "b"}, "docker", "docker"),
}


@pytest.fixture
def team(project):
    project.write("compose.yaml", FILE)
    project.contract("db", provides={"sql": {"protocol": "tcp", "port": 5432}})
    return project


def system_of(project, runtime=None):
    return sound_project(project.root, runtime=runtime)[0].constellation()


def plan_of(project, runtime=None):
    system = system_of(project, runtime)
    return {service.name: service for service in plan_clone(system, system, {}, ttl=1).services}


def test_edges_come_from_depends_on_addresses_and_shared_networks(team):
    links = {f"{link.consumer}>{link.callee}" for link in system_of(team).links}
    assert links == {"web>migrate", "web>db.sql", "migrate>db", "proxy>web", "sidecar>proxy"}


def test_a_named_port_and_its_number_are_one_edge(team):
    team.contract("web", consumes={"db.5432": {"env": "DB"}}, run={"env": {"SQL": "${db.sql.port}"}})
    assert [link.callee for link in system_of(team).links_from["web"] if link.producer == "db"] == ["db.sql"]
    ports = [(port.product, port.aliases, port.promised) for port in plan_of(team)["db"].ports]
    assert ports == [("sql", ("5432",), True), ("9187", (), False)]


def test_a_setting_that_a_contract_replaces_is_no_edge(team):
    team.contract("web", run={"env": {"DB": "sqlite://"}})
    assert [link.producer for link in system_of(team).links_from["web"]] == ["migrate"]


def test_what_compose_states_is_kept(team):
    team.contract("proxy", owner="ops")
    plan = plan_of(team)
    assert (plan["proxy"].replicas, plan["migrate"].job, "PORT" in plan["web"].env) == (2, True, False)
    assert plan["web"].waits_for == {"migrate": "service_completed_successfully"}


def test_like_borrows_a_compose_services_settings_but_not_its_identity(team):
    team.contract("task", run={"like": "web", "command": "work", "job": True})
    task = plan_of(team)["task"].container
    assert (task.image, task.environment["KEPT"], set(task.networks)) == ("web", "1", {"front", "back"})
    assert (task.ports, task.container_name, task.restart, task.post_start) == ((), None, "no", ())
    assert task.health.test == ("NONE",)


def test_a_contract_joins_the_networks_of_what_it_consumes(team):
    team.contract("report", run={"image": "report"}, consumes=["db.sql"])
    assert set(plan_of(team)["report"].container.networks) == {"default", "back"}


def test_profiles(team):
    team.contract("debug", owner="ops")
    with pytest.raises(envclone.InputError, match=r"profiles: \[tools\]"):
        team.clone("debug")
    team.write("envclone.yaml", "profiles: [tools]")
    assert system_of(team).contracts["debug"].owner == "ops"


def test_a_skipped_service_is_done_without_unless_its_network_is_shared(team):
    team.write("envclone.yaml", "skip: [migrate]")
    assert plan_of(team)["web"].waits_for == {}
    team.write("envclone.yaml", "skip: [proxy]")
    with pytest.raises(envclone.InputError, match="'sidecar' needs 'proxy'"):
        team.load()


@pytest.mark.parametrize(("service", "keys", "message"), WRONG_CONTRACTS.values(), ids=WRONG_CONTRACTS)
def test_a_wrong_contract(team, service, keys, message):
    team.contract(service, **keys)
    with pytest.raises(envclone.InputError, match=rf"{service}\.yaml:\d+: .*{message}"):
        team.load()


@pytest.mark.parametrize(("target", "edges"), EDGES.items())
def test_the_edges_of_a_fault(team, target, edges):
    found = plan_fault(parse_fault({"kind": "reset", "target": target}), system_of(team)).edges
    assert {">".join(edge) for edge in found} == set(edges.split())


@pytest.mark.parametrize(("kind", "target", "message"), WRONG_FAULTS.values(), ids=WRONG_FAULTS)
def test_a_wrong_fault(team, kind, target, message):
    with pytest.raises(ValueError, match=message):
        plan_fault(parse_fault({"kind": kind, "target": target}), system_of(team))


def test_calls_count_every_port_but_no_resource(team):
    calls = {("migrate", "db.sql"): 1, ("migrate", "db.1234"): 2, ("migrate", "db.queue"): 4, ("web", "db.sql"): 8}
    assert count_calls(edges_of(parse_target("migrate -> db"), system_of(team)), calls) == 3


def test_a_trial_takes_everything_while_a_service_has_no_contract(team):
    path = team.root / team.experiment(workload={"target": "'aws'.1234", "count": 1, "request": {"path": "/"}})
    (plan,) = sound_project(team.root, [path])[1]
    assert list(plan.constellation.contracts) == list(system_of(team).contracts)
    assert list(plan.products.values()) == ["aws.1234"]


@pytest.mark.parametrize(("first", "second", "setting", "runtime"), RUNTIMES.values(), ids=RUNTIMES)
def test_the_choice_of_runtime(project, first, second, setting, runtime):
    project.contract("a", run=first)
    project.contract("b", run=second)
    project.write("envclone.yaml", {"runtime": setting} if setting else {})
    assert system_of(project).runtime == runtime
    assert system_of(project, "process").runtime == "process"


def test_what_a_runtime_cannot_run_is_bad_input(team):
    with pytest.raises(envclone.InputError, match=r"compose\.yaml:\d+: 'web' has no run\.command"):
        plan_of(team, "process")
    team.contract("tool", run={"command": "work"})
    with pytest.raises(envclone.InputError, match=r"'tool' cannot be a container.*`runtime: process`"):
        plan_of(team)


def test_a_data_folder_is_not_shared_between_a_process_and_a_container(project):
    project.contract("job", run={"image": "job", "job": True}, provides={"file": {"value": "${self.data}/file"}})
    project.contract("web", run={"command": "serve", "runtime": "process"}, consumes={"job.file": {"env": "FILE"}})
    with pytest.raises(envclone.InputError, match=r"web\.yaml:\d+: job\.file is in the data folder"):
        plan_of(project)


def test_a_setting_that_names_a_service_of_a_contract_alone_is_an_edge(project):
    environment = {"STOCK": "http://stock:8000/v1", "MAIL_HOST": "mailer", "WORD": "idle"}
    project.write("compose.yaml", {"services": {"web": {"image": "web", "environment": environment}}})
    for name in ("stock", "mailer", "idle"):
        project.contract(name, run={"runtime": "process", "command": "true"}, provides={"api": {"protocol": "http"}})
    system = sound_project(project.root)[0]
    assert {link.callee for link in system.links} == {"stock.api", "mailer"}
    assert set(system.constellation(["web"]).contracts) == {"web", "stock", "mailer"}
    calls = {("web", f"{name}.api"): 1 for name in ("stock", "mailer", "idle")}
    assert [seen.producer for seen in undeclared(calls, system)] == ["idle"]


def test_a_port_that_a_contract_leaves_unstated_is_a_target_by_its_number(project):
    project.write("compose.yaml", {"services": {"web": {"image": "web"}}})
    project.contract("stock", run={"image": "stock"}, provides={"api": {"protocol": "http"}})
    assert edges_of(parse_target("web -> stock.8000"), sound_project(project.root)[0]) == {("web", "stock.api")}


def test_a_constellation_looks_for_its_cloud_once(project):
    project.contract("bus", provides={"q": {"aws": "sqs:queue"}})
    system = sound_project(project.root)[0]
    part = system.constellation()
    assert part.cloud.hooks == ()
    project.write("localstack/ready.d/seed.sh", "true")
    assert (len(part.cloud.hooks), len(system.constellation().cloud.hooks)) == (0, 1)
