import pytest

from envclone import InputError
from envclone.api.envers import plans_at, replacing, system_at
from envclone.graph.planning import plan_resources, wired_environment
from envclone.graph.targets import edges_of
from envclone.model.target import parse_target
from tests.support.envers import commit, versioned


def uses(producer, **keys):
    return {f"{producer}.api": {"env": "NEXT_URL", **keys}}


def edges(system):
    return {(link.consumer, link.callee) for link in system.links}


def refusal(project, **options):
    with pytest.raises(InputError) as raised:
        system_at(project.root, **options)
    return str(raised.value)


def test_pins_on_one_commit_are_one_enver_that_each_of_their_refs_names(project):
    versioned(project, "stock", "old")
    old = commit(project, tag="v2.1")
    project.git("branch", "release/1")
    versioned(project, "orders", "", consumes=uses("stock", ref="v2.1"), run={"env": {"AT": "${stock.api.port}"}})
    versioned(project, "audit", "", consumes=uses("stock", ref="release/1"))
    versioned(project, "web", "", consumes=uses("stock"))
    system = system_at(project.root)
    second = "stock@release/1"
    assert edges(system) == {("orders", f"{second}.api"), ("audit", f"{second}.api"), ("web", "stock.api")}
    assert system.definition.envers[second].commit == old
    assert wired_environment(system.contracts["orders"], system)["AT"] == f"${{{second}.api.port}}"

    def callers(target):
        return {caller for caller, _ in edges_of(parse_target(target), system)}

    assert callers("any -> stock") == callers("any -> stock.api") == {"orders", "audit", "web"}
    assert callers("any -> stock@v2.1") == callers(f"any -> {second}") == callers("any -> stock@v2.1.api")
    assert callers("any -> stock@v2.1") == {"orders", "audit"}
    assert set(system_at(project.root, with_={"stock": old}).contracts) == {"stock", "orders", "audit", "web"}


def test_a_second_version_has_resources_of_its_own(project):
    named = {"aws": "sqs:queue", "name": "jobs.fifo", "with": {"Attributes": {"FifoQueue": "true"}}}
    project.contract("stock", provides={"jobs": named, "news": {"aws": "sns:topic"}})
    commit(project, tag="v2")
    inbox = {"aws": "sqs:queue", "subscribe": "stock.news"}
    project.contract("orders", provides={"inbox": inbox}, consumes={"stock.jobs": {"ref": "v2"}})
    resources = {each.product: each for each in plan_resources(system_at(project.root))}
    assert [resources[f"stock@v2.{key}"].name for key in ("jobs", "news")] == ["jobs-v2.fifo", "stock-v2-news"]
    assert resources["stock.jobs"].name == "jobs.fifo"
    assert resources["orders.inbox"].subscriptions[0].topic == "stock@v2.news"


def test_the_proof_takes_each_envers_own_schema(project):
    def schema(kind):
        return {"type": "object", "required": ["id"], "properties": {"id": {"type": kind}}}

    project.contract("stock", provides={"news": {"aws": "sns:topic", "schema": "news.json"}})
    project.write("news.json", schema("integer"))
    commit(project, branch="old")
    project.write("news.json", schema("string"))
    project.contract("orders", consumes={"stock.news": {"expects": "news.json"}})
    assert project.load().check().ok
    (edge,) = project.load().check(with_="stock@old").edges
    assert edge.verdict == "incompatible"
    assert "old:news.json" in edge.reasons[0]
    project.contract("audit", consumes={"stock.news": {"expects": "news.json", "ref": "old"}})
    commit(project)
    for result in (project.load().check(), project.load().check(against="HEAD")):
        verdicts = {(edge.consumer, edge.producer): edge.verdict for edge in result.edges}
        assert verdicts == {("audit", "stock@old"): "incompatible", ("orders", "stock"): "compatible"}


def test_a_tag_consumes_only_tags(project):
    versioned(project, "stock", "")
    versioned(project, "orders", "", consumes=uses("stock"))
    commit(project, tag="v1")
    versioned(project, "orders", "", consumes=uses("stock", ref="main"))
    unsettled = commit(project, tag="v2")
    versioned(project, "orders", "", consumes=uses("stock", ref="v1"))
    commit(project, tag="v3")
    assert "only tags, but stock is the working tree" in refusal(project, with_={"orders": "v1"})
    assert "only tags, but stock is at main" in refusal(project, with_={"orders": "v1", "stock": "main"})
    assert refusal(project, with_={"orders": "v2"}).startswith("v2:contracts/orders.yaml:")
    assert "stock@main is not one" in refusal(project, at="v2")
    for allowed in ({"orders": "v1", "stock": "v2"}, {"orders": "v3"}, {"orders": unsettled}):
        assert "orders" in system_at(project.root, with_=allowed).definition.envers


def test_an_old_version_brings_what_is_gone_and_ignores_others_mistakes(project):
    versioned(project, "cache", "")
    versioned(project, "stock", "", consumes=uses("cache"))
    project.contract("broken", rnu={})
    commit(project, branch="old")
    project.git("rm", "-rq", "cache", "contracts/cache.yaml", "contracts/broken.yaml")
    versioned(project, "stock", "")
    assert edges(system_at(project.root, with_={"stock": "old"})) == {("stock", "cache.api")}
    assert refusal(project, with_={"broken": "old"}).startswith("old:contracts/broken.yaml:2: unknown key")


def test_a_project_at_a_commit_belongs_to_the_working_one(project):
    versioned(project, "stock", "")
    project.experiment(workload={"target": "stock.api", "count": 7, "rate": "5/s"})
    committed = commit(project)
    project.write("contracts/stock.yaml", "not: [valid")
    project.write("experiments/it.yaml", "not: [valid")
    system = system_at(project.root, at="HEAD")
    assert (system.definition.project, system.definition.name) == (project.root, project.root.name)
    assert system.definition.envers["stock"].commit == committed
    assert plans_at(system, [project.root / "experiments/it.yaml"])[0].count == 7


def test_compose_at_a_commit_is_lent_what_git_ignores(project):
    service = {"image": "web:${TAG}", "env_file": "web.env", "volumes": ["./data:/data", "./site:/site"]}
    project.write("compose.yaml", {"services": {"web": service}})
    for name, text in {
        ".gitignore": "*.env\ndata",
        ".env": "TAG=1",
        "web.env": "A=b",
        "data/x": "",
        "site/x": "",
    }.items():
        project.write(name, text)
    commit(project, branch="old")
    project.write("compose.yaml", {"services": {"web": {"image": "other"}}})
    definition = system_at(project.root, with_={"web": "old"}).definition
    web = definition.contracts["web"].compose
    assert (web.image, web.environment) == ("web:1", {"A": "b"})
    assert [m.source for m in web.mounts] == [str(project.root / "data"), str(definition.root_of("web") / "site")]


def test_bad_versions_get_one_message(project):
    versioned(project, "stock", "")
    assert "not in a git repository" in refusal(project, with_={"stock": "main"})
    commit(project)
    assert refusal(project, with_={"stock": "mian"}).startswith("--with stock@mian: 'mian' is not a commit here; did")
    assert "did you mean 'stock'" in refusal(project, with_={"stok": "main"})
    assert "is not a commit" in refusal(project, with_={"stock": "--all"})
    versioned(project, "orders", "", consumes=uses("stock", ref="nope"))
    (line,) = refusal(project).splitlines()
    assert line.startswith("contracts/orders.yaml:")
    for written in ("stock", "stock@", ["stock@a", "stock@b"]):
        with pytest.raises(InputError, match="--with"):
            replacing(written)


def test_a_source_ref_holds_until_another_is_asked_for(project):
    versioned(project, "stock", "")
    first = commit(project, tag="v1")
    versioned(project, "stock", "", source={"path": "stock", "ref": "v1"})
    second = commit(project)
    assert system_at(project.root).definition.envers["stock"].commit == first
    assert system_at(project.root, with_={"stock": "main"}).definition.envers["stock"].commit == second


def test_code_outside_the_repository_has_no_versions(project, tmp_path_factory):
    versioned(project, "stock", "", source=str(tmp_path_factory.mktemp("outside")))
    commit(project)
    assert "outside the repository, so main does not have it" in refusal(project, with_={"stock": "main"})


def requiring(field):
    return {"type": "object", "required": [field]}


def pinned_reader(project, ref):
    project.write("sent.json", requiring("a"))
    project.write("read.json", requiring("a"))
    project.contract("stock", provides={"events": {"aws": "sns:topic", "schema": "sent.json"}})
    commit(project, tag="v1")
    project.contract("orders", consumes={"stock.events": {"expects": "read.json", "ref": ref}})
    commit(project, branch="stable")


def broken(result):
    return [(edge.consumer, edge.producer) for edge in result.edges if edge.verdict == "incompatible"]


@pytest.mark.parametrize(("ref", "expected"), [("main", [("orders", "stock")]), ("stable", []), ("v1", [])])
def test_a_change_reaches_those_that_pin_the_branch_it_is_meant_for(project, ref, expected):
    pinned_reader(project, ref)
    project.git("switch", "-q", "-c", "feature")
    project.write("sent.json", requiring("b"))
    assert broken(project.load().check("stock", against="main")) == expected


def test_an_earlier_pin_on_the_current_branch_is_of_that_time(project):
    pinned_reader(project, "main")
    project.write("sent.json", requiring("b"))
    project.write("read.json", requiring("b"))
    commit(project)
    assert broken(project.load().check(against="stable")) == [("orders@stable", "stock"), ("orders", "stock@stable")]


def test_checking_a_producer_covers_its_pinned_versions(project):
    pinned_reader(project, "v1")
    project.write("read.json", requiring("b"))
    assert broken(project.load().check("stock")) == [("orders", "stock@v1")]


def test_moving_a_pin_breaks_no_rollout(project):
    versioned(project, "stock", "one")
    commit(project, tag="v1")
    versioned(project, "orders", "", consumes=uses("stock", ref="v1"))
    commit(project, tag="v2")
    versioned(project, "orders", "", consumes=uses("stock", ref="v2"))
    assert project.load().check(against="HEAD").problems == ()
