"""What removes a clone at its time when no keeper is left to: a CronJob, which needs no pod until then."""

import math
import time
from datetime import datetime

from envclone.runtimes.containers.image import Image
from envclone.runtimes.kubernetes import specs
from envclone.runtimes.kubernetes.cluster import Json
from envclone.runtimes.kubernetes.namespace import Namespace
from envclone.runtimes.tools.tool import arguments_of

REAPER = "envclone-reaper"
MINUTE = 60
TRIES = 30


class Reaper:
    """Its methods block. Times are by the cluster's clock."""

    def __init__(self, namespace: Namespace) -> None:
        self._namespace = namespace
        self._made = self._due = 0

    def permit(self) -> None:
        """A Role in a namespace also covers the namespace itself, and can cover nothing outside it."""
        namespace = self._namespace
        rule = {"apiGroups": [""], "resources": ["namespaces"], "resourceNames": [namespace.name]}
        namespace.add("roles", REAPER, rules=[rule | {"verbs": ["get", "delete"]}])
        namespace.add(
            "rolebindings",
            REAPER,
            roleRef={"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": REAPER},
            subjects=[{"kind": "ServiceAccount", "name": REAPER, "namespace": namespace.name}],
        )

    def hire(self, image: Image, expires: float) -> None:
        self._due = self._minute_after(expires)
        spec = {"schedule": _schedule(self._due), "timeZone": "Etc/UTC", "jobTemplate": {"spec": self._job(image)}}
        made = self._namespace.add("cronjobs", REAPER, spec=spec)
        self._made = int(datetime.fromisoformat(made["metadata"]["creationTimestamp"]).timestamp())
        self._reschedule(expires)

    def postpone(self, expires: float, **notes: str) -> None:
        self._reschedule(expires)  # First: a job that came too early would not come again.
        self._namespace.note(expires=str(math.ceil(expires)), **notes)

    def _reschedule(self, expires: float) -> None:
        if (due := self._minute_after(expires)) != self._due:
            path = self._namespace.path("cronjobs", REAPER)
            self._namespace.cluster.patch(path, {"spec": {"schedule": _schedule(due)}})
            self._due = due

    def _minute_after(self, expires: float) -> int:
        """A time that was missed is made up for, but only if it is after the CronJob was made."""
        return MINUTE * math.ceil(max(expires, self._made + 1) / MINUTE)

    def _job(self, image: Image) -> Json:
        container = specs.python(image, [*arguments_of("reaper"), self._namespace.name], ()) | specs.small()
        spec = specs.pod_spec(
            container, serviceAccountName=REAPER, automountServiceAccountToken=True, restartPolicy="OnFailure"
        )
        return {"backoffLimit": TRIES, "template": {"metadata": {"labels": {specs.PART_LABEL: "reaper"}}, "spec": spec}}


def _schedule(moment: int) -> str:
    when = time.gmtime(moment)
    return f"{when.tm_min} {when.tm_hour} {when.tm_mday} {when.tm_mon} *"
