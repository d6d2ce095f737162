"""Giving a clone's prefix to the buckets that a request's body names. No I/O. The keeper imports this."""

import base64
import re

from envclone.cloud.tenancy import bucket_name

NAME = r"([a-z0-9][a-z0-9.-]+)"
# In JSON or YAML, where the value is plain text.
IN_TEMPLATE = re.compile(rf"""(\bBucketName["']?[ \t]*:[ \t]*["']?){NAME}(?=["']?[ \t\r]*(?:[,}}#]|$))""", re.MULTILINE)
IN_POLICY = re.compile(rf'("\$?bucket"\s*[:,]\s*"){NAME}(?=")', re.IGNORECASE)
POLICY_FIELD = re.compile(rb'(?i)(; name="?policy"?\r\n(?:[^\r\n]+\r\n)*\r\n)([a-z0-9+/]+=*)(?=\r\n)')
FILE_FIELD = re.compile(rb'(?i); name="?file["; \r]')


def in_template(template: str, prefix: str) -> str:
    """LocalStack's CloudFormation takes over a bucket of that name, whoever owns it."""
    return _prefixed(IN_TEMPLATE, template, prefix)


def in_upload_form(form: bytes, prefix: str) -> bytes:
    """The policy of a presigned POST must name the bucket that it is posted to. The file is left alone."""

    def moved(field: re.Match[bytes]) -> bytes:
        try:
            policy = base64.b64decode(field[2]).decode("latin-1")
        except ValueError:
            return field[0]
        return field[1] + base64.b64encode(_prefixed(IN_POLICY, policy, prefix).encode("latin-1"))

    end = file.start() if (file := FILE_FIELD.search(form)) else len(form)
    return POLICY_FIELD.sub(moved, form[:end], count=1) + form[end:]


def _prefixed(mention: re.Pattern[str], text: str, prefix: str) -> str:
    return mention.sub(lambda found: found[1] + bucket_name(found[2], prefix), text)
