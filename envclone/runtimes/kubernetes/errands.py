"""Short pods of a service's image, for what an engine would read out of the image itself."""

from envclone.hub.tunnel.remote import printable
from envclone.runtimes.containers.background import in_thread
from envclone.runtimes.containers.image import Image
from envclone.runtimes.kubernetes import specs
from envclone.runtimes.kubernetes.cluster import Json
from envclone.runtimes.kubernetes.depot import VOLUME, Depot
from envclone.runtimes.kubernetes.logs import whole_log
from envclone.runtimes.kubernetes.pods import NOT_STARTED, Pods
from envclone.runtimes.protocol import StartError

OWN, GROUP = 2, 3
"""Columns of /etc/passwd."""
NO_SUCH_COMMAND = 127
SEEDED = "/envclone-volume"
_SEED = f'chmod 777 {SEEDED}; [ ! -d "$1" ] || cp -a "$1/." {SEEDED}'


async def seed(pods: Pods, image: Image, depot: Depot, folder: str, target: str) -> bool:
    """Make a volume of what the image has at its target, with its owner. False if the image has no shell or `cp`."""
    container = {"volumeMounts": [{"name": VOLUME, "mountPath": SEEDED, "subPath": folder}]}
    place = {"volumes": [depot.volume], **specs.on_node(str(depot.pod.node))}
    return await _run(pods, image, ["sh", "-c", _SEED, "sh", target], container, place) is not None


async def numbers_of(pods: Pods, image: Image, user: str) -> tuple[int, int | None]:
    """A pod takes its user and group only as numbers. Raises StartError."""
    name, _, group = user.partition(":")
    name, group = ("0" if part == "root" else part for part in (name, group))
    if name.isdecimal() and (group.isdecimal() or not group):
        return int(name), int(group) if group else None
    script = "cat /etc/passwd; echo; echo =; cat /etc/group"
    users, _, groups = (await _run(pods, image, ["sh", "-c", script], {}, {}) or "").partition("\n=\n")
    found = _number_in(users, name), _number_in(groups, group) if group else _number_in(users, name, GROUP)
    if found[0] is None or (group and found[1] is None):
        raise StartError(f"runs as {user!r}, which could not be found in its image; write `user` as a number")
    return found[0], found[1]


def _number_in(table: str, name: str, column: int = OWN) -> int | None:
    rows = (line.split(":") for line in table.splitlines())
    text = next((row[column] for row in rows if row[0] == name and len(row) > column), name)
    return int(text) if text.isdecimal() else None


async def _run(pods: Pods, image: Image, command: list[str], container: Json, place: Json) -> str | None:
    """Its output, or None if the image lacks what it takes. Raises StartError."""
    container |= specs.of_image(image) | specs.small()
    container |= {"command": specs.literal(command), "workingDir": "/", "securityContext": {"runAsUser": 0}}
    pod = await pods.make("envclone-errand", "errand", specs.pod_spec(container, **place))
    try:
        await pod.started(lambda news: None)
        await pod.until(lambda: pod.has_ended)
        code, output = (pod.ending or {}).get("exitCode"), await in_thread(whole_log, pod)
        if code not in (0, NO_SUCH_COMMAND):
            said = printable(output.decode(errors="replace").strip().rpartition("\n")[2])
            raise StartError(f"needs files of its image, and the pod that reads them {pod.mishap or f'failed: {said}'}")
        return None if code else output.decode(errors="replace")
    except StartError:
        if (pod.ending or {}).get("reason") not in NOT_STARTED:
            raise
        return None
    finally:
        pod.discard()
