"""Giving a secret in the clone's Secrets Manager a new value. The keeper does this, so without boto3."""

import json
import uuid
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from typing import Any
from urllib.parse import urlsplit

from envclone.cloud.addresses import client_environment
from envclone.graph.cloud_plan import CloudPlan
from envclone.graph.plan import ResourcePlan
from envclone.runtimes.protocol import FaultError

ANSWER_SECONDS = 20


def put_new_secret(url: str, cloud: CloudPlan, secret: ResourcePlan, value: str) -> None:
    """Blocks. The old value stays readable as AWSPREVIOUS, as after a rotation by AWS."""
    current = _call(url, cloud, "GetSecretValue", SecretId=secret.name).get("SecretString")
    if not isinstance(current, str):
        raise FaultError(f"{secret.product} holds bytes, and only text can be rotated")
    text = rotated(current, value)
    if text is None:
        raise FaultError(f"{secret.product} is a JSON object with several keys, and none is `password`")
    _call(url, cloud, "PutSecretValue", SecretId=secret.name, SecretString=text, ClientRequestToken=str(uuid.uuid4()))


def rotated(current: str, value: str) -> str | None:
    """In a JSON object only the password changes, or the only key."""
    with suppress(ValueError):
        if isinstance(fields := json.loads(current), dict):
            keys = [key for key in fields if key.lower() == "password" or len(fields) == 1]
            return json.dumps(fields | dict.fromkeys(keys, value)) if keys else None
    return value


def _call(url: str, cloud: CloudPlan, operation: str, **arguments: str) -> dict[str, Any]:
    scope = f"{client_environment(url, cloud)['AWS_ACCESS_KEY_ID']}/20200101/{cloud.region}/secretsmanager/aws4_request"
    headers = {
        "Authorization": f"AWS4-HMAC-SHA256 Credential={scope}, SignedHeaders=host, Signature=0",
        "Content-Type": "application/x-amz-json-1.1",
        "X-Amz-Target": f"secretsmanager.{operation}",
    }
    try:
        with closing(HTTPConnection(urlsplit(url).netloc, timeout=ANSWER_SECONDS)) as connection:
            connection.request("POST", "/", json.dumps(arguments), headers)
            reply = connection.getresponse()
            body = dict(json.loads(reply.read()))
    except (OSError, HTTPException, ValueError, TypeError) as error:
        raise FaultError(f"the AWS emulator did not answer {operation}: {error}") from None
    if reply.status != 200:
        raise FaultError(f"the AWS emulator refused {operation}: {body.get('message') or body.get('__type')}")
    return body
