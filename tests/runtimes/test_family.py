"""Each sign by which a process is known to be ours is enough alone. On macOS and in `gc`, they are all there is."""

import os
import signal
import subprocess
import sys

import pytest

from envclone.runtimes.process import family, identity, table
from tests.support.leaks import eventually, is_alive

# Starts `sleep` in the ways that its arguments name, prints its pid, and stays if it is told to.
PARENT = """
import subprocess, sys, time
log, *ways = sys.argv[1:]
output = open(log, "a") if "log" in ways else subprocess.DEVNULL
go_between = "exec sleep 60" if "parent" in ways else "sleep 60 & echo $! >&0"
child = subprocess.Popen(
    ["/bin/sh", "-c", go_between], stdin=1, stdout=output, stderr=output, start_new_session="group" not in ways,
    env={"PATH": "/bin:/usr/bin", "ENVCLONE_MARK": "ours/web/1" if "mark" in ways else "ours-not"},
)
print(child.pid, flush=True) if "parent" in ways else child.wait()
print("started", flush=True)
time.sleep(60)
"""


@pytest.fixture(params=["this system", "without /proc"])
def _system(request, monkeypatch):
    if request.param == "without /proc":
        monkeypatch.setattr(identity, "_linux_start", identity._portable_start)
        monkeypatch.setattr(family, "process_table", table.from_psutil)


@pytest.mark.usefixtures("_system")
@pytest.mark.parametrize("sign", ["parent", "group", "mark", "log", "none"])
def test_only_a_process_with_a_sign_is_ended(tmp_path, sign):
    log = tmp_path / "web.log"
    command = [sys.executable, "-c", PARENT, log, sign]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, start_new_session=True) as parent:
        pid, _ = int(parent.stdout.readline()), parent.stdout.readline()
        try:
            assert not family.Family("ours", [identity.identify(parent.pid)], tmp_path).end(signal.SIGTERM, 1)
            assert parent.wait() == -signal.SIGTERM
            assert is_alive(pid) == (sign == "none")
        finally:
            if is_alive(pid):
                os.kill(pid, signal.SIGKILL)
                assert eventually(lambda: not is_alive(pid))


@pytest.mark.usefixtures("_system")
def test_a_pid_that_was_used_again_and_a_reader_of_the_log_are_left_alone(tmp_path):
    log = tmp_path / "web.log"
    log.touch()
    with log.open() as reading, subprocess.Popen(["sleep", "60"], stdin=reading, start_new_session=True) as stranger:
        family.Family("ours", [f"{stranger.pid}:1"], tmp_path).end(signal.SIGKILL, 0)
        assert stranger.poll() is None
        stranger.kill()
