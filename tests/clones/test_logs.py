import sys

import pytest

from envclone.clones import logs
from tests.support.leaks import eventually


def test_a_large_log_keeps_its_last_whole_lines_and_its_follower(tmp_path, monkeypatch):
    monkeypatch.setattr(logs, "LARGEST_LOG", 1000)
    monkeypatch.setattr(logs, "KEPT_OF_LOG", 25)
    log = tmp_path / "log"
    follower = (line for _, line in logs.read_logs({"": log}, None, lambda: True))
    with log.open("ab", buffering=0) as service:
        service.write(b"".join(b"line %04d\n" % number for number in range(200)))
        assert [next(follower) for _ in range(200)][-1] == "line 0199"
        service.write(b"half a ")
        logs.cut_if_large(log)
        service.write(b"line\n")
    assert log.read_bytes() == logs.CUT_NOTE + b"line 0199\nhalf a line\n"
    assert next(follower) == "half a line"


@pytest.mark.soak
def test_the_keeper_cuts_the_log_of_a_service_that_prints_too_much(project, home):
    project.service(
        "web", run={"command": f"yes | head -c {logs.LARGEST_LOG + 2}; exec {sys.executable} -S service.py"}
    )
    with project.clone():
        (log,) = home.glob("clones/*/logs/web.1.log")
        assert eventually(lambda: 0 < log.stat().st_size < 2 * logs.KEPT_OF_LOG)


def test_the_logs_of_a_clone_that_is_starting_are_shown_and_masked(project, home):
    project.service("web", run={"command": "echo waiting with $KEY; exec sleep 60", "secrets": ["KEY"]})
    with project.start("up", "--name", "slow") as up:
        try:
            assert eventually(lambda: any(log.read_text() for log in home.glob("clones/*/logs/web.1.log")))
            assert project.run("logs", "slow", "web").stdout == "waiting with ***\n"
        finally:
            up.terminate()
            up.communicate()
