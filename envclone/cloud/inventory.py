"""The kinds of thing that can be removed from an account, and how. A clone in a shared cloud may use no others."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Kind:
    listing: str
    search: str
    """JMESPath that turns a page of the listing into the arguments of each removal."""
    removal: str
    """A boto3 method, or `stack` or one of `TEARDOWNS` where one call is not enough."""
    filters: Mapping[str, object] = field(default_factory=dict)


def _named(listing: str, items: str, removal: str, argument: str, source: str = "", **filters: object) -> Kind:
    return Kind(listing, f"{items}.{{{argument}: {source or argument}}}", removal, filters)


# By their names in signatures. What makes or calls other things comes first.
SERVICES: Mapping[str, tuple[Kind, ...]] = {
    "cloudformation": (
        _named("list_stacks", "StackSummaries[?!starts_with(StackStatus, 'DELETE_')]", "stack", "StackName"),
    ),
    "scheduler": (
        Kind("list_schedules", "Schedules[].{Name: Name, GroupName: GroupName}", "delete_schedule"),
        _named("list_schedule_groups", "ScheduleGroups[?Name != 'default']", "delete_schedule_group", "Name"),
    ),
    "states": (
        _named("list_state_machines", "stateMachines[]", "delete_state_machine", "stateMachineArn"),
        _named("list_activities", "activities[]", "delete_activity", "activityArn"),
    ),
    "apigateway": (
        _named("get_rest_apis", "items[]", "delete_rest_api", "restApiId", "id"),
        _named("get_usage_plans", "items[]", "delete_usage_plan", "usagePlanId", "id"),
        _named("get_api_keys", "items[]", "delete_api_key", "apiKey", "id"),
    ),
    "lambda": (
        _named("list_event_source_mappings", "EventSourceMappings[]", "delete_event_source_mapping", "UUID"),
        _named("list_functions", "Functions[]", "delete_function", "FunctionName"),
        Kind(
            "list_layers",
            "Layers[].{LayerName: LayerName, VersionNumber: LatestMatchingVersion.Version}",
            "delete_layer_version",
        ),
    ),
    "events": (
        _named("list_archives", "Archives[]", "delete_archive", "ArchiveName"),
        _named("list_api_destinations", "ApiDestinations[]", "delete_api_destination", "Name"),
        _named("list_connections", "Connections[]", "delete_connection", "Name"),
        _named("list_event_buses", "EventBuses[]", "event_bus", "Name"),
    ),
    "firehose": (
        _named("list_delivery_streams", "DeliveryStreamNames[]", "delete_delivery_stream", "DeliveryStreamName", "@"),
    ),
    "kinesis": (
        Kind("list_streams", "StreamNames[].{StreamName: @, EnforceConsumerDeletion: `true`}", "delete_stream"),
    ),
    "sns": (
        _named(
            "list_subscriptions",
            "Subscriptions[?starts_with(SubscriptionArn, 'arn')]",
            "unsubscribe",
            "SubscriptionArn",
        ),
        _named("list_topics", "Topics[]", "delete_topic", "TopicArn"),
        _named(
            "list_platform_applications",
            "PlatformApplications[]",
            "delete_platform_application",
            "PlatformApplicationArn",
        ),
    ),
    "sqs": (_named("list_queues", "QueueUrls[]", "delete_queue", "QueueUrl", "@"),),
    "s3": (_named("list_buckets", "Buckets[]", "bucket", "Bucket", "Name"),),
    "dynamodb": (_named("list_tables", "TableNames[]", "table", "TableName", "@"),),
    "secretsmanager": (
        _named("list_secrets", "SecretList[]", "secret", "SecretId", "ARN", IncludePlannedDeletion=True),
    ),
    "ssm": (_named("describe_parameters", "Parameters[?!starts_with(Name, '/aws/')]", "delete_parameter", "Name"),),
    "logs": (_named("describe_log_groups", "logGroups[]", "delete_log_group", "logGroupName"),),
    "monitoring": (
        Kind(
            "describe_alarms",
            "[CompositeAlarms, MetricAlarms][].{AlarmNames: [AlarmName]}",
            "delete_alarms",
            {"AlarmTypes": ["CompositeAlarm", "MetricAlarm"]},
        ),
        _named("list_dashboards", "DashboardEntries[]", "delete_dashboards", "DashboardNames", "[DashboardName]"),
    ),
    "ses": (
        _named("list_identities", "Identities[]", "delete_identity", "Identity", "@"),
        _named("list_templates", "TemplatesMetadata[]", "delete_template", "TemplateName", "Name"),
    ),
    "kms": (
        _named("list_aliases", "Aliases[?!starts_with(AliasName, 'alias/aws/')]", "delete_alias", "AliasName"),
        _named("list_keys", "Keys[]", "key", "KeyId"),
    ),
    "iam": (
        _named("list_instance_profiles", "InstanceProfiles[]", "instance_profile", "InstanceProfileName"),
        _named("list_roles", "Roles[?!starts_with(Path, '/aws-service-role/')]", "identity", "RoleName"),
        _named("list_users", "Users[]", "identity", "UserName"),
        _named("list_groups", "Groups[]", "identity", "GroupName"),
        _named("list_policies", "Policies[]", "policy", "PolicyArn", "Arn", Scope="Local"),
    ),
    "sts": (),
}
CLIENT_NAMES = {"states": "stepfunctions", "monitoring": "cloudwatch"}
MAKERS = {"cloudformation", "lambda", "states"}
"""These create things in other services without passing the gateway."""
