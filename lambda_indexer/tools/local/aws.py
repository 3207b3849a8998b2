"""moto's S3 and SQS, as a store that sends events."""

import threading
from collections.abc import Iterable
from typing import Any
from wsgiref.types import StartResponse, WSGIEnvironment

import boto3
from botocore.config import Config
from moto.moto_server.werkzeug_app import DomainDispatcherApplication, create_backend_app

from lambda_indexer.rules.files import attestations
from lambda_indexer.rules.files.kinds import SUFFIXES

REGION = "us-east-1"
DUMMY_CREDENTIALS = {
    "AWS_ACCESS_KEY_ID": "testing",
    "AWS_SECRET_ACCESS_KEY": "testing",
    "AWS_DEFAULT_REGION": REGION,
    "AWS_EC2_METADATA_DISABLED": "true",
}


class Moto:
    """A WSGI application."""

    def __init__(self) -> None:
        self._moto = DomainDispatcherApplication(create_backend_app)
        self._lock = threading.Lock()

    def __call__(self, environ: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        if "HTTP_X_AMZ_TARGET" in environ:  # SQS, whose long polls must not hold the lock
            return list(self._moto(environ, start))
        # moto checks a write's condition and then writes, with no lock of its own.
        with self._lock:
            return list(self._moto(environ, start))


def local_client(service: Any, endpoint: str) -> Any:
    return boto3.Session("stack", "testing", region_name=REGION).client(
        service, endpoint_url=endpoint, config=Config(proxies={}, max_pool_connections=32)
    )


def send_events(s3: Any, bucket: str, queue_arns: dict[str, str]) -> None:
    """Make the bucket tell each queue of the uploads under a prefix."""
    # moto takes overlapping filters. S3 does not: there, EventBridge feeds a nested index.
    rules = [
        {
            "QueueArn": arn,
            "Events": ["s3:ObjectCreated:*", "s3:ObjectRemoved:*"],
            "Filter": {"Key": {"FilterRules": _filter_rules(prefix=prefix, suffix=suffix)}},
        }
        for prefix, arn in queue_arns.items()
        for suffix in (*SUFFIXES, attestations.SUFFIX)
    ]
    s3.put_bucket_notification_configuration(
        Bucket=bucket, NotificationConfiguration={"QueueConfigurations": rules}
    )


def _filter_rules(**rules: str) -> list[dict[str, str]]:
    return [{"Name": name, "Value": value} for name, value in rules.items() if value]
