"""A pod that holds volumes, which outlast the pods that use them. Those run on its node, and mount parts of it."""

import asyncio
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from contextlib import closing, suppress
from pathlib import Path

from envclone.graph.cluster_plan import ClusterPlan
from envclone.hub.tunnel.remote import printable
from envclone.runtimes.containers.background import in_thread, shared
from envclone.runtimes.containers.files.archive import TOP
from envclone.runtimes.containers.image import Image
from envclone.runtimes.containers.terminal import NotStartedError
from envclone.runtimes.kubernetes import specs
from envclone.runtimes.kubernetes.cluster import CONFLICT, ApiError, Json
from envclone.runtimes.kubernetes.exec_stream import STDOUT, ExecStream, run_program
from envclone.runtimes.kubernetes.pods import Pod, Pods
from envclone.runtimes.protocol import StartError
from envclone.runtimes.tools.programs.porter import LENGTH

VOLUME, STORE = "store", "/store"
KUBELET_FOLDER = "/var/lib/kubelet/pods/{}/volumes/kubernetes.io~empty-dir/" + VOLUME
FIRST_PAUSE, GROWTH, RETRY_SECONDS = 0.08, 1.1, 5.0
CAPABILITIES = ("CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID")


class Depot:
    """Its methods block, and raise OSError."""

    def __init__(self, pod: Pod, claim: str | None) -> None:
        self.pod, self._claim = pod, claim

    @classmethod
    async def open(cls, pods: Pods, name: str, image: Image, plan: ClusterPlan) -> "Depot":
        """Raises StartError and OSError."""
        claim = await in_thread(_claim, pods, name, plan)
        volume = {"persistentVolumeClaim": {"claimName": claim}} if claim else {"emptyDir": {}}
        container = specs.idle(image, CAPABILITIES) | specs.small()
        container["volumeMounts"] = [{"name": VOLUME, "mountPath": STORE}]
        try:
            pod = await pods.make(name, "depot", specs.pod_spec(container, volumes=[{"name": VOLUME, **volume}]))
            await (depot := cls(pod, claim))._answering()
        except StartError as error:
            raise StartError(f"has volumes, and the pod that holds them {error}") from None
        return depot

    async def _answering(self) -> None:
        """The cluster says that a pod runs up to a second after it does, and every pod with a volume waits for this."""
        starting, pause = shared(self.pod.started(lambda news: None)), FIRST_PAUSE
        try:
            while not (await asyncio.wait([starting], timeout=(pause := pause * GROWTH)))[0]:
                with suppress(OSError):
                    if self.pod.node:
                        return await in_thread(self.clear, [])
            starting.result()
        finally:
            starting.cancel()

    @property
    def volume(self) -> Json:
        """As other pods name it. With no claim, that is the depot's own folder on the node, which goes when it does."""
        if self._claim:
            return {"name": VOLUME, "persistentVolumeClaim": {"claimName": self._claim}}
        folder = KUBELET_FOLDER.format(self.pod.latest["metadata"]["uid"])
        return {"name": VOLUME, "hostPath": {"path": folder, "type": "Directory"}}

    def fill(self, folder: str, archive: Iterable[bytes]) -> None:
        with closing(self._porter("fill", f"{STORE}/{folder}")) as stream:
            with suppress(ConnectionError):  # What it says on ending is the better account.
                for chunk in filter(None, archive):
                    stream.send(len(chunk).to_bytes(LENGTH, "big") + chunk)
                stream.send(bytes(LENGTH))
            _require_success(stream)

    def save(self, folder: str, file: Path) -> int:
        """Returns the size of the archive."""
        file.touch(mode=0o600)
        with closing(self._porter("read", f"{STORE}/{folder}", TOP)) as stream, file.open("wb") as saved:
            for piece in _pieces(stream):
                saved.write(piece)
            stream.end_input()
            return saved.tell()

    def clear(self, folders: Iterable[str]) -> None:
        with closing(self._porter("clear", *(f"{STORE}/{folder}" for folder in folders))) as stream:
            _require_success(stream)

    def _porter(self, *arguments: str) -> ExecStream:
        return run_program(self.pod.namespace.cluster, self.pod.path, specs.MAIN, "porter", *arguments)


class Depots:
    """A clone's. Each is opened when it is first needed, and again if it has been lost."""

    def __init__(self, pods: Pods, plan: ClusterPlan, image: Callable[[], Image]) -> None:
        self._pods, self._plan, self._image = pods, plan, image
        self._opened: dict[int, asyncio.Task[Depot]] = {}

    async def numbered(self, number: int) -> Depot:
        known = self._opened.get(number)
        if known is None or (known.done() and (known.exception() or known.result().pod.has_ended)):
            self._opened[number] = shared(Depot.open(self._pods, f"envclone-depot-{number}", self._image(), self._plan))
        return await asyncio.shield(self._opened[number])


async def clear_after(pods: list[Pod], folders: Mapping[Depot, Set[str]]) -> None:
    """Remove the pods, and then the folders that they wrote to."""
    while any(await asyncio.gather(*(pod.remove() for pod in pods), return_exceptions=True)):
        await asyncio.sleep(RETRY_SECONDS)
    for depot, those in folders.items():
        with suppress(OSError):
            await in_thread(depot.clear, those)


def _claim(pods: Pods, name: str, plan: ClusterPlan) -> str | None:
    """None on a cluster that has no storage to give. A dry run tells that, with no right to list its classes."""
    namespace = pods.namespace
    spec: Json = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": str(plan.storage_bytes)}}}
    if plan.storage_class:
        spec["storageClassName"] = plan.storage_class
    body = {"metadata": {"name": name}, "spec": spec}
    try:
        tried = namespace.cluster.call("POST", namespace.path("persistentvolumeclaims"), body, {"dryRun": "All"})
    except ApiError as error:
        if error.status != CONFLICT:
            raise
        return name  # That of a depot which was evicted.
    if not tried["spec"].get("storageClassName"):
        return None
    namespace.add("persistentvolumeclaims", name, spec=spec)
    return name


def _require_success(stream: ExecStream) -> None:
    try:
        code, said = stream.result()
    except NotStartedError as error:
        raise OSError(printable(error)) from None
    if code:
        raise OSError(printable(said.decode(errors="replace").strip().rpartition("\n")[2] or f"exit code {code}"))


def _pieces(stream: ExecStream) -> Iterator[bytes]:
    unread, said = bytearray(), b""
    for number, data in stream.output():
        if number != STDOUT:
            said = (said + data)[-1000:]
            continue
        unread += data
        while len(unread) >= LENGTH and len(unread) >= (end := LENGTH + int.from_bytes(unread[:LENGTH], "big")):
            if end == LENGTH:
                return
            yield bytes(unread[LENGTH:end])
            del unread[:end]
    raise OSError(printable(said.decode(errors="replace").strip()) or "its archive was cut short")
