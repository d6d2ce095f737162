"""A registry on loopback, which the engine takes without TLS. It has one tiny image under any name.

Under `both`, it has that for two platforms.
"""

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
INDEX, FOREIGN = f"{KIND}.distribution.manifest.list.v2+json", "ppc64le"


def digest(data):
    return f"sha256:{hashlib.sha256(data).hexdigest()}"


class Registry:
    def __init__(self, architecture):
        self.architecture, self.address = architecture, None
        self.blobs = {}
        self.stalled, self.abandoned = threading.Event(), threading.Event()
        self.publish()

    def publish(self, size=200_000):
        """Move every tag to a new image."""
        self.edition = os.urandom(4).hex()
        foreign, self.manifest = self._image(FOREIGN, 1), self._image(self.architecture, size)
        both = [
            self._keep("distribution.manifest.v2+json", manifest) | {"platform": {"os": "linux", "architecture": name}}
            for name, manifest in ((FOREIGN, foreign), (self.architecture, self.manifest))
        ]
        self.index = json.dumps({"schemaVersion": 2, "mediaType": INDEX, "manifests": both}).encode()

    def _image(self, architecture, size):
        archive, entry = io.BytesIO(), tarfile.TarInfo("noise")
        entry.size = size
        with tarfile.open(fileobj=archive, mode="w") as tar:
            tar.addfile(entry, io.BytesIO(os.urandom(entry.size)))
        config = {
            "architecture": architecture,
            "os": "linux",
            "config": {"Labels": {"edition": self.edition, "architecture": architecture}},
            "rootfs": {"type": "layers", "diff_ids": [digest(archive.getvalue())]},
        }
        manifest = {
            "schemaVersion": 2,
            "mediaType": f"{KIND}.distribution.manifest.v2+json",
            "config": self._keep("container.image.v1+json", json.dumps(config).encode()),
            "layers": [self._keep("image.rootfs.diff.tar.gzip", gzip.compress(archive.getvalue()))],
        }
        self.layer = manifest["layers"][0]["digest"]
        return json.dumps(manifest).encode()

    def _keep(self, kind, data):
        self.blobs[digest(data)] = data
        return {"mediaType": f"{KIND}.{kind}", "size": len(data), "digest": digest(data)}


@contextmanager
def running_registry(architecture):
    registry = Registry(architecture)

    class Requests(Handler):
        def handle(self):
            # An engine tries TLS first. With containerd's store it goes on only if it is answered in HTTP.
            if self.rfile.peek(1).startswith(b"\x16"):
                self.rfile.read1()
                self.wfile.write(b"HTTP/1.1 400 Bad Request\r\nConnection: close\r\n\r\n")
            else:
                super().handle()

        def do_GET(self):
            is_known = self.headers.get("Authorization") == f"Basic {AUTH}"
            if not is_known and (self.path == "/v2/" or "/private/" in self.path):
                self.refuse(401, "UNAUTHORIZED", "authentication required", WWW_Authenticate='Basic realm="test"')
            elif self.path.endswith("/absent"):
                self.refuse(404, "MANIFEST_UNKNOWN", "manifest unknown")
            elif "/manifests/" in self.path:
                tagged = registry.index if "/both/" in self.path else registry.manifest
                found = registry.blobs.get(self.path.rpartition("/")[2], tagged)
                self.answer(
                    200, found, Content_Type=json.loads(found)["mediaType"], Docker_Content_Digest=digest(found)
                )
            elif self.path.endswith(f"/stalling/blobs/{registry.layer}"):
                self.answer(200, b"\x1f", Content_Length=len(registry.blobs[registry.layer]))
                registry.stalled.set()
                with suppress(OSError):
                    for byte in registry.blobs[registry.layer][1:]:
                        self.wfile.write(bytes([byte]))
                        time.sleep(0.01)
                registry.abandoned.set()
            elif self.path.endswith(f"/slow/blobs/{registry.layer}") and self.command == "GET":
                # containerd's store tells of whole megabytes, and only now and then.
                layer = registry.blobs[registry.layer]
                self.answer(200, layer[:-1000], Content_Length=len(layer))
                time.sleep(0.6)
                self.wfile.write(layer[-1000:])
            else:
                self.answer(200, registry.blobs.get(self.path.rpartition("/")[2], b"{}"))

        do_HEAD = do_GET

        def refuse(self, status, code, message, **headers):
            self.answer(status, {"errors": [{"code": code, "message": message}]}, **headers)

    with serving(Requests) as registry.address:
        yield registry
