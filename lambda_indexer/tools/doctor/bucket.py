"""The bucket under check, and probes: test objects that leave no version behind."""

import signal
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from http import HTTPStatus
from typing import Any

from botocore.exceptions import ClientError

from lambda_indexer.errors import StoreError
from lambda_indexer.storage.aws.clients import status_of, translated
from lambda_indexer.storage.aws.s3 import S3Store
from lambda_indexer.storage.probe import PROBE_HEADERS, QUESTION
from lambda_indexer.storage.scheduling import Threads, when_key_is_free
from lambda_indexer.tools.doctor.outcomes import FailedError, needing

_RIGHTS = (
    "s3:ListBucket, s3:ListBucketVersions, s3:GetObject, s3:PutObject, s3:DeleteObject and "
    "s3:DeleteObjectVersion"
)
_ABANDONED_AFTER = timedelta(days=1)
_ROUNDS_OF_REMOVAL = 5
_ENDING_SIGNALS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")]


@dataclass(frozen=True)
class Probe:
    """A test object's key, and an event that Ctrl-C sets while the object may exist."""

    store: S3Store
    key: str
    interrupted: threading.Event

    def put(self) -> None:
        self.store.put(self.key, QUESTION, None, PROBE_HEADERS)


class Bucket:
    def __init__(self, s3: Any, name: str, prefix: str) -> None:
        self.s3, self.name, self.prefix = s3, name, prefix
        self.store = S3Store(s3, name, prefix)
        self._has_versions = True  # R2 has none

    def __str__(self) -> str:
        return f"s3://{self.name}/{self.prefix}"

    @contextmanager
    def probe(self, folder: str, ending: str = "") -> Iterator[Probe]:
        """Yield a new probe, and remove all its versions at the end, even after Ctrl-C."""
        key = f"{folder}{uuid.uuid4().hex}{ending}"
        with _signals_deferred() as interrupted, needing(_RIGHTS):
            # Nothing is written until the caller is seen to have the rights to remove it.
            self._leftovers(folder, key)
            null = {"VersionId": "null"} if self._has_versions else {}
            self._delete({"Key": self.prefix + key, **null})
            try:
                yield Probe(self.store, key, interrupted)
            finally:
                self._remove(folder, key)

    def _remove(self, folder: str, key: str) -> None:
        cause = "it keeps coming back"
        try:
            with translated("Removing it"):
                # The function may answer a probe between a listing and a delete.
                for _ in range(_ROUNDS_OF_REMOVAL):
                    if not (versions := self._leftovers(folder, key)):
                        return
                    for version in versions:
                        self._delete(version)
        except StoreError as error:
            cause = str(error)
        raise FailedError(
            f"The probe {self}{key} is left behind: {cause}",
            "Delete each of its versions. It does no harm meanwhile.",
        )

    def _delete(self, version: dict[str, str]) -> None:
        def attempt() -> None:
            with translated("A call to the store"):
                self.s3.delete_object(Bucket=self.name, **version)

        when_key_is_free(Threads(), attempt)

    def _leftovers(self, folder: str, key: str) -> list[dict[str, str]]:
        """The versions to delete: this probe's, and old ones left by runs that were killed."""
        now = datetime.now(UTC)
        return [
            {name: each[name] for name in ("Key", "VersionId") if name in each}
            for page in self._listing(folder)
            for kind in ("Versions", "DeleteMarkers", "Contents")
            for each in page.get(kind, ())
            if each["Key"] == self.prefix + key or now - each["LastModified"] > _ABANDONED_AFTER
        ]

    def _listing(self, folder: str) -> list[Any]:
        place = {"Bucket": self.name, "Prefix": self.prefix + folder}
        try:
            if self._has_versions:
                return list(self.s3.get_paginator("list_object_versions").paginate(**place))
        except ClientError as error:
            if status_of(error) != HTTPStatus.NOT_IMPLEMENTED:
                raise
            self._has_versions = False
        return list(self.s3.get_paginator("list_objects_v2").paginate(**place))


@contextmanager
def _signals_deferred() -> Iterator[threading.Event]:
    """Put off Ctrl-C and its like until the block ends. Meanwhile they set the yielded event.

    A put that was cut off could reach the bucket after the listing that should have found it.
    """
    interrupted = threading.Event()
    heeded = [each for each in _ENDING_SIGNALS if signal.getsignal(each) != signal.SIG_IGN]
    before = {each: signal.signal(each, lambda *_: interrupted.set()) for each in heeded}
    try:
        yield interrupted
    finally:
        for each, handler in before.items():
            signal.signal(each, handler)
        if interrupted.is_set():
            raise KeyboardInterrupt
