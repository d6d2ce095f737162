"""Sound files with odd values put anywhere in them go through `check`: a result, or a refusal that has a place."""

import copy

import yaml
from hypothesis import strategies as st

import envclone
from envclone.api.checking import check_project
from tests.load.hostile import ODD_VALUES, fuzzed

SOUND = yaml.safe_load("""
envclone.yaml:
  name: shop
  compose: [compose.yaml]
  profiles: []
  env_file: []
  skip: [extra]
  runtime: docker
  kubernetes: {context: dev, quota: {cpu: 2, memory: 1GiB}}
  cloud: embedded
  ttl: 4h
  policy:
    allow: [api.example.test]
    never: ["*.staging.test"]
    grant: {db: [engine-socket, "mount:/srv"]}
    sealed: false
    limits: {duration: 10m, services: 9, clones: 20}
    ladder: true
    approve: [red]
    preflight: [{command: ./healthy}, {ask: "Deploying?", want: "no"}]
    blackout: ["Fri 16:00-23:59"]
    notify: {command: ./tell}
compose.yaml:
  include: [{path: more.yaml, project_directory: ., env_file: []}]
  services:
    db:
      extends: {file: more.yaml, service: extra}
      build: {context: ., args: [A], additional_contexts: {a: .}, secrets: [key]}
      command: serve --host extra
      environment: {URL: "http://localhost:8080"}
      env_file: [{path: none.env, required: false}]
      label_file: []
      ports: ["8080:80", {target: 81, published: "8081", protocol: tcp}]
      volumes: ["./contracts:/a:ro", {type: volume, source: data, target: /b, volume: {subpath: c}}]
      networks: {back: {aliases: [store]}}
      healthcheck: {test: [CMD, "true"], interval: 1s, retries: 2}
      deploy: {replicas: 1, resources: {limits: {cpus: 1, memory: 1g}}, restart_policy: {condition: any}}
      depends_on: {side: {condition: service_started}}
      ulimits: {nofile: {soft: 1, hard: 2}}
      devices: [{source: /dev/null}]
      gpus: [{count: 1, capabilities: [gpu]}]
      extra_hosts: {a.test: 127.0.0.1}
      post_start: [{command: x}]
      secrets: [{source: key, target: k, uid: "1", mode: 256}]
    side: {image: a, network_mode: none, pid: host, volumes_from: [], links: [], tmpfs: /t, restart: always}
  networks: {back: {name: back, external: false}}
  volumes: {data: {driver_opts: {type: none, o: bind, device: ./contracts}}}
  secrets: {key: {environment: KEY}}
more.yaml:
  services: {extra: {image: a, profiles: []}}
contracts/stock.yaml:
  service: stock
  owner: team
  labels: {region: eu}
  source: {path: contracts, root: ., carry: [contracts]}
  run:
    command: [serve, "${self.api.port}"]
    image: a
    env: {DB: "${self.data}/a", CACHE: "${db.80.host}"}
    replicas: 2
    build_args: {A: b}
    secrets: [KEY]
    job: false
    stateless: true
    setup: [{command: make, in: ., inputs: [contracts], outputs: [out]}]
  provides:
    api: {protocol: http, port: 8000, ready: /health}
    events: {aws: "sns:topic", name: events, with: {Tags: []}, schema: event.json, env: EVENTS}
    dsn: {value: "${self.secrets.KEY}"}
  consumes: {db.80: {}, pay.api: {env: PAY}}
contracts/web.yaml:
  service: web
  run: {like: stock, runtime: process}
  provides: {api: {protocol: http}, inbox: {aws: "sqs:queue", subscribe: stock.events, existing: false}}
  consumes: {stock.api: {env: STOCK}, stock.events: {sends: event.json, expects: event.json}}
contracts/pay.yaml:
  service: pay
  external: {url: "https://api.example.test", record: pay.har, intercept: false}
experiments/e.yaml:
  hypothesis: It copes.
  owner: team
  root: [web]
  before:
    - {request: {method: POST, path: /login, form: {user: demo}}, save: {token: $.token}}
    - {command: [seed], in: stock}
  workload:
    target: web.api
    rate: 100/s
    count: 200
    warmup: 1s
    timeout: 10s
    items: items.csv
    steps:
      - request: {path: /a, headers: {Authorization: "${saved.token}"}, json: {ref: "${item.id}"}}
        ok: {status: 201, json: {$.id: {matches: ".+"}}}
  faults:
    - {kind: latency, target: web -> stock, delay: {ramp: [0, 2s], over: 1s}, jitter: 1ms, probability: 50%}
    - {kind: error, target: web -> stock.api, status: 503, first: 3, after: 5 items, match: {method: GET, path: /}}
    - {kind: mutate, target: web <-> stock, path: $.a, op: add, value: {chirp: [1, 2], period: [2s, 1s], over: 2s}}
    - {kind: bandwidth, target: any -> stock, rate: {steps: [1MB/s, 2MB/s], every: 10 items}}
    - {kind: restart, target: stock/1, signal: TERM, after: 0.5s, duration: 1s}
    - {kind: corrupt, target: stock, path: a}
  severity: red
  window: all
  probes: {lost: {command: [count], within: 30s}}
  expect: [errors < 5%, p95 < 800ms, lost == 0, calls(web -> stock) > 1]
  abort_when: [errors > 90%]
  observe: {answer: $.label, confidence: $.score, truth: "${item.label}"}
  protect: [contracts/**]
""")


def paths_in(data, path=()):
    for key in data if isinstance(data, dict) else range(len(data)) if isinstance(data, list) else ():
        yield (*path, key)
        yield from paths_in(data[key], (*path, key))


def checked(project, files):
    project.write("event.json", {"type": "object"})
    project.write("items.csv", "id,label\n1,cat\n")
    for name, data in files.items():
        project.write(name, yaml.dump(data, Dumper=yaml.CSafeDumper).encode())
    try:
        return check_project(project.root, (), strict=False, require_proof=False).problems
    except (envclone.InputError, envclone.PolicyError) as error:
        return error.problems


def changed(place, value, *, is_key):
    files = parent = copy.deepcopy(SOUND)
    for key in place[:-1]:
        parent = parent[key]
    if is_key and len(place) > 1 and isinstance(parent, dict) and isinstance(value, str):
        parent[value] = parent.pop(place[-1])
    else:
        parent[place[-1]] = value
    return files


def test_the_sound_files_are_accepted(project):
    assert checked(project, SOUND) == ()


@fuzzed(st.sampled_from(list(paths_in(SOUND))), st.sampled_from(ODD_VALUES), st.booleans(), quick=25, deep=800)
def test_any_value_or_key_anywhere(project, place, value, is_key):
    assert all(problem.file for problem in checked(project, changed(place, value, is_key=is_key)))
