"""A stack's outputs as products, and the clone's cloud as its config."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import urlsplit

from envclone.runtimes.protocol import Address

# Every version of the provider has these. From version 6, AWS_ENDPOINT_URL covers all other services too.
SERVICES = (
    "apigateway", "cloudformation", "cloudwatch", "dynamodb", "ec2", "iam", "kinesis", "kms", "lambda", "route53", "s3",
    "secretsmanager", "ses", "sns", "sqs", "ssm", "sts",
)  # fmt: skip
SIGNATURE_KEY, SECRET_SIGNATURE = "4dabf18193072939515e22adb298388d", "1b47061264138c4ac30d75fd1eb44270"
"""How Pulumi marks a secret in its state."""


def provider_config(aws: Mapping[str, str]) -> dict[str, str]:
    """`aws` is the environment that aims an SDK at the clone's cloud."""
    skips = ("s3UsePathStyle", "skipCredentialsValidation", "skipRequestingAccountId", "skipMetadataApiCheck")
    return {
        "aws:region": aws["AWS_REGION"],
        "aws:accessKey": aws["AWS_ACCESS_KEY_ID"],
        "aws:secretKey": aws["AWS_SECRET_ACCESS_KEY"],
        "aws:endpoints": json.dumps([dict.fromkeys(SERVICES, aws["AWS_ENDPOINT_URL"])]),
        **{f"aws:{name}": "true" for name in skips},
    }


def as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def secrets_in(value: object, stored: object) -> Iterator[str]:
    """`stored` is the output as the state has it. The Automation API overlooks a secret that is inside an output."""
    if isinstance(stored, dict) and stored.get(SIGNATURE_KEY) == SECRET_SIGNATURE:
        yield from texts_in(value)
    elif isinstance(stored, dict) and isinstance(value, dict):
        yield from (text for key, part in value.items() for text in secrets_in(part, stored.get(key)))
    elif isinstance(stored, list) and isinstance(value, list):
        yield from (text for pair in zip(value, stored, strict=False) for text in secrets_in(*pair))


def texts_in(value: object) -> Iterator[str]:
    """What must be redacted of a secret: the whole, and each string inside it."""
    yield as_text(value)
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from texts_in(part) if isinstance(part, str | dict | list) else ()


def loopback_address(value: object) -> Address:
    """From a port, HOST:PORT or a URL. Raises ValueError if it is none, and PermissionError if it is elsewhere."""
    text = as_text(value)
    text = f"127.0.0.1:{text}" if text.isdecimal() else text
    try:
        url = urlsplit(text if "://" in text else f"//{text}")
        host, port = url.hostname, url.port
    except ValueError:
        host = port = None
    if not host or not (port or "://" in text):
        raise ValueError("is not a URL, HOST:PORT or a port")
    host = "127.0.0.1" if host in ("localhost", "0.0.0.0") else host
    if not _is_loopback(host):
        raise PermissionError("is not on this machine's loopback, and so not a part of the clone")
    if not port:
        raise ValueError("has no port")
    if url.scheme == "https" or url.path.strip("/") or url.query or url.username:
        raise ValueError("has more than the hub can pass on; leave TLS, a path and a login out of it")
    return host, port


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return False
