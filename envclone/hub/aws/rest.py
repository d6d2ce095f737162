"""A REST service spells an operation as a method and a path. These are the common ones, outside S3."""

import re

from envclone.hub.http.heads import RequestHead

API_VERSION = re.compile(r"/\d{4}-\d\d-\d\d(?=/)")
# By the service's signing name, then by the path after its version, then by method. `*` is one segment.
OPERATIONS = {
    "lambda": {
        "functions": {"GET": "ListFunctions", "POST": "CreateFunction"},
        "functions/*": {"GET": "GetFunction", "DELETE": "DeleteFunction"},
        "functions/*/invocations": {"POST": "Invoke"},
        "functions/*/invoke-async": {"POST": "InvokeAsync"},
        "functions/*/response-streaming-invocations": {"POST": "InvokeWithResponseStream"},
        "functions/*/code": {"PUT": "UpdateFunctionCode"},
        "functions/*/configuration": {"GET": "GetFunctionConfiguration", "PUT": "UpdateFunctionConfiguration"},
        "functions/*/versions": {"GET": "ListVersionsByFunction", "POST": "PublishVersion"},
        "functions/*/aliases": {"GET": "ListAliases", "POST": "CreateAlias"},
        "functions/*/aliases/*": {"GET": "GetAlias", "PUT": "UpdateAlias", "DELETE": "DeleteAlias"},
        "event-source-mappings": {"GET": "ListEventSourceMappings", "POST": "CreateEventSourceMapping"},
    },
    "route53": {
        "hostedzone": {"GET": "ListHostedZones", "POST": "CreateHostedZone"},
        "hostedzone/*": {"GET": "GetHostedZone", "DELETE": "DeleteHostedZone"},
        "hostedzone/*/rrset": {"GET": "ListResourceRecordSets", "POST": "ChangeResourceRecordSets"},
        "hostedzonesbyname": {"GET": "ListHostedZonesByName"},
        "change/*": {"GET": "GetChange"},
    },
    "cloudfront": {
        "distribution/*/invalidation": {"GET": "ListInvalidations", "POST": "CreateInvalidation"},
    },
    "ses": {
        "v2/email/outbound-emails": {"POST": "SendEmail"},
        "v2/email/outbound-bulk-emails": {"POST": "SendBulkEmail"},
    },
    "bedrock": {
        "model/*/invoke": {"POST": "InvokeModel"},
        "model/*/invoke-with-response-stream": {"POST": "InvokeModelWithResponseStream"},
        "model/*/converse": {"POST": "Converse"},
        "model/*/converse-stream": {"POST": "ConverseStream"},
    },
}


def rest_operation(service: str, head: RequestHead) -> str | None:
    version = API_VERSION.match(head.path)
    segments = head.path[version.end() if version else 0 :].strip("/").split("/")
    for path, by_method in OPERATIONS.get(service, {}).items():
        wanted = path.split("/")
        if len(wanted) == len(segments) and all(a in ("*", b) for a, b in zip(wanted, segments, strict=True)):
            return by_method.get(head.method)
    return None
