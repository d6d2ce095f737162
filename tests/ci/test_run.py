"""The whole command, as a job runs it."""

import json
import signal
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from envclone.ci.markdown import summary
from envclone.ci.outcome import Case, Outcome
from envclone.model.errors import CloneError
from tests.ci.branches import begin, checkout_of, commit, github, outside_ci, pull_request
from tests.support.leaks import eventually, leftovers

QUICK = {"count": 2, "request": {"path": "/"}}


@pytest.fixture
def branch(project):
    for name in ("one", "two"):
        project.service(name)
        project.experiment(name, workload={"target": f"{name}.api", **QUICK})
    begin(project, "main")
    project.git("switch", "--quiet", "--create", "tópic/$(x)")
    return project


def statuses(report):
    return {case["name"]: case["status"] for case in report["cases"]}


def marks(path):
    """Each case of a JUnit file with what it holds."""
    return {case.get("name"): [part.tag for part in case] for case in ElementTree.parse(path).iter("testcase")}


@pytest.mark.soak
def test_a_job_answers_the_preflight_by_option(branch):
    branch.write("envclone.yaml", {"policy": {"preflight": [{"ask": "Deploying?", "want": "no"}]}})
    (branch.root / "experiments/two.yaml").unlink()
    assert statuses(branch.json("ci", code=4, env=outside_ci())) == {"experiments/one.yaml": "refused"}
    assert statuses(branch.json("ci", "--answer", "Deploying?=no", env=outside_ci())) == {
        "experiments/one.yaml": "held"
    }


def test_directives_run_on_a_branch_that_changed_no_file(branch, home):
    branch.write("experiments/gone.yaml", (branch.root / "experiments/one.yaml").read_text())
    commit(branch, "Try\n\nenvclone: trial experiments/gone.yaml\nenvclone: create name=short-lived")
    (branch.root / "experiments/gone.yaml").unlink()
    commit(branch, "Try\n\nenvclone: trial experiments/two.yaml\nenvclone: create one ttl=9h")
    commit(branch, "envclone: delete name=short-lived")
    report = branch.json("ci", "--junit", "one/out.xml", env=outside_ci())
    assert statuses(report) == {
        "create one": "came up",
        "experiments/one.yaml": "skipped",
        "experiments/two.yaml": "held",
    }
    assert [warning["code"] for warning in report["warnings"]] == ["old-directive"]
    assert marks(branch.root / "one/out.xml")["experiments/one.yaml"] == ["skipped"]
    assert leftovers(home) == []


def test_a_mistyped_directive_stops_the_run_and_replaces_a_green_report(branch, home):
    branch.write("out.xml", "<testsuites/>")
    commit(branch, "Try\n\nenvclone: trail experiments/one.yaml")
    done = branch.run("ci", "--junit", "out.xml", code=2, env=outside_ci())
    assert "'trail' is not a directive" in done.stderr
    assert list(marks(branch.root / "out.xml").values()) == [["error"]]
    assert not list(home.glob("clones/*"))


def test_with_no_base_everything_runs_and_there_is_no_pass(project):
    project.service("one")
    project.experiment(workload={"target": "one.api", **QUICK})
    begin(project, "unusual")
    report = project.json("ci", code=3, env=outside_ci())
    assert (report["ok"], report["base"], report["problems"][0]["code"]) == (False, None, "no-base")
    assert statuses(report) == {"experiments/it.yaml": "held"}


@pytest.mark.soak
def test_a_base_that_cannot_be_read_is_no_pass(project):
    project.contract("one", provieds={})
    begin(project, "main")
    project.git("switch", "--quiet", "--create", "topic")
    project.contract("one")
    commit(project)
    assert project.json("ci", code=3, env=outside_ci())["problems"][0]["code"] == "unreadable-base"
    assert project.json("ci", "--all", env=outside_ci())["ok"]


@pytest.mark.soak
def test_a_change_is_proved_against_those_that_pin_its_base(project):
    project.write("sent.json", {"type": "integer"})
    project.write("read.json", {"type": "integer"})
    project.contract("stock", provides={"events": {"aws": "sns:topic", "schema": "sent.json"}})
    project.contract("orders", consumes={"stock.events": {"expects": "read.json", "ref": "trunk"}})
    base = begin(project)
    project.git("switch", "--quiet", "--create", "topic")
    project.write("sent.json", {"type": "string"})
    head = commit(project)
    # Its HEAD is detached, and the event gives a hash, so only the job can say that the pin is on the base.
    checkout = checkout_of(project, head)
    report = checkout.json("ci", code=1, env=outside_ci() | github(checkout, pull_request(base, head)))
    broken = [edge for edge in report["check"]["edges"] if edge["verdict"] == "incompatible"]
    assert ("orders", "stock") in [(edge["consumer"], edge["producer"]) for edge in broken]


def test_a_pull_request_that_is_refuted_shows_no_secret(branch, tmp_path):
    secret, base = "s3cr3t-of-the-job", branch.git("rev-parse", "HEAD")
    workload = {"target": "one.api", "count": 2, "request": {"path": "/?status=500"}}
    branch.experiment("one", hypothesis=f"It knows {secret}.\n::add-mask::x", workload=workload)
    head = commit(branch)
    checkout, step = checkout_of(branch, head), tmp_path / "step.md"
    step.write_text("Earlier")
    job = github(checkout, pull_request(base, head), GITHUB_STEP_SUMMARY=str(step), DEPLOY_TOKEN=secret)
    done = checkout.run("ci", "--junit", "out/a.xml", "--summary", "out/a.md", code=1, env=outside_ci() | job)
    markdown, junit = (checkout.root / "out/a.md").read_text(), checkout.root / "out/a.xml"
    assert step.read_text() == f"Earlier\n{markdown}"
    assert "failed, exit code 1" in markdown
    assert "It knows ***." in markdown
    assert marks(junit) == {"experiments/one.yaml": ["failure"], "experiments/two.yaml": ["skipped"]}
    assert secret not in done.stdout + done.stderr + junit.read_text()
    commands = [line.partition(",")[0] for line in done.stdout.splitlines() if line.lstrip().startswith("::")]
    assert commands == ["::error file=experiments/one.yaml"]


@pytest.mark.soak
def test_what_services_are_pinned_to_is_fetched(branch):
    branch.git("tag", "v1")
    branch.service("one", consumes={"two.api": {"env": "NEXT_URL", "ref": "v1"}})
    head = commit(branch, "Pin\n\nenvclone: create two with=two@main")
    branch.git("switch", "--quiet", "main")
    report = checkout_of(branch, head).json("ci", env=outside_ci())
    assert statuses(report) == {
        "create two": "came up",
        "experiments/one.yaml": "held",
        "experiments/two.yaml": "skipped",
    }


def test_a_cancelled_job_has_removed_its_clone_when_it_exits(branch, home, tmp_path):
    began = tmp_path / "began"
    workload = {"command": ["sh", "-c", 'touch "$0"; sleep 600', str(began)]}
    branch.experiment("one", root=["one"], workload=workload, expect=["exit == 0"])
    with branch.start("ci", "--all", "--junit", "out.xml", "--json", env=outside_ci()) as job:
        assert eventually(began.exists, 90)
        assert marks(branch.root / "out.xml") == {"unfinished": ["error"]}
        job.send_signal(signal.SIGINT)
        # A runner loses patience, and repeats itself.
        assert eventually(lambda: job.terminate() or job.poll() is not None, 90)
        assert leftovers(home) == []
        stdout, stderr = job.communicate()
    assert (job.returncode, "Traceback" in stderr) == (130, False)
    assert set(statuses(json.loads(stdout)).values()) == {"not run"}
    assert marks(branch.root / "out.xml")["interrupted"] == ["error"]


def test_users_text_stays_text_in_the_summary(tmp_path):
    text = "` | \\| <img src=x> [a](https://x.invalid) **b**\n```\n# c\n\n````\n<b>"
    page = summary(Outcome(tmp_path, cases=[Case(text, text, error=CloneError(text))]))
    blocks = MarkdownIt("commonmark").enable("table").parse(page)
    inline = [token for block in blocks for token in block.children or ()]
    assert {token.type for token in inline} == {"text", "code_inline", "strong_open", "strong_close"}
    assert not any("img" in token.content for token in inline if token.type == "text")
    assert [block.content for block in blocks if block.type in ("fence", "html_block")] == [f"{text}\n"]


@pytest.mark.soak
def test_what_only_the_base_is_pinned_to_is_fetched(project):
    project.service("one", calls="two")
    project.service("two")
    begin(project, "main")
    project.git("tag", "v1")
    project.service("one", consumes={"two.api": {"env": "NEXT_URL", "ref": "v1"}})
    commit(project, "Pin")
    project.git("switch", "--quiet", "--create", "topic")
    project.service("one", calls="two")
    head = commit(project, "Unpin")
    project.git("switch", "--quiet", "main")
    report = checkout_of(project, head).json("ci", env=outside_ci())
    assert "unreadable-earlier" not in [warning["code"] for warning in report["check"]["warnings"]]
    assert [warning["code"] for warning in report["warnings"]] == ["untried-service"]
