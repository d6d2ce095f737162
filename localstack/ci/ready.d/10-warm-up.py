"""LocalStack loads each service at its first call, which takes seconds. No clone's baseline should pay for that."""

import boto3

CALLS = {
    "sts": "get_caller_identity",
    "sqs": "list_queues",
    "sns": "list_topics",
    "s3": "list_buckets",
    "ssm": "describe_parameters",
    "secretsmanager": "list_secrets",
}

session = boto3.Session("test", "test", region_name="us-east-1")
for service, operation in CALLS.items():
    getattr(session.client(service, endpoint_url="http://localhost:4566"), operation)()
