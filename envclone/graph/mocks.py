"""Images that exist only to imitate something else."""

IMITATED = {
    **dict.fromkeys(("wiremock", "mockserver", "mountebank", "mockoon/cli", "stoplight/prism"), "an HTTP API"),
    **dict.fromkeys(
        ("mailhog", "mailpit", "mailcatcher", "maildev", "smtp4dev", "greenmail/standalone"), "a mail server"
    ),
    **dict.fromkeys(("localstack", "localstack-pro", "ministack", "motoserver/moto"), "AWS"),
    **dict.fromkeys(("s3mock", "fake-s3"), "S3"),
    **dict.fromkeys(("elasticmq", "elasticmq-native"), "SQS"),
    "dynamodb-local": "DynamoDB",
    "azurite": "Azure Storage",
    "fake-gcs-server": "Google Cloud Storage",
    "stripe-mock": "Stripe",
    "mock-oauth2-server": "an identity provider",
}


def imitation(image: str) -> str | None:
    """What the image is, if its name tells that it is not the real thing."""
    *folders, last = image.partition("@")[0].lower().split("/")
    name = last.partition(":")[0]
    if name == "minio":
        return "MinIO, which stands in for S3 unless production runs it too"
    known = next((each for each in (name, "/".join([*folders[-1:], name])) if each in IMITATED), None)
    return known and f"{known}, which imitates {IMITATED[known]}"
