"""A registry on loopback, which the engine takes without TLS. It has one tiny image under any name."""

import base64
import gzip
import hashlib
import io
import json
import os
import tarfile
import threading
import time
from contextlib import contextmanager, suppress

from tests.runtimes.docker.engine_rig import Handler, serving

USER, PASSWORD = "ada", "open-sesame"
AUTH = base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()
KIND = "application/vnd.docker"


def digest(data):
    return f"sha256:{hashlib.sha256(data).hexdigest()}"


class Registry:
    def __init__(self, architecture):
        self.architecture, self.address = architecture, None
        self.blobs = {}
        self.stalled, self.abandoned = threading.Event(), threading.Event()
        self.publish()

    def publish(self):
        """Move every tag to a new image."""
        archive, entry = io.BytesIO(), tarfile.TarInfo("noise")
        entry.size = 200_000
        with tarfile.open(fileobj=archive, mode="w") as tar:
            tar.addfile(entry, io.BytesIO(os.urandom(entry.size)))
        self.edition = os.urandom(4).hex()
        config = {
            "architecture": self.architecture,
            "os": "linux",
            "config": {"Labels": {"edition": self.edition}},
            "rootfs": {"type": "layers", "diff_ids": [digest(archive.getvalue())]},
        }
        manifest = {
            "schemaVersion": 2,
            "mediaType": f"{KIND}.distribution.manifest.v2+json",
            "config": self._keep("container.image.v1+json", json.dumps(config).encode()),
            "layers": [self._keep("image.rootfs.diff.tar.gzip", gzip.compress(archive.getvalue()))],
        }
        self.layer = manifest["layers"][0]["digest"]
        self.manifest = json.dumps(manifest).encode()

    def _keep(self, kind, data):
        self.blobs[digest(data)] = data
        return {"mediaType": f"{KIND}.{kind}", "size": len(data), "digest": digest(data)}


@contextmanager
def running_registry(architecture):
    registry = Registry(architecture)

    class Requests(Handler):
        def do_GET(self):
            is_known = self.headers.get("Authorization") == f"Basic {AUTH}"
            if not is_known and (self.path == "/v2/" or "/private/" in self.path):
                self.refuse(401, "UNAUTHORIZED", "authentication required", WWW_Authenticate='Basic realm="test"')
            elif self.path.endswith("/absent"):
                self.refuse(404, "MANIFEST_UNKNOWN", "manifest unknown")
            elif "/manifests/" in self.path:
                kind = f"{KIND}.distribution.manifest.v2+json"
                self.answer(200, registry.manifest, Content_Type=kind, Docker_Content_Digest=digest(registry.manifest))
            elif self.path.endswith(f"/stalling/blobs/{registry.layer}"):
                self.answer(200, b"\x1f", Content_Length=len(registry.blobs[registry.layer]))
                registry.stalled.set()
                with suppress(OSError):
                    for byte in registry.blobs[registry.layer][1:]:
                        self.wfile.write(bytes([byte]))
                        time.sleep(0.01)
                registry.abandoned.set()
            else:
                self.answer(200, registry.blobs.get(self.path.rpartition("/")[2], b"{}"))

        do_HEAD = do_GET

        def refuse(self, status, code, message, **headers):
            self.answer(status, {"errors": [{"code": code, "message": message}]}, **headers)

    with serving(Requests) as registry.address:
        yield registry
