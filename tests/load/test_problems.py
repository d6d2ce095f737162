"""Each mistake gives one message, at its line."""

import re

import pytest

import envclone
from envclone.api.checking import check_project
from envclone.api.reading import sound_project

STOCK = """
service: stock
labels: {region: eu}
run: {command: serve, secrets: [KEY], replicas: 2}
provides:
  api: {protocol: http}
  raw: {protocol: tcp}
  events: {aws: "sns:topic"}
"""
WEB = """
service: web
run: {command: serve}
provides:
  api: {protocol: http}
  inbox: {aws: "sqs:queue", subscribe: stock.events}
consumes: [stock.api, stock.raw]
"""
CONTRACTS = {
    "an unknown key": ("run:\n  comand: x", 3, "run: unknown key 'comand'; did you mean 'command'"),
    "a third party with no scheme": ("external: {url: x}", 2, "external.url: it must start with https://"),
    "a wrong choice": ("provides:\n  api: {protocol: htp}", 3, "did you mean 'http'.*grpc, http, stdio, tcp"),
    "a wrong type": ("run:\n  command: x\n  env: [A=1]", 4, "run.env: expected a mapping, got a list"),
    "a flag for a number": ("run: {command: x, replicas: true}", 2, "whole number from 1 to 100, got true"),
    "two kinds of product": ("provides:\n  q:\n    port: 1\n    aws: sqs:queue", 5, "cannot go with 'port'"),
    "a missing producer": ("consumes:\n  stok.api: {}", 3, "no service 'stok'; did you mean 'stock'"),
    "a missing product": ("consumes:\n  stock.apu: {}", 3, "provides no 'apu'; did you mean 'api'"),
    "wiring with no product": ("consumes:\n  stock: {env: A}", 3, "names no product.*stock.api"),
    "a reference to the unconsumed": ("run:\n  command: x ${stock.api.url}", 3, "'orders' does not consume"),
    "a wrong attribute": ("consumes: [stock.api]\nrun:\n  command: ${stock.api.arn}", 4, "has no 'arn'"),
    "a wrong secret": ("consumes: [stock]\nrun:\n  command: ${stock.secrets.KY}", 4, "did you mean 'KEY'"),
    "a wrong own reference": ("run:\n  command: ${self.dta}", 3, "did you mean 'data'"),
    "a missing folder": ("source: contrats", 2, "no folder 'contrats'.*did you mean 'contracts'"),
    "a missing schema": ("provides:\n  api: {schema: nope.json}", 3, "no file 'nope.json'"),
    "a path outside its root": ("source:\n  root: contracts\n  path: .", 4, "must be inside"),
    "a value among AWS arguments": (
        "provides:\n  name: {value: a}\n  q: {aws: 'sqs:queue', with: {A: '${self.name}'}}",
        4,
        "only to the .arn",
    ),
    "a reference in a name": ("provides:\n  q: {aws: 'sqs:queue', with: {QueueName: '${self.q.name}'}}", 3, "own name"),
    "a port among AWS arguments": (
        "provides:\n  q:\n    aws: sqs:queue\n    with: {A: '${self.q.port}'}",
        5,
        "only to the .arn",
    ),
    "like nobody": ("run:\n  like: stok", 3, "did you mean 'stock'"),
    "like itself": ("run:\n  like: orders", 3, "orders -> orders"),
    "a variable set twice": (
        "run: {command: x, env: {A: 1}}\nconsumes:\n  stock.api: {env: A}",
        4,
        "also set on line 2",
    ),
    "a subscription to a port": ("provides:\n  q: {aws: 'sqs:queue', subscribe: stock.api}", 3, "not an sns:topic"),
    "a job that waits for itself": ("run: {command: x, job: true}\nconsumes:\n  orders: {}", 4, "none can start"),
}
WORKLOAD = "hypothesis: h\nworkload: {target: web.api}\n"
FAULT = WORKLOAD + "expect: [errors < 5%]\nfaults:\n  - "
EXPERIMENTS = {
    "a misspelt required key": (WORKLOAD + "expects: [errors < 5%]", 3, "did you mean 'expect'"),
    "nothing expected": (WORKLOAD + "expect: []", 3, "at least one expectation"),
    "an unknown measure": (WORKLOAD + "expect:\n  - p50 < 1s\n  - erors < 5%", 5, "did you mean 'errors'"),
    "a probe in abort_when": (WORKLOAD + "expect: p50 < 1s\nabort_when: recovery > 1s", 4, "while the workload runs"),
    "an unknown kind": (FAULT + "{kind: latancy, target: web -> stock}", 5, "did you mean 'latency'"),
    "a missing setting": (FAULT + "{kind: latency, target: web -> stock}", 5, "'delay' is missing"),
    "a duration with no unit": (FAULT + "{kind: latency, target: web -> stock, delay: 2}", 5, "'2' is not a duration"),
    "another kind's setting": (FAULT + "{kind: kill, target: stock, first: 1}", 5, "unknown key 'first'"),
    "an unknown service": (FAULT + "{kind: kill, target: stok}", 5, "did you mean 'stock'"),
    "an undeclared edge": (FAULT + "{kind: reset, target: web -> web.api}", 5, "no contract declares.*web -> stock"),
    "an edge fault on a service": (FAULT + "{kind: reset, target: stock}", 5, "`any -> stock`"),
    "a service fault on an edge": (FAULT + "{kind: kill, target: web -> stock}", 5, "acts on a service"),
    "a replica too many": (FAULT + "{kind: kill, target: stock/3}", 5, "numbered 1 to 2"),
    "an HTTP fault on TCP": (FAULT + "{kind: error, target: web -> stock}", 5, "web -> stock.raw is tcp"),
    "a hop inside the emulator": (FAULT + "{kind: reset, target: stock.events -> web.inbox}", 5, "inside the AWS"),
    "the same from the queue": (FAULT + "{kind: reset, target: web -> stock.events}", 5, "inside the AWS"),
    "a TCP workload": ("hypothesis: h\nexpect: p50 < 1s\nworkload: {target: stock.raw}", 3, "protocol: http"),
    "a value never saved": (
        "hypothesis: h\nexpect: p50 < 1s\nworkload:\n  target: web\n  request: {path: '/${saved.x}'}",
        5,
        "no earlier step saves 'x'",
    ),
    "a wrong JSON path": (
        "hypothesis: h\nexpect: p50 < 1s\nworkload:\n  target: web\n  save: {x: id}",
        5,
        "'id' is not a JSON path",
    ),
    "a probe in no service": (
        WORKLOAD + "expect: a == 0\nprobes:\n  a: {command: x, in: db}",
        5,
        "'db' is not a service",
    ),
}


@pytest.fixture
def problems(project):
    project.write("contracts/stock.yml", STOCK)
    project.write("contracts/web.yaml", WEB)

    def found(files):
        for name, text in files.items():
            project.write(name, text)
        with pytest.raises(envclone.InputError) as raised:
            check_project(project.root, (), strict=False, require_proof=False)
        return raised.value.problems

    return found


@pytest.mark.parametrize(("text", "line", "message"), CONTRACTS.values(), ids=CONTRACTS)
def test_contract(problems, text, line, message):
    (problem,) = problems({"contracts/orders.yaml": f"service: orders\n{text}"})
    assert (problem.file, problem.line) == ("contracts/orders.yaml", line)
    assert re.search(message, problem.message), problem.message


@pytest.mark.parametrize(("text", "line", "message"), EXPERIMENTS.values(), ids=EXPERIMENTS)
def test_experiment(problems, text, line, message):
    (problem,) = problems({"experiments/e.yaml": text})
    assert (problem.file, problem.line) == ("experiments/e.yaml", line)
    assert re.search(message, problem.message), problem.message


def test_every_problem_is_reported_at_once(problems):
    found = problems(
        {
            "envclone.yaml": "ttl: soon",
            "contracts/a.yaml": "service: a\nonwer: x\nrun: {command: x, replicas: 0}\nconsumes:\n  nope.api: {}",
            "contracts/b.yaml": "service: [",
            "contracts/c.yaml": "service: c\nconsumes: [a.api, b.api]",
            "contracts/d.yaml": "service: any",
            "experiments/e.yaml": "hypothesis: h\nworkload: {target: web, rate: 5}\nexpect: [p50]",
        }
    )
    assert [f"{problem.file}:{problem.line}" for problem in found] == [
        *("contracts/a.yaml:2", "contracts/a.yaml:3", "contracts/a.yaml:5", "contracts/b.yaml:1", "contracts/d.yaml:1"),
        *("envclone.yaml:1", "experiments/e.yaml:2", "experiments/e.yaml:3"),
    ]


def test_lines_stay_right_after_a_broken_list_entry(problems):
    found = problems({"experiments/e.yaml": FAULT + "{kind: nope, target: web}\n  - {kind: kill, target: nope}"})
    assert [problem.line for problem in found] == [5, 6]


def test_two_services_of_one_name_names_both_files(problems):
    (problem,) = problems({"contracts/z.yaml": "\n# again\nservice: stock"})
    assert str(problem) == "contracts/z.yaml:2: two services are named 'stock'; the other is at contracts/stock.yml:1"


def test_a_skipped_service_cannot_be_needed(problems):
    assert {problem.code for problem in problems({"envclone.yaml": "skip: stock"})} == {"skipped-service"}


def test_settings_keep_their_spelling(project):
    project.write("contracts/a.yaml", "service: a\nrun: {command: x, env: {A: 1.10, B: True, C: 0755, D: no, E: 1e3}}")
    system, _ = sound_project(project.root)
    assert list(system.contracts["a"].run.env.values()) == ["1.10", "True", "0755", "no", "1e3"]


@pytest.mark.parametrize("host", ["https://db.prod.test", "\u201c*.prod.test\u201d", "a.test, b.test", ".prod.test"])
def test_a_forbidden_host_that_could_match_nothing_is_refused(problems, host):
    (problem,) = problems({"envclone.yaml": {"policy": {"never": [host]}}})
    assert "policy.never[0]: it is not a host" in problem.message


def test_made_up_ids_do_not_replace_a_column_in_another_case(problems):
    workload = {"target": "web.api", "items": "items.csv", "request": {"path": "/${item.id}"}}
    experiment = {"hypothesis": "h", "workload": workload, "expect": "failed == 0"}
    (problem,) = problems({"items.csv": "ID\n7\n", "experiments/e.yaml": experiment})
    assert "did you mean 'ID'" in problem.message


def test_a_source_that_is_a_loop_of_links_is_missing(project, problems):
    (project.root / "loop").symlink_to("loop")
    (problem,) = problems({"contracts/a.yaml": "service: a\nsource: {root: ., path: loop}"})
    assert problem.code == "missing-file"


def test_false_may_have_capitals(project):
    project.write("contracts/a.yaml", "service: a\nsource: False")
    project.write("envclone.yaml", "edge_profile: FALSE")
    system, _ = sound_project(project.root)
    assert (system.contracts["a"].source.is_empty, system.definition.settings.edge_profile) == (True, False)


def test_an_edge_written_backwards_is_turned_round(problems):
    orders = "service: orders\nrun: {command: serve}\nprovides: {api: {protocol: http}}\nconsumes: [web.api]"
    experiment = "root: [orders]\n" + FAULT + "{kind: reset, target: web -> orders}"
    (problem,) = problems({"contracts/orders.yaml": orders, "experiments/e.yaml": experiment})
    assert "did you mean 'orders -> web'? The caller comes first" in problem.message
