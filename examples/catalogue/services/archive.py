"""Documents, each on the disk and in a bucket. A document's name is its checksum."""

import hashlib
import os
import threading
import time
import uuid
from contextlib import suppress
from pathlib import Path

import boto3
from botocore.exceptions import BotoCoreError, ClientError
from web import serve, setting

DATA, BUCKET = Path(os.environ["DATA"]), os.environ["BUCKET"]
s3 = boto3.client("s3")


def checksum(content):
    return hashlib.sha256(content).hexdigest()


def to_disk(name, content):
    draft = DATA / f"{uuid.uuid4()}.draft"
    try:
        draft.write_bytes(content)
        draft.replace(DATA / f"{name}.document")
    except OSError as error:
        print(f"not on the disk: {error}")
        draft.unlink(missing_ok=True)
        return False
    return True


def to_bucket(name, content):
    try:
        s3.put_object(Bucket=BUCKET, Key=name, Body=content)
    except (BotoCoreError, ClientError) as error:
        print(f"not in the bucket: {error}")
        return False
    return True


def from_disk(name):
    """None if it is missing or damaged."""
    with suppress(FileNotFoundError):
        content = (DATA / f"{name}.document").read_bytes()
        if checksum(content) == name or not setting("VERIFY_CHECKSUMS"):
            return content
    return None


def post_document(_, content):
    name = checksum(content)
    copies = to_disk(name, content) + to_bucket(name, content)
    is_enough = copies >= (1 if setting("ACCEPT_ONE_COPY") else 2)
    return 201 if is_enough else 503, {"id": name, "copies": copies}


def get_document(name, _):
    if not name.isalnum():
        return 404, {}
    content, restored = from_disk(name), False
    if content is None:
        try:
            content = s3.get_object(Bucket=BUCKET, Key=name)["Body"].read()
        except s3.exceptions.NoSuchKey:
            return 404, {}
        restored = to_disk(name, content)
    return 200, {"text": content.decode(errors="replace"), "restored": restored}


def catch_up():
    """Upload what the bucket missed."""
    while True:
        time.sleep(1)
        with suppress(BotoCoreError, ClientError):
            pages = s3.get_paginator("list_objects_v2").paginate(Bucket=BUCKET)
            uploaded = {entry["Key"] for page in pages for entry in page.get("Contents", [])}
            for name in {path.stem for path in DATA.glob("*.document")} - uploaded:
                if content := from_disk(name):
                    to_bucket(name, content)


if setting("CATCH_UP"):
    threading.Thread(target=catch_up, daemon=True).start()
serve({("POST", "documents"): post_document, ("GET", "documents"): get_document})
