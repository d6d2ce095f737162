"""An ordinary AWS program. In a clone its default provider is aimed at the clone's cloud; see docs/pulumi.md."""

import pulumi
import pulumi_aws as aws

config = pulumi.Config()

bucket = aws.s3.Bucket("uploads", force_destroy=True)
arrivals = aws.sqs.Queue("arrivals", visibility_timeout_seconds=config.get_int("visibility") or 30)
may_announce = {
    "Effect": "Allow",
    "Principal": {"Service": "s3.amazonaws.com"},
    "Action": "sqs:SendMessage",
    "Resource": arrivals.arn,
    "Condition": {"ArnEquals": {"aws:SourceArn": bucket.arn}},
}
policy = aws.sqs.QueuePolicy(
    "arrivals",
    queue_url=arrivals.url,
    policy=pulumi.Output.json_dumps({"Version": "2012-10-17", "Statement": [may_announce]}),
)
aws.s3.BucketNotification(
    "arrivals",
    bucket=bucket.id,
    queues=[{"queue_arn": arrivals.arn, "events": ["s3:ObjectCreated:*"]}],
    opts=pulumi.ResourceOptions(depends_on=[policy]),
)

pulumi.export("bucket", bucket.bucket)
pulumi.export("queue_url", arrivals.url)
