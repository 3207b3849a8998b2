"""Parses what the function is invoked with: an SQS batch, or either form of S3 event."""

from typing import Any, TypeVar
from urllib.parse import unquote_plus

import msgspec
from msgspec import Struct, field

from lambda_indexer.errors import RequestError

T = TypeVar("T")


class ObjectEvent(Struct, frozen=True):
    bucket: str
    key: str
    is_upload: bool
    is_expiry: bool = False  # a lifecycle rule deleted it


class SqsRecord(Struct, frozen=True, rename="camel"):
    message_id: str
    receipt_handle: str = ""
    body: str = ""
    attributes: dict[str, str] = {}

    @property
    def deliveries(self) -> int:
        return int(self.attributes.get("ApproximateReceiveCount", 1))


class _Bucket(Struct):
    name: str


class _Object(Struct):
    key: str


class _Place(Struct):
    bucket: _Bucket
    object: _Object
    reason: str = ""


class _Notification(Struct, rename="camel"):
    event_name: str
    s3: _Place


class _Bridged(Struct):
    detail: _Place
    kind: str = field(name="detail-type")


def sqs_records(event: Any) -> list[SqsRecord] | None:
    """The messages of an SQS batch, or None if the event is something else."""
    match event:
        case {"Records": [{"eventSource": "aws:sqs"}, *_] as records}:
            return _convert(records, list[SqsRecord])
    return None


def object_events(event: Any) -> list[ObjectEvent] | None:
    """The object changes that an S3 event reports, or None if it is not from S3."""
    match event:
        case {"source": "aws.s3"}:
            each = _convert(event, _Bridged)
            is_upload = each.kind == "Object Created"
            place, is_expiry = each.detail, each.detail.reason == "Lifecycle Expiration"
            return [ObjectEvent(place.bucket.name, place.object.key, is_upload, is_expiry)]
        case {"Records": records}:
            # Notifications form-encode their keys, and EventBridge does not.
            return [
                ObjectEvent(
                    r.s3.bucket.name,
                    unquote_plus(r.s3.object.key),
                    "Created" in r.event_name,
                    "LifecycleExpiration" in r.event_name,
                )
                for r in _convert(records, list[_Notification])
            ]
        case {"Event": "s3:TestEvent"}:
            return []
    return None


def _convert(data: Any, kind: type[T]) -> T:
    try:
        return msgspec.convert(data, kind)
    except ValueError as error:
        raise RequestError(f"The event is malformed ({error}).") from error
