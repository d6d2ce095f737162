"""Users' suites, run by a real pytest in a process of its own."""

import re
import tomllib

import pytest

from tests.support.projects import REPOSITORY, ProjectFolder

PLUGIN = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]["entry-points"]["pytest11"]["envclone"]
HELPERS = """
import json, os, pathlib, urllib.request
import pytest

def get(clone, path):
    with urllib.request.urlopen(clone.url("web") + path) as reply:
        return json.load(reply)

def files(clone):
    return pathlib.Path(get(clone, "/about")["env"]["DATA"])
"""


@pytest.fixture
def suite(pytester, monkeypatch):
    """Runs these tests in a project where web calls db."""
    project = ProjectFolder(pytester.path)
    project.service("web", calls="db", run={"env": {"DATA": "${self.data}"}})
    project.service("db", run={"secrets": ["SAY"]})
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")

    def run(tests, *arguments):
        pytester.makepyfile(test_it=HELPERS + re.sub(r"(?m)^ {8}", "", tests))
        return pytester.runpytest_subprocess("-p", PLUGIN, *arguments)

    run.project = project
    return run


def test_a_run_that_uses_no_fixture_loads_nothing_else(suite, home):
    tests = """
        def test_it():
            import sys
            assert sorted(name for name in sys.modules if "envclone" in name) == ["envclone", "envclone.pytest_plugin"]
        """
    suite(tests).assert_outcomes(passed=1)
    assert not home.exists()


@pytest.mark.soak
def test_under_xdist_each_worker_has_a_clone_and_each_test_starts_from_the_seed(suite, pytester):
    tests = """
        @pytest.fixture(scope="session")
        def envclone_seed():
            def seed(clone):
                get(clone, "/echo")
                (files(clone) / "seeded").touch()
                pathlib.Path(f"{clone.name}.seeded").touch(exist_ok=False)
            return seed

        @pytest.mark.parametrize("number", range(4))
        def test_it(envclone_clone, number):
            assert get(envclone_clone, "/seen") == []
            assert os.listdir(files(envclone_clone)) == ["seeded"]
            get(envclone_clone, "/echo")
            (files(envclone_clone) / f"from {number}").touch()
        """
    suite(tests, "-p", "xdist.plugin", "-n", "2").assert_outcomes(passed=4)
    assert len(list(pytester.path.glob("*.seeded"))) == 2
    assert suite.project.json("ls")["clones"] == []


@pytest.mark.soak
def test_sharing_resets_and_faults_in_one_run(suite):
    tests = """
        def test_writes(envclone_session):
            get(envclone_session, "/echo")

        def test_reads(envclone_session):
            assert len(get(envclone_session, "/seen")) == 1

        def test_fires(envclone_clone, envclone_session, envclone_fault):
            assert envclone_clone is envclone_session
            assert get(envclone_clone, "/seen") == []
            with envclone_fault("error", "web -> db", status=503) as fault, pytest.raises(OSError, match="502"):
                get(envclone_clone, "/call")
            assert fault.fired == 1
            with pytest.raises(OSError, match="502"), envclone_fault("error", "web -> db", status=503):
                get(envclone_clone, "/call")
            assert get(envclone_clone, "/call")["next"]["ok"]

        def test_idle(envclone_fault):
            with envclone_fault("error", "web -> db", status=503):
                pass

        def test_unseen(envclone_fault):
            envclone_fault("latency", "web -> db", delay="1ms")
            with pytest.raises(ZeroDivisionError), envclone_fault("reset", "web -> db"):
                1 / 0

        def test_typo(request):
            with request.getfixturevalue("envclone_fault")("eror", "web -> db"):
                pass
        """
    result = suite(tests)
    result.assert_outcomes(passed=3, failed=3)
    result.stdout.fnmatch_lines(
        [
            "*_ test_idle _*",
            "envclone: the fault error on web -> db never fired*",
            "*_ test_unseen _*",
            "envclone: the fault latency on web -> db was never applied*",
            "envclone: the fault reset on web -> db never fired*",
            "*_ test_typo _*",
            "envclone: 'eror' is not a kind of fault*",
            "*Captured log of web (envclone)*",
        ]
    )


SEEDED_QUEUE = """
        import boto3

        def sqs(clone):
            keys = {name.lower(): clone.env[name] for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")}
            return boto3.client("sqs", "us-east-1", endpoint_url=clone.env["AWS_ENDPOINT_URL"], **keys)

        @pytest.fixture(scope="session")
        def envclone_seed():
            return lambda clone: sqs(clone).send_message(QueueUrl=clone.url("store.work"), MessageBody="seed")

        @pytest.mark.parametrize("number", range(2))
        def test_it(envclone_clone, number):
            queue, client = envclone_clone.url("store.work"), sqs(envclone_clone)
            found = client.receive_message(QueueUrl=queue, MaxNumberOfMessages=10, VisibilityTimeout=0)["Messages"]
            assert [message["Body"] for message in found] == ["seed"]
            client.send_message(QueueUrl=queue, MessageBody="more")
        """


@pytest.mark.soak
def test_a_clone_that_cannot_be_reset_is_replaced_and_seeded_again(suite, shared_cloud):
    suite.project.write("envclone.yaml", {"cloud": shared_cloud})
    suite.project.contract("store", provides={"work": {"aws": "sqs:queue"}})
    suite.project.write("pyproject.toml", '[tool.pytest.ini_options]\nenvclone_services = ["store"]')
    suite(SEEDED_QUEUE).assert_outcomes(passed=2)
    assert suite.project.json("ls")["clones"] == []


@pytest.mark.soak
def test_a_clone_that_has_ended_is_replaced_and_seeded_again(suite):
    tests = """
        @pytest.fixture(scope="session")
        def envclone_seed():
            return lambda clone: (get(clone, "/echo"), (files(clone) / "seeded").touch())

        @pytest.mark.parametrize("number", range(2))
        def test_it(envclone_clone, envclone_session, number):
            with envclone_clone:
                assert get(envclone_session, "/seen") == []
                (files(envclone_session) / "seeded").unlink()
        """
    suite(tests).assert_outcomes(passed=2)


@pytest.mark.soak
def test_no_new_clone_stands_in_for_a_reset_if_it_would_share_state(suite, pytester, images, docker_api):
    project = ProjectFolder(pytester.path / "live")
    project.write("data/file", "")
    app = {"image": images.busybox, "command": "sleep 600", "init": True, "volumes": ["./data:/data"]}
    project.write("compose.yaml", {"services": {"app": app}})
    tests = """
        @pytest.fixture(scope="session")
        def envclone_options():
            return {"live": True}

        def test_first(envclone_clone): pass
        def test_second(envclone_clone): pass
        def test_shared(envclone_session): pass
        """
    result = suite(tests, "--envclone-project=live")
    result.assert_outcomes(passed=2, errors=1)
    result.stdout.fnmatch_lines(["envclone: compose.yaml:*app writes to *data in place*", "*envclone_session"])


@pytest.mark.soak
def test_a_failure_has_the_logs_of_its_own_test_also_through_xdist(suite):
    tests = """
        def test_crash(envclone_clone):
            get(envclone_clone, "/exit")

        def test_after(envclone_clone):
            assert not get(envclone_clone, "/call")["ok"]

        def test_unrelated():
            assert False
        """
    result = suite(tests, "-p", "xdist.plugin", "-n", "1")
    result.assert_outcomes(failed=3)
    crash, after, unrelated = re.split(r"_+ test_\w+ _+", result.stdout.str())[1:]
    assert re.search(r"Captured log of web \(envclone\) -+\nlistening .*\nasked to exit", crash)
    assert re.search(r"Captured log of db \(envclone\) -+\nlistening \*\*\*\n", after)
    assert "asked to exit" not in after
    assert "(envclone)" not in unrelated


@pytest.mark.soak
def test_the_environment_leads_to_the_clone_and_away_from_your_account(suite, monkeypatch):
    suite.project.contract("store", provides={"work": {"aws": "sqs:queue"}})
    monkeypatch.setenv("AWS_PROFILE", "mine")
    monkeypatch.setenv("AWS_ENDPOINT_URL_SQS", "http://sqs.invalid")
    tests = """
        def test_inside(envclone_env):
            import boto3
            assert os.environ["AWS_ENDPOINT_URL"].startswith("http://127.0.0.1:")
            assert boto3.Session().client("sqs").list_queues()["QueueUrls"] == [envclone_env["ENVCLONE_STORE_WORK_URL"]]
            assert "ENVCLONE_WEB_API_URL" not in envclone_env

        def test_outside():
            assert os.environ["AWS_PROFILE"] == "mine"
        """
    suite(tests, "--envclone-services", "store").assert_outcomes(passed=2)


@pytest.mark.soak
def test_settings_name_a_project_and_a_snapshot(suite, pytester):
    (project := ProjectFolder(pytester.path / "my projéct")).service("web", run={"env": {"DATA": "${self.data}"}})
    with project.clone() as clone:
        project.run("exec", clone.name, "web", "--", "sh", "-c", 'touch "$DATA/kept"')
        clone.snapshot("seeded")
    pytester.makefile(".toml", pytest='[pytest]\nenvclone_project = "my projéct"\nenvclone_from = "seeded"')
    tests = """
        @pytest.mark.parametrize("number", range(2))
        def test_it(envclone_clone, number):
            (files(envclone_clone) / "kept").unlink()
        """
    suite(tests).assert_outcomes(passed=2)


def test_a_clone_that_cannot_start_is_one_plain_message(suite):
    result = suite("def test_it(envclone_clone): pass", "--envclone-services", "wbe")
    result.assert_outcomes(errors=1)
    result.stdout.fnmatch_lines(["envclone: *'wbe'*web*"])
    result.stdout.no_fnmatch_line("*InputError*")


@pytest.mark.soak
def test_a_seed_that_fails_shows_the_logs(suite):
    tests = """
        @pytest.fixture(scope="session")
        def envclone_seed():
            return lambda clone: get(clone, "/exit")

        def test_it(envclone_clone): pass
        """
    result = suite(tests)
    result.assert_outcomes(errors=1)
    result.stdout.fnmatch_lines(["*Captured log of web (envclone)*", "asked to exit"])


@pytest.mark.soak
def test_the_manual_runs_on_the_shop(suite):
    first, _, seed = re.findall(r"```python\n(.*?)```", (REPOSITORY / "docs/pytest.md").read_text(), re.DOTALL)
    suite.project.write("conftest.py", f"import httpx, pytest\n{seed}")
    suite.project.write("test_manual.py", first)
    suite("", "--envclone-project", REPOSITORY).assert_outcomes(passed=1)
