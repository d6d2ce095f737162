"""A clone's namespace, with all that must be there before any pod, and its end by the cluster's clock."""

import asyncio
import base64
import math
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial

from envclone.graph.cluster_plan import ClusterPlan
from envclone.runtimes.containers.background import in_thread, shared
from envclone.runtimes.containers.image import Image
from envclone.runtimes.kubernetes import fences
from envclone.runtimes.kubernetes.cluster import Json
from envclone.runtimes.kubernetes.namespace import Namespace
from envclone.runtimes.kubernetes.reaper import REAPER, Reaper
from envclone.runtimes.kubernetes.specs import ACCOUNT, PULL_SECRET

LEASE_SECONDS = 30.0
"""The least time that a clone has left while it starts, whatever its ttl."""


class Grounds:
    """Its methods raise OSError."""

    def __init__(
        self, namespace: Namespace, plan: ClusterPlan, home_id: str, notes: Mapping[str, str], enter: Callable[[], None]
    ) -> None:
        """`enter` puts the cluster in the ledger."""
        self._enter = enter
        self._namespace, self._plan, self._home_id, self._notes = namespace, plan, home_id, notes
        self._reaper, self._turn = Reaper(namespace), asyncio.Lock()
        self._is_up = asyncio.Event()
        self._quota: Json = {}

    async def lay(self, image: Image, ttl: float, quota: Json) -> None:
        namespace, lease = self._namespace, max(ttl, LEASE_SECONDS)
        now = namespace.cluster.its_time(time.time())
        notes = {**self._notes, "created": str(int(now)), "expires": str(math.ceil(now + lease))}
        self._enter()
        await in_thread(namespace.make, self._home_id, notes)
        logins = [{"name": PULL_SECRET}] if self._plan.pull_secret else []
        account = partial(namespace.add, "serviceaccounts", automountServiceAccountToken=False, imagePullSecrets=logins)
        policies = fences.network_policies().items()
        steps: list[Callable[[], object]] = [
            partial(self._reaper.hire, image, now + lease),
            self._reaper.permit,
            *(partial(account, name) for name in (REAPER, ACCOUNT)),
            partial(namespace.add, "resourcequotas", fences.QUOTA, spec=quota),
            *(partial(namespace.add, "networkpolicies", name, spec=spec) for name, spec in policies),
            *([self._add_login] if logins else []),
        ]
        await asyncio.gather(*(in_thread(step) for step in steps))
        self._quota, self._leasing = quota, shared(self._lease_while_starting(lease))

    async def allow(self, quota: Json) -> None:
        if quota != self._quota:
            path = self._namespace.path("resourcequotas", fences.QUOTA)
            await in_thread(self._namespace.cluster.patch, path, {"spec": quota})
            self._quota = quota

    async def last_until(self, expires: float, *, is_sealed: bool) -> None:
        self._is_up.set()
        await self._postpone(expires, state="running", sealed=str(is_sealed).lower())

    async def _lease_while_starting(self, lease: float) -> None:
        """Its ttl counts from when it is up."""
        while True:
            await asyncio.sleep(lease / 3)
            if self._is_up.is_set():
                return
            with suppress(OSError):
                await self._postpone(time.time() + lease)

    async def _postpone(self, expires: float, **notes: str) -> None:
        async with self._turn:
            await in_thread(self._reaper.postpone, self._namespace.cluster.its_time(expires), **notes)

    def _add_login(self) -> None:
        content = self._plan.pull_secret.read_bytes() if self._plan.pull_secret else b""
        data = {".dockerconfigjson": base64.b64encode(content).decode()}
        self._namespace.add("secrets", PULL_SECRET, type="kubernetes.io/dockerconfigjson", data=data)
