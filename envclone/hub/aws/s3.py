"""S3 spells its operations as a method, a path and a query, and its bucket in the path or the host."""

import re
from collections.abc import Mapping
from urllib.parse import unquote

from envclone.hub.http.heads import RequestHead

BUCKET_IN_HOST = re.compile(r"(?!s3[.-])(.+?)\.(?:s3[.-].+|localhost)(?::\d+)?")

# By the query parameter that marks them, then by method. The empty marker is the plain form, and comes last.
OBJECT_OPERATIONS = {
    "uploadId": {
        "GET": "ListParts",
        "PUT": "UploadPart",
        "POST": "CompleteMultipartUpload",
        "DELETE": "AbortMultipartUpload",
    },
    "uploads": {"POST": "CreateMultipartUpload"},
    "acl": {"GET": "GetObjectAcl", "PUT": "PutObjectAcl"},
    "attributes": {"GET": "GetObjectAttributes"},
    "legal-hold": {"GET": "GetObjectLegalHold", "PUT": "PutObjectLegalHold"},
    "restore": {"POST": "RestoreObject"},
    "retention": {"GET": "GetObjectRetention", "PUT": "PutObjectRetention"},
    "select": {"POST": "SelectObjectContent"},
    "tagging": {"GET": "GetObjectTagging", "PUT": "PutObjectTagging", "DELETE": "DeleteObjectTagging"},
    "": {"GET": "GetObject", "HEAD": "HeadObject", "PUT": "PutObject", "DELETE": "DeleteObject"},
}
BUCKET_OPERATIONS = {
    "list-type": {"GET": "ListObjectsV2"},
    "delete": {"POST": "DeleteObjects"},
    "uploads": {"GET": "ListMultipartUploads"},
    "versions": {"GET": "ListObjectVersions"},
    "acl": {"GET": "GetBucketAcl", "PUT": "PutBucketAcl"},
    "cors": {"GET": "GetBucketCors", "PUT": "PutBucketCors", "DELETE": "DeleteBucketCors"},
    "location": {"GET": "GetBucketLocation"},
    "policy": {"GET": "GetBucketPolicy", "PUT": "PutBucketPolicy", "DELETE": "DeleteBucketPolicy"},
    "tagging": {"GET": "GetBucketTagging", "PUT": "PutBucketTagging", "DELETE": "DeleteBucketTagging"},
    "versioning": {"GET": "GetBucketVersioning", "PUT": "PutBucketVersioning"},
    "": {
        "GET": "ListObjects",
        "HEAD": "HeadBucket",
        "PUT": "CreateBucket",
        "POST": "PostObject",
        "DELETE": "DeleteBucket",
    },
}
COPIES = {"PutObject": "CopyObject", "UploadPart": "UploadPartCopy"}
NAMED_OPERATIONS = frozenset(
    name
    for table in (OBJECT_OPERATIONS, BUCKET_OPERATIONS)
    for by_method in table.values()
    for name in by_method.values()
) | {*COPIES.values(), "ListBuckets"}
# Parameters that may be empty without marking another operation.
LISTING_PARAMETERS = ("delimiter", "marker", "prefix")


def s3_operation(head: RequestHead, query: Mapping[str, str]) -> str | None:
    bucket, key = _bucket_and_key(head)
    if not bucket:
        return "ListBuckets" if head.method == "GET" else None
    operations = OBJECT_OPERATIONS if key else BUCKET_OPERATIONS
    marker = next((marker for marker in operations if marker in query), "")
    if not marker and any(not value and name not in LISTING_PARAMETERS for name, value in query.items()):
        return None  # Such as `?website`, which must not pass for the plain form.
    operation = operations[marker].get(head.method)
    return COPIES.get(operation, operation) if operation and b"x-amz-copy-source" in head.headers else operation


def s3_buckets(head: RequestHead) -> list[str]:
    """The bucket that is addressed, and the source of a copy."""
    source = unquote(head.header(b"x-amz-copy-source")).lstrip("/").partition("/")[0]
    return [bucket for bucket in (_bucket_and_key(head)[0], source) if bucket]


def _bucket_and_key(head: RequestHead) -> tuple[str, str]:
    path = head.path.removeprefix("/")
    if in_host := BUCKET_IN_HOST.fullmatch(head.header(b"host")):
        return in_host[1], path
    bucket, _, key = path.partition("/")
    return bucket, key
