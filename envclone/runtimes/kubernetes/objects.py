"""ConfigMaps and Secrets, each named after what it holds, so that it is made once and never changed."""

import asyncio
import base64
import hashlib
import os
from collections.abc import Mapping

from envclone.runtimes.containers.background import in_thread, shared
from envclone.runtimes.kubernetes.cluster import Json
from envclone.runtimes.kubernetes.namespace import Namespace


class Objects:
    def __init__(self, namespace: Namespace) -> None:
        self._namespace = namespace
        self._salt = os.urandom(16)  # Or a name would let a short password be guessed.
        self._made: dict[tuple[str, str], asyncio.Task[Json]] = {}
        self._removals: set[asyncio.Task[None]] = set()
        self._renewals = 0

    async def holding(self, stem: str, data: Mapping[str, bytes], *, is_secret: bool) -> str:
        """Returns its name. Raises OSError."""
        digest = hashlib.sha256(self._salt + repr((self._renewals, sorted(data.items()))).encode()).hexdigest()
        key = ("secrets" if is_secret else "configmaps", f"{stem}-{digest[:10]}")
        known = self._made.get(key)
        if known is None or (known.done() and known.exception()):
            encoded = {name: base64.b64encode(content).decode() for name, content in data.items()}
            content: Json = {"data" if is_secret else "binaryData": encoded, "immutable": True}
            self._made[key] = shared(in_thread(self._namespace.add, *key, None, **content))
        await asyncio.shield(self._made[key])
        return key[1]

    def renew(self, kept: set[str]) -> None:
        """Delete all but those with these names, or a thousand candidates would leave a thousand."""
        self._renewals += 1
        for key in [key for key in self._made if key[1] not in kept]:
            del self._made[key]
            self._removals.add(task := shared(in_thread(self._namespace.cluster.delete, self._namespace.path(*key))))
            task.add_done_callback(self._removals.discard)
