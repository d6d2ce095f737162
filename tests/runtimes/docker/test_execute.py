import os
import pty
import signal
import subprocess
import termios
from contextlib import contextmanager

import pytest
from docker.types import Mount

from envclone.runtimes.containers.execute import exec_launch
from envclone.runtimes.docker.endpoint import find_endpoint
from tests.support.leaks import eventually

PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}


@contextmanager
def running(api, image, **settings):
    config = api.create_host_config(network_mode="none", **settings)
    container = api.create_container(image, ["sleep", "600"], user="1234", host_config=config)["Id"]
    try:
        api.start(container)
        yield container
    finally:
        api.remove_container(container, force=True, v=True)


@pytest.fixture(scope="module")
def container(docker_api, images):
    with running(docker_api, images.busybox) as container:
        yield container


def start(container, *arguments, variables=None, files=None, streams=PIPES):
    place = {"runtime": "docker", "engine": find_endpoint(os.environ).to_text(), "container": container}
    command, environment = exec_launch(place, arguments, variables or {}, files or {})
    return subprocess.Popen(command, env=environment, **streams)


def run(*arguments, data=b"", **options):
    process = start(*arguments, **options)
    return (*process.communicate(data), process.returncode)


def test_streams_variables_files_and_code(container, tmp_path):
    (tmp_path / "private").write_text("copied\n")
    (tmp_path / "private").chmod(0o600)
    script, data = 'cat /new/folder/file - && echo "$WORD" >&2; exit 7', os.urandom(3_000_000)
    options = {"variables": {"WORD": "a secret\né"}, "files": {"/new/folder/file": tmp_path / "private"}}
    process = start(container, "sh", "-c", script, **options)
    assert process.communicate(data) == (b"copied\n" + data, "a secret\né\n".encode())
    assert process.returncode == 7
    assert "secret" not in " ".join(process.args)


def test_input_that_is_never_read(container):
    assert run(container, "echo", "done", data=bytes(3_000_000)) == (b"done\n", b"", 0)


def test_files_with_a_read_only_root(docker_api, images, tmp_path):
    (tmp_path / "file").write_text("x")
    files = dict.fromkeys(("/memory/a/file", "/volume/a/file", "/file"), tmp_path / "file")
    settings = {"read_only": True, "tmpfs": {"/memory": ""}, "mounts": [Mount("/volume", None)]}
    with running(docker_api, images.busybox, **settings) as container:
        output, errors, code = run(container, "cat", "/memory/a/file", "/volume/a/file", files=files)
        docker_api.kill(container)
        docker_api.wait(container)
        assert run(container, "true") == (b"", f"envclone: the container {container} is not running\n".encode(), 125)
    assert (output, code) == (b"xx", 0)
    assert errors == b"envclone: warning: /file is missing in the container, since it cannot be written there\n"
    assert run(container, "true")[2] == 125


@pytest.mark.parametrize(
    ("program", "reason", "code"),
    [
        ("absent", "the container has no such command", 127),
        ("/bin/absent", "the container has no such command", 127),
        ("/bin", "permission denied", 126),
    ],
)
def test_a_command_that_cannot_start(container, program, reason, code):
    assert run(container, program) == (b"", f"envclone: cannot run {program!r}: {reason}\n".encode(), code)


def is_running(api, container, word):
    return any(word in process[-1] for process in api.top(container)["Processes"])


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_ends_what_was_started_and_no_more(docker_api, container, number):
    script = "trap 'echo told; exit' TERM INT; (trap '' TERM INT; echo up; exec env -i sleep 777) & wait"
    with start(container, "sh", "-c", script) as process:
        assert process.stdout.readline() == b"up\n"
        process.send_signal(number)
        assert (process.stdout.read(), process.wait()) == (b"told\n", 128 + number)
    assert eventually(lambda: not is_running(docker_api, container, "777"))
    assert is_running(docker_api, container, "600")


def test_a_closed_pipe_ends_the_command(docker_api, container):
    with start(container, "yes", "888") as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.wait() == 128 + signal.SIGPIPE
    assert eventually(lambda: not is_running(docker_api, container, "888"))


def test_terminal(container):
    near, far = pty.openpty()
    termios.tcsetwinsize(far, (31, 91))
    before = termios.tcgetattr(far)
    script = (
        'for size in "31 91" "32 92"; do until [ "$(stty size)" = "$size" ]; do :; done; echo "is $size"; done; cat'
    )
    with (
        start(container, "sh", "-c", script, streams=dict.fromkeys(PIPES, far)) as process,
        os.fdopen(near, "rb") as screen,
    ):
        assert b"is 31 91\r\n" in iter(screen.readline, b"")
        termios.tcsetwinsize(far, (32, 92))
        process.send_signal(signal.SIGWINCH)
        assert b"is 32 92\r\n" in iter(screen.readline, b"")
        os.write(near, b"\x03")
        assert process.wait() == 130
        assert termios.tcgetattr(far) == before
    os.close(far)
