"""Makes boto3 clients, and turns their faults into the project's errors."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from email.utils import parsedate_to_datetime
from functools import cache
from http import HTTPStatus
from typing import Any

import boto3
import botocore.session
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from botocore.utils import parse_timestamp

from lambda_indexer.errors import BusyKeyError, DeniedError, StoreError

_PASSING = re.compile("Token|Signature|AccessKey|Time|Throttl|TooMany|Digest|Incomplete")
# S3 may say nothing until a copy is done, and 5 GB can take minutes. Hanging up may cancel it.
_COPY_READ_TIMEOUT = 300
_CLIENT_CONFIG = Config(
    retries={"mode": "standard", "total_max_attempts": 5},
    connect_timeout=5,
    read_timeout=20,
    max_pool_connections=128,
    tcp_keepalive=True,
    # Puts carry Content-MD5, which every S3-compatible store understands.
    request_checksum_calculation="when_required",
    response_checksum_validation="when_required",
)


def client(service: Any, endpoint_url: str | None = None, **config: Any) -> Any:
    with translated(f"Connecting to {service}"):
        merged = _CLIENT_CONFIG.merge(Config(**config))
        try:
            return _session().client(service, endpoint_url=endpoint_url, config=merged)
        except ValueError as error:
            raise StoreError(f"{error}. It must start with http:// or https://.") from error


def prepare_copy(context: dict[str, Any], **_: Any) -> None:
    """A botocore hook that gives a copy a longer timeout than other requests have."""
    context["read_timeout"] = _COPY_READ_TIMEOUT


@contextmanager
def translated(doing: str) -> Iterator[None]:
    try:
        yield
    except (BotoCoreError, ClientError) as error:
        raise _kind_of(error)(f"{doing} failed: {error}") from error


def status_of(error: BaseException | None) -> int | None:
    """The HTTP status of the answer that caused this error, if there was one."""
    cause = error.__cause__ if isinstance(error, StoreError) else error
    if not isinstance(cause, ClientError):
        return None
    return cause.response.get("ResponseMetadata", {}).get("HTTPStatusCode")


def _kind_of(error: Exception) -> type[StoreError]:
    status = status_of(error)
    # AWS answers 400 if an object's KMS key is unusable, and a retry cannot help that either.
    if isinstance(error, ClientError) and status in (400, 403):
        is_passing = _PASSING.search(error.response["Error"].get("Code", ""))
        return StoreError if is_passing else DeniedError
    return BusyKeyError if status == HTTPStatus.TOO_MANY_REQUESTS else StoreError


@cache
def _session() -> boto3.Session:
    session = botocore.session.get_session()
    parsers = session.get_component("response_parser_factory")
    parsers.set_parser_defaults(timestamp_parser=_parse_timestamp)
    return boto3.Session(botocore_session=session)


def _parse_timestamp(value: Any) -> datetime:
    """Parse a time. botocore's general parser is most of the cost of a long listing."""
    if isinstance(value, str) and value.endswith("Z") and "T" in value:
        return datetime.fromisoformat(value)
    if isinstance(value, str) and value.endswith(" GMT"):
        return parsedate_to_datetime(value)
    return parse_timestamp(value)
