"""Building through the engine's API alone. BuildKit does the work, but has no session in which to ask for anything."""

import base64
import io
import json
import os
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from docker.errors import APIError
from docker.utils.proxy import ProxyConfig

from envclone.runtimes.docker.builds.job import BuildError, Job, Transcript
from envclone.runtimes.docker.endpoint import user_config
from envclone.runtimes.docker.engine import Engine, explain
from envclone.runtimes.docker.marks import Marks
from envclone.runtimes.docker.pulls import failure_in
from envclone.runtimes.docker.tasks import Tasks

ADDED_DOCKERFILE = ".envclone.Dockerfile"
# Fields of BuildKit's StatusResponse, of a Vertex, and of a VertexLog.
VERTEXES, LOGS = 1, 3
NAME, STARTED = 3, 5
MESSAGE = 4


def build_by_engine(engine: Engine, job: Job, marks: Marks, tasks: Tasks, transcript: Transcript) -> None:
    with tempfile.TemporaryFile() as archive:
        dockerfile = _pack(job, marks, tasks, archive)
        archive.seek(0)
        query, headers = _query(job, dockerfile), {"Content-Type": "application/x-tar"}
        try:
            response = engine.api.call(
                "POST", "/build", params=query, data=archive, headers=headers, stream=True, timeout=None
            )
        except APIError as error:
            transcript.line(explain(error))
            raise transcript.failure() from None
    for event in tasks.events(response):
        if failure := failure_in(event):
            transcript.line(failure)
            if "no active session" in failure:
                transcript.line("This build needs buildx; install Docker's buildx plugin.")
            raise transcript.failure()
        if event.get("id") == "moby.buildkit.trace":
            _note_status(base64.b64decode(event.get("aux") or ""), transcript)


def _query(job: Job, dockerfile: str) -> dict[str, Any]:
    build = job.recipe.build
    # The docker command gives these to a build too. They do not stay in the image.
    settings: Any = (user_config(os.environ).get("proxies") or {}).get("default") or {}
    return {
        "version": "2",
        "t": job.tag,
        "dockerfile": dockerfile,
        "buildargs": json.dumps({**ProxyConfig.from_dict(settings).get_environment(), **build.args}),
        "labels": json.dumps(job.labels),
        "target": build.target,
        "platform": job.recipe.platform,
        "networkmode": build.network,
        "shmsize": build.shm_size,
        "nocache": build.no_cache or None,
        "extrahosts": [f"{name}:{address}" for name, address in build.extra_hosts],
    }


def _pack(job: Job, marks: Marks, tasks: Tasks, archive: IO[bytes]) -> str:
    """Returns the name that the Dockerfile has in the archive."""
    context, dockerfile = job.recipe.context, None
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for path, entry in context.entries(marks):
            tasks.check()
            try:
                if entry.is_dir(follow_symlinks=False):
                    os.scandir(entry.path).close()
                tar.add(entry.path, path, recursive=False, filter=_owned_by_root)
            except PermissionError:
                raise BuildError(f"cannot read {entry.path}, in the build context; add it to .dockerignore") from None
            if job.is_as_written and context.folder / path == job.recipe.file and not entry.is_symlink():
                dockerfile = Path(path)
        if dockerfile is None:
            added, text = tarfile.TarInfo(ADDED_DOCKERFILE), os.fsencode(job.dockerfile)
            added.size = len(text)
            tar.addfile(added, io.BytesIO(text))
    return str(dockerfile or ADDED_DOCKERFILE)


def _owned_by_root(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    entry.uid = entry.gid = 0
    entry.uname = entry.gname = ""
    entry.mtime = int(entry.mtime)
    return entry


def _note_status(status: bytes, transcript: Transcript) -> None:
    for number, content in _fields(status):
        fields = dict(_fields(content)) if number in (VERTEXES, LOGS) else {}
        if number == VERTEXES and STARTED in fields:
            transcript.step(fields.get(NAME, b"").decode(errors="replace"))
        elif number == LOGS:
            transcript.output(fields.get(MESSAGE, b"").decode(errors="replace"))


def _fields(message: bytes) -> Iterator[tuple[int, bytes]]:
    """The texts and messages in a protobuf message. These three fields are not worth a dependency."""
    stream = io.BytesIO(message)
    while key := _varint(stream):
        if key & 7 == 2:
            yield key >> 3, stream.read(_varint(stream))
        elif key & 7 == 0:
            _varint(stream)
        else:
            stream.read(8 if key & 7 == 1 else 4)


def _varint(stream: IO[bytes]) -> int:
    value = shift = 0
    while byte := stream.read(1):
        value |= (byte[0] & 0x7F) << shift
        shift += 7
        if byte[0] < 0x80:
            break
    return value
