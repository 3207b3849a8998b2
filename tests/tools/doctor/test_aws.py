"""The doctor on a healthy index, and on one whose function, bucket or alarms are broken."""

import json
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

import pytest
from werkzeug.wrappers import Response

from lambda_indexer.rules.settings import Config
from lambda_indexer.storage.aws.clients import client
from lambda_indexer.storage.probe import ANSWER, PROBE_HEADERS, QUESTION, answer_probe
from lambda_indexer.tools.cli.main import main
from lambda_indexer.tools.doctor.checks import CHECKS
from lambda_indexer.tools.local.aws import local_client
from tests.support.builds import dev
from tests.support.fronts import answering
from tests.support.programs import ROOT

DO_NOT_APPLY = ["private", "bucket-private", "edge", "alarms"]
APPLY = [name for name in CHECKS if name not in DO_NOT_APPLY]
WITH_PROBES = ["events", "conditional-puts", "state-private"]
OF_THE_BUCKET = [*WITH_PROBES, "lifecycle"]


def versions(live):
    live.stack.wait_until_idle()
    page = live.stack.s3.list_object_versions(Bucket=live.stack.bucket)
    return {
        (v["Key"], v["VersionId"]) for k in ("Versions", "DeleteMarkers") for v in page.get(k, ())
    }


def metrics(live):
    return live.stack.log.read_text().count('"_aws"')


def aws_error(code, status):
    return Response(f"<Error><Code>{code}</Code><Message>No.</Message></Error>", status)


@contextmanager
def notifications_off(live):
    s3, bucket = live.stack.s3, {"Bucket": live.stack.bucket}
    rules = s3.get_bucket_notification_configuration(**bucket)["QueueConfigurations"]
    s3.put_bucket_notification_configuration(**bucket, NotificationConfiguration={})
    yield
    before = {"QueueConfigurations": rules}
    s3.put_bucket_notification_configuration(**bucket, NotificationConfiguration=before)


def test_a_healthy_index_passes_and_is_left_as_it_was(doctor, live):
    before, counted = versions(live), metrics(live)
    report = doctor()
    assert report.having("ok") == APPLY
    assert report.having("skipped") == DO_NOT_APPLY
    assert report.code == 0
    assert versions(live) == before
    assert counted > 0
    assert metrics(live) == counted


def test_an_index_with_no_wheel_yet_is_checked_with_probes(doctor, start_stack):
    live = start_stack()
    live.invoke(action="reindex")
    before = versions(live)
    assert doctor(endpoint=live.stack.endpoint).having("ok") == APPLY
    assert versions(live) == before


def test_a_nested_index_and_a_bucket_without_versions(doctor, start_stack):
    live = start_stack({"nested": ["rocm"]}, nested={"rocm": Config()})
    off = {"Status": "Suspended"}
    live.stack.s3.put_bucket_versioning(Bucket=live.stack.bucket, VersioningConfiguration=off)
    inner = live.stack.nested["rocm"]
    live.put(f"rocm/{dev(1)}")
    inner.wait_until_idle()
    before = versions(live)
    assert doctor(endpoint=inner.endpoint).having("ok") == APPLY
    assert versions(live) == before
    assert metrics(live) == 0


def test_the_text(capsys, live, monkeypatch):
    monkeypatch.setenv("WHEEL_INDEX_URL", live.url)
    assert main(["doctor", "--skip", "plus", "ranges"]) == 0
    said = capsys.readouterr().out
    assert "conditional-puts could not check: The bucket is not known.\n" in said
    assert "To do: Give --bucket NAME[/PREFIX], or --function NAME" in said
    assert said.endswith("ok: 3; could not check: 3; does not apply: 6\n")


def test_what_could_not_be_checked_fails_only_if_strict_or_all(doctor, live):
    assert doctor("--url", live.url, function=None).code == 0
    assert doctor("--url", live.url, "--strict", function=None).code == 1
    assert doctor("--url", live.url, "--only", "lifecycle", function=None).code == 1


def test_no_argument(capsys):
    assert main(["doctor"]) == 1
    assert "Give --function NAME" in capsys.readouterr().err


def test_the_manual_has_every_check():
    manual = (ROOT / "docs/deploy.md").read_text()
    assert [name for name in CHECKS if f"| `{name}` |" not in manual] == []


def test_a_function_that_is_not_there(doctor, live):
    report = doctor(
        "--bucket", live.stack.bucket, "--url", live.url, "--skip", "alarms", "edge", function="x"
    )
    assert report.having("failed") == ["function"]
    assert report.having("unchecked") == ["events"]


@pytest.mark.parametrize(
    ("reply", "headers", "message"),
    [
        ({"errorMessage": "No module named x"}, {"X-Amz-Function-Error": "Unhandled"}, "No module"),
        ({"error": "The config is wrong."}, {}, "The config is wrong."),
        ({"hello": 1}, {}, "not as an indexer"),
        ([], {}, "not as an indexer"),
    ],
)
def test_a_function_that_fails(doctor, host, reply, headers, message):
    report = doctor(
        "--skip", "alarms", "edge", endpoint=host(Response(json.dumps(reply), headers=headers))
    )
    assert report.having("failed") == ["function"]
    assert message in report.text("function")
    assert "Mend the `function` check" in report.text("events")


def test_a_wrong_bucket_or_prefix(doctor, live):
    counted = metrics(live)
    assert "keeps s3://" in doctor("--bucket", f"{live.stack.bucket}/x").text("events")
    assert doctor("--bucket", "not-there").having("failed") == OF_THE_BUCKET
    live.stack.wait_until_idle()
    assert metrics(live) == counted


def test_a_bucket_that_sends_no_events(doctor, live):
    before = versions(live)
    with notifications_off(live):
        report = doctor("--wait", 0.5)
    assert report.having("failed") == ["events"]
    assert "EventBridge" in report.text("events")
    assert versions(live) == before


def test_a_queue_that_is_not_read_and_a_late_event(doctor, live, monkeypatch):
    before, counted = versions(live), metrics(live)
    with monkeypatch.context() as patch:
        patch.setattr("tests.support.aws.poller._deliver", lambda *_: False)
        report = doctor("--wait", 0.5)
    assert report.having("failed") == ["events"]
    assert "paused = false" in report.text("events")
    assert versions(live) == before
    assert metrics(live) == counted


def test_a_probe_is_answered_once(world):
    answer_probe(world.store, "k")
    assert world.store.get("k") is None
    world.store.put("k", QUESTION, None, PROBE_HEADERS)
    answer_probe(world.store, "k")
    assert world.store.get("k").body == ANSWER
    world.store.put = None  # another put would make another event, without end
    answer_probe(world.store, "k")


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_during_a_put_leaves_nothing(live, host, sent):
    before, reached, resume = versions(live), threading.Event(), threading.Event()

    def stall(request):
        if request.method == "PUT":
            reached.set()
            resume.wait(60)

    program = Path(sys.executable).with_name("wheel-index")
    endpoint = host(answering(live.stack.aws, stall))
    process = subprocess.Popen(
        [program, "doctor", "--function", "wheel-index", "--endpoint-url", endpoint],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert reached.wait(60)
    process.send_signal(sent)
    resume.set()
    assert process.wait(60) == 130
    assert versions(live) == before


def test_only_an_old_probe_of_another_run_is_removed(doctor, live, monkeypatch):
    before = versions(live)
    live.put("_state/probe/of-a-killed-run", b"")
    doctor("--only", "conditional-puts")
    assert versions(live) > before
    monkeypatch.setattr("lambda_indexer.tools.doctor.bucket._ABANDONED_AFTER", timedelta(0))
    doctor("--only", "conditional-puts")
    assert versions(live) == before


@pytest.mark.parametrize("header", ["If-Match", "If-None-Match"])
def test_a_store_that_ignores_a_condition(doctor, live, host, header):
    def front(environ, start):
        environ.pop(f"HTTP_{header.upper().replace('-', '_')}", None)
        return live.stack.aws(environ, start)

    before = versions(live)
    report = doctor(endpoint=host(front))
    assert report.having("failed") == ["conditional-puts"]
    assert f"ignores {header}" in report.text("conditional-puts")
    assert versions(live) == before


def test_a_store_that_has_no_conditions(doctor, live, host):
    def refuse(request):
        return aws_error("NotImplemented", 501) if "If-None-Match" in request.headers else None

    assert doctor(endpoint=host(answering(live.stack.aws, refuse))).having("failed") == [
        "conditional-puts"
    ]


@pytest.mark.parametrize(
    ("is_denied", "unchecked"),
    [
        (lambda r: "versionId" in r.args, WITH_PROBES),
        (lambda r: "versions" in r.args, WITH_PROBES),
        (lambda r: r.method == "PUT", WITH_PROBES),
        (lambda r: "lifecycle" in r.args, ["lifecycle"]),
        (lambda r: "/invocations" not in r.path, [*OF_THE_BUCKET, "alarms"]),
    ],
)
def test_a_caller_who_lacks_a_right(doctor, live, host, is_denied, unchecked):
    before = versions(live)
    front = answering(
        live.stack.aws, lambda r: aws_error("AccessDenied", 403) if is_denied(r) else None
    )
    report = doctor(endpoint=host(front))
    assert report.having("unchecked") == unchecked
    assert report.code == 0
    assert "credentials and a region that allow s3:" in report.text(unchecked[0])
    assert versions(live) == before


def test_a_probe_that_cannot_be_removed_is_named(doctor, start_stack, host):
    live = start_stack()

    def locked(request):
        return (
            aws_error("AccessDenied", 403)
            if request.args.get("versionId", "null") != "null"
            else None
        )

    report = doctor("--only", "conditional-puts", endpoint=host(answering(live.stack.aws, locked)))
    assert "is left behind" in report.text("conditional-puts")


def moving(storage_class):
    return {"Transitions": [{"Days": 90, "StorageClass": storage_class}]}


EXPIRING = {"Expiration": {"Days": 90}}


@pytest.mark.parametrize(
    ("prefix", "terms", "rule", "harm"),
    [
        ("", {}, moving("GLACIER"), "moves wheels to GLACIER"),
        ("", {"Prefix": "a"}, moving("DEEP_ARCHIVE"), "moves wheels to DEEP_ARCHIVE"),
        ("", {"Prefix": "_sealed/"}, moving("GLACIER"), "moves wheels to GLACIER"),
        ("", {"Prefix": "_state/commits/"}, moving("GLACIER"), "moves state"),
        ("", {}, EXPIRING, "expires state"),
        ("", {"Prefix": "_"}, EXPIRING, "expires state"),
        ("whl", {"Prefix": "w"}, EXPIRING, "expires state"),
        ("whl", {"Prefix": "whl/_state/"}, EXPIRING, "expires state"),
        ("whl", {"Prefix": "_state/"}, EXPIRING, None),
        ("", {"Prefix": "logs/"}, moving("GLACIER") | EXPIRING, None),
        ("", {"Tag": {"Key": "old", "Value": "1"}}, EXPIRING, None),
        ("", {"Tag": {"Key": "wheel-index", "Value": "copy"}}, EXPIRING, "expires state"),
        ("", {}, moving("GLACIER_IR"), None),
        ("", {}, EXPIRING | {"Status": "Disabled"}, None),
        ("", {}, {"Expiration": {"ExpiredObjectDeleteMarker": True}}, None),
        ("", {}, {"NoncurrentVersionExpiration": {"NoncurrentDays": 1}}, None),
    ],
)
def test_lifecycle_rules(doctor, live, prefix, terms, rule, harm):
    with lifecycle_rule(live, {"Filter": terms or {"Prefix": ""}} | rule):
        report = doctor("--bucket", f"{live.stack.bucket}/{prefix}", "--only", "lifecycle")
    assert report.having("failed" if harm else "ok") == ["lifecycle"]
    assert (harm or "No rule") in report.text("lifecycle")


@pytest.mark.parametrize(("size", "verdict"), [(5_000_000, "ok"), (100, "failed")])
def test_a_rule_for_large_objects_spares_state(doctor, live, host, size, verdict):
    rules = Response(  # moto forgets a filter's sizes
        "<LifecycleConfiguration><Rule><Status>Enabled</Status><Filter><And><Prefix/>"
        f"<ObjectSizeGreaterThan>{size}</ObjectSizeGreaterThan></And></Filter>"
        "<Expiration><Days>9</Days></Expiration></Rule></LifecycleConfiguration>"
    )
    front = answering(live.stack.aws, lambda r: rules if "lifecycle" in r.args else None)
    assert doctor("--only", "lifecycle", endpoint=host(front)).having(verdict) == ["lifecycle"]


@contextmanager
def lifecycle_rule(live, rule):
    rules = {"Rules": [{"ID": "mine", "Status": "Enabled"} | rule]}
    s3, bucket = live.stack.s3, live.stack.bucket
    s3.put_bucket_lifecycle_configuration(Bucket=bucket, LifecycleConfiguration=rules)
    yield
    s3.delete_bucket_lifecycle(Bucket=bucket)


@pytest.mark.parametrize(("status", "verdict"), [("Enabled", "failed"), ("Disabled", "ok")])
def test_intelligent_tiering_harms_only_with_an_archive_tier(doctor, live, host, status, verdict):
    tiers = Response(  # moto lacks this call
        "<ListBucketIntelligentTieringConfigurationsOutput><IntelligentTieringConfiguration>"
        f"<Status>{status}</Status>"
        "</IntelligentTieringConfiguration></ListBucketIntelligentTieringConfigurationsOutput>"
    )
    front = answering(live.stack.aws, lambda r: tiers if "intelligent-tiering" in r.args else None)
    with lifecycle_rule(live, {"Filter": {"Prefix": ""}} | moving("INTELLIGENT_TIERING")):
        assert doctor("--only", "lifecycle", endpoint=host(front)).having(verdict) == ["lifecycle"]


def test_alarms(doctor, start_stack, host):
    live = start_stack(environment={"AWS_LAMBDA_FUNCTION_NAME": "mine"})
    watch, sns = (local_client(each, live.stack.endpoint) for each in ("cloudwatch", "sns"))
    topic = sns.create_topic(Name="mine-alarms")["TopicArn"]

    def alarm(name, actions, **options):
        metric = {"Namespace": "n", "MetricName": "m", "Statistic": "Sum", "Period": 60}
        rule = {
            "ComparisonOperator": "GreaterThanThreshold",
            "Threshold": 0,
            "EvaluationPeriods": 1,
        }
        watch.put_metric_alarm(AlarmName=name, AlarmActions=actions, **metric, **rule, **options)

    def said(status, endpoint=live.stack.endpoint):
        report = doctor("--only", "alarms", endpoint=endpoint)
        assert report.having(status) == ["alarms"]
        return report.text("alarms")

    def unconfirmed(environ, start):  # moto confirms every subscription at once
        reply = Response.from_app(live.stack.aws, environ)
        reply.data = reply.data.replace(subscription.encode(), b"PendingConfirmation")
        return reply(environ, start)

    assert "No alarm's name starts with mine-" in said("failed")
    alarm("mine-function-errors", [topic], ActionsEnabled=False)
    assert "actions are off" in said("failed")
    alarm("mine-wheels-held", [topic], ActionsEnabled=True)
    assert f"mine-wheels-held, which goes to {topic}" in said("failed")
    subscription = sns.subscribe(TopicArn=topic, Protocol="email", Endpoint="a@example.com")[
        "SubscriptionArn"
    ]
    assert "no confirmed subscriber" in said("failed", host(unconfirmed))
    alarm("mine-rocm-function-errors", [])  # another index's
    assert "mine-function-errors is muted" in said("ok")
    alarm("mine-dead-letters", [f"{topic}-deleted"], ActionsEnabled=True)
    assert "1 of 3 alarms" in said("failed")


def test_cloudfronts_alarms_are_found_from_another_region(doctor, start_stack, monkeypatch):
    endpoint = start_stack(environment={"AWS_LAMBDA_FUNCTION_NAME": "far"}).stack.endpoint
    there = dict.fromkeys(["downloads", "edge-throttles", "rocm-downloads"], "us-east-1")
    for name, region in {"function-errors": "eu-west-1", **there}.items():
        watch, sns = (client(each, endpoint, region_name=region) for each in ("cloudwatch", "sns"))
        topic = sns.create_topic(Name=f"far-{name}")["TopicArn"]
        watch.put_metric_alarm(
            AlarmName=f"far-{name}", AlarmActions=[topic], ActionsEnabled=True, Namespace="n",
            MetricName="m", Statistic="Sum", Period=60, Threshold=0, EvaluationPeriods=1,
            ComparisonOperator="GreaterThanThreshold",
        )  # fmt: skip
        if region == "eu-west-1":
            sns.subscribe(TopicArn=topic, Protocol="email", Endpoint="a@example.com")
    monkeypatch.setenv("AWS_DEFAULT_REGION", "eu-west-1")
    report = doctor("--only", "alarms", endpoint=endpoint)
    assert "2 of 3 alarms have no confirmed subscriber, such as far-downloads" in report.text(
        "alarms"
    )
