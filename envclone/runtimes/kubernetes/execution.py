"""Running a user's command in a replica's pod."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from envclone.model.errors import CloneError, EnvcloneError
from envclone.runtimes.containers.marks import END_MARKED
from envclone.runtimes.containers.terminal import OUR_FAILURE, relay, say
from envclone.runtimes.kubernetes.cluster import Cluster
from envclone.runtimes.kubernetes.exec_stream import ExecStream, start_with_settings, write_file
from envclone.runtimes.kubernetes.locator import Locator
from envclone.runtimes.kubernetes.namespace import Namespace, is_going
from envclone.runtimes.kubernetes.specs import REPLICA_LABEL


def execute(
    place: Mapping[str, str], arguments: Sequence[str], variables: Mapping[str, str], files: Mapping[str, Path]
) -> int:
    try:
        with Cluster(Locator.from_text(place["cluster"]), Path(place["private"])) as cluster:
            pod = _pod_of(Namespace(cluster, place["clone"]), place["container"])
            for target, file in files.items():
                if not write_file(cluster, pod, target, file.read_bytes(), "022"):
                    say(f"warning: {target} is missing in the container, since it cannot be written there")
            return relay(arguments[0], variables, partial(_start, cluster, pod, arguments), partial(_end, cluster, pod))
    except EnvcloneError as error:
        say(str(error))
    except OSError as error:
        say(f"cannot run a command in {place['container']}: {error}")
    return OUR_FAILURE


def _pod_of(namespace: Namespace, replica: str) -> str:
    """Each start of a replica is another pod."""
    for pod in namespace.cluster.every(namespace.path("pods"), labelSelector=f"{REPLICA_LABEL}={replica}"):
        if pod["status"].get("phase") == "Running" and not is_going(pod):
            return namespace.path("pods", pod["metadata"]["name"])
    raise CloneError(f"the container {replica} is not running")


def _start(
    cluster: Cluster, pod: str, arguments: Sequence[str], variables: Mapping[str, str], is_tty: bool
) -> ExecStream:
    if stream := start_with_settings(cluster, pod, arguments, variables, is_tty=is_tty):
        return stream
    say("warning: the image has no shell, so the command has only the service's own variables")
    return ExecStream(cluster, pod, arguments, is_tty=is_tty)


def _end(cluster: Cluster, pod: str, signal_name: str, mark: str) -> None:
    ExecStream(cluster, pod, ["sh", "-c", END_MARKED, "sh", signal_name, mark], has_input=False).result()
