"""Builds the services from the Lambda's environment variables."""

import base64
import gzip
import os
import zlib
from functools import cache, partial

from lambda_indexer.config import config_from_json
from lambda_indexer.errors import ConfigError
from lambda_indexer.indexing.index import OWN_ETAGS_KEPT, Index, Observer, no_cdn
from lambda_indexer.memo import Memo
from lambda_indexer.operations.services import SILENT_DAYS, Services
from lambda_indexer.rules.keys import as_prefix
from lambda_indexer.storage.aws import cdn
from lambda_indexer.storage.aws.clients import client
from lambda_indexer.storage.aws.event_bus import bus_sender
from lambda_indexer.storage.aws.queue import SqsQueue
from lambda_indexer.storage.aws.s3 import S3Store
from lambda_indexer.storage.scheduling import Threads
from lambda_indexer.storage.sending import Sender

# Kept back from the time limit: enough to finish a slow request, hand messages back and answer.
_MARGIN_SECONDS = 30
_COMPRESSED = "gzip:"
_OWN_ETAGS = Memo[str](OWN_ETAGS_KEPT)


def bucket_name() -> str:
    if bucket := _variable("BUCKET"):
        return bucket
    raise ConfigError("WHEEL_INDEX_BUCKET is not set. It names the bucket that holds the index.")


def key_prefix() -> str:
    return as_prefix(_variable("PREFIX"))


def config_text(value: str) -> str:
    """The JSON in WHEEL_INDEX_CONFIG. A long one is compressed, to fit Lambda's 4 KB."""
    if not value.startswith(_COMPRESSED):
        return value
    try:
        if text := gzip.decompress(base64.b64decode(value.removeprefix(_COMPRESSED))).decode():
            return text
        cause = "it is empty"
    except (ValueError, OSError, EOFError, zlib.error) as error:
        cause = str(error)
    raise ConfigError(
        f"WHEEL_INDEX_CONFIG starts with {_COMPRESSED!r}, "
        f"but the rest is not gzipped JSON in base64: {cause}."
    )


def services_for(observer: Observer, seconds_left: float) -> Services:
    distribution = _variable("DISTRIBUTION_ID")
    site = cdn.site(distribution, _variable("CDN_PATH"))
    index = Index(
        store=_store(bucket_name(), key_prefix()),
        config=config_from_json(config_text(_variable("CONFIG"))),
        scheduler=Threads(seconds_left - min(_MARGIN_SECONDS, seconds_left / 4)),
        observer=observer,
        invalidate=partial(cdn.invalidate, site) if distribution else no_cdn,
        send_events=_sender(_variable("EVENT_SOURCE")),
        own_etags=_OWN_ETAGS,
    )
    return Services(
        index,
        uploads=_queue(_variable("QUEUE_URL")),
        work=_queue(_variable("WORK_QUEUE_URL")),
        dead_letters=_queue(_variable("DEAD_LETTER_QUEUE_URL")),
        may_prune=_variable("ALLOW_PRUNE").lower() in ("", "true"),
        silent_days=_days(_variable("SILENT_DAYS")),
    )


def _variable(name: str) -> str:
    return os.environ.get(f"WHEEL_INDEX_{name}", "").strip()


@cache
def _store(bucket: str, prefix: str) -> S3Store:
    return S3Store(client("s3"), bucket, prefix)


@cache
def _queue(url: str) -> SqsQueue | None:
    return SqsQueue(url) if url else None


@cache
def _sender(source: str) -> Sender | None:
    return bus_sender(source) if source else None


def _days(text: str) -> float:
    try:
        return float(text or SILENT_DAYS)
    except ValueError:
        raise ConfigError(f"WHEEL_INDEX_SILENT_DAYS is {text!r}, and not a number.") from None
