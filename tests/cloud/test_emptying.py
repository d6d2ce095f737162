"""Emptying an account, where one page or one call is not enough."""

from botocore.stub import Stubber

from envclone.cloud.clients import isolated_client
from envclone.cloud.inventory import SERVICES
from envclone.cloud.teardowns import TEARDOWNS, listed


def test_listings_that_boto3_cannot_page_are_paged(endpoint):
    with Stubber(events := isolated_client("events", endpoint)) as replies:
        replies.add_response("list_event_buses", {"EventBuses": [{"Name": "default"}], "NextToken": "on"}, {})
        replies.add_response("list_event_buses", {"EventBuses": [{"Name": "late"}]}, {"NextToken": "on"})
        assert listed(events, "list_event_buses", "EventBuses[].Name") == ["default", "late"]


def test_more_delivery_streams_than_a_page_holds(aws):
    firehose, names = aws("firehose"), [f"stream-{number:02}" for number in range(12)]
    for name in names:
        firehose.create_delivery_stream(DeliveryStreamName=name)
    (kind,) = SERVICES["firehose"]
    assert [each["DeliveryStreamName"] for each in listed(firehose, kind.listing, kind.search)] == names


def test_a_versioned_bucket_with_markers_and_an_unfinished_upload(aws, monkeypatch):
    monkeypatch.setattr("envclone.cloud.teardowns.OBJECTS_PER_CALL", 2)
    s3, bucket = aws("s3"), {"Bucket": "with-history"}
    s3.create_bucket(**bucket)
    s3.put_object(**bucket, Key="before versions")
    s3.put_bucket_versioning(**bucket, VersioningConfiguration={"Status": "Enabled"})
    for key in ("é+ü", "é+ü", "gone"):
        s3.put_object(**bucket, Key=key)
    s3.delete_object(**bucket, Key="gone")
    s3.create_multipart_upload(**bucket, Key="half")
    assert TEARDOWNS["bucket"](s3, bucket)
    assert bucket["Bucket"] not in listed(s3, "list_buckets", "Buckets[].Name")
