"""An edge profile in a clone: background, and no fault."""

import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from random import Random
from urllib.error import HTTPError
from urllib.request import urlopen

import pytest

import envclone
from envclone.api.reading import sound_project
from envclone.faults.edge import Exchange
from envclone.faults.slowness import Slowness
from envclone.trials.knowledge.terms import fingerprint
from tests.drift.rig import SERVER, Found, Traces, chain

WORKLOAD = {"target": "front.api", "rate": "50/s", "count": 60, "request": {"path": "/call?path=/call"}}
BAD = {
    "an unknown edge": ("orders -> stok: {}", "did you mean 'orders -> stock'"),
    "not an edge": ("orders: {}", "is not an edge"),
    "falling quantiles": ("orders -> stock: {latency: {p50: 2s, p99: 1s}}", "p99 is 1s, which is less than p50"),
    "no quantile": ("orders -> stock: {latency: {mean: 2s}}", "'mean' is not a quantile"),
    "no unit": ("orders -> stock: {latency: 20}", "is not a duration"),
    "errors on plain TCP": ("orders -> stock: {errors: 1%}", "is plain TCP"),
}


def timed(url):
    start = time.monotonic()
    try:
        status = urlopen(url, timeout=60).status
    except HTTPError as error:
        status = error.code
    return status, time.monotonic() - start


@pytest.mark.parametrize(("edge", "told"), BAD.values(), ids=BAD)
def test_a_bad_profile_starts_nothing(project, home, edge, told):
    chain(project, provides={"api": {"protocol": "tcp"}})
    project.write("edges.yaml", f"edges:\n  {edge}")
    project.write("envclone.yaml", {"edge_profile": "edges.yaml"})
    for act in (project.load().check, project.clone, lambda: project.trial(workload=WORKLOAD)):
        with pytest.raises(envclone.InputError, match=f"edges.yaml:2: .*{told}"):
            act()
    assert not home.exists()


def test_draws_follow_the_quantiles():
    slowness, rng = Slowness(((0, 0.01), (0.5, 0.02), (0.9, 0.1), (1, 30))), Random(1)
    drawn = sorted(slowness.decide(Exchange(()), rng).seconds for _ in range(10_000))
    assert [drawn[0], drawn[5000], drawn[8900]] == pytest.approx([0.01, 0.02, 0.1], rel=0.1)
    assert drawn[9500] < 3 < drawn[-1] <= 30


def test_the_fingerprint_has_what_is_in_force_and_not_the_file_s_name(project):
    def of(edges=None, name="edges.yaml", **keys):
        project.write(name, {"edges": edges or {}})
        project.write("envclone.yaml", {"edge_profile": name})
        file = project.experiment(workload=WORKLOAD, **keys)
        return fingerprint(sound_project(project.root, [project.root / file])[1][0])

    chain(project)
    project.service("other", calls="stock")
    slow, plain = {"orders -> stock": {"latency": "1s"}}, of()
    assert plain == of(slow, edge_profile=False) == of({"other -> stock": {"errors": "1%"}})
    assert of(slow) == of({"orders->stock": {"latency": "1000ms"}}, "b.yml") == of(name="c.yml", edge_profile="b.yml")
    assert len({plain, of(slow), of({"orders -> stock": {"latency": "2s"}})}) == 3


@pytest.mark.soak
def test_it_outlasts_faults_and_a_halt(project):
    chain(project)
    project.write("edges.yaml", {"edges": {"orders -> stock": {"latency": "200ms"}}})
    clone = project.json("up", "--name", "mine", "--edge-profile", "edges.yaml")
    try:
        url = clone["services"]["orders"]["endpoints"]["api"] + "/call"
        assert project.json("fault", "ls", "mine")["faults"] == []
        project.run("fault", "add", "mine", "latency", "orders -> stock", "delay=300ms")
        assert timed(url)[1] >= 0.5
        project.run("halt")
        status, seconds = timed(url)
        assert (status, seconds >= 0.2) == (200, True)
    finally:
        project.run("down", "mine")


def test_python_names_a_profile_from_the_projects_root(project):
    project.service("orders", calls="stock")
    project.service("stock")
    project.write("profiles/bad.yaml", {"edges": {"orders -> stock": {"errors": "100%"}}})
    with pytest.raises(envclone.InputError, match=r"absent\.yaml"):
        project.clone(edge_profile="absent.yaml")
    with project.clone(edge_profile="profiles/bad.yaml") as clone:
        assert (timed(clone.url("orders") + "/call")[0] >= 500, timed(clone.url("stock"))[0]) == (True, 200)


def test_a_trial_has_it_from_the_baseline_on_and_it_has_no_colour(project):
    chain(project)
    project.write("edges.yaml", {"edges": {"orders -> stock": {"errors": "100%"}}})
    fault = {"kind": "restart", "target": "stock"}
    result = project.trial(workload=WORKLOAD, edge_profile="edges.yaml", faults=[fault])
    assert (result.verdict, result.severity, len(result.faults)) == ("invalid", "green", 1)
    assert "baseline" in result.reason
    assert [each.name for each in result.stand_ins] == ["edges.yaml"]


@pytest.mark.soak
def test_a_failure_by_chance_does_not_break_the_baseline(project):
    chain(project)
    project.write("edges.yaml", {"edges": {"orders -> stock": {"errors": "5%"}}})
    fault = {"kind": "latency", "target": "orders -> stock", "delay": "1ms"}
    seed = next(n for n in count() if _failures(f"{n}:orders -> stock:errors", 0.05, 20) == 2)
    keys = {"workload": WORKLOAD, "edge_profile": "edges.yaml", "faults": [fault], "expect": ["errors < 10%"]}
    assert "baseline" not in project.trial(seed, **keys).reason


def test_a_profile_that_covers_no_edge_of_the_clone_leaves_the_baseline_as_observed(project):
    chain(project)
    project.service("other", calls="stock")
    project.write("edges.yaml", {"edges": {"other -> stock": {"errors": "5%"}}})
    project.write("items.csv", "status\n" + "200\n" * 24 + "500\n")
    workload = {
        "target": "orders.api",
        "rate": "50/s",
        "count": 5,
        "items": "items.csv",
        "request": {"path": "/?status=${item.status}"},
    }
    fault = {"kind": "latency", "target": "orders -> stock", "delay": "1ms"}
    result = project.trial(workload=workload, edge_profile="edges.yaml", faults=[fault], expect=["errors < 4%"])
    assert "already broken in the baseline" in result.reason


def _failures(seed, share, calls):
    rng = Random(seed)
    return sum(rng.random() < share for _ in range(calls))


@pytest.mark.soak
def test_a_seed_fails_the_same_number_of_calls(project):
    chain(project)
    project.write("edges.yaml", {"edges": {"orders -> stock": {"errors": "40%"}}})
    failed = [
        project.trial(seed, workload=WORKLOAD, edge_profile="edges.yaml").measures["failed"] for seed in (1, 1, 2)
    ]
    assert 0 < failed[0] == failed[1] != failed[2]


@pytest.mark.soak
def test_a_clone_is_as_slow_and_as_flaky_as_the_traces(project):
    chain(project)
    traces, rng, real = Traces(), Random(1), []
    for number in range(1000):
        deep, own, status = 200 * rng.lognormvariate(0, 0.4), 100, 500 if number % 5 == 0 else 200
        entry = traces.span("orders", SERVER, None, 0, deep + own, failed=status > 200)
        traces.call("orders", "stock", entry, 0, deep, status)
        real.append((deep + own) / 1000)
    project.write("envclone.yaml", {"edge_profile": "edges.yaml"})
    Found(project, traces.lines(), profile="edges.yaml")
    with project.clone("orders") as clone, ThreadPoolExecutor(20) as pool:
        replies = list(pool.map(timed, [clone.url("orders.api") + "/call"] * 200))
    seen = sorted(seconds for _, seconds in replies)
    assert 0.13 < sum(status != 200 for status, _ in replies) / 200 < 0.27
    for share in (0.5, 0.9):
        assert seen[int(share * 200)] > 0.9 * sorted(real)[int(share * 1000)]


@pytest.mark.soak
def test_it_acts_between_containers(project, images):
    serve = {"image": images.python, "command": ["python3", "-m", "http.server", "8000"], "expose": [8000]}
    project.write("compose.yaml", {"services": {"web": serve, "files": serve}})
    project.write("edges.yaml", {"edges": {"web -> files": {"latency": "300ms", "errors": "100%"}}})
    project.write("envclone.yaml", {"edge_profile": "edges.yaml"})
    ask = (
        "import http.client as h, time; c = h.HTTPConnection('files', 8000); t = time.time(); c.request('GET', '/');"
        "print(c.getresponse().status, time.time() - t >= 0.3)"
    )
    with project.clone() as clone:
        assert project.run("exec", clone.name, "web", "--", "python3", "-c", ask).stdout.split() == ["503", "True"]
