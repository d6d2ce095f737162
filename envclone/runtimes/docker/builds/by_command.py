"""Building with the docker command, which can hold a BuildKit session: secrets, ssh, logins, and only needed files."""

import os
import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from docker.utils import version_lt

from envclone.runtimes.docker.builds.job import Job, Transcript
from envclone.runtimes.docker.builds.programs import run_guarded
from envclone.runtimes.docker.endpoint import Endpoint, config_folder
from envclone.runtimes.docker.engine import OLDEST_API, Engine
from envclone.runtimes.docker.tasks import Tasks

_REDIRECTING = re.compile(
    r"DOCKER_(HOST|CONTEXT|TLS|TLS_VERIFY|CERT_PATH|API_VERSION|DEFAULT_PLATFORM|BUILDKIT)|BUILDX_BUILDER|BUILDKIT_HOST"
)
_STEERING = re.compile(
    rf"{_REDIRECTING.pattern}|PATH|HOME|TMPDIR|SSH_AUTH_SOCK|DOCKER_CONFIG|(LD|DYLD|XDG|BUILDX|SSL_CERT)_\w+"
)
"""Variables that would change the command itself. They hold paths and switches, not secrets."""
_NOISE = re.compile(r"#\d+ (sha256:|DONE|CACHED|transferring|\[internal\]|building with)|View build details")


@dataclass(frozen=True)
class Command:
    words: tuple[str, ...]
    is_buildx: bool


def find_command(engine: Engine) -> Command | None:
    dockers = list(_on_path("docker"))
    for words in (*((docker, "buildx") for docker in dockers), *((alone,) for alone in _on_path("docker-buildx"))):
        if "buildx" in _output(*words, "version"):
            # The user's chosen builder may be elsewhere, and would not see the engine's images.
            return Command((*words, "build", "--builder=default", "--load"), is_buildx=True)
    if not version_lt(OLDEST_API, engine.oldest_api):
        for docker in dockers:
            # Later ones leave BuildKit to buildx.
            if _output(docker, "--version").startswith("Docker version 20."):
                return Command((docker, "build"), is_buildx=False)
    return None


def build_by_command(
    command: Command, endpoint: Endpoint, job: Job, alias: Path, tasks: Tasks, transcript: Transcript
) -> None:
    environment = _environment(endpoint)
    words = [*command.words, *_options(job), *_private_options(job, environment), str(alias)]

    def note(line: str) -> None:
        transcript.step(line.partition(" ")[2])
        if not _NOISE.match(line):
            transcript.line(line)

    if not run_guarded(words, environment, job.recipe.context.folder, tasks, note):
        raise transcript.failure()


def _on_path(name: str) -> Iterator[str]:
    files = dict.fromkeys(Path(os.path.realpath(folder), name) for folder in os.get_exec_path())
    return (str(file) for file in files if os.access(file, os.X_OK))


def _output(*words: str) -> str:
    try:
        done = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, timeout=30, check=True)
    except (OSError, subprocess.SubprocessError):
        return ""
    return done.stdout.decode(errors="replace")


def _environment(endpoint: Endpoint) -> dict[str, str]:
    environment = {name: value for name, value in os.environ.items() if not _REDIRECTING.fullmatch(name)}
    environment |= {
        "DOCKER_HOST": endpoint.host,
        "DOCKER_CONFIG": str(config_folder(os.environ)),
        "DOCKER_BUILDKIT": "1",
        # They would give the same content a new id each time.
        "BUILDX_NO_DEFAULT_ATTESTATIONS": "1",
    }
    if endpoint.tls:
        environment["DOCKER_TLS_VERIFY" if endpoint.verify else "DOCKER_TLS"] = "1"
        if file := endpoint.authority or endpoint.certificate:
            environment["DOCKER_CERT_PATH"] = str(Path(file).parent)
    return environment


def _options(job: Job) -> Iterator[str]:
    build = job.recipe.build
    single = {
        "progress": "plain",
        "tag": job.tag,
        "file": _written_dockerfile(job),
        "target": build.target,
        "platform": job.recipe.platform,
        "network": build.network,
        "shm-size": build.shm_size,
        "no-cache": build.no_cache,
    }
    yield from (f"--{name}={value}" for name, value in single.items() if value)
    yield from (f"--label={name}={value}" for name, value in job.labels.items())
    yield from (f"--build-context={name}={source}" for name, source in job.contexts.items())
    yield from (f"--add-host={name}:{address}" for name, address in build.extra_hosts)
    yield from (f"--cache-from={source}" for source in build.cache_from)
    yield from (f"--ssh={agent}" for agent in build.ssh)


def _private_options(job: Job, environment: dict[str, str]) -> list[str]:
    """Options whose values go into the environment, where other users cannot read them."""
    options = []
    for name, value in job.recipe.build.args.items():
        if _STEERING.fullmatch(name):
            options.append(f"--build-arg={name}={value}")
        else:
            environment[name] = value
            options.append(f"--build-arg={name}")
    for number, secret in enumerate(job.recipe.build.secrets):
        variable = f"ENVCLONE_BUILD_SECRET_{number}"
        if not secret.file:
            environment[variable] = secret.text or ""
        fields = (f"id={secret.target}", f"src={secret.file}" if secret.file else f"env={variable}")
        options.append("--secret=" + ",".join('"{}"'.format(field.replace('"', '""')) for field in fields))
    return options


def _written_dockerfile(job: Job) -> Path:
    """The text that is in the key. The user's file may have changed, or look unchanged to BuildKit."""
    job.scratch.mkdir(exist_ok=True)
    # An empty file would give way to the context's own.
    (job.scratch / "Dockerfile.dockerignore").write_bytes(os.fsencode(f"{job.recipe.context.ignore}\n"))
    file = job.scratch / "Dockerfile"
    file.write_bytes(os.fsencode(job.dockerfile))
    return file
