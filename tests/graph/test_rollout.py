"""`check --against`, on real git repositories."""

import json
import os
import shutil

import pytest

import envclone
from envclone.compat import registry
from tests.support.projects import ProjectFolder


def having(*names):
    return {"type": "object", "properties": {name: {"type": "string"} for name in names}, "required": list(names)}


def state(project, provided, expected):
    project.write("stock.json", having(*provided))
    project.write("as-used.json", having(*expected))


def commit(project):
    if not (project.root / ".git").exists():
        project.git("init", "--initial-branch=main")
    project.git("add", "-A")
    project.git("commit", "--allow-empty", "-m", "Change")


def against(project, *services, **options):
    return project.load().check(*services, against="main", **options)


def broken(result):
    return [str(edge) for edge in result.edges if edge.verdict == "incompatible"]


def effects(result):
    return {each.service: each.effect for each in result.blast_radius}


def write_shop(project):
    api = {"protocol": "http"}
    project.contract("stock", owner="depot", provides={"api": {**api, "schema": "stock.json"}, "admin": api})
    project.contract("orders", owner="till", provides={"api": api}, consumes={"stock.api": {"expects": "as-used.json"}})
    project.contract("gateway", owner="door", consumes=["orders.api"])
    project.contract("audit", consumes=["stock.admin"])
    state(project, "ab", "a")


@pytest.fixture
def shop(project):
    write_shop(project)
    commit(project)
    return project


OLD_CONSUMER, OLD_PRODUCER = "orders@main -> stock.api", "orders -> stock@main.api"
CHANGES = {
    "nothing": ("ab", "a", [], ""),
    "a field that nobody reads may go": ("a", "a", [], ""),
    "a field that is read may not, and is reported once": ("b", "a", ["orders -> stock.api"], "requires it"),
    "a consumer may start to read what was already sent": ("abc", "ab", [], ""),
    "old consumers still read what new ones gave up": ("b", "b", [OLD_CONSUMER], "the change to orders by itself"),
    "old producers lack what new consumers need": ("abc", "ac", [OLD_PRODUCER], "the change to stock by itself"),
    "a rename breaks both ways": ("c", "c", [OLD_CONSUMER, OLD_PRODUCER], "no order of deployment is safe"),
}


@pytest.mark.parametrize(("provided", "expected", "edges", "advice"), CHANGES.values(), ids=CHANGES)
def test_a_change(shop, provided, expected, edges, advice):
    state(shop, provided, expected)
    result = against(shop)
    assert (broken(result), result.ok) == (edges, not edges)
    assert all(advice in problem.message and problem.file == "contracts/orders.yaml" for problem in result.problems)
    assert broken(against(shop, "stock")) == edges


def test_the_message_names_both_versions_and_their_owners(shop):
    state(shop, "b", "b")
    report = shop.json("check", "--against", "main", code=1)
    message = report["problems"][0]["message"]
    assert "stock (stock.json, owned by depot) sends, orders@main (as-used.json, owned by till) receives" in message
    assert "(main:as-used.json:1)" in message
    assert report["against"] == shop.git("rev-parse", "main")


def test_the_blast_radius_follows_the_product_that_changed(shop):
    assert against(shop).blast_radius == ()
    state(shop, "abc", "a")
    assert effects(against(shop)) == {"stock": "changed", "orders": "direct", "gateway": "indirect"}
    state(shop, "b", "a")
    first = against(shop).blast_radius[0]
    assert (first.service, first.owner, first.effect, first.through) == ("orders", "till", "broken", ("stock",))
    state(shop, "ab", "b")
    assert effects(against(shop)) == {"orders": "changed"}


def test_a_change_in_a_referenced_file_counts(shop):
    shop.write("stock.json", {"$ref": "parts/body.json"})
    shop.write("parts/body.json", having("a", "b"))
    commit(shop)
    shop.write("parts/body.json", having("b"))
    shop.write("as-used.json", having("b"))
    assert broken(against(shop)) == [OLD_CONSUMER]


def test_a_product_or_a_service_may_not_go_while_an_old_consumer_uses_it(shop):
    shop.contract("audit")
    shop.contract("stock", provides={"api": {"protocol": "http", "schema": "stock.json"}})
    assert broken(against(shop)) == ["audit@main -> stock.admin"]
    shop.contract("gateway")
    (shop.root / "contracts/orders.yaml").unlink()
    assert "gateway@main -> orders.api" in broken(against(shop))
    (shop.root / "contracts/gateway.yaml").unlink()
    assert broken(against(shop)) == ["audit@main -> stock.admin"]


def test_a_new_service_has_no_old_version_to_meet(shop):
    shop.contract("tax", provides={"api": {"protocol": "http", "schema": "stock.json"}})
    shop.contract("audit", consumes={"tax.api": {"expects": "as-used.json"}})
    result = against(shop)
    assert (result.ok, [warning.code for warning in result.warnings]) == (True, ["new-producer"])


def test_an_old_writer_meets_a_new_reader(project):
    project.contract("bus", provides={"q": {"aws": "sqs:queue", "schema": "any.json"}})
    project.contract("writer", consumes={"bus.q": {"sends": "stock.json"}})
    project.contract("reader", consumes={"bus.q": {"expects": "as-used.json"}})
    project.write("any.json", having("a", "b"))
    project.write("stock.json", having("a", "b") | {"required": ["a"]})
    project.write("as-used.json", having("a"))
    commit(project)
    state(project, "ab", "ab")
    (problem,) = against(project).problems
    assert "writer@main (stock.json) sends, reader (as-used.json) receives" in problem.message
    assert "release the change to writer" in problem.message


def test_a_change_that_mends_the_commit_is_not_refused(shop):
    state(shop, "b", "a")
    commit(shop)
    state(shop, "ab", "a")
    assert against(shop).ok
    shop.write("stock.json", "{")
    shop.write("contracts/audit.yaml", "service: [")
    commit(shop)
    write_shop(shop)
    result = against(shop)
    assert result.ok
    assert "main:contracts/audit.yaml" in result.warnings[0].message
    assert "unreadable-earlier" in [problem.code for problem in against(shop, require_proof=True).problems]


def test_a_schema_that_the_commit_lacks_proves_nothing(shop):
    shop.write(".gitignore", "stock.json")
    shop.git("rm", "--cached", "stock.json")
    commit(shop)
    state(shop, "ab", "ab")
    assert {str(edge): edge.verdict for edge in against(shop).edges}[OLD_PRODUCER] == "unknown"


def test_a_project_in_a_subfolder_with_schemas_in_a_submodule(project, tmp_path):
    schemas = ProjectFolder(tmp_path / "schemas")
    state(schemas, "ab", "a")
    schemas.write(".gitattributes", "*.json export-ignore")
    commit(schemas)
    commit(project)
    inner = ProjectFolder(project.root / "déploy here")
    write_shop(inner)
    assert [warning.code for warning in against(inner).warnings] == ["no-earlier-project"]
    project.git("-c", "protocol.file.allow=always", "submodule", "add", str(schemas.root), "api")
    for name in ("stock.json", "as-used.json"):
        (inner.root / name).unlink()
        (inner.root / name).symlink_to(f"../api/{name}")
    commit(project)
    state(ProjectFolder(project.root / "api"), "b", "b")
    assert broken(against(inner)) == [OLD_CONSUMER]


def test_nothing_is_touched_or_left_even_inside_a_hook(shop, tmp_path):
    state(shop, "b", "b")
    shop.git("add", "stock.json")
    before = shop.git("status", "--porcelain"), (shop.root / ".git/index").read_bytes()
    (scratch := tmp_path / "scratch").mkdir()
    hook = {"GIT_DIR": ".git", "GIT_INDEX_FILE": ".git/index", "TMPDIR": str(scratch)}
    shop.run("check", "--against", "HEAD", code=1, env=os.environ | hook)
    assert (shop.git("status", "--porcelain"), (shop.root / ".git/index").read_bytes()) == before
    assert not list(scratch.iterdir())


def test_a_port_that_gains_a_protocol_is_still_compared(shop):
    shop.contract("audit")
    shop.contract("stock", provides={"api": {"protocol": "tcp", "schema": "stock.json"}})
    commit(shop)
    shop.contract("stock", provides={"api": {"protocol": "http", "schema": "stock.json"}})
    assert against(shop).ok
    state(shop, "c", "c")
    assert broken(against(shop)) == [OLD_CONSUMER, OLD_PRODUCER]


def test_a_skipped_service_can_be_broken(shop):
    shop.contract("gateway")
    shop.write("envclone.yaml", "skip: [orders]")
    state(shop, "b", "a")
    assert broken(shop.load().check()) == broken(against(shop, "stock")) == ["orders -> stock.api"]
    state(shop, "b", "b")
    assert broken(against(shop)) == [OLD_CONSUMER]


def test_a_break_of_the_commit_excuses_no_other(shop):
    state(shop, "a", "ab")
    commit(shop)
    state(shop, "ac", "ac")
    assert broken(against(shop)) == [OLD_PRODUCER]
    shop.write("as-used.json", "\n" * 2 + json.dumps(having("a", "b") | {"title": "Mended"}, indent=1))
    shop.write("stock.json", having("a", "b"))
    result = against(shop)
    assert (result.ok, [warning.code for warning in result.warnings]) == (True, ["was-incompatible"])


def test_a_queue_that_only_its_owner_uses(project):
    queue = {"run": {"command": "true"}, "provides": {"q": {"aws": "sqs:queue", "schema": "stock.json"}}}
    project.contract("worker", **queue)
    state(project, "a", "a")
    commit(project)
    assert against(project).edges == ()
    state(project, "ab", "ab")
    verdicts = {str(edge): edge.verdict for edge in against(project).edges}
    assert verdicts == {"worker@main -> worker.q": "compatible", "worker -> worker@main.q": "unknown"}
    project.contract("worker", **queue, consumes={"worker.q": {"sends": "stock.json", "expects": "as-used.json"}})
    assert broken(against(project)) == ["worker -> worker@main.q"]


def test_three_services_that_each_must_go_first_have_no_safe_order(project):
    for name, other in ("ab", "bc", "ca"):
        provides = {"api": {"protocol": "http", "schema": "stock.json"}}
        project.contract(name, provides=provides, consumes={f"{other}.api": {"expects": "as-used.json"}})
    state(project, "a", "a")
    commit(project)
    state(project, "ab", "ab")
    assert ["no order of deployment" in problem.message for problem in against(project).problems] == [True] * 3


def test_a_writer_that_changes_reaches_the_owner_of_its_queue(project):
    project.contract("inbox", provides={"q": {"aws": "sqs:queue", "schema": "as-used.json"}})
    project.contract("writer", consumes={"inbox.q": {"sends": "stock.json"}})
    state(project, "a", "a")
    commit(project)
    state(project, "ab", "a")
    assert effects(against(project)) == {"writer": "changed", "inbox": "direct"}


def test_a_moved_project_is_found_at_its_old_place(project):
    write_shop(ProjectFolder(project.root / "before"))
    write_shop(ProjectFolder(project.root / "another"))
    commit(project)
    project.git("mv", "before", "after")
    moved = ProjectFolder(project.root / "after")
    assert against(moved).blast_radius == ()
    state(moved, "b", "b")
    assert broken(against(moved)) == [OLD_CONSUMER]


def test_a_compose_service_is_lent_the_variables_that_git_ignores(shop):
    shop.write("compose.yaml", {"services": {"db": {"image": "db", "env_file": ["local/db.env", "empty.env"]}}})
    for name, text in {".gitignore": "*.env", "local/db.env": "A=1", "empty.env": ""}.items():
        shop.write(name, text)
    commit(shop)
    state(shop, "b", "b")
    assert broken(against(shop)) == [OLD_CONSUMER]


def test_a_branch_that_is_behind_is_told_so(shop, tmp_path):
    shop.git("worktree", "add", "--detach", str(tmp_path / "branch"))
    branch = ProjectFolder(tmp_path / "branch")
    commit(shop)
    assert against(branch).warnings == ()
    state(shop, "abc", "c")
    commit(shop)
    assert [warning.code for warning in against(branch).warnings] == ["behind-ref"]
    branch.git("merge", "--no-commit", "--no-ff", "main")
    state(branch, "abcd", "c")
    assert against(branch).warnings == ()


def test_without_its_extra_a_schema_is_not_taken_to_be_unchanged(project, monkeypatch):
    project.contract("bus", provides={"q": {"aws": "sqs:queue", "schema": "q.avsc"}})
    project.write("q.avsc", '"int"')
    commit(project)
    project.write("q.avsc", '"string"')
    real = registry._module

    def without_avro(package, name):
        if (package, name) == ("envclone.compat.avro", "checker"):
            raise ModuleNotFoundError(name="avro.io")
        return real(package, name)

    monkeypatch.setattr(registry, "_module", without_avro)
    assert effects(against(project)) == {"bus": "changed"}


def test_nothing_is_left_if_ctrl_c_comes_while_cleaning_up(shop, tmp_path, monkeypatch):
    def interrupted(*arguments, **options):
        monkeypatch.setattr(shutil, "rmtree", remove)
        raise KeyboardInterrupt

    remove = shutil.rmtree
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    monkeypatch.setattr(shutil, "rmtree", interrupted)
    with pytest.raises(KeyboardInterrupt):
        against(shop)
    assert not list(scratch.iterdir())


@pytest.mark.parametrize("ref", ["mian", "--all", "", "main:stock.json", "^main", "main..main"])
def test_what_is_no_commit_is_bad_input(shop, ref):
    with pytest.raises(envclone.InputError, match=r"is not a commit here.*main"):
        shop.load().check(against=ref)


def test_a_project_outside_git_is_bad_input(shop):
    shutil.rmtree(shop.root / ".git")
    with pytest.raises(envclone.InputError, match="not in a git repository"):
        against(shop)
