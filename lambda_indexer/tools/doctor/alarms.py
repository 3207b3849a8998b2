"""Checks that each of the index's alarms reaches someone."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from botocore.exceptions import ClientError

from lambda_indexer.tools.doctor.deployment import Deployment
from lambda_indexer.tools.doctor.outcomes import FailedError, SkippedError, aws_code, needing

CLOUDFRONT_ALARMS = ("downloads", "server-errors", "edge-errors", "edge-invalid", "edge-throttles")
_CLOUDFRONTS = "us-east-1"
_EVERY_INDEX_HAS = "function-errors"


def alarms_reach_someone(deployment: Deployment) -> str:
    deployment.require_aws()
    name = deployment.name
    with needing("cloudwatch:DescribeAlarms and sns:ListSubscriptionsByTopic"):
        home = deployment.client("cloudwatch")
        alarms = _alarms(home, name)
        # The distribution's alarms are where CloudFront's metrics are, which China's are not.
        if alarms and home.meta.partition == "aws" and home.meta.region_name != _CLOUDFRONTS:
            there = _alarms(deployment.client("cloudwatch", region_name=_CLOUDFRONTS), name)
            own = [f"{name}-{each}" for each in CLOUDFRONT_ALARMS]
            alarms += [each for each in there if each["AlarmName"] in own]
        is_heard = cache(lambda action: _is_heard(deployment, action))
        # The module mutes one alarm while it is paused.
        live = [each for each in alarms if each.get("ActionsEnabled", True)]
        unheard = [each for each in live if not any(map(is_heard, each.get("AlarmActions", ())))]
    if not alarms and deployment.is_off_lambda:
        raise SkippedError("The function does not run on Lambda, and has no alarms.")
    if not alarms:
        raise FailedError(
            f"No alarm's name starts with {name}-.", "`terraform apply` makes them again."
        )
    if not live:
        raise FailedError("Every alarm's actions are off.", "`terraform apply` turns them on.")
    if unheard:
        topics = " or ".join(unheard[0].get("AlarmActions", ())) or "no topic"
        raise FailedError(
            f"{len(unheard)} of {len(alarms)} alarms have no confirmed subscriber, such as "
            f"{unheard[0]['AlarmName']}, which goes to {topics}.",
            "Set `alarms.emails` in the module, or subscribe to its `alarm_topic_arn` and "
            "`download_alarm_topic_arn`. An address counts once the link in AWS's mail to it is "
            "followed.",
        )
    muted = "".join(f" {each['AlarmName']} is muted." for each in alarms if each not in live)
    return f"{len(live)} alarms reach a subscriber.{muted}"


def _alarms(cloudwatch: Any, name: str) -> list[Mapping[str, Any]]:
    pages = cloudwatch.get_paginator("describe_alarms").paginate(AlarmNamePrefix=f"{name}-")
    found = {each["AlarmName"]: each for page in pages for each in page["MetricAlarms"]}
    # The alarms of an index called wheels-rocm also start with "wheels-".
    starts = {n.removesuffix(_EVERY_INDEX_HAS) for n in found if n.endswith(_EVERY_INDEX_HAS)}
    others = tuple(starts - {f"{name}-"})
    return [alarm for each, alarm in found.items() if not each.startswith(others)]


def _is_heard(deployment: Deployment, action: str) -> bool:
    if ":sns:" not in action:
        return True  # a function or an incident plan, which the operator added
    sns = deployment.client("sns", region_name=action.split(":")[3])
    try:
        pages = list(sns.get_paginator("list_subscriptions_by_topic").paginate(TopicArn=action))
    except ClientError as error:
        if aws_code(error) != "NotFound":
            raise
        return False
    # Until it is confirmed, a word stands where the subscription's ARN would.
    return any(s["SubscriptionArn"].startswith("arn:") for p in pages for s in p["Subscriptions"])
