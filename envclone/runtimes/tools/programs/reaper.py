"""Delete the namespace that is named, and that this runs in, unless its time has been put off."""

import json
import os
import ssl
import sys
import time
from http.client import HTTPSConnection
from pathlib import Path
from typing import Any

ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
CLOCKS_MAY_DIFFER = 600


def call(method: str, namespace: str) -> Any:
    trust = ssl.create_default_context(cafile=ACCOUNT / "ca.crt")
    trust.verify_flags &= ~ssl.VERIFY_X509_STRICT  # The authorities of many clusters are too old for that.
    host, port = os.environ["KUBERNETES_SERVICE_HOST"], int(os.environ["KUBERNETES_SERVICE_PORT"])
    server = HTTPSConnection(host, port, timeout=30, context=trust)
    login = {"Authorization": f"Bearer {(ACCOUNT / 'token').read_text()}"}
    server.request(method, f"/api/v1/namespaces/{namespace}", headers=login)
    answer = server.getresponse()
    if answer.status >= 300:
        sys.exit(f"{method} answered {answer.status}: {answer.read()!r}")
    return json.load(answer)


def main(namespace: str) -> None:
    while (left := int(call("GET", namespace)["metadata"]["annotations"]["envclone.expires"]) - time.time()) > 0:
        if left > CLOCKS_MAY_DIFFER:
            return
        time.sleep(left)
    call("DELETE", namespace)


if __name__ == "__main__":
    main(sys.argv[1])
