"""Clones that share one running emulator."""

import json
import os
import signal
import time

import httpx
import pytest
from botocore.exceptions import ClientError

from envclone.ledger.clones import CloneLedger
from envclone.ledger.home import Home
from envclone.runtimes.process.identity import pid_of
from tests.cloud.emulator import relay_to
from tests.support.localstack import client_of

ON_BOTH = pytest.mark.parametrize(
    "cloud", ["shared_cloud", pytest.param("localstack", marks=pytest.mark.soak)], indirect=True
)
REGIONS = ("us-east-1", "eu-west-1")
LISTINGS = {
    "sqs": [("list_queues", "QueueUrls")],
    "sns": [("list_topics", "Topics"), ("list_subscriptions", "Subscriptions")],
    "s3": [("list_buckets", "Buckets")],
    "ssm": [("describe_parameters", "Parameters")],
    "secretsmanager": [("list_secrets", "SecretList")],
}
RARER_LISTINGS = {
    "events": [("list_rules", "Rules")],
    "iam": [("list_roles", "Roles"), ("list_users", "Users")],
    "logs": [("describe_log_groups", "logGroups")],
    "kms": [("list_aliases", "Aliases")],
    "apigateway": [("get_rest_apis", "items")],
    "cloudwatch": [("describe_alarms", "MetricAlarms")],
    "ses": [("list_identities", "Identities")],
    "scheduler": [("list_schedules", "Schedules")],
}
POLICY = json.dumps({"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "s3:*", "Resource": "*"}]})


@pytest.fixture
def cloud(request):
    return request.getfixturevalue(request.param)


def share(project, url):
    project.write("envclone.yaml", {"cloud": url})
    resources = {"work": {"aws": "sqs:queue", "env": "WORK"}, "files": {"aws": "s3:bucket", "name": "files"}}
    project.service("web", provides={"api": {"ready": "/"}, **resources})


def contents(url, account, listings=LISTINGS):
    return [
        thing
        for service, calls in listings.items()
        for client in (client_of(url, service, account, region) for region in REGIONS)
        for operation, key in calls
        for thing in getattr(client, operation)().get(key, [])
    ]


def careless(environment, service, region="us-east-1"):
    """A client as services written for a private LocalStack make it: with keys of its own."""
    return client_of(environment["AWS_ENDPOINT_URL"], service, "test", region)


def litter(environment):
    for region in REGIONS:
        careless(environment, "sqs", region).create_queue(QueueName="extra")
        sns, arn = careless(environment, "sns", region), f"arn:aws:{{}}:{region}:000000000000:extra".format
        sns.create_topic(Name="extra")
        sns.subscribe(TopicArn=arn("sns"), Protocol="sqs", Endpoint=arn("sqs"))
    careless(environment, "ssm").put_parameter(Name="/a/b", Value="1", Type="String")
    secrets = careless(environment, "secretsmanager")
    secrets.create_secret(Name="kept", SecretString="1")
    secrets.delete_secret(SecretId=secrets.create_secret(Name="going", SecretString="1")["ARN"])
    s3 = careless(environment, "s3")
    s3.create_bucket(Bucket="history")
    s3.put_bucket_versioning(Bucket="history", VersioningConfiguration={"Status": "Enabled"})
    s3.put_object(Bucket="history", Key="é/a b", Body=os.urandom(3 << 20))
    s3.copy_object(Bucket="history", Key="copy", CopySource={"Bucket": "history", "Key": "é/a b"})
    s3.delete_object(Bucket="history", Key="é/a b")
    s3.create_multipart_upload(Bucket="history", Key="unfinished")


@ON_BOTH
@pytest.mark.soak
def test_clones_are_kept_apart_and_each_removes_only_its_own(project, cloud):
    share(project, cloud)
    bystander = client_of(cloud, "sqs")
    theirs = bystander.create_queue(QueueName="extra")["QueueUrl"]
    before = contents(cloud, "000000000000")
    with project.clone() as staying:
        careless(staying.env, "s3").put_object(Bucket="files", Key="who", Body=b"staying")
        with project.clone() as leaving:
            account = leaving.env["AWS_ACCESS_KEY_ID"]
            assert "Contents" not in careless(leaving.env, "s3").list_objects_v2(Bucket="files")
            litter(leaving.env)
            careless(leaving.env, "sqs").send_message(QueueUrl=theirs, MessageBody=theirs)
            with pytest.raises(ClientError, match=f"this clone's is {account}"):
                careless(leaving.env, "sqs").purge_queue(QueueUrl=staying.url("web.work"))
            with pytest.raises(ClientError, match="could not remove what is made in route53"):
                careless(leaving.env, "route53").list_hosted_zones()
            assert httpx.post(leaving.env["AWS_ENDPOINT_URL"] + "/_localstack/state/reset").status_code == 403
            assert len(contents(cloud, account)) > 10
        assert contents(cloud, account) == []
        link = careless(staying.env, "s3").generate_presigned_url("get_object", {"Bucket": "files", "Key": "who"})
        assert httpx.get(link).text == httpx.get(staying.url("web.files") + "/who").text == "staying"
    assert contents(cloud, "000000000000") == before
    assert "Messages" not in bystander.receive_message(QueueUrl=theirs)
    bystander.delete_queue(QueueUrl=theirs)


@pytest.mark.soak
@pytest.mark.parametrize("cloud", ["shared_cloud", "localstack"], indirect=True)
def test_the_rarer_services_and_what_a_stack_made_are_removed_too(project, cloud):
    share(project, cloud)
    with project.clone() as clone:
        account = clone.env["AWS_ACCESS_KEY_ID"]
        events, iam, kms = (careless(clone.env, name) for name in ("events", "iam", "kms"))
        for bus in ("default", events.create_event_bus(Name="bus") and "bus"):
            events.put_rule(Name="rule", EventBusName=bus, EventPattern='{"source": ["a"]}')
            events.put_targets(
                Rule="rule", EventBusName=bus, Targets=[{"Id": "1", "Arn": clone.env["ENVCLONE_WEB_WORK_ARN"]}]
            )
        role = iam.create_role(RoleName="role", AssumeRolePolicyDocument=POLICY)["Role"]["Arn"]
        policy = iam.create_policy(PolicyName="policy", PolicyDocument=POLICY)["Policy"]["Arn"]
        iam.attach_role_policy(RoleName="role", PolicyArn=policy)
        iam.create_access_key(UserName=iam.create_user(UserName="user")["User"]["UserName"])
        kms.create_alias(AliasName="alias/key", TargetKeyId=kms.create_key()["KeyMetadata"]["KeyId"])
        careless(clone.env, "logs").create_log_group(logGroupName="group")
        careless(clone.env, "apigateway").create_rest_api(name="api")
        careless(clone.env, "ses").verify_email_identity(EmailAddress="a@shop.test")
        careless(clone.env, "scheduler").create_schedule(
            Name="daily",
            ScheduleExpression="rate(1 day)",
            FlexibleTimeWindow={"Mode": "OFF"},
            Target={"Arn": clone.env["ENVCLONE_WEB_WORK_ARN"], "RoleArn": role},
        )
        alarm_arn = "arn:aws:cloudwatch:us-east-1:000000000000:alarm:alarm"
        alarm = {"MetricName": "m", "Namespace": "n", "Statistic": "Sum", "Period": 60, "Threshold": 1}
        careless(clone.env, "cloudwatch").put_metric_alarm(
            AlarmName="alarm", EvaluationPeriods=1, ComparisonOperator="GreaterThanThreshold", **alarm
        )
        careless(clone.env, "cloudwatch").put_composite_alarm(AlarmName="both", AlarmRule=f'ALARM("{alarm_arn}")')
        credentials = {"PlatformPrincipal": "a", "PlatformCredential": "b"}
        careless(clone.env, "sns").create_platform_application(Name="app", Platform="ADM", Attributes=credentials)
        stacks = careless(clone.env, "cloudformation")
        template = {"Resources": {"Kept": {"Type": "AWS::SNS::Topic", "DeletionPolicy": "Retain"}}}
        stacks.create_stack(StackName="stack", TemplateBody=json.dumps(template))
        stacks.get_waiter("stack_create_complete").wait(StackName="stack", WaiterConfig={"Delay": 1})
    assert contents(cloud, account, LISTINGS | RARER_LISTINGS) == []
    assert (
        not client_of(cloud, "cloudwatch", account)
        .describe_alarms(AlarmTypes=["CompositeAlarm"])
        .get("CompositeAlarms")
    )
    assert not client_of(cloud, "sns", account).list_platform_applications().get("PlatformApplications")


@pytest.mark.soak
def test_a_stack_that_names_another_accounts_bucket_does_not_take_it_away(project, localstack):
    share(project, localstack)
    bystander = client_of(localstack, "s3")
    bystander.create_bucket(Bucket="assets")
    bystander.put_object(Bucket="assets", Key="logo", Body=b"theirs")
    with project.clone() as clone:
        account, stacks = clone.env["AWS_ACCESS_KEY_ID"], careless(clone.env, "cloudformation")
        for stack, name in {"plain": "assets", "computed": {"Fn::Join": ["", ["ass", "ets"]]}}.items():
            resources = {"B": {"Type": "AWS::S3::Bucket", "Properties": {"BucketName": name}}}
            resources["Q"] = {"Type": "AWS::SQS::Queue"}
            stacks.create_stack(StackName=stack, TemplateBody=json.dumps({"Resources": resources}))
            stacks.get_waiter("stack_create_complete").wait(StackName=stack, WaiterConfig={"Delay": 1})
        assert "Contents" not in careless(clone.env, "s3").list_objects_v2(Bucket="assets")
    assert contents(localstack, account) == []
    assert bystander.get_object(Bucket="assets", Key="logo")["Body"].read() == b"theirs"
    bystander.delete_object(Bucket="assets", Key="logo")
    bystander.delete_bucket(Bucket="assets")


@ON_BOTH
def test_calls_that_no_sdk_sends_itself_stay_in_the_account(project, cloud):
    share(project, cloud)
    with project.clone() as clone:
        s3, sqs, sns = (careless(clone.env, service) for service in ("s3", "sqs", "sns"))
        form, upload = s3.generate_presigned_post("files", "form"), b"arn:aws:s3:::files" * 50_000
        assert httpx.post(form["url"], data=form["fields"], files={"file": upload}).is_success
        assert s3.get_object(Bucket="files", Key="form")["Body"].read() == upload

        link = sns.generate_presigned_url("create_topic", {"Name": "presigned"}, HttpMethod="GET")
        assert clone.env["AWS_ACCESS_KEY_ID"] in httpx.get(link).text

        queue = clone.env["AWS_ENDPOINT_URL"] + "/000000000000/web-work"
        httpx.post(queue, data={"Action": "SendMessage", "MessageBody": "unsigned"}).raise_for_status()
        headers = {"x-amz-target": "AmazonSQS.SendMessage", "content-type": "application/x-amz-json-1.0"}
        chunks = iter([json.dumps({"QueueUrl": queue, "MessageBody": "chunked"}).encode()])
        httpx.post(clone.env["AWS_ENDPOINT_URL"], headers=headers, content=chunks).raise_for_status()
        messages = sqs.receive_message(QueueUrl=clone.url("web.work"), MaxNumberOfMessages=9)["Messages"]
        assert {message["Body"] for message in messages} == {"unsigned", "chunked"}

        default = "arn:aws:sqs:us-east-1:000000000000:web-work"
        target = {"Arn": default, "Input": default, "RoleArn": "arn:aws:iam::000000000000:role/role"}
        scheduler, when = careless(clone.env, "scheduler"), {"ScheduleExpression": "rate(1 day)"}
        scheduler.create_schedule(Name="daily", FlexibleTimeWindow={"Mode": "OFF"}, Target=target, **when)
        kept = scheduler.get_schedule(Name="daily")["Target"]
        assert (kept["Arn"], kept["Input"]) == (clone.env["ENVCLONE_WEB_WORK_ARN"], default)


@pytest.mark.soak
def test_services_that_localstack_lacks_offline_are_removed_from_ministack(project, shared_cloud):
    share(project, shared_cloud)
    project.contract("data", provides={"items": {"aws": "dynamodb:table", "with": {"DeletionProtectionEnabled": True}}})
    listings = {
        "dynamodb": [("list_tables", "TableNames")],
        "kinesis": [("list_streams", "StreamNames")],
        "lambda": [("list_functions", "Functions")],
        "stepfunctions": [("list_state_machines", "stateMachines")],
        "firehose": [("list_delivery_streams", "DeliveryStreamNames")],
    }
    with project.clone() as clone:
        account, role = clone.env["AWS_ACCESS_KEY_ID"], "arn:aws:iam::000000000000:role/role"
        careless(clone.env, "kinesis").create_stream(StreamName="stream", ShardCount=1)
        careless(clone.env, "firehose").create_delivery_stream(DeliveryStreamName="hose")
        careless(clone.env, "lambda").create_function(
            FunctionName="f", Role=role, Runtime="python3.12", Handler="f.f", Code={"ZipFile": b"PK\5\6" + bytes(18)}
        )
        steps = json.dumps({"StartAt": "End", "States": {"End": {"Type": "Succeed"}}})
        careless(clone.env, "stepfunctions").create_state_machine(name="machine", definition=steps, roleArn=role)
        assert len(contents(shared_cloud, account, listings)) == len(listings)
    assert contents(shared_cloud, account, listings) == []


@ON_BOTH
def test_faults_reach_a_bucket_under_either_name_and_hooks_use_the_clones_account(project, cloud, monkeypatch):
    share(project, "embedded")
    monkeypatch.setenv("ENVCLONE_CLOUD", cloud)
    hook = "import boto3\nboto3.client('s3', endpoint_url='http://elsewhere.invalid').create_bucket(Bucket='hooked')"
    project.write("localstack/ready.d/bucket.py", hook)
    project.contract("old", provides={"b": {"aws": "s3:bucket", "name": "hooked", "existing": True}})
    with project.clone() as clone:
        s3, name = careless(clone.env, "s3"), clone.env["ENVCLONE_OLD_B_NAME"]
        client_of(cloud, "s3", clone.env["AWS_ACCESS_KEY_ID"]).head_bucket(Bucket=name)
        with clone.fault("error", "workload -> old.b", status=400):
            s3.list_objects_v2(Bucket="files")
            for bucket in (name, "hooked"):
                with pytest.raises(ClientError, match="Injected"):
                    s3.list_objects_v2(Bucket=bucket)


@ON_BOTH
def test_a_killed_clone_stays_in_the_ledger_until_its_cloud_can_be_reached(project, home, cloud):
    ledger, port = CloneLedger(Home(home)), int(cloud.rpartition(":")[2])
    with relay_to(port) as url:
        share(project, url)
        made = project.json("up")
    account = made["services"]["web"]["endpoints"]["work"].split("/")[-2]
    (record,) = ledger.all()
    warden = next(identity for kind, identity in ledger.resources(record.id) if kind == "warden")
    os.killpg(pid_of(warden), signal.SIGKILL)
    assert "does not answer" in project.run("down", made["name"], code=5).stderr
    assert ledger.all()
    assert contents(cloud, account)
    with relay_to(port, at=int(url.rpartition(":")[2])):
        project.run("gc")
    assert ledger.all() == contents(cloud, account) == []


@pytest.mark.soak
def test_a_clone_that_expires_empties_its_account(project, home, localstack):
    share(project, localstack)
    account = project.json("up", "--ttl", "1s")["services"]["web"]["endpoints"]["work"].split("/")[-2]
    while CloneLedger(Home(home)).all():
        time.sleep(0.2)
    assert contents(localstack, account) == []
