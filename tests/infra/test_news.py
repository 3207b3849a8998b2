"""The function's events, through moto's EventBridge and the patterns of the example's rules."""

import json

import pytest
from moto.events.models import Rule

from lambda_indexer.tools.local.aws import local_client
from tests.infra.terraform import INFRA
from tests.support.aws.endpoint import create_queue
from tests.support.builds import ARM, A, dev, whl


@pytest.fixture(autouse=True)
def _no_events_for_schedules(monkeypatch):
    """moto gives every event to a scheduled rule, such as the sweep's of an applied module."""
    send = Rule.send_to_targets

    def unless_scheduled(rule, *arguments, **options):
        if not rule.scheduled_expression:
            send(rule, *arguments, **options)

    monkeypatch.setattr(Rule, "send_to_targets", unless_scheduled)


def test_each_example_rule_gets_its_events(start_stack):
    live = start_stack(
        {"url": "https://h.test"}, environment={"WHEEL_INDEX_EVENT_SOURCE": "wheel-index"}
    )
    bus, sqs, queues = local_client("events", live.stack.endpoint), live.stack.sqs, {}
    for name in ("chat", "downstream"):
        pattern = (INFRA / f"examples/news/{name}.json").read_text()
        queues[name] = create_queue(sqs, f"news-{name}")
        bus.put_rule(Name=name, EventPattern=pattern.replace("${source}", "wheel-index"))
        bus.put_targets(Rule=name, Targets=[{"Id": name, "Arn": queues[name].arn}])
    live.upload(dev(1), dev(1, "cpu"), dev(1, tag=ARM), dev(1, "npu"), f"{A}/{whl('1.0')}")
    live.invoke(action="yank", version="1.0")

    def received(name):
        messages = sqs.receive_message(QueueUrl=queues[name].url, MaxNumberOfMessages=10)
        details = (json.loads(each["Body"])["detail"] for each in messages["Messages"])
        return {each["id"]: each for each in details}.values()

    assert sorted(e["type"] for e in received("chat")) == [
        "file.held",
        "file.yanked",
        "release.out",
    ]
    assert [e["url"] for e in received("downstream")] == [
        f"https://h.test/{dev(1).replace('+', '%2B')}"
    ]
