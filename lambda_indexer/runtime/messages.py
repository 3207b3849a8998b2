"""Routes the function's events. An S3 event only says which commit to reconcile."""

import os
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from msgspec.structs import asdict

from lambda_indexer.errors import RequestError, StoreError, WheelIndexError
from lambda_indexer.indexing.index import Metric
from lambda_indexer.indexing.news.owed import send_owed
from lambda_indexer.indexing.reconcile import reconcile
from lambda_indexer.indexing.scope import Scope
from lambda_indexer.memo import age_caches
from lambda_indexer.operations.services import Services
from lambda_indexer.operations.tasks import Task, is_task, load_body, parse_task
from lambda_indexer.rules.keys import FileKey
from lambda_indexer.runtime.environment import bucket_name, key_prefix, services_for
from lambda_indexer.runtime.events import ObjectEvent, SqsRecord, object_events, sqs_records
from lambda_indexer.runtime.telemetry import Telemetry, logger
from lambda_indexer.runtime.uploads import expired_keys, uploads_in
from lambda_indexer.storage.probe import DESCRIBE, Description

_FIRST_RETRY_SECONDS = 15
_LONGEST_RETRY_SECONDS = 3600


def handle(event: Any, telemetry: Telemetry, seconds_left: float) -> dict[str, Any]:
    records = sqs_records(event)
    age_caches(len(records) if records else 1)
    if records is not None:
        failed = _handle_batch(services_for(telemetry, seconds_left), records)
        return {"batchItemFailures": [{"itemIdentifier": each} for each in failed]}
    if (events := object_events(event)) is not None:
        services = services_for(telemetry, seconds_left)
        uploads = _uploads(services, events)
        for error in _reconcile(services, uploads, events).values():
            raise error
        return {"commits": sorted({upload.commit for upload in uploads})}
    from lambda_indexer.operations.dispatch import run_action  # not on an upload's cold start

    try:
        if event == DESCRIBE:
            return asdict(_description(services_for(telemetry, seconds_left)))
        return run_action(services_for(telemetry, seconds_left), event)
    except WheelIndexError as error:
        if event == {"action": "sweep"}:
            raise  # nobody reads the reply to the schedule: only a raise is retried or alarms
        logger.warning(f"An operation failed: {error}")
        return {"error": str(error)}


def _handle_batch(services: Services, records: list[SqsRecord]) -> list[str]:
    """Return the IDs of failed messages. All share one reconcile, to write a page once."""
    uploads: dict[str, list[FileKey]] = {}
    tasks: dict[str, Task] = {}
    errors: dict[str, Exception] = {}
    all_events: list[ObjectEvent] = []
    for record in records:
        try:
            if is_task(body := load_body(record.body)):
                tasks[record.message_id] = parse_task(body, resumed=record.deliveries > 1)
            elif (events := object_events(body)) is None:
                raise RequestError("The message is no S3 event.")
            else:
                uploads[record.message_id] = _uploads(services, events)
                all_events += events
        except RequestError as error:
            errors[record.message_id] = error
    failures = _reconcile(
        services, (upload for some in uploads.values() for upload in some), all_events
    )
    for message, some in uploads.items():
        for commit in failures.keys() & {upload.commit for upload in some}:
            errors[message] = failures[commit]
    again = (uploads.get(record.message_id, ()) for record in records if record.deliveries > 1)
    if retried := {upload.commit for some in again for upload in some} - failures.keys():
        send_owed(services.index, retried)
    for message, task in tasks.items():
        from lambda_indexer.operations.dispatch import run_task  # not on an upload's cold start

        try:
            run_task(services, task)
        except Exception as error:
            errors[message] = error
    failed = [record for record in records if record.message_id in errors]
    for record in failed:
        _hand_back(services, record, errors[record.message_id], was_task=record.message_id in tasks)
    return [record.message_id for record in failed]


def _uploads(services: Services, events: Iterable[ObjectEvent]) -> list[FileKey]:
    return uploads_in(services.index, bucket_name(), key_prefix(), events)


def _description(services: Services) -> Description:
    name, config = os.environ.get("AWS_LAMBDA_FUNCTION_NAME"), services.index.config
    return Description(name, bucket_name(), key_prefix(), config.url, config.private)


def _reconcile(
    services: Services, uploads: Iterable[FileKey], events: Iterable[ObjectEvent]
) -> dict[str, Exception]:
    keys = [upload.key for upload in uploads]
    expired = expired_keys(key_prefix(), events)
    return dict(reconcile(services.index, Scope.of_events(keys, expired)).failures) if keys else {}


def _hand_back(services: Services, record: SqsRecord, error: Exception, *, was_task: bool) -> None:
    logger.error(
        f"A message is handed back: {error}",
        extra={"message_id": record.message_id},
        exc_info=None if isinstance(error, WheelIndexError) else error,
    )
    services.index.observer.count(Metric.MESSAGES_FAILED)
    # Without this, the retry would wait for the queue's visibility timeout of over an hour.
    if queue := services.queue_for(is_task=was_task):
        with suppress(StoreError):
            seconds = _FIRST_RETRY_SECONDS * 2 ** (min(record.deliveries, 10) - 1)
            queue.retry_in(record.receipt_handle, min(seconds, _LONGEST_RETRY_SECONDS))
