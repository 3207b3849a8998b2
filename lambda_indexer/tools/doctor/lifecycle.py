"""Checks that no lifecycle rule archives wheels, or archives or expires state."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from botocore.exceptions import ClientError

from lambda_indexer.rules.layout import SEALED, STATE
from lambda_indexer.tools.doctor.bucket import Bucket
from lambda_indexer.tools.doctor.deployment import Deployment
from lambda_indexer.tools.doctor.outcomes import FailedError, aws_code, needing

_COLD_CLASSES = ("GLACIER", "DEEP_ARCHIVE")
_COMMITS_START = re.compile(r"/*(?:[0-9a-fA-F]{0,64}|(?:[0-9a-fA-F]{40}|[0-9a-fA-F]{64})/.*)")
# Rules often tell wheels from the rest by size. A state file is far below this.
_ABOVE_ANY_STATE_BYTES = 1_000_000
# The only tag that an index sets. Its copies have it, and so do the files in _state/replaced/.
_COPYS_TAG = {"Key": "wheel-index", "Value": "copy"}


def no_rule_harms(deployment: Deployment) -> str:
    bucket = deployment.bucket
    with needing("s3:GetLifecycleConfiguration and s3:GetIntelligentTieringConfiguration"):
        rules = [rule for rule in _rules(bucket) if rule["Status"] == "Enabled"]
        harms = [
            f"The rule {rule.get('ID', '')!r} {harm}."
            for rule in rules
            for harm in _harms(rule, bucket)
        ]
    if harms:
        raise FailedError(
            " ".join(harms),
            "An archived wheel cannot be installed, and lost state stops the indexer. Remove the "
            "rule, or narrow its filter. GLACIER_IR stays readable, and `[retention]` prunes "
            "old commits safely.",
        )
    return f"No rule archives wheels, or archives or expires state ({len(rules)} enabled)."


def _rules(bucket: Bucket) -> list[Mapping[str, Any]]:
    try:
        return list(bucket.s3.get_bucket_lifecycle_configuration(Bucket=bucket.name)["Rules"])
    except ClientError as error:
        if aws_code(error) not in ("NoSuchLifecycleConfiguration", "NotImplemented"):
            raise
        return []


def _harms(rule: Mapping[str, Any], bucket: Bucket) -> Iterator[str]:
    reached = _reached(rule, bucket)
    classes = [each["StorageClass"] for each in rule.get("Transitions", ())]
    for kind in reached:
        if cold := next((name for name in classes if name in _COLD_CLASSES), None):
            yield f"moves {kind} to {cold}"
        elif kind == "wheels" and "INTELLIGENT_TIERING" in classes and _has_archive_tier(bucket):
            yield "moves wheels to INTELLIGENT_TIERING, whose archive tiers are on"
    if "state" in reached and rule.get("Expiration", {}).keys() & {"Days", "Date"}:
        yield "expires state"


def _reached(rule: Mapping[str, Any], bucket: Bucket) -> list[str]:
    """Which of "wheels" and "state" a rule's filter applies to."""
    outer = rule.get("Filter", {})
    terms = {"Prefix": rule.get("Prefix", ""), **outer, **outer.get("And", {})}
    prefix = terms["Prefix"]
    tags = [terms["Tag"]] if terms.get("Tag") else terms.get("Tags", [])
    if tags not in ([], [_COPYS_TAG]) or not _overlap(prefix, bucket.prefix):
        return []
    within, reached = prefix[len(bucket.prefix) :], []
    if not tags and (_COMMITS_START.fullmatch(within) or _overlap(within, SEALED)):
        reached.append("wheels")
    if _overlap(within, STATE) and terms.get("ObjectSizeGreaterThan", 0) < _ABOVE_ANY_STATE_BYTES:
        reached.append("state")
    return reached


def _has_archive_tier(bucket: Bucket) -> bool:
    options = {"Bucket": bucket.name}
    while True:
        page = bucket.s3.list_bucket_intelligent_tiering_configurations(**options)
        for each in page.get("IntelligentTieringConfigurationList", ()):
            if each["Status"] == "Enabled" and "wheels" in _reached(each, bucket):
                return True
        if not page.get("IsTruncated"):
            return False
        options["ContinuationToken"] = page["NextContinuationToken"]


def _overlap(one: str, other: str) -> bool:
    return one.startswith(other) or other.startswith(one)
