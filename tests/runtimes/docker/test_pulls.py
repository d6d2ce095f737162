import json
import os
import signal
import threading

import pytest

from envclone.ledger.home import Home
from envclone.model.container import Build
from envclone.model.errors import CloneError
from envclone.runtimes.containers.references import familiar
from envclone.runtimes.docker.images import present_images
from envclone.runtimes.docker.marks import Marks
from tests.runtimes.docker.engine_rig import IMAGE_LINE, program, real_engine, service, supply
from tests.runtimes.docker.registry import AUTH, FOREIGN, PASSWORD, USER, running_registry


@pytest.fixture
def engine(images):
    return real_engine()


@pytest.fixture
def configure(engine, tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    return lambda **config: (tmp_path / "config.json").write_text(json.dumps(config))


@pytest.fixture
def registry(engine, configure):
    with running_registry(engine.api.version()["Arch"]) as registry:
        configure(auths={registry.address: {"auth": AUTH}, "other.test": {"auth": ""}})
        yield registry
    for image in engine.api.images():
        if any(name.startswith(f"{registry.address}/") for name in image["RepoDigests"] or ()):
            engine.api.remove_image(image["Id"], force=True)


def edition(image):
    return image.config["Labels"]["edition"]


def test_spellings_of_one_name():
    assert familiar("redis") == familiar("docker.io/library/redis:latest") != familiar("redis:7")
    assert familiar("a.test:5000/b") == "a.test:5000/b:latest"
    assert familiar("redis:7@sha256:ab") == "redis@sha256:ab"


def test_what_is_present(engine, images, tmp_path):
    containers = {
        "plain": service(image=images.busybox),
        "absent": service(image="envclone-test/absent"),
        "not a name": service(image="No Name?"),
        "always": service(image=images.busybox, pull_policy="always"),
        "other platform": service(image=images.busybox, platform="linux/s390x"),
        "builder": service(image=images.redis, build=Build(tmp_path)),
        "built by another": service(image=f"docker.io/{images.redis}:latest"),
    }
    assert list(present_images(engine, containers)) == ["plain"]


def test_one_pull_with_progress_serves_all(engine, registry):
    registry.publish(2_400_000)
    wanted = service(image=f"{registry.address}/private/slow:1")
    found, told = supply(engine, a=wanted, b=wanted)
    assert edition(found["a"]) == edition(found["b"]) == registry.edition
    assert [text for _, text, _ in told if text.startswith("pulling")] == [f"pulling {wanted.image}"]
    assert any(" of 2.4 MB of " in text for _, text, _ in told)
    assert told[-1][2]
    assert supply(engine, a=wanted) == ({"a": found["a"]}, [])


def test_one_name_for_two_platforms(engine, registry):
    for architecture in (registry.architecture, FOREIGN, registry.architecture):
        platform = f"linux/{architecture}"
        image = supply(engine, a=service(image=f"{registry.address}/both", platform=platform))[0]["a"]
        assert image.config["Labels"]["architecture"] == architecture
        container = engine.api.create_container(image.id, ["none"], platform=platform)["Id"]
        labels = engine.api.inspect_container(container)["Config"]["Labels"]
        engine.api.remove_container(container)
        assert labels["architecture"] == architecture


def test_policies(engine, registry, home):
    def is_newest(policy):
        found, _ = supply(engine, a=service(image=f"{registry.address}/app", pull_policy=policy))
        return edition(found["a"]) == registry.edition

    with pytest.raises(CloneError, match="pull_policy is never"):
        is_newest("never")
    assert is_newest("missing")
    registry.publish()
    assert not any(map(is_newest, (None, "missing", "if_not_present", "never", "daily", "every_1h30m")))
    for mark in Marks(Home(home), engine.endpoint).pulls.iterdir():
        os.utime(mark, (0, mark.stat().st_mtime - 2 * 86400))
    assert not is_newest("weekly")
    assert is_newest("daily")
    registry.publish()
    assert is_newest("always")


def test_credential_helper(engine, registry, configure, tmp_path, monkeypatch):
    wanted = service(image=f"{registry.address}/private/app")
    configure(credHelpers={registry.address: "test"})
    with pytest.raises(
        CloneError, match=rf"`docker login {registry.address}` \(docker-credential-test, .* not installed"
    ):
        supply(engine, a=wanted)
    program(tmp_path, "docker-credential-test", f"""echo '{{"Username": "{USER}", "Secret": "{PASSWORD}"}}'""")
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    assert edition(supply(engine, a=wanted)[0]["a"]) == registry.edition


FAILURES = {
    "no such tag": ("app:absent", None, "check the name and the tag"),
    "not a name": ("App", None, "correct the name"),
    "other platform": ("app", "linux/s390x", "set `platform`"),
}


@pytest.mark.parametrize(("name", "platform", "remedy"), FAILURES.values(), ids=FAILURES.keys())
def test_failure(engine, registry, name, platform, remedy):
    with pytest.raises(CloneError, match=f"web: cannot pull .*; {remedy}") as raised:
        supply(engine, web=service(image=f"{registry.address}/{name}", platform=platform))
    assert [problem.location for problem in raised.value.problems] == [IMAGE_LINE]


def test_an_interrupt_ends_the_download(engine, registry):
    def interrupt():
        if registry.stalled.wait(60):
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=interrupt, daemon=True).start()
    try:
        with pytest.raises(KeyboardInterrupt):
            supply(engine, a=service(image=f"{registry.address}/stalling"))
    finally:
        signal.signal(signal.SIGINT, before)
    assert registry.abandoned.wait(60)
